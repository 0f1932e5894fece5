"""`verify`: report the errors that annotations cause."""

from collections import Counter
from collections.abc import Sequence

from annocov.api.session import Session
from annocov.checker.context import open_mypy_context
from annocov.findings import sort_findings
from annocov.project import Project
from annocov.results import CheckResult, VerifySummary
from annocov.runtime.target_version import TargetVersionFinder
from annocov.source.diff import format_unified_diff
from annocov.verify.mypy_errors import list_other_mypy_errors
from annocov.verify.verifier import VerificationResult, deduplicate_by_position, verify_project
lazy from annocov.api.verify_fixes import compute_fixes
lazy from annocov.api.verify_trace import collect_trace_findings, require_trace


def _run_verification(project: Project) -> tuple[VerificationResult, TargetVersionFinder]:
    with open_mypy_context(project) as context:
        verification = verify_project(context, project)
    return verification, TargetVersionFinder(project.config.root, lambda: context.environment.version)


def verify_annotations(
    session: Session, *, tasks: Sequence[str] = (), fix: bool = False, diff: bool = False, trace: bool = False
) -> CheckResult[VerifySummary]:
    """Verify the selected annotations. mypy checks the entire library, since any call may contradict one.

    With `fix` or `diff`, apply the corrections and report the findings that remain; `diff` writes nothing.
    With `trace`, also report the annotations that the project's trace contradicts. Those have no corrections.
    """
    project, is_selected = session.project, session.build_symbol_filter(tasks)
    if trace:
        require_trace(project)  # before mypy runs
    verification, versions = _run_verification(project)
    findings = verification.select_findings(is_selected)
    fixes = compute_fixes(project, verification, findings) if fix or diff else None
    if fixes and fixes.changes:
        project = project.with_changes(fixes.changes)
        verification, _ = _run_verification(project)
        findings = verification.select_findings(is_selected)
    if fixes:
        findings = list(map(fixes.add_rejection_hint, findings))
    if trace:
        traced = collect_trace_findings(project, require_trace(project))
        traced = [finding for finding in traced if is_selected(finding.path, finding.symbol)]
        findings = sort_findings(deduplicate_by_position(traced + findings))
    if project.settings.verify == "all":
        findings = sort_findings(findings + list_other_mypy_errors(project, verification, is_selected))
    unverified = [issue for issue in verification.unverified_files if is_selected(issue.path, None)]
    unchecked = [*unverified, *(issue for issue in verification.unreadable_files if is_selected(issue.path, None))]
    summary = VerifySummary(
        findings=len(findings),
        by_code=dict(Counter(finding.code for finding in findings).most_common()),
        files=sum(is_selected(path, None) for path in verification.checked_paths),
        not_verified=sorted({issue.path for issue in unchecked}),
        assumed_python=versions.describe_assumptions(path for path in project.module_paths if is_selected(path, None)),
        fixed=fixes.fixed_count if fixes else None,
    )
    if fixes and not diff:
        session.project.write_changes(fixes.changes)
    return CheckResult(
        session.attach_task_ids(findings),
        summary,
        [*unverified, *verification.warnings],
        patch=format_unified_diff(fixes.changes) if fixes and diff else None,
        unchecked=unchecked,
    )
