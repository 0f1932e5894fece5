import json
import re

import pytest
from msgspec.structs import replace

from annocov.cli.formats import FindingsFormat
from annocov.findings import Definition, FileIssue, Finding
from annocov.render.table import format_file_issues, format_table
from annocov.results import CheckResult, CheckSummary, CoverageRatio, IssueCounts, TaskDelta, UnmeasuredFile

FORMAT_NAMES = [output_format.value for output_format in FindingsFormat]
SUMMARY = CheckSummary(
    0,
    2,
    1,
    before=CoverageRatio(1, 4),
    after=CoverageRatio(3, 4),
    fixed_by_kind=IssueCounts(functions=1, variables=1),
    remaining_by_kind=IssueCounts(mypy_errors=1),
    base="main (abc)",
)
REGRESSION = Finding("m.py", 3, 5, "annotation-removed", "area lost w", "area", source="def area(w):")
PASSING_RESULT = CheckResult(
    [],
    SUMMARY,
    tasks=[TaskDelta("A-1", 0, 1, 0, finished=True), TaskDelta("A-2", 0, 1, 1, finished=False)],
    typed=[Definition("m.py", 1, "spin"), Definition("m.py", 5, "Top.stop")],
)
RESULT_WITH_NOTICES = replace(
    PASSING_RESULT,
    unmeasured=[UnmeasuredFile("vendor/old.py", 3, 2), UnmeasuredFile("vendor/empty.py", 0, 0)],
    waived=[Finding("urgent.py", 2, 1, "new-untyped", "legacy is new")],
    vague=[Finding("loose.py", 7, 1, "vague", "pick: x (Any)")],
)


def render_result(format_name, result, prefix=""):
    output_format = FindingsFormat(format_name)
    return output_format.render(result, prefix) if output_format.is_for_ci else output_format.render(result)


def test_text_format_summarizes_passing_check():
    assert render_result("text", PASSING_RESULT).splitlines() == [
        "Passed. Against main (abc): no new findings. "
        "Fixed: 1 unannotated function, 1 unannotated variable. Existing: 1 mypy error.",
        "Coverage changed from 25.0% (1 of 4 functions) to 75.0% (3 of 4 functions).",
        "Typed 2 functions: spin, Top.stop.",
        "Finishes 1 task: A-1.",
        "A-1: no new findings; 1 fixed, 0 remaining",
        "A-2: no new findings; 1 fixed, 1 remaining",
    ]


def test_text_format_limits_task_lines_and_lists_failing_tasks_first():
    tasks = [TaskDelta(f"A-{number}", int(number == 12), 1, 1, finished=False) for number in range(1, 13)]
    lines = render_result("text", replace(PASSING_RESULT, tasks=tasks)).splitlines()
    assert lines[-11] == "A-12: 1 new finding; 1 fixed, 1 remaining"
    assert lines[-2:] == [
        "A-9: no new findings; 1 fixed, 1 remaining",
        "2 more tasks changed. `--format markdown` lists them.",
    ]


def test_markdown_starts_with_verdict_and_progress():
    heading, _, tables = render_result("markdown", PASSING_RESULT).partition("<details")
    assert re.match(r"(?s)### annocov check: passed\n.*25\.0%.*75\.0%.*spin, Top\.stop.*task: A-1\.", heading)
    assert "| `Top.stop` | `m.py:5` |" in tables
    assert "| A-1 | 0 | 1 | finished |\n| A-2 | 0 | 1 | 1 |" in tables
    assert render_result("markdown", replace(PASSING_RESULT, findings=[REGRESSION])).startswith(
        "### annocov check: failed\n"
    )


@pytest.mark.parametrize(
    ("before", "after", "expected_lines"),
    [
        (CoverageRatio(1, 2), CoverageRatio(1, 2), ["Coverage is unchanged at 50.0% (1 of 2 functions)."]),
        (
            CoverageRatio(0, 0),
            CoverageRatio(1, 1),
            ["Coverage changed from no functions to 100% (1 of 1 function)."],
        ),
        (
            CoverageRatio(1, 2),
            CoverageRatio(0, 0),
            ["Coverage changed from 50.0% (1 of 2 functions) to no functions."],
        ),
        (CoverageRatio(0, 0), CoverageRatio(0, 0), []),
    ],
)
def test_summary_describes_coverage_change(before, after, expected_lines):
    result = CheckResult([], replace(SUMMARY, before=before, after=after))
    assert render_result("text", result).splitlines()[1:] == expected_lines


@pytest.mark.parametrize("format_name", ["text", "markdown", "github", "sarif"])
@pytest.mark.parametrize(
    ("summary_fields", "expected_text"),
    [({"is_unchanged": True}, "differs from the base"), ({"root": "py"}, "project in py/")],
)
def test_summary_notes_unchanged_tree_and_project_root(format_name, summary_fields, expected_text):
    assert expected_text in render_result(format_name, CheckResult([], replace(SUMMARY, **summary_fields)))
    assert expected_text not in render_result(format_name, PASSING_RESULT)


@pytest.mark.parametrize("format_name", FORMAT_NAMES)
def test_every_format_lists_notices(format_name):
    text = render_result(format_name, RESULT_WITH_NOTICES)
    expected_fragments = ["vendor/old.py", "vendor/empty.py", "urgent.py", "legacy is new", "new-untyped", "pick: x"]
    assert [fragment for fragment in expected_fragments if fragment not in text] == []


