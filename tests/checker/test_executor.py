"""Stopping mypy's processes when their context closes."""

import sys
import time
from concurrent.futures import CancelledError

import pytest

from annocov import AnnocovError, open_project
from annocov.checker.build import MypyBuild
from annocov.checker.context import open_mypy_context
from annocov.checker.executor import MypyExecutor

# Unless it is killed, this plugin delays mypy for a minute and then creates the file `finished`.
BLOCKING_PLUGIN = """
    import pathlib, time
    pathlib.Path("started").touch()
    time.sleep(60)
    pathlib.Path("finished").touch()
"""


def test_mypy_context_kills_running_mypy_when_closed(project):
    project.write({"mypy.ini": "[mypy]\nplugins = hook.py", "hook.py": BLOCKING_PLUGIN})
    with open_project(start=project.root) as session, open_mypy_context(session.project) as context:
        future = MypyBuild(context, session.project).start(["len(1)"])
        while not (future.done() or (project.root / "started").exists()):
            time.sleep(0.01)
        assert future.running()
    with pytest.raises(AnnocovError, match="mypy failed"):
        future.result(timeout=0)
    assert not (project.root / "finished").exists()


def test_executor_starts_no_process_when_closed(tmp_path):
    executor = MypyExecutor()
    executor.close()
    with pytest.raises(CancelledError):
        executor.run_process([sys.executable, "-c", ""], tmp_path, {}, None, None)
