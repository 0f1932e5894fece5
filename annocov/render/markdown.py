"""Render findings as Markdown, for a step summary or a pull request comment."""

from collections.abc import Iterator
from typing import NamedTuple

from annocov.findings import Finding
from annocov.render.check_summary import collect_notice_groups, format_verdict, iter_check_summary
from annocov.render.escaping import escape_markdown, format_code_span, format_markdown_row, format_markdown_table
from annocov.render.summaries import format_summary
from annocov.results import CheckResult, CheckSummary, Summary

MAX_MARKDOWN_BYTES = 65_000  # a PR comment holds 65,536 characters, and a step summary 1 MiB
_MAX_EXPANDED_ROW_COUNT = 10
_MAX_SENTENCE_COUNT = 30
_MAX_TEXT_LENGTH = 500


class _MarkdownSection(NamedTuple):
    title: str
    headers: list[str]
    rows: list[list[str]]
    is_expanded: bool = True

    def render_lines(self, budget: int) -> list[str]:
        """Render the rows that fit in `budget` bytes, and a count of the omitted rows."""
        opening = "<details open>" if self.is_expanded else "<details>"
        header = ["", opening, f"<summary>{self.title} ({len(self.rows):,})</summary>", ""]
        header += format_markdown_table(self.headers, [])
        budget -= _count_bytes([*header, *_format_footer(len(self.rows))])
        visible_rows = []
        for row in map(format_markdown_row, self.rows):
            budget -= _count_bytes([row])
            if budget < 0:
                break
            visible_rows.append(row)
        return [*header, *visible_rows, *_format_footer(len(self.rows) - len(visible_rows))]


def _format_footer(omitted_count: int) -> list[str]:
    if omitted_count:
        return ["", f"... and {omitted_count:,} more, which `--format json` lists.", "", "</details>"]
    return ["", "</details>"]


def _count_bytes(lines: list[str]) -> int:
    return sum(len(line.encode(errors="backslashreplace")) + 1 for line in lines)


def _escape_text(text: str) -> str:
    return escape_markdown(text if len(text) <= _MAX_TEXT_LENGTH else f"{text[:_MAX_TEXT_LENGTH]}…")


def _format_location(path: str, line: int) -> str:
    return format_code_span(f"{path}:{line}")


def _iter_nonempty_section(title: str, headers: list[str], rows: list[list[str]]) -> Iterator[_MarkdownSection]:
    if rows:
        yield _MarkdownSection(title, headers, rows, is_expanded=len(rows) <= _MAX_EXPANDED_ROW_COUNT)


def _iter_finding_sections(findings: list[Finding]) -> Iterator[_MarkdownSection]:
    """Yield sections for `findings`. The first section is always expanded."""
    headers = ["Where", "Code", "Message"]
    rows = [
        [_format_location(finding.path, finding.line), _escape_text(finding.code), _escape_text(finding.message)]
        for finding in findings
    ]
    if any(finding.task for finding in findings):
        headers.append("Task")
        for row, finding in zip(rows, findings, strict=True):
            row.append(_escape_text(finding.task or ""))
    if len(rows) > _MAX_EXPANDED_ROW_COUNT:
        yield _MarkdownSection("First findings", headers, rows[:_MAX_EXPANDED_ROW_COUNT])
        yield _MarkdownSection("Other findings", headers, rows[_MAX_EXPANDED_ROW_COUNT:], is_expanded=False)
    elif rows:
        yield _MarkdownSection("Findings", headers, rows)


def _iter_sections(result: CheckResult[Summary]) -> Iterator[_MarkdownSection]:
    yield from _iter_finding_sections(result.findings)
    for group in collect_notice_groups(result):
        rows = [
            [_format_location(finding.path, finding.line), _escape_text(finding.message)] for finding in group.findings
        ]
        yield from _iter_nonempty_section(group.title, ["Where", "What"], rows)
    if result.typed:
        rows = [[format_code_span(func.name), _format_location(func.path, func.line)] for func in result.typed]
        yield _MarkdownSection("Typed functions", ["Function", "Where"], rows, is_expanded=False)
    rows = [
        [
            _escape_text(delta.task),
            f"{delta.new:,}",
            f"{delta.fixed:,}",
            "finished" if delta.finished else f"{delta.remaining:,}",
        ]
        for delta in result.tasks
    ]
    yield from _iter_nonempty_section("Tasks", ["Task", "New", "Fixed", "Remaining"], rows)
    rows = [[_format_location(issue.path, issue.line), _escape_text(issue.message)] for issue in result.warnings]
    yield from _iter_nonempty_section("Warnings", ["Where", "What"], rows)


def _fit_sections(sections: list[_MarkdownSection], budget: int) -> list[str]:
    """Render `sections` in `budget` bytes, split equally. A short section's unused bytes go to the others."""
    lines_by_title = {}
    pending = sorted(sections, key=lambda section: _count_bytes(section.render_lines(budget)), reverse=True)
    while pending:
        quota = budget // len(pending)
        section = pending.pop()
        lines_by_title[section.title] = section.render_lines(quota)
        budget -= _count_bytes(lines_by_title[section.title])
    return [line for section in sections for line in lines_by_title[section.title]]


def render_findings_markdown(result: CheckResult[Summary]) -> str:
    title = f"### annocov {result.command}"
    if isinstance(result.summary, CheckSummary):
        title += f": {format_verdict(result).lower()}"
        sentences = list(iter_check_summary(result, result.summary))
    else:
        sentences = format_summary(result)[-_MAX_SENTENCE_COUNT:]
    lines = [title, "", *(f"- {_escape_text(sentence.strip())}" for sentence in sentences)]
    return "\n".join([*lines, *_fit_sections(list(_iter_sections(result)), MAX_MARKDOWN_BYTES - _count_bytes(lines))])
