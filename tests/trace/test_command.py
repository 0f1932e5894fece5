"""Test `annocov trace` as a process, and the life cycle of its file."""

import os
import signal
import subprocess
import sys

import pytest

from annocov.errors import AnnocovError

LIBRARY = "def keep(value):\n    return value\ndef skip(): pass\n"
CALL = "import lib\nlib.keep({})\n"


def start_trace(traced, script, **options):
    project = traced.project.write({"lib/__init__.py": LIBRARY, "main.py": script})
    command = [*project.command, "trace", "--", sys.executable, "main.py", "--append"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, cwd=project.root, text=True, **pipes, **options)


def test_trace_passes_streams_and_exit_code(traced):
    script = "import sys, lib\nprint(lib.keep(input()), sys.argv[1:])\nprint('log', file=sys.stderr)\nsys.exit(42)"
    with start_trace(traced, script) as process:
        assert process.communicate("text\n") == (
            "text ['--append']\n",
            "log\n1 of 2 functions ran (50.0%). Wrote .annocov-trace.\n",
        )
    assert process.returncode == 42


@pytest.mark.parametrize(
    ("send_signal", "number"), [(os.kill, signal.SIGINT), (os.killpg, signal.SIGTERM), (os.killpg, signal.SIGKILL)]
)
def test_trace_keeps_earlier_records_when_killed(traced, send_signal, number):
    traced.run_script(LIBRARY, CALL.format(1))
    script = CALL.format("''") + "import time\nprint(flush=True)\nwhile True: time.sleep(0.05)"
    # A shell starts background jobs with SIGINT ignored.
    with start_trace(
        traced, script, start_new_session=True, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
    ) as process:
        process.stdout.readline()
        send_signal(process.pid, number)
        process.communicate()
    assert process.returncode == -number
    assert traced.format_slots()["keep.value"] == ("int (1)" if number == signal.SIGKILL else "int (1), str (1)")


def test_trace_replaces_or_appends(traced):
    traced.run_script(LIBRARY, CALL.format("None"), "--append")
    traced.run_script(LIBRARY, CALL.format(1))
    result = traced.run_script(LIBRARY, "import lib\nlib.skip()", "--append")
    assert "1 of 2 functions ran (50.0%). Wrote .annocov-trace, which has 2 with earlier runs." in result.stderr
    traced.run_script(LIBRARY, CALL.format(2), "--append")
    assert traced.format_slots()["keep.value"] == "int (2)"
    traced.run_script(LIBRARY.replace("return value", "return [value]"), CALL.format("''"), "--append")
    assert (traced.format_slots()["keep.value"], traced.load_trace().outdated_count) == ("str (1)", 0)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("-I -c pass", "no Python process loaded the recorder"),
        ("-c pass", "called no function in the measured files"),
        ("vendor/run.py", "imported lib from {root}/vendor/lib/__init__.py, which is not the project's file"),
        (
            """-c 'import lib; lib.keep(1); open(lib.__file__, "a").write("#")'""",
            "changed during the run: lib/__init__.py",
        ),
    ],
)
def test_trace_explains_empty_run(traced, arguments, expected):
    traced.run_script(LIBRARY, CALL.format(1))
    project = traced.project.write({"vendor/lib/__init__.py": LIBRARY, "vendor/run.py": CALL.format("''")})
    stderr = project.run(f"trace -- {sys.executable} {arguments}").stderr
    assert expected.format(root=project.root) in stderr
    assert "0 of 2 functions ran (0.0%). Nothing was recorded" in stderr
    assert traced.format_slots()["keep.value"] == "int (1)"


@pytest.mark.parametrize("version", ["2.7", "3.7", "3.11", "3.15"])
@pytest.mark.parametrize("has_hook", [False, True])
def test_trace_keeps_start_up_of_any_interpreter(traced, find_interpreter, capfd, version, has_hook):
    traced.python = find_interpreter(version)
    traced.project.write({"hooks/sitecustomize.py": "import sys\nsys.stdout.write('hook\\n')"} if has_hook else {})
    script = CALL.format(1) + "import sys\nprint((sys.path, getattr(sys.modules.get('sitecustomize'), '__name__', 0)))"
    stderr = traced.run_script(LIBRARY, script, PYTHONPATH="hooks").stderr
    traced_output = capfd.readouterr()
    subprocess.run(
        [traced.python, "main.py"], cwd=traced.project.root, env=os.environ | {"PYTHONPATH": "hooks"}, check=True
    )
    assert traced_output == capfd.readouterr()
    assert ("needs Python 3.12 or newer" in stderr) == (version != "3.15")


def test_trace_reports_missing_command(traced):
    project = traced.project.write({"lib/__init__.py": LIBRARY})
    assert "cannot run './missing': No such file" in project.run_error("trace -- ./missing")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "is damaged"),
        (b'{"version":1,"classes":{"\xff', "is damaged"),
        (b'{"version":1}', "missing required field `classes`"),
        (b'{"version":0}', "no format version 0"),
        (b'{"version":2}', "has format version 2, and this annocov reads version 1"),
        (
            b'{"version":1,"classes":{"a":{"origin":"stdlib","bases":["b"]}},"functions":[],"attributes":[]}',
            "class 'b'",
        ),
    ],
)
def test_trace_rejects_unreadable_file(traced, content, expected):
    traced.project.write({".annocov-trace": content})
    assert expected in traced.run_script(LIBRARY, "open('ran', 'w')", "--append", status=2).stderr
    assert not (traced.project.root / "ran").exists()
    with pytest.raises(AnnocovError, match=expected):
        traced.load_trace()


def test_load_trace_ignores_only_changed_code(traced):
    library = """
        class Box:
            def __init__(self, size):
                self.size = size
            def scale(self, factor):
                def multiply(value):
                    return value * factor
                return multiply(self.size)
    """
    annotated = """
        from typing import cast
        def added(): pass
        class Box:
            size: int
            def scale(self, factor: float) -> float:
                '''A docstring.'''
                def multiply(value: int) -> float:
                    return cast(float, value * factor)  # a comment
                return multiply(
                    self.size,
                )
            def __init__(self, size: int) -> None:
                self.size: int = size
    """
    assert traced.project.write({"lib/__init__.py": library}) and traced.load_trace() is None
    traced.run_script(library, "import lib\nlib.Box(1).scale(2.0)")
    expected = traced.format_slots()
    traced.project.write({"lib/__init__.py": annotated})
    assert traced.format_slots() == expected
    assert traced.load_trace().get_slot_observations("lib/__init__.py", 6, "factor")[0].type.name == "builtins:float"
    traced.project.write({"lib/__init__.py": library.replace("= size", "= [size]")})
    assert expected.keys() - traced.format_slots().keys() == {"Box.__init__.size", "Box.__init__.return", "Box.size"}
    assert traced.load_trace().outdated_count == 1
    traced.project.write({"lib/__init__.py": "def ("})
    assert traced.format_slots() == {}
