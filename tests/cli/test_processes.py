"""The annocov process: signals, concurrent runs and imports."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

FAILING_EXAMPLE = '"""\n>>> len(1)\n"""\n'


def restore_sigint_handler():
    """Reset SIGINT, which a test run in the background ignores and would pass on to its children as ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.skipif(os.name == "nt", reason="requires process groups")
@pytest.mark.parametrize(
    ("signum", "signal_process_group"), [(signal.SIGINT, True), (signal.SIGINT, False), (signal.SIGTERM, False)]
)
def test_signal_exits_without_traceback_or_orphan_processes(project, signum, signal_process_group):
    # The plugin blocks mypy, with the workers idle, until the signal arrives.
    plugin = "import pathlib, time\npathlib.Path('started').touch()\ntime.sleep(600)"
    project.write({"m.py": FAILING_EXAMPLE, "stall.py": plugin, "mypy.ini": "[mypy]\nplugins = stall.py"})
    with subprocess.Popen(
        [*project.command, "examples"],
        cwd=project.root,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=restore_sigint_handler,
    ) as process:
        while process.poll() is None and not (project.root / "started").exists():
            time.sleep(0.02)
        (os.killpg if signal_process_group else os.kill)(process.pid, signum)
        assert (b"Traceback" in process.stderr.read(), process.wait()) == (False, 128 + signum)
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_examples_gives_same_result_in_concurrent_runs(project):
    command = [*project.write({"m.py": FAILING_EXAMPLE}).command, "examples", "--format=json"]
    processes = [subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE) for _ in range(2)]
    assert [json.loads(process.communicate()[0])["summary"]["failed"] for process in processes] == [1, 1]
    assert [process.returncode for process in processes] == [1, 1]


LIST_MODULES_SCRIPT = """
import atexit, sys
from annocov.__main__ import run

atexit.register(lambda: print(*sys.modules, file=sys.stderr))
run()
"""


def test_main_process_skips_heavy_imports_for_help_and_warm_report(project):
    report_output = project.write({"m.py": "def f(x): ..."}).run("report").stdout
    project.command = (sys.executable, "-c", LIST_MODULES_SCRIPT)
    for arguments, expected_output in (("--help", "Usage: annocov"), ("report --format table", report_output)):
        result = project.run_subprocess(arguments)
        assert result.stdout.startswith(expected_output)
        packages = {module_name.partition(".")[0] for module_name in result.stderr.split()}
        assert packages & {"annocov", "libcst", "mypy", "httpx", "pydantic"} == {"annocov"}, arguments
