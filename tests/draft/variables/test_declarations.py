"""Declaring variables. Each `# E:` comment in the cases has a variable's outcome, and `[out]` a part of its file."""

import pytest

from annocov import open_project
from annocov.draft.variables.fixes import declare_variables
from annocov.findings import VERIFY_GOAL
from tests.data_cases import load_cases
from tests.draft.draft_cases import get_expectations

CASES = load_cases(__file__, "declarations.test")
# It outweighs the case `project_style` in the style of the whole project.
STYLE = "class A:\n" + "".join(
    f"    {n}: int | None\n    def f{n}(self): self.{n} = 1\n    {n}s: int = 0\n" for n in "xyz"
)


@pytest.fixture(scope="module")
def declared_cases(make_temp_project):
    """The changes and the report for all `CASES`, which share each mypy run."""
    project = make_temp_project()
    project.write({f"{case.name}.py": case.source for case in CASES.values()})
    project.write({"pyproject.toml": '[project]\nname = "cases"\nrequires-python = ">=3.10"\n', "style.py": STYLE})
    with open_project(start=project.root) as session:
        variables = [variable for variable in session.project.variables if variable.is_missing]
        return declare_variables(session.project, variables, (VERIFY_GOAL,))


@pytest.mark.xdist_group("draft_variables")
@pytest.mark.parametrize("name", list(CASES))
def test_declare_variables_gives_expected_outcomes(declared_cases, name):
    (changes, report), case, path = declared_cases, CASES[name], f"{name}.py"
    outcomes = [(item.path, item.line, f"{item.name}: {item.annotation}") for item in report.declared]
    outcomes += [(item.path, item.line, f"{item.name}: skipped ({item.reason})") for item in report.left]
    assert sorted(outcome for outcome in outcomes if outcome[0] == path) == get_expectations(case, path)
    if output := case.sections.get("out"):
        assert output.strip("\n") in changes[path].after.decode()


def test_lint_fix_declares_attribute_or_gives_reason(project):
    source = "class Pump:\n    def __init__(self, hose, rate: str) -> None:\n        self.rate = int(rate)\n"
    project.write({"pump.py": f"{source}        self.hose = hose\n"})
    result = project.run_json("lint --fix --select undeclared-attribute", 1)
    assert project.read("pump.py").startswith("class Pump:\n    rate: int\n\n    def __init__")
    assert [finding["hint"] for finding in result["findings"]] == [
        "It was not fixed: one of its values has an unknown type"
    ]
