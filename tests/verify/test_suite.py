"""Test the use of a project's tests as evidence. The cases of `suite.test` share one project and one mypy run."""

import pytest

from annocov.verify.models import ConflictKind
from tests.data_cases import load_cases

pytestmark = pytest.mark.xdist_group("suite")

CASES = load_cases(__file__, "suite.test")
# None of these settings may hide the evidence.
MYPY_INI = """\
[mypy]
exclude = tests
disable_error_code = empty-body
[mypy-tests.*]
ignore_errors = True
check_untyped_defs = False
disable_error_code = arg-type
"""


@pytest.fixture(scope="module")
def cases_project(make_temp_project):
    files = {"mypy.ini": MYPY_INI}
    for name, case in CASES.items():
        files[f"lib_{name}.py"] = case.source
        for path, text in case.files.items():
            files[path.replace("DIR", f"tests/{name}")] = text.replace("LIB", f"lib_{name}")
    return make_temp_project().write(files)


@pytest.fixture(scope="module")
def findings(cases_project):
    return cases_project.run_json("verify --all", 1)["findings"]


def describe_finding(finding):
    kind = next(kind for kind in ConflictKind if finding["message"].endswith(kind.value))
    return finding["line"], f"{kind.name} {finding['message'].partition(' is annotated')[0]}"


@pytest.mark.parametrize("name", CASES)
def test_verify_reports_what_tests_contradict(findings, name):
    actual = [describe_finding(finding) for finding in findings if finding["path"] == f"lib_{name}.py"]
    assert actual == [(expected.line, expected.text) for expected in CASES[name].expected_findings]


def test_errors_of_tests_are_no_findings(findings):
    assert [finding for finding in findings if not finding["path"].startswith("lib_")] == []


def test_finding_shows_original_line_of_test(findings):
    hints = {finding["symbol"]: finding["hint"] for finding in findings}
    assert hints["Pump.b"].startswith("tests/fixtures/inner/test_same.py:5: alias.b(0.5)\n")
    assert hints["Store.g"].startswith("tests/assertions/test_same.py:10: assert await Store().g() is None\n")


def test_warm_cache_gives_same_findings(cases_project, findings):
    assert cases_project.run_json("verify --all", 1)["findings"] == findings


def test_no_tests_option_drops_evidence(cases_project):
    assert cases_project.run_json("verify --no-tests")["findings"] == []
