"""Render findings as text or JSON."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec.structs import asdict

from annocov.findings import Cause, Definition, Finding, pluralize
from annocov.render.check_summary import collect_notice_groups
from annocov.render.escaping import escape_terminal, format_versioned_json
from annocov.render.summaries import count_findings_by_definition, format_summary
from annocov.results import CheckResult, CheckSummary, ExamplesSummary, LintSummary, Summary

_MAX_SOURCE_WIDTH = 160
_MAX_HINT_LINE_COUNT = 6
_CAUSE_TITLES: dict[Cause, str] = {
    "example": "the code would raise an exception",
    "annotation": "an annotation of the project rejects the code",
    "checker": "no defect was identified, so only `# type: ignore` comments need to change",
}


def _measure_width(text: str) -> int:
    """Return the width of `text` in terminal columns."""
    if text.isascii():
        return len(text)
    spacing_chars = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing_chars)


def format_finding_header(finding: Finding) -> str:
    return escape_terminal(f"{finding.path}:{finding.line}:{finding.column}: {finding.code} {finding.message}")


def _format_definition(definition: Definition) -> str:
    return f"{definition.name} is defined at {definition.path}:{definition.line}"


def _iter_finding_lines(finding: Finding, shows_definition: bool = True) -> Iterator[str]:
    yield format_finding_header(finding)
    gutter = " " * (len(str(finding.line)) + 2)
    if finding.source.strip():
        source = finding.source.replace("\t", " ")
        start = max(len(source) - len(source.lstrip()), finding.column - _MAX_SOURCE_WIDTH // 2)
        start = min(start, finding.column - 1)
        yield f"  {finding.line} | {source[start : start + _MAX_SOURCE_WIDTH]}"
        yield f"{gutter} | {' ' * _measure_width(source[start : finding.column - 1])}^"
    context = []
    if finding.symbol:
        context.append(f"in {finding.symbol}")
    if finding.task:
        context.append(f"task {finding.task}")
    if context:
        yield f"{gutter} = {', '.join(context)}"
    if finding.definition and shows_definition:
        yield f"{gutter} = {_format_definition(finding.definition)}"
    hints = (finding.hint or "").splitlines()
    if len(hints) > _MAX_HINT_LINE_COUNT:
        hints[_MAX_HINT_LINE_COUNT - 2 : -1] = ["..."]
    yield from (f"{gutter} = {hint}" for hint in hints)
    if finding.correction:
        yield f"{gutter} = correction: {finding.correction}"
    yield ""


def _iter_definition_groups(findings: list[Finding]) -> Iterator[str]:
    """Yield the lines of the `findings` without a definition, and then those of each definition under a heading."""
    groups: dict[Definition | None, list[Finding]] = defaultdict(list, {None: []})
    for finding in findings:
        groups[finding.definition].append(finding)
    for definition, group in groups.items():
        if definition:
            yield from (f"-- {_format_definition(definition)} ({pluralize(len(group), 'finding')})", "")
        for finding in group:
            yield from _iter_finding_lines(finding, shows_definition=False)


def _iter_cause_groups(result: CheckResult[Summary]) -> Iterator[str]:
    """Yield the lines of the findings of `examples`, by cause. An unreadable file has none, and comes first."""
    yield from _iter_definition_groups([finding for finding in result.findings if finding.cause is None])
    for cause, title in _CAUSE_TITLES.items():
        if not (findings := [finding for finding in result.findings if finding.cause == cause]):
            continue
        yield from (f"== Cause: {cause} ({pluralize(len(findings), 'finding')}): {title}", "")
        if cause == "checker" and result.fix_command:
            counts = Counter(finding.code for finding in findings).most_common()
            yield f"  {', '.join(f'{count:,} {code}' for code, count in counts)}"
            yield "  To list them, add --show-checker."
            scope = "" if len(findings) == len(result.findings) else ", after you correct the findings above"
            yield from (f"  To update the comments{scope}, run: {result.fix_command}", "")
        else:
            yield from _iter_definition_groups(findings)


def render_findings_text(result: CheckResult[Summary]) -> str:
    if isinstance(result.summary, ExamplesSummary):
        lines = list(_iter_cause_groups(result))
    else:
        lines = [line for finding in result.findings for line in _iter_finding_lines(finding)]
    for group in collect_notice_groups(result):
        lines.append(f"{group.title}:")
        lines += [f"  {finding.path}:{finding.line}: {finding.message}" for finding in group.findings]
        lines.append("")
    return "\n".join(map(escape_terminal, [*lines, *format_summary(result)]))


def serialize_finding(finding: Finding) -> dict[str, object]:
    """Return the fields of `finding` except `goal`, which is not part of the JSON format."""
    fields = asdict(finding)
    del fields["goal"]
    return fields


def _serialize_lint_summary(summary: LintSummary) -> dict[str, int]:
    counts = {"findings": summary.findings}
    if summary.fixed is not None:
        counts["fixed"] = summary.fixed
    return counts | summary.by_code


def serialize_check_details(result: CheckResult[Summary]) -> dict[str, object]:
    return {
        "tasks": result.tasks,
        "typed": result.typed,
        "unmeasured": result.unmeasured,
        "waived": list(map(serialize_finding, result.waived)),
        "vague": list(map(serialize_finding, result.vague)),
    }


def render_findings_json(result: CheckResult[Summary]) -> str:
    fields: dict[str, object] = {"summary": result.summary, "findings": list(map(serialize_finding, result.findings))}
    match result.summary:
        case ExamplesSummary():
            fields["definitions"] = [
                {**asdict(definition), "errors": count} for definition, count in count_findings_by_definition(result)
            ]
            fields["silenced"] = list(map(serialize_finding, result.silenced))
        case LintSummary():
            fields["summary"] = _serialize_lint_summary(result.summary)
        case CheckSummary():
            fields |= serialize_check_details(result)
    fields["warnings"] = result.warnings
    if result.patch is not None:
        fields["diff"] = result.patch.decode(errors="replace")
    return format_versioned_json(**fields)
