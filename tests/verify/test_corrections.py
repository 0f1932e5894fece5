"""Test the corrections of findings, and `verify --fix`. The cases are modules of one project, for one mypy run."""

import pytest

from annocov import open_project, verify_annotations
from tests.data_cases import load_cases

pytestmark = pytest.mark.xdist_group("verify-corrections")

CASES = load_cases(__file__, "corrections.test")
PYPROJECT = {"pyproject.toml": "[project]\nname = 'pkg'\nrequires-python = '>=3.10'\n"}
FIXABLE_FILES = {
    "pkg/__init__.py": "",
    "pkg/shapes.py": "class Polygon: ...\n",
    "pkg/fixable.py": """\
        from __future__ import annotations

        def pad(width: int = None) -> (int, str):
            def inner(values: [int]) -> None: ...
            return 1, ""
        def draw(shape: Polygon) -> None: ...
        def double(size: int) -> None:
            return size * 2
    """,
    "pkg/nodes.py": "class Node:\n    def link(self, other: Node) -> None: ...\n",
    "pkg/rejected.py": "def shout(text: any) -> None:\n    print(text.upper())\n",
}
FIXED_SOURCE = """\
from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pkg.shapes import Polygon


def pad(width: int | None = None) -> tuple[int, str]:
    def inner(values: list[int]) -> None: ...
    return 1, ""
def draw(shape: Polygon) -> None: ...
def double(size: int) -> int:
    return size * 2
"""


@pytest.fixture(scope="module")
def findings(make_temp_project):
    files = PYPROJECT | {"pkg/__init__.py": ""}
    for name, case in CASES.items():
        files |= {f"pkg/{name}.py": case.source, **case.files}
    return make_temp_project().write(files).run_json("verify", 1)["findings"]


@pytest.mark.parametrize("name", list(CASES))
def test_verify_gives_correction(findings, name):
    assert [
        (finding["line"], finding["correction"] or "?") for finding in findings if finding["path"] == f"pkg/{name}.py"
    ] == [(expected.line, expected.text) for expected in CASES[name].expected_findings]


def test_verify_adds_only_none_to_parameter_of_stub(findings):
    assert [finding["correction"] for finding in findings if finding["symbol"] == "seek"] == [None, "int | None"]


def test_github_format_includes_correction(project):
    project.write({"m.py": "def pad(width: int = None) -> None: ...\n"})
    assert "%0Acorrection: int | None\n" in project.run("verify --format github", 1).stdout


def test_verify_names_definition_to_import(findings):
    (hint,) = (finding["hint"] for finding in findings if finding["symbol"] == "draw")
    assert hint.endswith("Import pkg.polygons.Polygon.")


def test_verify_fix_writes_only_validated_corrections(project):
    project.write(PYPROJECT | FIXABLE_FILES)
    original = project.read("pkg/fixable.py")
    with open_project(start=project.root) as session:
        result = verify_annotations(session, diff=True)
    assert b"+def double(size: int) -> int:\n" in result.patch
    assert (result.summary.fixed, project.read("pkg/fixable.py")) == (6, original)

    output = project.run("verify --fix", 1).stdout
    assert project.read("pkg/fixable.py") == FIXED_SOURCE
    assert 'other: "Node"' in project.read("pkg/nodes.py")
    assert project.read("pkg/rejected.py") == FIXABLE_FILES["pkg/rejected.py"]
    assert "= It was not fixed: object would cause a finding in pkg/rejected.py" in output
    assert "= correction: object\n\nFixed 6 findings.\n" in output


def test_check_gives_correction(project):
    project.commit(PYPROJECT | {"pad.py": "def pad(width=None): ...\n"})
    project.write({"pad.py": "def pad(width: int = None) -> None: ...\n"})
    (finding,) = project.run_json("check --base main", 1)["findings"]
    assert finding["correction"] == "int | None"


def test_verify_fix_corrects_variables_and_imports_typing_names(project):
    source = """\
        from dataclasses import dataclass

        limit: int = None

        @dataclass
        class Job:
            parent: Job
            name: str = None

        class Queue:
            def __init__(self, sizes: Optional[int]) -> None:
                self.items: [int] = []
    """
    project.write(PYPROJECT | {"jobs.py": source})
    assert project.run_json("verify --fix")["summary"]["fixed"] == 5
    fixed = project.read("jobs.py")
    for text in ("limit: Optional[int]", "name: Optional[str]", 'parent: "Job"', "items: list[int]", "import Optional"):
        assert text in fixed
