"""Render findings for CI services. `prefix` converts a project-relative path to a repository-relative one."""

import hashlib
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from annocov.findings import Finding
from annocov.lint.rule_registry import LINT_RULES
from annocov.render.check_summary import collect_notice_groups
from annocov.render.codes import describe_code
from annocov.render.escaping import escape_terminal, format_json, replace_control_chars
from annocov.render.findings import serialize_check_details
from annocov.render.summaries import format_summary
from annocov.results import CheckResult, CheckSummary, Summary
from annocov.version import __version__

MAX_SARIF_RESULT_COUNT = 25_000  # GitHub's limit per run


class _CiFinding(NamedTuple):
    """A finding with a repository-relative `path` and a unique `fingerprint` that is independent of line numbers."""

    finding: Finding
    path: str
    fingerprint: str
    is_error: bool


def _iter_ci_findings(result: CheckResult[Summary], prefix: str) -> Iterator[_CiFinding]:
    occurrences: Counter[tuple[object, ...]] = Counter()
    entries = [(finding, True) for finding in result.findings]
    entries += [(finding, False) for group in collect_notice_groups(result) for finding in group.findings]
    for finding, is_error in entries:
        path = posixpath.normpath(prefix + finding.path)
        key = (path, finding.code, finding.symbol, finding.source.strip())
        occurrences[key] += 1
        fingerprint = hashlib.sha256(repr((key, occurrences[key])).encode()).hexdigest()[:32]
        yield _CiFinding(finding, path, fingerprint, is_error)


def _escape_command_data(text: str) -> str:
    return "%0A".join(escape_terminal(line).replace("%", "%25") for line in text.split("\n"))


def _escape_command_property(text: str) -> str:
    for char in "%\r\n:,":
        text = text.replace(char, quote(char))
    return escape_terminal(text)


def render_findings_github(result: CheckResult[Summary], prefix: str) -> str:
    """Render workflow commands. Each message repeats the location, since the log shows only messages."""
    lines = []
    for finding, path, _, is_error in _iter_ci_findings(result, prefix):
        title = f"annocov {finding.code}" + (f" ({finding.task})" if finding.task else "")
        heading = f"{path}:{finding.line}:{finding.column}: {finding.message}"
        correction = finding.correction and f"correction: {finding.correction}"
        message = "\n".join(filter(None, (heading, finding.hint, correction)))
        location = f"file={_escape_command_property(path)},line={finding.line},col={finding.column}"
        level = "error" if is_error else "notice"
        lines.append(f"::{level} {location},title={_escape_command_property(title)}::{_escape_command_data(message)}")
    return "\n".join([*lines, *(escape_terminal(f"annocov: {line}") for line in format_summary(result))])


def _get_gitlab_severity(entry: _CiFinding) -> str:
    if not entry.is_error:
        return "info"
    return "minor" if entry.finding.code in LINT_RULES else "major"


def render_findings_gitlab(result: CheckResult[Summary], prefix: str) -> str:
    return format_json(
        [
            {
                "description": replace_control_chars(entry.finding.message),
                "check_name": entry.finding.code,
                "fingerprint": entry.fingerprint,
                "severity": _get_gitlab_severity(entry),
                "location": {"path": entry.path, "lines": {"begin": entry.finding.line}},
            }
            for entry in _iter_ci_findings(result, prefix)
        ]
    )


def _build_sarif_message(text: str) -> dict[str, str]:
    if "](" in text:  # SARIF would parse this as a link
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    # Single braces delimit a placeholder.
    return {"text": replace_control_chars(text).replace("{", "{{").replace("}", "}}")}


def _build_sarif_rule(code: str) -> dict[str, object]:
    summary, hint, _ = describe_code(code)
    return {
        "id": code,
        "shortDescription": _build_sarif_message(summary),
        "fullDescription": _build_sarif_message(f"{summary} {hint}"),
        "help": _build_sarif_message(hint),
    }


def _build_sarif_result(entry: _CiFinding, codes: list[str]) -> dict[str, object]:
    finding = entry.finding
    region = {
        "startLine": finding.line,
        "startColumn": finding.column,
        "endLine": finding.line,
        "endColumn": max(len(finding.source.rstrip()), finding.column) + 1,
    }
    location = {"artifactLocation": {"uri": quote(entry.path), "uriBaseId": "%SRCROOT%"}, "region": region}
    return {
        "ruleId": finding.code,
        "ruleIndex": codes.index(finding.code),
        "level": "error" if entry.is_error else "note",
        "message": _build_sarif_message(finding.message),
        "locations": [{"physicalLocation": location}],
        # upload-sarif adds primaryLocationLineHash, and warns about a value that it did not compute.
        "partialFingerprints": {"annocov/v1": entry.fingerprint},
    }


def render_findings_sarif(result: CheckResult[Summary], prefix: str) -> str:
    entries = list(_iter_ci_findings(result, prefix))
    codes = sorted({entry.finding.code for entry in entries})
    notifications = []
    if len(entries) > MAX_SARIF_RESULT_COUNT:
        warning = f"Only the first {MAX_SARIF_RESULT_COUNT:,} of {len(entries):,} findings are listed."
        notifications.append({"level": "warning", "message": _build_sarif_message(warning)})
    notifications += [{"level": "note", "message": _build_sarif_message(line)} for line in format_summary(result)]
    run = {
        "tool": {"driver": {"name": "annocov", "version": __version__, "rules": list(map(_build_sarif_rule, codes))}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": [_build_sarif_result(entry, codes) for entry in entries[:MAX_SARIF_RESULT_COUNT]],
    }
    if isinstance(result.summary, CheckSummary):
        run["properties"] = {"summary": result.summary, **serialize_check_details(result)}
    return format_json({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
