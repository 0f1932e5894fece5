"""Test what the recorder observes, and that the traced program cannot tell that it is there."""

import json
import sys

import pytest

IDENTITY = "def keep(value):\n    return value\n"
EXPECTED_TYPES = {
    "None": "None",
    "[1, 'a', None]": "list[int | str | None]",
    "[0] * 500 + [None]": "list[int | None]",
    "[]": "list[?]",
    "{'a': [1.0]}": "dict[str, list[float]]",
    "{'a': 1}.keys()": "dict_keys[str]",
    "frozenset([b''])": "frozenset[bytes]",
    "()": "tuple[()]",
    "(1, 'a')": "tuple[int, str]",
    "tuple(range(20))": "tuple[int, ...]",
    "[[[[[1]]]]]": "list[list[list[list]]]",
    "collections.deque([1])": "collections.deque[int]",
    "collections.OrderedDict(a=1)": "collections.OrderedDict[str, int]",
    "collections.Counter()": "collections.Counter",
    "int": "type[int]",
    "lambda a, b: 0": "Callable[[?, ?], ?]",
    "collections.Counter().most_common": "Callable[[?], ?]",
    "len": "Callable",
    "(n for n in [])": "Generator",
    "Point(1)": "__main__.Point",
    "urllib.parse.urlsplit('')": "urllib.parse.SplitResult",
    "type('Made' + 'Up', (ValueError,), {})()": "<subclass of ValueError>",
}


def test_recorder_describes_structure(traced_by_version):
    library = "".join(f"def f{index}(value): pass\n" for index in range(len(EXPECTED_TYPES)))
    script = "import collections, urllib.parse, lib\nPoint = collections.namedtuple('Point', 'x')\n"
    script += "".join(f"lib.f{index}({value})\n" for index, value in enumerate(EXPECTED_TYPES))
    traced_by_version.run_script(library, script)
    slots = traced_by_version.format_slots()
    actual = {value: slots[f"f{index}.value"].removesuffix(" (1)") for index, value in enumerate(EXPECTED_TYPES)}
    assert actual == EXPECTED_TYPES


def test_recorder_observes_all_slots(traced_by_version):
    library = """
        import asyncio, functools
        def spread(first, /, *rest, flag=False, **named):
            def inner():
                return first
            return inner()
        @functools.cache
        def count_up(limit):
            yield from range(limit)
            return "done"
        async def fetch(key):
            await asyncio.sleep(0)
            return [key]
        async def stream():
            await asyncio.sleep(0)
            yield await fetch(b"")
        class Box:
            __slots__ = ("size", "__dict__")
            label = None
            def __init__(self, __size):
                self.size = __size
                self.__hidden = 1.5
            @property
            def name(self):
                return self.label
            @name.setter
            def name(self, text):
                self.label = text
            def reset(self):
                return self
    """
    script = """
        import asyncio, lib
        async def main():
            return [item async for item in lib.stream()]
        lib.spread(1, "a", b"", option=1.0)
        list(lib.count_up(2))
        asyncio.run(main())
        box = lib.Box(3).reset()
        box.name = box.name or "a"
    """
    result = traced_by_version.run_script(library, script)
    assert result.stderr.endswith("ran (100%). Wrote .annocov-trace.\n")
    assert traced_by_version.format_slots() == {
        "spread.first": "int (1)",
        "spread.*rest": "bytes (1), str (1)",
        "spread.flag": "bool (1)",
        "spread.**named": "float (1)",
        "spread.return": "int (1)",
        "spread.<locals>.inner.return": "int (1)",
        "count_up.limit": "int (1)",
        "count_up.yield": "int (2)",
        "count_up.return": "str (1)",
        "fetch.key": "bytes (1)",
        "fetch.return": "list[bytes] (1)",
        "stream.yield": "list[bytes] (1)",
        "stream.return": "None (1)",
        "Box.__init__.__size": "int (1)",
        "Box.__init__.return": "None (1)",
        "Box.name.text": "str (1)",
        "Box.name.return": "None (1)",
        "Box.reset.return": "Self (1)",
        "Box.size": "int (1)",
        "Box.__hidden": "float (1)",
        "Box.label": "None (1), str (1)",
    }