def test_ci_formats_report_notices_below_error_level():
    result = replace(RESULT_WITH_NOTICES, findings=[REGRESSION])
    commands = re.findall(r"(?m)^::(\w+) file=sub/", render_result("github", result, "sub/"))
    assert commands == ["error", *["notice"] * 4]
    assert [issue["severity"] for issue in json.loads(render_result("gitlab", result))] == ["major", *["info"] * 4]
    [run] = json.loads(render_result("sarif", result))["runs"]
    assert [sarif_result["level"] for sarif_result in run["results"]] == ["error", *["note"] * 4]
    assert run["properties"]["summary"]["after"] == {"complete": 3, "functions": 4}


def test_json_format_includes_notice_records():
    document = json.loads(render_result("json", RESULT_WITH_NOTICES))
    assert (document["version"], document["findings"]) == (1, [])
    assert document["typed"][0] == {"path": "m.py", "line": 1, "name": "spin"}
    assert document["unmeasured"][0] == {"path": "vendor/old.py", "functions": 3, "gaps": 2}
    assert [finding["code"] for finding in document["waived"]] == ["new-untyped"]


def test_markdown_collapses_long_sections_and_includes_every_section():
    result = replace(
        RESULT_WITH_NOTICES,
        findings=[replace(REGRESSION, message="日本" * 400)] * 3000,
        typed=PASSING_RESULT.typed * 3000,
        unmeasured=RESULT_WITH_NOTICES.unmeasured * 3000,
        warnings=[FileIssue("tasks.yaml", "the title names no task")],
    )
    text = render_result("markdown", result)
    assert 60_000 < len(text.encode()) <= 65_000
    assert re.findall(r"<details>\n<summary>(\w+).*\((.*)\)", text) == [
        ("Other", "2,990"),
        ("No", "6,000"),
        ("Typed", "6,000"),
    ]
    assert text.count("<details") == text.count("</details>")
    assert "legacy is new" in text
    assert "names no task" in text
    [omitted_count] = re.findall(r"(?s)Typed functions.*?and ([\d,]+) more", text)
    assert text.count("| `spin` |") + text.count("| `Top.stop` |") + int(omitted_count.replace(",", "")) == 6000


def test_sarif_has_fields_required_by_github():
    codes = ["annotation-removed", "bare-generic", "arg-type"]
    result = replace(RESULT_WITH_NOTICES, findings=[replace(REGRESSION, code=code) for code in codes])
    [run] = json.loads(render_result("sarif", result))["runs"]
    rules, results = run["tool"]["driver"]["rules"], run["results"]
    for key in ("shortDescription", "fullDescription", "help"):
        assert len({rule[key]["text"] for rule in rules} - {""}) == 6
    assert all(rules[sarif_result["ruleIndex"]]["id"] == sarif_result["ruleId"] for sarif_result in results)
    assert len({sarif_result["partialFingerprints"]["annocov/v1"] for sarif_result in results}) == 7
    assert "primaryLocationLineHash" not in results[0]["partialFingerprints"]
    region = results[0]["locations"][0]["physicalLocation"]["region"]
    assert region == {"startLine": 3, "startColumn": 5, "endLine": 3, "endColumn": 13}


def test_sarif_doubles_braces_in_messages():
    result = replace(RESULT_WITH_NOTICES, findings=[replace(REGRESSION, message="{0} is not {'a': {1}}")])
    [run] = json.loads(render_result("sarif", result))["runs"]
    assert run["results"][0]["message"] == {"text": "{{0}} is not {{'a': {{1}}}}"}


UNSAFE_TEXTS = [
    "::warning::x.py",
    " ::warning::x",
    "a\n::warning::x",
    "a\r::warning::x",
    "###[warning]x",
    "\x1b[2J\x9b2J\u202e",
]


def assert_escaped(text):
    """Assert that `text` has no injected workflow command and no control character."""
    assert text
    assert not re.search(r"(?m)^\s*::(?!(error|notice) file=)|##\[|[\r\x1b\x9b\u202e]", text)


@pytest.mark.parametrize("unsafe_text", UNSAFE_TEXTS)
@pytest.mark.parametrize("format_name", FORMAT_NAMES)
def test_every_format_escapes_unsafe_text(format_name, unsafe_text):
    finding = Finding(
        unsafe_text,
        1,
        1,
        "misc",
        unsafe_text,
        unsafe_text,
        unsafe_text,
        unsafe_text,
        unsafe_text,
        Definition(unsafe_text, 1, unsafe_text),
    )
    result = CheckResult(
        [finding],
        replace(SUMMARY, base=unsafe_text, root=unsafe_text),
        [FileIssue(unsafe_text, unsafe_text)],
        tasks=[TaskDelta(unsafe_text, 0, 1, 0, finished=True)],
        typed=[finding.definition],
        unmeasured=[UnmeasuredFile(unsafe_text, 1, 1)],
        waived=[finding],
        vague=[finding],
    )
    assert_escaped(render_result(format_name, result))
    assert json.loads(render_result("json", result))["findings"][0]["path"] == unsafe_text


@pytest.mark.parametrize("unsafe_text", UNSAFE_TEXTS)
def test_tables_and_warnings_escape_unsafe_text(unsafe_text):
    assert_escaped(
        "\n".join(
            [format_table(["File"], [[unsafe_text]]), *format_file_issues([FileIssue(unsafe_text, unsafe_text)], [])]
        )
    )


def test_file_name_stays_resolvable_when_it_resembles_workflow_command():
    result = CheckResult([replace(REGRESSION, path="::warning::x.py")], SUMMARY)
    assert render_result("github", result).startswith("::error file=%3A%3Awarning%3A%3Ax.py,line=3,")
    assert render_result("text", result).startswith("./::warning::x.py:3:5: ")
