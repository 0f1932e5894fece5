"""Summarize a change apart from its findings: coverage, waivers, newly typed functions and unmeasured files."""

from collections import Counter
from collections.abc import Iterable

from annocov.findings import ANNOTATIONS_GOAL, MYPY_GOAL, VARIABLES_GOAL, Definition, Finding
from annocov.gate.comparison import ExistingIssue, SnapshotComparison
from annocov.gate.symbol_records import SymbolRecord
from annocov.lint.engine import is_suppressed
from annocov.project import Project
from annocov.results import CoverageRatio, IssueCounts, UnmeasuredFile


def partition_waived_findings(project: Project, findings: Iterable[Finding]) -> tuple[list[Finding], list[Finding]]:
    """Split `findings` into the active ones and those that a comment waives."""
    active: list[Finding] = []
    waived: list[Finding] = []
    for finding in findings:
        is_waived = finding.source and is_suppressed(
            project, finding.code, finding.path, finding.line, finding.symbol or ""
        )
        (waived if is_waived else active).append(finding)
    return active, waived


def compute_coverage_ratio(project: Project, records: Iterable[SymbolRecord]) -> CoverageRatio:
    gap_flags = [record.is_gap(project.settings.strict) for record in records if project.is_selected(record.path)]
    return CoverageRatio(complete=gap_flags.count(False), functions=len(gap_flags))


def count_issues(issues: Iterable[ExistingIssue]) -> IssueCounts:
    counts = Counter(issue.goal for issue in issues)
    return IssueCounts(
        functions=counts.pop(ANNOTATIONS_GOAL, 0),
        variables=counts.pop(VARIABLES_GOAL, 0),
        mypy_errors=counts.pop(MYPY_GOAL, 0),
        findings=counts.total(),
    )


def list_typed_functions(comparison: SnapshotComparison) -> list[Definition]:
    return sorted(
        Definition(record.symbol.path, record.symbol.line, record.name)
        for record in comparison.typed_functions
        if record.symbol
    )


def list_unmeasured_files(
    project: Project, comparison: SnapshotComparison, files: Iterable[str]
) -> list[UnmeasuredFile]:
    """Return the files with functions that are no longer measured, plus `files`, which are entirely unmeasured."""
    records = [after for _, after in comparison.unmeasured_pairs]
    function_counts = Counter(record.symbol.path for record in records if record.symbol)
    gap_counts = Counter(
        record.symbol.path for record in records if record.symbol and record.is_gap(project.settings.strict)
    )
    paths = sorted({*function_counts, *filter(project.is_selected, files)})
    return [UnmeasuredFile(path, function_counts[path], gap_counts[path]) for path in paths]
