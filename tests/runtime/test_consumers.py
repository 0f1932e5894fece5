"""Test which code is found to read annotations, in the project and in installed source."""

import sys

import pytest

from annocov.checker.environment import PythonEnvironment
from annocov.runtime.equivalence import iter_runtime_changes
from annocov.runtime.flow import installed
from annocov.runtime.introspection import IntrospectionAnalyzer
from tests.temp_project import TempProject

TARGET = "def target(size=1): ...\n"
METHOD = "    def target(self, size=1): ...\n"
TYPES_READER = (
    "import inspect\ndef read(f):\n    return [p.annotation for p in inspect.signature(f).parameters.values()]\n"
)
INSTALLED_FILES = {
    "timing/__init__.py": "from timing.core import *",
    "timing/core.py": """
        import functools, inspect
        CALLBACKS = []
        def timed(function):
            names = list(inspect.signature(function).parameters)
            @functools.wraps(function)
            def wrapper(*args):
                return function(*args), names
            return wrapper
        def subscribe(function):
            CALLBACKS.append(function)
        class Base:
            def __init_subclass__(cls):
                CALLBACKS.append(cls)
    """,
    "shell/__init__.py": "from .app import App, Checked\nfrom . import hooks",
    "shell/app.py": """
        from hints import describe
        class App:
            def __init__(self):
                self.commands = {}
            def command(self, name):
                def register(function):
                    self.commands[name] = function
                    return function
                return register
            def run(self, name):
                return describe(self.commands[name])
        class Checked:
            def __init_subclass__(cls):
                for member in vars(cls).values():
                    describe(member)
    """,
    "shell/hooks.py": "def add(registry, function):\n    registry.store(function)",
    "hints.py": "import typing\ndef describe(f):\n    return typing.get_type_hints(f)\ndef identity(f):\n    return f",
    "native/__init__.py": "from ._speedups import jit",
    "native/_speedups.so": "",
    "facade.py": "import absent\ndef task(f):\n    return absent.task(f)",
    "trap.py": "raise SystemExit\ndef mark(f):\n    return f",
}
# Each value is the text of m.py or several files, and the consumer of `target` in m.py.
DEFINITE_CASES = {
    "router from a factory in another module": (
        {
            "web.py": "import fastapi\ndef build():\n    api = fastapi.APIRouter()\n    return api\napi = build()",
            "m.py": "import web\n@web.api.post('/')\n" + TARGET,
        },
        "fastapi.APIRouter.post",
    ),
    "application in an attribute": (
        "import typer\nclass Tool:\n    def __init__(self):\n        self.app = typer.Typer()\n"
        "tool = Tool()\n@tool.app.command()\n" + TARGET,
        "typer.Typer.command",
    ),
    "application in an annotated parameter": (
        "from fastapi import FastAPI\n" + TARGET + "def mount(app: FastAPI):\n    app.add_api_route('/', target)",
        "fastapi.FastAPI.add_api_route",
    ),
    "table that another module passes on": (
        {"m.py": TARGET + "ALL = [target]", "cli.py": "import argh\nfrom m import ALL as A\nargh.dispatch_commands(A)"},
        "argh.dispatch_commands",
    ),
    "table that another module fills": (
        {
            "registry.py": TYPES_READER + "ALL = {}\ndef run(name):\n    return read(ALL.get(name))",
            "m.py": "import registry\n" + TARGET + "registry.ALL['a'] = target",
        },
        "registry.read",
    ),
    "partial": ("import functools, typer\n" + TARGET + "typer.run(functools.partial(target, 1))", "typer.run"),
    "wrapper": (
        "import functools, typer\ndef wrap(f):\n    @functools.wraps(f)\n    def inner(): ...\n    return inner\n"
        + TARGET
        + "typer.run(wrap(target))",
        "typer.run",
    ),
    "members of a module": (
        {"m.py": TARGET, "cli.py": "import m\n" + TYPES_READER + "def run(name):\n    read(getattr(m, name))"},
        "cli.read",
    ),
    "globals": (TYPES_READER + TARGET + "def run(name):\n    read(globals()[name])", "m.read"),
    "class as decorator": (
        "class Tool:\n    def __init__(self, f):\n        self.f = f\n    def schema(self):\n"
        "        return getattr(self.f, '__annotations__', {})\n@Tool\n" + TARGET,
        "m.Tool.schema",
    ),
    "instance": ("import torch\nclass A:\n" + METHOD + "model = A()\ntorch.jit.script(model)", "torch.jit.script"),
    "import under the main guard": (
        {
            "m.py": TARGET,
            "cli.py": "if __name__ == '__main__':\n    import typer\n    from m import target as t\n    typer.run(t)",
        },
        "typer.run",
    ),
    "local import": (
        {"m.py": TARGET, "cli.py": "def main():\n    import typer\n    from m import target\n    typer.run(target)"},
        "typer.run",
    ),
    "cached reader": (TYPES_READER + "import functools\ncached = functools.cache(read)\n@cached\n" + TARGET, "m.read"),
    "bound method": ("import typer\nclass A:\n" + METHOD + "typer.run(A().target)", "typer.run"),
    "method by computed name": (
        TYPES_READER + "class B:\n    def run(self, name):\n        read(getattr(self, name))\nclass A(B):\n" + METHOD,
        "m.read",
    ),
    "method in the namespace of a metaclass": (
        TYPES_READER + "class M(type):\n    def __new__(mcs, name, bases, space):\n"
        "        for value in space.values():\n            read(value)\nclass A(metaclass=M):\n" + METHOD,
        "m.read",
    ),
    "installed application": ("import shell\napp = shell.App()\n@app.command('a')\n" + TARGET, "typing.get_type_hints"),
    "installed base": ("from shell import Checked\nclass A(Checked):\n" + METHOD, "typing.get_type_hints"),
    "import hook for this package": (
        {"pkg/__init__.py": "from beartype.claw import beartype_this_package as b\nb()", "pkg/m.py": TARGET},
        "beartype.claw.beartype_this_package",
    ),
    "import hook by name": (
        {"main.py": "import typeguard\ntypeguard.install_import_hook(['m'])", "m.py": TARGET},
        "typeguard.install_import_hook",
    ),
    "Cython directive": ("#!/usr/bin/env python\n# cython: boundscheck=False\n" + TARGET, "Cython"),
    "Cython glob": (
        {"setup.py": "from Cython.Build import cythonize\ncythonize(['pkg/**/*.py'])", "pkg/m.py": TARGET},
        "Cython",
    ),
    "mypyc": ({"setup.py": "from mypyc.build import mypycify\nmypycify(['m.py'])", "m.py": TARGET}, "mypyc"),
}
POSSIBLE_CASES = {
    "missing decorator": ("import absent\n@absent.task(1)\n" + TARGET, "absent.task"),
    "missing callee": ("import absent\n" + TARGET + "def main():\n    absent.serve(tools=[target])", "absent.serve"),
    "missing base": ("import absent\nclass A(absent.Base):\n" + METHOD, "absent.Base"),
    "compiled decorator": ("import native\n@native.jit\n" + TARGET, "native._speedups.jit"),
    "installed code that passes it to a missing package": ("import facade\n@facade.task\n" + TARGET, "absent.task"),
    "escape in an installed package with a reader": (
        "import hints\n" + TARGET + "hints.TABLE['a'] = target",
        "hints",
    ),
    "decorator that cannot be resolved": ("app = [None][0]\n@app.route('/')\n" + TARGET, "app.route"),
    "method with the name of a known consumer": (
        "import fastapi\n" + TARGET + "def mount(app):\n    app.add_api_route('/', target)",
        "fastapi.add_api_route",
    ),
    "escape in a project with an unidentified reader": (
        {"m.py": TARGET + "def install(host):\n    host.handler = target", "other.py": TYPES_READER},
        "other.read",
    ),
    "computed Cython sources": (
        {"setup.py": "from Cython.Build import cythonize\ncythonize(find_sources())", "m.py": TARGET},
        "Cython",
    ),
}
INERT_CASES = {
    "installed wrapper": "from timing import timed\n@timed\n" + TARGET,
    "installed registry without a reader": "import timing\n" + TARGET + "timing.subscribe(target)",
    "installed base without a reader": "import timing\nclass A(timing.Base):\n" + METHOD,
    "inert function of a module with a reader": "import hints\n@hints.identity\n" + TARGET,
    "installed module that must not run": "import trap\n@trap.mark\n" + TARGET,
    "callee that cannot be resolved": TARGET + "def start(pool):\n    pool.submit(target)",
    "name passed to a missing package": "import absent\n" + TARGET + "absent.log(target.__name__, target())",
    "local of the same name": "import absent\n" + TARGET + "def other(target):\n    absent.serve(target)",
    "reader of another function": TYPES_READER + TARGET + "def other(): ...\nread(other)",
    "other argument of a reader": "import typing\ndef run(f, g):\n    typing.get_type_hints(f)\n"
    + TARGET
    + "run(int, target)",
    "copied annotations": "def wrap(f):\n    def g(): ...\n    g.__annotations__ = f.__annotations__\n    return g\n@wrap\n"
    + TARGET,
    "instance passed to a missing package": "import absent\nclass A:\n    def run(self):\n        absent.log(self)\n"
    + METHOD,
    "mixin beside a missing base": "import absent\nclass A:\n" + METHOD + "class B(A, absent.Base): ...",
    "cffi callback": "from _binding import ffi\n@ffi.def_extern()\n" + TARGET,
    "escape beside a decorator that reads": TYPES_READER
    + "@read\ndef other(): ...\n"
    + TARGET
    + "def install(host):\n    host.handler = target",
    "reader of dataclass fields": "import dataclasses\ndef read(x):\n    return dataclasses.fields(x)[0].type\n"
    + TARGET
    + "read(target)",
    "method of a dataclass": "import dataclasses\n@dataclasses.dataclass\nclass A:\n" + METHOD,
    "import hook for another package": {
        "pkg/__init__.py": "from beartype.claw import beartype_this_package\nbeartype_this_package()",
        "m.py": TARGET,
    },
    "build of other Cython sources": {
        "setup.py": "from Cython.Build import cythonize\ncythonize('*.pyx')",
        "m.py": TARGET,
    },
}
HOOK = "import inspect, typing\ndef hook(f):\n    {}\n    return f\n@hook\n" + TARGET
# Each value is the source, the minor version, and whether strings are evaluated, or None if nothing is certain to be.
IMPORT_TIME_CASES = {
    "get_type_hints": (HOOK.format("typing.get_type_hints(f)"), 10, True),
    "signature before 3.14": (HOOK.format("inspect.signature(f)"), 13, None),
    "signature from 3.14": (HOOK.format("inspect.signature(f)"), 14, False),
    "signature in another format": (HOOK.format("inspect.signature(f, annotation_format=3)"), 14, None),
    "attribute from 3.14": (HOOK.format("print(f.__annotations__)"), 14, False),
    "caught exception": (HOOK.format("try: typing.get_type_hints(f)\n    except NameError: pass"), 10, None),
    "read in a wrapper": (HOOK.format("def wrapper(): typing.get_type_hints(f)"), 10, None),
    "installed callee": ("import hints\n" + TARGET + "hints.describe(target)", 10, True),
    "main guard": ("import hints\n" + TARGET + "if __name__ == '__main__':\n    hints.describe(target)", 10, None),
    "bare register": ("import functools\n@functools.singledispatch\ndef f(a): ...\n@f.register\n" + TARGET, 10, True),
    "register with a type": (
        "import functools\n@functools.singledispatch\ndef f(a): ...\n@f.register(int)\n" + TARGET,
        10,
        None,
    ),
    "validate_call": ("import pydantic\n@pydantic.validate_call(config={})\n" + TARGET, 10, True),
}


