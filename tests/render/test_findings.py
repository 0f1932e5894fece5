import json

from annocov.findings import Finding
from annocov.render import ci
from annocov.render.ci import render_findings_github, render_findings_gitlab, render_findings_sarif
from annocov.render.findings import render_findings_text
from annocov.render.markdown import render_findings_markdown
from annocov.results import CheckResult, LintSummary

SPECIAL_CHARACTER_FINDING = Finding("a,b:c d.py", 3, 2, "arg-type", "100% <b>|@all\n::error::x", "f", "B-28", "x")


def build_result(*findings):
    return CheckResult(list(findings), LintSummary(len(findings), {}))


def test_github_format_escapes_workflow_commands():
    command, _ = render_findings_github(build_result(SPECIAL_CHARACTER_FINDING), "sub/").split("\n")
    assert command.startswith("::error file=sub/a%2Cb%3Ac d.py,line=3,col=2,title=annocov arg-type (B-28)::")
    assert command.endswith("100%25 <b>|@all%0A./::error::x")


def test_gitlab_fingerprints_are_unique_and_independent_of_line_numbers():
    def get_fingerprints(*line_numbers):
        findings = [Finding("m.py", line_number, 1, "misc", "text") for line_number in line_numbers]
        return [issue["fingerprint"] for issue in json.loads(render_findings_gitlab(build_result(*findings), ""))]

    assert get_fingerprints(1, 2) == get_fingerprints(5, 9)
    assert len(set(get_fingerprints(1, 2))) == 2


def test_sarif_truncates_results_and_reports_total(monkeypatch):
    assert ci.MAX_SARIF_RESULT_COUNT == 25_000
    monkeypatch.setattr(ci, "MAX_SARIF_RESULT_COUNT", 1_000)
    [run] = json.loads(render_findings_sarif(build_result(*[SPECIAL_CHARACTER_FINDING] * 1_001), ""))["runs"]
    assert len(run["results"]) == 1_000
    assert run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%2Cb%3Ac%20d.py"
    assert "first 1,000 of 1,001" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]


def test_markdown_escapes_text_and_fits_comment_limit():
    text = render_findings_markdown(build_result(*[SPECIAL_CHARACTER_FINDING] * 5000))
    assert len(text.encode()) <= 65_536
    assert "&lt;b&gt;\\|@&#8203;all" in text
    assert "more" in text.splitlines()[-3]


def test_text_format_aligns_caret_after_wide_characters_and_tabs():
    lines = render_findings_text(
        build_result(Finding("m.py", 1, 8, "misc", "text", source="\t'日本',\tx"))
    ).splitlines()
    assert lines[1:3] == ["  1 | '日本', x", "    |         ^"]
