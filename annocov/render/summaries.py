"""Summarize the result of each command that reports findings, in text that all formats share."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import assert_never

from annocov.findings import Definition, format_name_list, pluralize
from annocov.render.check_summary import format_task_changes, format_verdict, iter_check_summary
from annocov.results import CheckResult, CheckSummary, ExamplesSummary, LintSummary, Summary, VerifySummary

_MAX_DEFINITION_COUNT = 5


def count_findings_by_definition(result: CheckResult[Summary]) -> list[tuple[Definition, int]]:
    """Return the definitions that findings refer to, with their finding counts, in descending order."""
    counts = Counter(finding.definition for finding in result.findings if finding.definition)
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0].path, pair[0].line))


def _iter_fix_summary(result: CheckResult[Summary], count: int | None, noun: str) -> Iterator[str]:
    if count is not None:
        verb = "Fixed" if result.patch is None else "Would fix"
        yield f"{verb} {pluralize(count, noun)}."


def _iter_examples_summary(result: CheckResult[Summary], summary: ExamplesSummary) -> Iterator[str]:
    if (ranked := count_findings_by_definition(result)) and len(result.findings) > 1:
        suspects = {finding.definition for finding in result.findings if finding.cause == "annotation"}
        yield "Definitions with the most errors:"
        for definition, count in ranked[:_MAX_DEFINITION_COUNT]:
            hint = "; its annotations may be wrong" if definition in suspects else ""
            yield f"  {count:3}  {definition.name} at {definition.path}:{definition.line}{hint}"
    if result.silenced:
        yield "Silenced:" if result.patch is None else "Would silence:"
        yield from (f"  {error.path}:{error.line}: {error.code} {error.message}" for error in result.silenced)
    yield from _iter_fix_summary(result, summary.fixed, "line")
    counts = {"failed": summary.failed, "opted out": summary.opted_out, "not fully checked": summary.unchecked}
    parts = [f"{summary.passed:,} passed", *(f"{count:,} {label}" for label, count in counts.items() if count)]
    findings = pluralize(len(result.findings), "finding")
    yield f"{pluralize(summary.examples, 'example')}: {', '.join(parts)}. {findings}."
    if summary.unread_docs:
        yield (
            f"There are examples in {format_name_list(summary.unread_docs)}. To check them, set "
            f"docs = {json.dumps(summary.unread_docs, ensure_ascii=False)} under [tool.annocov] in pyproject.toml."
        )
    if summary.assumed:
        yield (f"Many examples omit their imports, so these imports were assumed: {format_name_list(summary.assumed)}.")
    if summary.passed_untyped:
        yield f"Passed examples of untyped functions, whose calls mypy cannot check: {summary.passed_untyped:,}."


def _format_code_counts(summary: LintSummary | VerifySummary) -> str:
    parts = [f"{count:,} {code}" for code, count in summary.by_code.items()]
    return f"{pluralize(summary.findings, 'finding')}: {', '.join(parts)}." if parts else "No findings."


def _iter_verify_summary(summary: VerifySummary) -> Iterator[str]:
    if summary.not_verified:
        yield f"{pluralize(len(summary.not_verified), 'file')} not verified: {format_name_list(summary.not_verified)}."
    if summary.assumed_python:
        yield f"The project has no requires-python, so imports were checked for Python {summary.assumed_python}."
    yield f"Verified {pluralize(summary.files, 'file')}. {_format_code_counts(summary)}"


def _format_check_summary(result: CheckResult[Summary], summary: CheckSummary) -> list[str]:
    first, *others = iter_check_summary(result, summary)
    return [f"{format_verdict(result)}. {first}", *others, *format_task_changes(result)]


def format_summary(result: CheckResult[Summary]) -> list[str]:
    match summary := result.summary:
        case ExamplesSummary():
            return list(_iter_examples_summary(result, summary))
        case LintSummary():
            return [*_iter_fix_summary(result, summary.fixed, "finding"), _format_code_counts(summary)]
        case VerifySummary():
            return [*_iter_fix_summary(result, summary.fixed, "finding"), *_iter_verify_summary(summary)]
        case CheckSummary():
            return _format_check_summary(result, summary)
        case _:
            assert_never(summary)