def test_recorder_notes_circumstances_and_classes(traced):
    library = """
        def forward(*args, **kwargs):
            return parse(*args, **kwargs)
        def parse(text):
            return text.strip()
        def parse_default():
            return parse(b"")
        class Node:
            @classmethod
            def create(cls):
                return cls()
        def walk():
            yield 1
        def keep(value): pass
    """
    script = """
        import contextlib, lib
        from unittest import mock
        def create_local():
            class Local(lib.Node): pass
            return Local.create()
        lib.forward("a"), lib.parse_default(), create_local()
        with contextlib.suppress(AttributeError):
            lib.parse(1)
        lib.keep(mock.MagicMock(spec=lib.Node)), lib.keep(lib.walk()), lib.keep(lib.parse)
    """
    traced.run_script(library, script)
    trace = traced.load_trace()
    slots = {record.name: record.slots for record in trace.functions.values()}
    assert {(item.type.name, item.from_library, item.raised) for item in slots["parse"]["text"]} == {
        ("builtins:str", False, False),
        ("builtins:bytes", True, False),
        ("builtins:int", False, True),
    }
    [created] = slots["Node.create"]["return"]
    local_class = trace.classes[created.type.name]
    assert (created.has_receiver_class, created.is_receiver) == (True, False)
    assert (local_class.origin, local_class.is_local, local_class.bases) == ("project", True, ("lib:Node",))
    assert (trace.classes["lib:Node"].origin, trace.classes["lib:Node"].path) == ("library", "lib/__init__.py")
    names = {item.type.kind: item.type.name for item in slots["keep"]["value"]}
    assert trace.classes[names.pop("instance")].is_mock
    assert names == {"generator": "lib/__init__.py::walk", "callable": "lib/__init__.py::parse"}


def test_recorder_calls_no_user_code(traced_by_version):
    library = """
        def keep(value):
            return value
        class Holder:
            def store(self, value):
                self.value = value
                if value is None:
                    self.computed = self.unset = 1
    """
    script = """
        import builtins, collections, os, lib
        calls = []
        def create_spy(base):
            def wrap(name):
                def method(self, *args):
                    calls.append(name)
                    return getattr(base, name)(self, *args)
                return method
            names = "__getattribute__ __hash__ __eq__ __iter__ __len__ __repr__ __bool__ __getattr__ __instancecheck__ __subclasscheck__ keys"
            return {name: wrap(name) for name in names.split() if getattr(base, name, None) or name == "__getattr__"}
        Meta = type("Meta", (type,), create_spy(type))
        spy_property = property(lambda self: calls.append("property"))
        classes = [Meta("Spy", (base,), create_spy(base) | {"__class__": spy_property}) for base in (object, list, dict, tuple, str)]
        values = [*classes, *(cls() for cls in classes)]
        values += [values[:], collections.OrderedDict({values[5]: values[6]}), {values[0]}, tuple(values[4:8])]
        holder = Meta("Child", (lib.Holder,), create_spy(object) | {"computed": spy_property, "__dict__": spy_property})()
        iterator = iter([1, 2])
        calls.clear()
        originals = builtins.id, builtins.len, os.open
        builtins.id = builtins.len = os.open = lambda *args: calls.append("patch")
        for value in [*values, iterator]:
            lib.keep(value)
            lib.Holder.store(holder, value)
        builtins.id, builtins.len, os.open = originals
        assert calls == [], calls
        assert list(iterator) == [1, 2]
    """
    traced_by_version.run_script(library, script)
    trace = traced_by_version.load_trace()
    for observations in (
        trace.get_slot_observations("lib/__init__.py", 2, "value"),
        trace.get_attribute_observations("lib/__init__.py", "Holder", "value"),
    ):
        assert sum(observation.count for observation in observations) == 15


def test_recorder_keeps_nothing_alive(traced_by_version):
    library = """
        import weakref
        def release(value):
            reference = weakref.ref(value)
            del value
            return reference() is None
        def iterate(value):
            yield value
        def fail(value):
            raise ValueError
        class Holder:
            def store(self, value):
                self.value = value
            def list_variables(self):
                variables = locals()
                self.value = later = 1
                return variables
    """
    script = """
        import gc, os, sys, weakref, lib
        def main():
            class Local: pass
            assert lib.release(Local())
            value = Local()
            reference = weakref.ref(value)
            next(lib.iterate(value)), lib.Holder().store(value)
            try:
                lib.fail(value)
            except ValueError:
                pass
            del value
            assert reference() is None
            return weakref.ref(Local)
        gc.disable()
        class_reference = main()
        gc.collect()
        assert class_reference() is None
        assert list(lib.Holder().list_variables()) == ["self"]
    """
    traced_by_version.run_script(library, script)
    assert traced_by_version.format_slots()["iterate.yield"] == "__main__.main.<locals>.Local (1)"


