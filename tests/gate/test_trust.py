"""The gate executes no code from the change that it checks."""

import json

import pytest

from tests.gate.commands import TYPED_SOURCE, run_check, start_branch

PLUGIN_SOURCE = "from mypy.plugin import Plugin\ndef plugin(version: str) -> type[Plugin]:\n    return Plugin\n"
MYPY_IMPORTED_FILES = ("psutil.py", "orjson.py", "json.py")


@pytest.fixture
def marker_file(tmp_path_factory):
    """A path outside the project, which the project's code writes if it is executed."""
    return tmp_path_factory.mktemp("marker") / "executed"


def format_marker_code(marker_file, label="change"):
    """Return Python code that appends `label` to `marker_file`."""
    return f"with open({str(marker_file)!r}, 'a') as _file:\n    _file.write({label!r} + ' ')\n"


def write_fake_interpreter(project, path, marker_file):
    project.write({path: f"#!/bin/sh\ntouch {marker_file}\n"})
    (project.root / path).chmod(0o755)


def test_commands_ignore_interpreter_tracked_by_git(project, marker_file):
    start_branch(project, {"m.py": TYPED_SOURCE})
    write_fake_interpreter(project, ".venv/bin/python", marker_file)
    project.commit({".venv/pyvenv.cfg": "", "n.py": TYPED_SOURCE})
    assert project.run_json("check", status=0)["summary"]["after"] == {"complete": 2, "functions": 2}
    assert project.run_json("verify", status=0)["summary"]["files"] == 2
    assert project.run_json("examples", status=0)["summary"]["examples"] == 0
    assert not marker_file.exists()


def test_verify_runs_no_interpreter_when_git_refuses_checkout(project, marker_file):
    write_fake_interpreter(project, ".venv/bin/python", marker_file)
    project.commit({".venv/pyvenv.cfg": "", "m.py": TYPED_SOURCE})
    assert "dubious ownership" in project.run_error("verify", GIT_TEST_ASSUME_DIFFERENT_OWNER="1")
    assert not marker_file.exists()


def test_check_uses_interpreter_setting_of_base(project, marker_file):
    start_branch(project, {"m.py": TYPED_SOURCE})
    write_fake_interpreter(project, "tools/python", marker_file)
    project.write({"pyproject.toml": '[tool.annocov]\npython = "tools/python"\n', "n.py": TYPED_SOURCE})
    assert project.run_json("check", status=0)["summary"]["after"] == {"complete": 2, "functions": 2}
    assert not marker_file.exists()


def test_check_ignores_plugin_added_by_change(project, marker_file):
    registry = "version: 1\ntasks: [{id: A-1, paths: m.py, goal: [examples, verify]}]\n"
    start_branch(project, {"m.py": TYPED_SOURCE, "tasks.yaml": registry}).run("baseline --output .git/gaps")
    project.write(
        {"mypy.ini": "[mypy]\nplugins = hook.py\n", "hook.py": format_marker_code(marker_file) + PLUGIN_SOURCE}
    )
    for options, expected_status, expected_findings in (
        ("--task A-1", 1, [("outside-task", "hook.py")]),
        ("--baseline .git/gaps", 0, []),
    ):
        result = project.run(f"check {options} --format json", expected_status)
        findings = json.loads(result.stdout)["findings"]
        assert [(finding["code"], finding["path"]) for finding in findings] == expected_findings
        assert "the gate uses those of the base" in result.stderr
        assert not marker_file.exists()


def test_check_loads_plugin_and_its_imports_from_base(project, marker_file):
    plugin_files = {"mypy.ini": "[mypy]\nplugins = hook\n", "hook.py": "import helper\n" + PLUGIN_SOURCE}
    start_branch(project, plugin_files | {"helper.py": format_marker_code(marker_file, "base")})
    marker_code = format_marker_code(marker_file)
    project.write(dict.fromkeys(("helper.py", *MYPY_IMPORTED_FILES), marker_code))
    project.write({"hook.py": marker_code + PLUGIN_SOURCE}).run_subprocess("check", status=0)
    assert set(marker_file.read_text().split()) == {"base"}


def test_verify_prevents_project_from_shadowing_mypy_imports(project, marker_file):
    project.write({"mypy.ini": "[mypy]\nplugins = hook\n", "hook.py": PLUGIN_SOURCE})
    project.write(dict.fromkeys(MYPY_IMPORTED_FILES, format_marker_code(marker_file)))
    result = project.run_subprocess("verify --format json", status=0)
    assert json.loads(result.stdout)["summary"]["files"] == 4
    assert not marker_file.exists()


def test_check_reports_error_code_disabled_by_change(project):
    start_branch(project, {"m.py": TYPED_SOURCE})
    project.write(
        {"m.py": TYPED_SOURCE.replace("-> int", "-> str"), "mypy.ini": "[mypy]\ndisable_error_code = return-value\n"}
    )
    assert run_check(project) == [("wrong-annotation", "m.py")]
