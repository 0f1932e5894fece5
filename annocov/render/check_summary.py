"""Summarize a gate result, apart from its findings, in text that all formats share."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from annocov.coverage.models import format_percent
from annocov.findings import Finding, format_name_list, pluralize
from annocov.results import CheckResult, CheckSummary, CoverageRatio, IssueCounts, Summary, UnmeasuredFile

UNMEASURED, WAIVED = "unmeasured", "waived"
_MAX_TASK_LINE_COUNT = 10


class NoticeGroup(NamedTuple):
    """Findings that a reviewer should see but that do not fail the gate."""

    title: str
    findings: list[Finding]


def _describe_unmeasured(file: UnmeasuredFile) -> Finding:
    message = "this file is no longer measured"
    if file.functions:
        message = f"no longer measured: {pluralize(file.functions, 'function')}, with {pluralize(file.gaps, 'gap')}"
    return Finding(file.path, 1, 1, UNMEASURED, message)


def _describe_waiver(finding: Finding) -> Finding:
    """Return `finding` with the code `WAIVED`, so that CI services do not mistake it for the original."""
    return replace(finding, code=WAIVED, message=f"{finding.message} [{finding.code}]", hint=None)


def collect_notice_groups(result: CheckResult[Summary]) -> list[NoticeGroup]:
    groups = [
        NoticeGroup("No longer measured (not counted as fixed)", list(map(_describe_unmeasured, result.unmeasured))),
        NoticeGroup("Newly waived by a comment", list(map(_describe_waiver, result.waived))),
        NoticeGroup("Annotated as Any or object (consider a more precise type)", result.vague),
    ]
    return [group for group in groups if group.findings]


def format_verdict(result: CheckResult[Summary]) -> str:
    return "Failed" if result.findings else "Passed"


def _format_new_count(count: int) -> str:
    return pluralize(count, "new finding") if count else "no new findings"


def _format_issue_counts(counts: IssueCounts) -> str:
    counts_by_noun = {
        "unannotated function": counts.functions,
        "unannotated variable": counts.variables,
        "mypy error": counts.mypy_errors,
        "finding": counts.findings,
    }
    return ", ".join(pluralize(count, noun) for noun, count in counts_by_noun.items() if count)


def _format_counts(summary: CheckSummary) -> str:
    groups = {"Fixed": summary.fixed_by_kind, "Existing": summary.remaining_by_kind}
    sentences = [f"{title}: {text}." for title, counts in groups.items() if (text := _format_issue_counts(counts))]
    return " ".join([f"{_format_new_count(summary.new)}.", *sentences])


def format_task_changes(result: CheckResult[Summary]) -> list[str]:
    """Return a line for each of the first `_MAX_TASK_LINE_COUNT` tasks, starting with those with new findings."""
    deltas = sorted(result.tasks, key=lambda delta: not delta.new)
    lines = [
        f"{delta.task}: {_format_new_count(delta.new)}; {delta.fixed:,} fixed, {delta.remaining:,} remaining"
        for delta in deltas[:_MAX_TASK_LINE_COUNT]
    ]
    if omitted_count := len(deltas) - len(lines):
        lines.append(f"{pluralize(omitted_count, 'more task')} changed. `--format markdown` lists them.")
    return lines


def _format_ratio(ratio: CoverageRatio) -> str:
    if not ratio.functions:
        return "no functions"
    counts = f"{ratio.complete:,} of {pluralize(ratio.functions, 'function')}"
    return f"{format_percent(ratio.complete, ratio.functions)} ({counts})"


def _format_coverage_change(summary: CheckSummary) -> str:
    if summary.before == summary.after:
        return f"Coverage is unchanged at {_format_ratio(summary.after)}."
    return f"Coverage changed from {_format_ratio(summary.before)} to {_format_ratio(summary.after)}."


def iter_check_summary(result: CheckResult[Summary], summary: CheckSummary) -> Iterator[str]:
    """Yield a few sentences that follow the verdict, regardless of the size of the change."""
    yield f"Against {summary.base or summary.baseline}: {_format_counts(summary)}"
    if summary.is_unchanged:
        yield "No Python or documentation file differs from the base."
    if summary.reached is not None:
        yield f"The change can affect {pluralize(summary.reached, 'file')}, so mypy checked only those."
    if summary.root:
        yield f"Only the project in {summary.root}/ was checked, not the whole repository."
    if summary.before.functions or summary.after.functions:
        yield _format_coverage_change(summary)
    if typed := [function.name for function in result.typed]:
        yield f"Typed {pluralize(len(typed), 'function')}: {format_name_list(typed)}."
    if finished := [delta.task for delta in result.tasks if delta.finished]:
        yield f"Finishes {pluralize(len(finished), 'task')}: {format_name_list(finished)}."
    if summary.baseline and summary.fixed:
        yield "Remove the fixed entries with `annocov baseline --prune`, so that the gate fails if they return."