def test_trace_omits_values_in_names_and_keys(traced):
    script = """
        import collections, dataclasses, enum, sys, types, lib
        from unittest import mock
        token = "hunter" + str(2)
        class Renamed: pass
        class Moved: pass
        Renamed.__qualname__ = Moved.__module__ = token
        globals()[token] = type(token, (), {})
        function = lambda: 0
        function.__name__ = function.__qualname__ = token
        namespace = {"__name__": "__main__"}
        exec(f"class {token}x: pass", namespace)
        for value in (
            {token: token}, Renamed(), Moved(), globals()[token](), function, namespace[token + "x"](),
            collections.namedtuple(token, [token])(1), enum.Enum(token, [token])(1), dataclasses.make_dataclass(token, []),
            types.ModuleType(token), types.SimpleNamespace(**{token: 1}), mock.Mock(name=token),
        ):
            lib.keep(value, **{token: 1})
    """
    traced.run_script("def keep(value, **named): pass", script)
    text = traced.project.read(".annocov-trace")
    assert json.loads(text)["functions"][0]["call_count"] == 12
    assert [value for value in ("hunter", str(traced.project.root), sys.base_prefix) if value in text] == []


def test_recorder_follows_threads_and_processes(traced_by_version):
    script = """
        import multiprocessing, os, subprocess, sys, threading, lib
        if __name__ == "__main__":
            lib.keep(1)
            if not (pid := os.fork()):
                lib.keep(1.0)
                os._exit(0)
            os.waitpid(pid, 0)
            subprocess.run([sys.executable, "-c", "import lib, os; lib.keep(b''); os.kill(os.getpid(), 9)"])
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.map(lib.keep, [None])
            threading.Thread(target=lib.keep, args=[""]).start()
    """
    traced_by_version.run_script(IDENTITY, script)
    assert traced_by_version.format_slots()["keep.return"] == "None (1), bytes (1), float (1), int (1), str (1)"


def test_recorder_pauses_and_resumes_sampling(traced):
    script = """
        import lib
        for index in range(10_000):
            lib.keep(index)
        list(lib.count_up())
        for index in range(3):
            exec("pass")
        lib.keep("")
    """
    traced.run_script(f"{IDENTITY}def count_up():\n    yield from range(10_000)\n    return ''\n", script)
    slots = traced.format_slots()
    assert slots["keep.value"] == slots["keep.return"] == "int (30), str (1)"
    assert (slots["count_up.yield"], slots["count_up.return"]) == ("int (29)", "str (1)")


def test_recorder_passes_on_errors_of_the_program(traced_by_version):
    script = """
        import signal, sys, lib
        try:
            lib.recurse(0)
        except RecursionError:
            pass
        def interrupt(event, arguments):
            if event == "open" and str(arguments[0]).endswith(".log"):
                signal.raise_signal(signal.SIGINT)
        def time_out(*args):
            raise TimeoutError
        signal.signal(signal.SIGINT, time_out)
        sys.addaudithook(interrupt)
        try:
            lib.keep(1)
        except TimeoutError:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            sys.exit(7)
    """
    traced_by_version.run_script(f"{IDENTITY}def recurse(depth):\n    recurse(depth + 1)\n", script, status=7)
    assert traced_by_version.format_slots()["recurse.depth"].startswith("int")


def test_recorder_follows_xdist_workers(traced):
    files = {"lib/__init__.py": IDENTITY, "test_lib.py": "import lib\ndef test_keep():\n    lib.keep(1)\n"}
    command = f"trace -- {sys.executable} -m pytest -p xdist.plugin -n 1 test_lib.py"
    traced.project.write(files).run(command, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert traced.format_slots()["keep.value"] == "int (1)"


@pytest.mark.parametrize("core", ["sysmon", "ctrace", "pytrace"])
def test_recorder_works_beside_coverage(traced, core):
    script = """
        import coverage
        measurement = coverage.Coverage(data_file=None, source=["lib"])
        measurement.start()
        import lib
        for index in range(100):
            lib.check_sign(90 - index)
        measurement.stop()
        assert measurement.analysis(lib)[2] == [6]
    """
    library = "def check_sign(value):\n    if value < 0:\n        return -1\n    return 1\ndef skip():\n    pass\n"
    traced.run_script(library, script, COVERAGE_CORE=core)
    assert traced.format_slots()["check_sign.value"].startswith("int")
