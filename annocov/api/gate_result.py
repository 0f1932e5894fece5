"""Build the gate's result from two snapshots."""

from dataclasses import dataclass, field

from annocov.campaign.status import Campaign
from annocov.campaign.task_checks import compute_task_deltas
from annocov.coverage.models import check_threshold, compute_counts
from annocov.findings import VERIFY_GOAL, FileIssue, Finding, build_unreadable_finding, sort_findings
from annocov.gate import summary as summaries
from annocov.gate.comparison import compare_snapshots
from annocov.gate.snapshot import Snapshot
from annocov.project import Project
from annocov.results import CheckResult, CheckSummary
from annocov.source.git import get_project_prefix
from annocov.verify.models import WRONG_ANNOTATION


@dataclass
class GateInput:
    """The two snapshots and the other data about a change. `project` is the source of `head_snapshot`."""

    project: Project
    base_snapshot: Snapshot
    head_snapshot: Snapshot
    campaign: Campaign | None
    findings: list[Finding] = field(default_factory=list)
    vague_findings: list[Finding] = field(default_factory=list)
    warnings: list[FileIssue] = field(default_factory=list)
    unmeasured_files: list[str] = field(default_factory=list)
    base_label: str | None = None
    baseline_path: str | None = None
    is_unchanged: bool = False


def _check_fail_under(inputs: GateInput) -> list[Finding]:
    project = inputs.project
    if project.settings.fail_under is None:
        return []
    functions = [
        record.function
        for record in inputs.head_snapshot.functions
        if record.function and project.is_selected(record.path)
    ]
    message = check_threshold(compute_counts(functions), project.settings.fail_under)
    if message is None:
        return []
    path = "pyproject.toml" if (project.config.root / "pyproject.toml").exists() else project.included_paths[0]
    return [Finding(path, 1, 1, "fail-under", message)]


def _deduplicate_findings(findings: list[Finding]) -> list[Finding]:
    """Keep the first of equal `findings`. For `verify`, only the position and the code are compared."""
    unique: dict[object, Finding] = {}
    for finding in findings:
        message = "" if finding.goal == VERIFY_GOAL else finding.message
        unique.setdefault((finding.path, finding.line, finding.column, finding.code, message), finding)
    return list(unique.values())


def build_gate_result(inputs: GateInput) -> CheckResult[CheckSummary]:
    project, campaign = inputs.project, inputs.campaign
    comparison = compare_snapshots(
        inputs.base_snapshot,
        inputs.head_snapshot,
        project,
        has_owner=lambda issue: bool(campaign and campaign.ownership.find_owner(*issue)),
    )
    # A file with an I/O error may contain anything, so it is reported even if the base had the same error.
    io_findings = [
        build_unreadable_finding(error)
        for error in project.errors
        if error.path in project.tree.errors and project.is_selected(error.path)
    ]
    findings = _deduplicate_findings([*comparison.findings, *inputs.findings, *io_findings])
    if campaign:
        findings = campaign.assign_task_ids(findings)
    findings, waived = summaries.partition_waived_findings(project, sort_findings(findings))
    findings += _check_fail_under(inputs)
    unmeasured = {before for before, _ in comparison.unmeasured_pairs}
    summary = CheckSummary(
        new=len(findings),
        fixed=len(comparison.fixed_issues),
        remaining=len(comparison.remaining_issues),
        before=summaries.compute_coverage_ratio(
            project, (record for record in inputs.base_snapshot.functions if record not in unmeasured)
        ),
        after=summaries.compute_coverage_ratio(project, inputs.head_snapshot.functions),
        fixed_by_kind=summaries.count_issues(comparison.fixed_issues),
        remaining_by_kind=summaries.count_issues(comparison.remaining_issues),
        base=inputs.base_label,
        baseline=inputs.baseline_path,
        root=get_project_prefix(project.config.root).removesuffix("/") or None,
        is_unchanged=inputs.is_unchanged,
        reached=inputs.head_snapshot.checked_file_count,
    )
    unreadable = inputs.head_snapshot.unreadable_paths - {project.get_source_path(finding.path) for finding in findings}
    warnings = [*inputs.warnings, *inputs.head_snapshot.warnings]
    warnings += [
        FileIssue(error.path, f"not checked, as in the base: {error.message}", error.line)
        for error in project.errors
        if project.get_source_path(error.path) in unreadable
    ]
    reported = {(finding.path, finding.message) for finding in findings}
    return CheckResult(
        findings,
        summary,
        [warning for warning in warnings if (warning.path, warning.message) not in reported],
        tasks=compute_task_deltas(campaign, comparison, findings) if campaign else [],
        typed=summaries.list_typed_functions(comparison),
        unmeasured=summaries.list_unmeasured_files(project, comparison, inputs.unmeasured_files),
        waived=waived,
        vague=inputs.vague_findings,
    )


def needs_full_check(inputs: GateInput, result: CheckResult[CheckSummary]) -> bool:
    """Return whether checking the unaffected files could clear a `wrong-annotation` finding of `result`.

    They may show that it was already wrong, or that its error is common. Neither clears a replaced annotation.
    """
    wrong_symbols = {
        (inputs.project.get_source_path(finding.path), finding.symbol)
        for finding in result.findings
        if finding.code == WRONG_ANNOTATION
    }
    if inputs.head_snapshot.checked_file_count is None or not wrong_symbols:
        return False
    base_annotations = {(record.path, record.name): record.annotations for record in inputs.base_snapshot.functions}
    for record in inputs.head_snapshot.functions:
        old_annotations = base_annotations.get((record.path, record.name), {})
        if any(record.annotations.get(slot, text) != text for slot, text in old_annotations.items()):
            wrong_symbols.discard((record.path, record.name))
    return bool(wrong_symbols)
