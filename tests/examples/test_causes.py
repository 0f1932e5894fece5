"""The cause of each finding of `annocov examples`, and the text output that groups findings by it."""

import pytest

from annocov.checker.build import MypyBuild
from tests.examples.docstring_cases import DocstringCases, build_module

CASES = DocstringCases("causes.test")
MIXED_MODULE = build_module(
    ">>> area()\n>>> area.size\n\nAnd:\n\n>>> sizes: list[str] = [1,\n...     2]\n>>> area(1, 2)",
    "def area(width): ...",
)


@pytest.fixture(scope="module")
def temp_project(make_temp_project):
    return make_temp_project().write(CASES.build_files())


@pytest.fixture(scope="module")
def findings(temp_project):
    return temp_project.run_json("examples", 1)["findings"]


@pytest.mark.xdist_group("examples_causes")
class TestDataCases:
    @pytest.mark.parametrize("name", list(CASES.cases))
    def test_examples_assigns_expected_causes(self, findings, name):
        assert CASES.list_actual(name, findings, "cause") == CASES.list_expected(name)

    def test_examples_names_contradicted_annotation(self, findings):
        finding, _ = CASES.select_findings("list_argument_is_one_finding", findings)[:2]
        assert finding["definition"]["name"] == "join"
        assert finding["hint"].startswith("words of join is annotated list[str], but a call contradicts that\n")

    def test_verify_reports_annotations_that_examples_contradict(self, temp_project, findings):
        verified = temp_project.run_json("verify", 1)["findings"]
        expected = {finding["hint"].partition("\n")[0] for finding in findings if finding["cause"] == "annotation"}
        assert {finding["message"] for finding in verified} == expected
        [finding] = [finding for finding in verified if finding["symbol"] == "resize"]
        assert finding["hint"].startswith("pkg/literal_argument.py:2: >>> resize(2.5)\n")

    def test_examples_counts_merged_items_in_hint(self, findings):
        finding, *_ = CASES.select_findings("own_list_is_one_finding", findings)
        assert finding["hint"] == "mypy rejects 2 more items of this collection"


def test_text_groups_findings_and_counts_checker_findings(project):
    project.write({"m.py": MIXED_MODULE, "my mypy.ini": "[mypy]"})
    lines = project.run("examples m.py --no-standalone --mypy-config 'my mypy.ini'", 1).stdout.splitlines()
    assert [line.partition(": ")[0] for line in lines if line.startswith(("--", "m.py"))] == [
        "-- area is defined at m.py:11 (2 findings)",
        "m.py:2:5",
        "m.py:9:5",
    ]
    assert "  1 attr-defined, 1 list-item" in lines
    assert any(
        line.endswith(": annocov examples --fix '--mypy-config=my mypy.ini' --no-standalone m.py") for line in lines
    )
    for option in ("--show-checker", "--format markdown", "--format github"):
        assert "List item 0" in project.run(f"examples {option}", 1).stdout


def test_checker_finding_sets_exit_code_and_fix_silences_every_item(project):
    project.write({"m.py": build_module(">>> sizes: list[str] = [1,\n...     2]")})
    assert "To update the comments, run: annocov examples --fix\n" in project.run("examples", 1).stdout
    project.run("examples --fix")
    assert project.read("m.py").count("# type: ignore[list-item]") == 2


def test_verify_checks_only_examples_that_use_annotated_definitions(project, monkeypatch):
    texts, start = [], MypyBuild.start
    monkeypatch.setattr(MypyBuild, "start", lambda *args, **kwargs: texts.extend(args[1]) or start(*args, **kwargs))
    project.write(
        {
            "pyproject.toml": '[tool.annocov]\ndocs = ["guide.md"]',
            "guide.md": "```python\nfrom m import typed\ntyped(0.5)\n```",
            "m.py": build_module(">>> untyped()", "def untyped(x): ...\ndef typed(x: int) -> None: ..."),
        }
    )
    [finding] = project.run_json("verify", 1)["findings"]
    assert finding["hint"].startswith("guide.md:3: typed(0.5)\n")
    assert ["typed(0.5)" in text for text in texts] == [True]


@pytest.mark.parametrize("base_code", ["def wait(delay): ...", "def wait(delay: float) -> None: ..."])
def test_gate_reports_example_once_when_change_writes_annotation(project, base_code):
    project.write({"m.py": build_module(">>> wait(0.5)", base_code)}).run("baseline")
    project.write({"m.py": build_module(">>> wait(0.5)", "def wait(delay: int) -> None: ...")})
    [finding] = project.run_json("check --baseline annocov-baseline.txt", 1)["findings"]
    assert (finding["line"], finding["cause"]) == (2, "annotation")
    assert finding["hint"].startswith("delay of wait is annotated int")


def test_gate_lists_checker_finding(project):
    project.write({"m.py": "x = 1"}).run("baseline")
    project.write({"m.py": build_module(">>> size: str = 1")})
    assert "m.py:2:17: assignment " in project.run("check --baseline annocov-baseline.txt", 1).stdout


def test_examples_names_unread_documentation_when_there_are_no_examples(project):
    example = "```python\nx = 1\n```"
    pages = {"README.md": example, "docs/a/guide.rst": ">>> 1\n1", "CHANGELOG.md": example, "notes/a.md": "Prose."}
    project.write({"m.py": "", ".gitignore": "site/", "site/a.md": example, **pages})
    assert 'set docs = ["README.md", "docs"] under [tool.annocov]' in project.run("examples").stdout
    project.write({"pyproject.toml": '[tool.annocov]\ndocs = ["README.md", "docs"]'})
    assert project.run("examples").stdout == "2 examples: 2 passed. 0 findings.\n"
