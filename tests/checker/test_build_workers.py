"""mypy's parallel workers, which check many new examples."""

from dataclasses import replace

import pytest

from annocov import open_project
from annocov.checker import build
from annocov.checker.context import open_mypy_context
from annocov.errors import AnnocovError

MODULE_TEXTS = ["import m\nm.f('a')\n", "import generated\ngenerated.n.upper()\n"]
EXPECTED_CODES = ["arg-type", "attr-defined"]
FILES = {"src/m.py": "def f(n: int): ...", "generated.py": "n = 1", ".gitignore": "generated.py"}
WORKERS_FLAG = "--num-workers=2"


@pytest.fixture
def run_modes(monkeypatch):
    """The mode of each mypy run, "parallel" or "serial". Two modules are enough for a parallel run."""
    modes, run_mypy = [], build.run_mypy

    def record_mode(invocation, executor):
        modes.append("parallel" if WORKERS_FLAG in invocation.arguments else "serial")
        return run_mypy(invocation, executor)

    monkeypatch.setattr(build, "run_mypy", record_mode)
    monkeypatch.setattr(build, "get_cpu_count", lambda: 2)
    monkeypatch.setattr(build, "_MODULES_PER_WORKER", 1)
    return modes


def list_diagnostic_codes(project):
    with open_project(start=project.root) as session, open_mypy_context(session.project) as context:
        mypy_build = build.MypyBuild(context, session.project)
        diagnostics = mypy_build.wait_for(mypy_build.start(MODULE_TEXTS))
    return [diagnostic.code for text in MODULE_TEXTS for diagnostic in diagnostics[text]]


def list_library_diagnostics(context, project):
    mypy_build = build.MypyBuild(context, project, ["src/m.py"])
    mypy_build.wait_for(mypy_build.start(MODULE_TEXTS))
    return mypy_build.collect_library_errors().diagnostics["src/m.py"]


def test_workers_match_serial_run_and_import_no_project_module(project, run_modes, monkeypatch):
    marker_code = f"open({str(project.root / 'ran')!r}, 'w')"
    project.write(FILES | dict.fromkeys(["orjson.py", "src/orjson.py", "src/psutil.py"], marker_code))
    monkeypatch.setenv("PYTHONPATH", str(project.root / "src"))
    original_paths = set(project.root.iterdir())
    assert list_diagnostic_codes(project) == list_diagnostic_codes(project) == EXPECTED_CODES
    assert run_modes == ["parallel", "serial"]
    assert set(project.root.iterdir()) == original_paths


def test_workers_check_library_only_when_context_prefers_them(project, run_modes):
    project.write(FILES | {"src/m.py": "def f(n: int) -> str:\n    return n\n"})
    with open_project(start=project.root) as session, open_mypy_context(session.project) as context:
        diagnostics = list_library_diagnostics(replace(context, prefers_workers=True), session.project)
        uncached_context = context.create_concurrent_copy(is_incremental=False)
        assert list_library_diagnostics(uncached_context, session.project) == diagnostics
        assert list_library_diagnostics(context, session.project) == diagnostics
    assert [diagnostic.code for diagnostic in diagnostics] == ["return-value"]
    assert run_modes == ["parallel", "serial", "serial"]


def test_workers_are_disabled_when_settings_have_relative_path(project, run_modes):
    project.write(FILES | {"mypy.ini": "[mypy]\nmypy_path = src"})
    assert list_diagnostic_codes(project) == EXPECTED_CODES
    assert run_modes == ["serial"]


def test_workers_fall_back_to_serial_run_when_they_fail(project, run_modes, monkeypatch):
    run_mypy = build.run_mypy

    def reject_parallel_run(invocation, executor):
        if WORKERS_FLAG in invocation.arguments:
            run_modes.append("failed")
            raise AnnocovError("Cannot connect to build worker(s)")
        return run_mypy(invocation, executor)

    monkeypatch.setattr(build, "run_mypy", reject_parallel_run)
    assert list_diagnostic_codes(project.write(FILES)) == EXPECTED_CODES
    assert run_modes == ["failed", "serial"]
