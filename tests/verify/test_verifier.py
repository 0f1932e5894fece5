"""Test `verify`. The cases of `annotations.test` are modules of one project, so one mypy run checks them all."""

import re
import sys

import pytest

from tests.data_cases import ExpectedFinding, load_cases

pytestmark = pytest.mark.xdist_group("verify")

CASES = load_cases(__file__, "annotations.test")
# `verify` must override these settings, which would hide every error.
MYPY_INI = """\
[mypy]
ignore_errors = True
[mypy-pkg.*]
follow_imports = skip
ignore_errors = True
"""


def get_module_path(case):
    return f"pkg/{case.name}.py"


def parse_symbol(message):
    """Return `A.f` for `size of A.f is annotated ...`, or None if `message` is not about an annotation."""
    match = re.search(r"(\S+) is (?:annotated|defined as) ", message)
    return match and match[1]


@pytest.fixture(scope="module")
def cases_project(make_temp_project):
    files = {"pkg/__init__.py": "", "mypy.ini": MYPY_INI}
    for case in CASES.values():
        files |= {get_module_path(case): case.source, **case.files}
    return make_temp_project().write(files)


@pytest.fixture(scope="module")
def verify_result(cases_project):
    return cases_project.run_json("verify", 1)


@pytest.mark.parametrize("case", list(CASES.values()), ids=list(CASES))
def test_verify_reports_expected_findings(verify_result, case):
    module_path = get_module_path(case)
    findings = [finding for finding in verify_result["findings"] if finding["path"] in (module_path, *case.files)]
    assert [
        ExpectedFinding(finding["path"], finding["line"], finding["column"], f"{finding['code']} {finding['message']}")
        for finding in findings
    ] == sorted(expected._replace(path=expected.path or module_path) for expected in case.expected_findings)
    for finding in findings:
        assert finding["symbol"] == parse_symbol(finding["message"])


def test_verify_lists_unverified_files(verify_result):
    assert verify_result["summary"]["not_verified"] == ["pkg/quiet.py", "pkg/silent.py", "pkg/stopper.py"]
    unreadable_paths = [
        finding["path"] for finding in verify_result["findings"] if finding["code"] == "unreadable-file"
    ]
    assert unreadable_paths == ["pkg/stopper.py"]


def test_verify_shows_contradicting_call_from_unselected_file(cases_project):
    assert cases_project.run("verify pkg/fine.py", 1).stdout == (
        "pkg/fine.py:1:18: wrong-annotation size of called is annotated int, but a call contradicts that\n"
        "  1 | def called(size: int) -> None: ...\n"
        "    |                  ^\n"
        "    = in called\n"
        "    = pkg/call_from_another_module.py:3: fine.called('x')\n"
        '    = mypy: Argument 1 to "called" has incompatible type "str"; expected "int" [arg-type]\n'
        "    = correction: int | str\n\n"
        "The project has no requires-python, so imports were checked for "
        f"Python 3.{sys.version_info.minor} (assumed from the environment).\n"
        "Verified 1 file. 1 finding: 1 wrong-annotation.\n"
    )


def test_verify_goal_determines_task_status(project):
    registry = "version: 1\ntasks: [{id: A-1, paths: m.py, goal: verify}, {id: A-2, paths: n.py, goal: verify}]"
    project.write({"m.py": "def f() -> int: return ''", "n.py": "def g(a) -> int: return 1", "tasks.yaml": registry})
    assert [task["status"] for task in project.run_json("tasks list")["tasks"]] == ["open", "done"]
    assert [finding["task"] for finding in project.run_json("verify --task A-1", 1)["findings"]] == ["A-1"]
    project.run("verify --task A-2")


def test_verify_names_unloadable_file_with_only_variable_annotations(project):
    project.write({"m.py": "", "build-tool.py": "size: int = 1\n", "other-tool.py": "size = 1\n"})
    assert project.run_json("verify")["summary"]["not_verified"] == ["build-tool.py"]
