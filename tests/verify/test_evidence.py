"""Test each kind of evidence against an annotation. The cases are modules of one project, for one mypy run."""

import re

import pytest

from tests.data_cases import load_cases

pytestmark = pytest.mark.xdist_group("verify-evidence")

CASES = load_cases(__file__, "evidence.test")
MESSAGE_PATTERN = re.compile(r"(?:the )?(\S+) .*, (?:but|which is) (.*?)(?: contradicts that)?")


@pytest.fixture(scope="module")
def findings(make_temp_project):
    files = {"pkg/__init__.py": ""} | {f"pkg/{name}.py": case.source for name, case in CASES.items()}
    return make_temp_project().write(files).run_json("verify", 1)["findings"]


@pytest.mark.parametrize("name", list(CASES))
def test_verify_reports_evidence(findings, name):
    assert [
        (finding["line"], ": ".join(MESSAGE_PATTERN.fullmatch(finding["message"]).groups()))
        for finding in findings
        if finding["path"] == f"pkg/{name}.py"
    ] == [(expected.line, expected.text) for expected in CASES[name].expected_findings]


def test_verify_shows_each_distinct_kind_of_evidence(findings):
    (hint,) = (finding["hint"] for finding in findings if finding["symbol"] == "wait")
    default, *calls = hint.replace("pkg/distinct_evidence.py", "").splitlines()
    assert default.startswith("mypy: Incompatible default")
    assert [line for line in calls if not line.startswith("mypy:")] == [":3: wait(0.5)", "also at :4", ':5: wait("1")']