@pytest.fixture(scope="module", autouse=True)
def installed_packages(tmp_path_factory):
    directory = TempProject(tmp_path_factory.mktemp("site-packages")).write(INSTALLED_FILES).root
    environment = PythonEnvironment(sys.executable, sys.version_info[:2], (str(directory),))
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(installed, "find_environment", lambda config: environment)
        yield


def analyze_target(build_project, files):
    """Return the consumer of the function `target`, and whether it is a definite one."""
    project = build_project({"m.py": files} if isinstance(files, str) else files)
    [(path, name)] = [
        (path, function.name)
        for path, facts in project.facts.items()
        for function in facts.functions
        if function.name.endswith("target")
    ]
    analyzer = IntrospectionAnalyzer(project)
    return analyzer.find_consumer(path, name), analyzer.analyze_definition(path, name).reads_types


@pytest.mark.parametrize(("files", "expected_consumer"), DEFINITE_CASES.values(), ids=DEFINITE_CASES)
def test_find_consumer_names_definite_reader(build_project, files, expected_consumer):
    assert analyze_target(build_project, files) == (expected_consumer, True)


@pytest.mark.parametrize(("files", "expected_consumer"), POSSIBLE_CASES.values(), ids=POSSIBLE_CASES)
def test_find_consumer_names_unknown_code(build_project, files, expected_consumer):
    assert analyze_target(build_project, files) == (expected_consumer, False)


@pytest.mark.parametrize("files", INERT_CASES.values(), ids=INERT_CASES)
def test_find_consumer_accepts_inert_function(build_project, files):
    assert analyze_target(build_project, files) == (None, False)


@pytest.mark.parametrize(("source", "minor_version", "expected"), IMPORT_TIME_CASES.values(), ids=IMPORT_TIME_CASES)
def test_find_import_time_evaluator(build_project, source, minor_version, expected):
    analyzer = IntrospectionAnalyzer(build_project({"m.py": source}))
    evaluator = analyzer.find_import_time_evaluator("m.py", "target", minor_version)
    assert (evaluator and evaluator.evaluates_strings) is expected


@pytest.mark.parametrize(("decorator", "expected_count"), [("hints.describe", 1), ("absent.task", 0)])
def test_runtime_changes_report_only_definite_consumer(build_project, decorator, expected_count):
    source = f"import absent, hints\n@{decorator}\n{TARGET}"
    base, head = (build_project({"m.py": text}) for text in (source, source.replace("size=1", "size: int = 1")))
    assert len(list(iter_runtime_changes(base, head))) == expected_count
