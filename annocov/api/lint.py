"""`lint`: run the selected rules, and apply their fixes."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from annocov.api.session import Session
from annocov.errors import AnnocovError
from annocov.findings import Finding
from annocov.lint.engine import collect_type_fixes, collect_undeclared_variables, compute_fixes, run_lint_rules
from annocov.lint.rule_registry import select_rules
from annocov.project import Project, SymbolFilter
from annocov.results import CheckResult, LintSummary
from annocov.source.diff import format_unified_diff
from annocov.source.edits import FileChange, chain_changes
lazy from annocov.api.check import select_checks
lazy from annocov.draft.replacement import replace_annotations
lazy from annocov.draft.variables.fixes import declare_variables

type _Rejections = dict[tuple[str, str | None, str], str]  # by the path, symbol and message of a finding


class _LintFixes(NamedTuple):
    changes: dict[str, FileChange]
    fixed_count: int
    rejections: _Rejections


def _replace_annotations(project: Project, rules: Sequence[str], selection: SymbolFilter) -> _LintFixes:
    violations = collect_type_fixes(project, rules, selection)
    if not violations:
        return _LintFixes({}, 0, {})
    new_types = {type_fix.annotation: type_fix.type for type_fix in violations}
    replaced = replace_annotations(project, new_types, select_checks(project, verify=True, examples=True))
    rejections: _Rejections = {
        (violation.path, violation.symbol, violation.message): reason
        for type_fix, violation in violations.items()
        if (reason := replaced.rejections.get(type_fix.annotation))
    }
    return _LintFixes(replaced.changes, len(replaced.texts), rejections)


def _declare_attributes(project: Project, rules: Sequence[str], selection: SymbolFilter) -> _LintFixes:
    undeclared = collect_undeclared_variables(project, rules, selection)
    if not undeclared:
        return _LintFixes({}, 0, {})
    checks = select_checks(project, verify=True, examples=True)
    changes, report = declare_variables(project, [variable for variable, _ in undeclared], checks)
    messages = {(variable.path, variable.name): violation.message for variable, violation in undeclared}
    rejections: _Rejections = {
        (left.path, left.name, messages[left.path, left.name]): left.reason for left in report.left
    }
    return _LintFixes(changes, len(undeclared) - len(report.left), rejections)


def _compute_all_fixes(project: Project, rules: Sequence[str], selection: SymbolFilter) -> _LintFixes:
    """Replace annotations and then declare attributes, so that each later fix sees the new types."""
    replaced = _replace_annotations(project, rules, selection)
    declared = _declare_attributes(
        project.with_changes(replaced.changes) if replaced.changes else project, rules, selection
    )
    changes, fixed_count = compute_fixes(project, rules, selection, chain_changes(replaced.changes, declared.changes))
    fixed_count += replaced.fixed_count + declared.fixed_count
    return _LintFixes(changes, fixed_count, replaced.rejections | declared.rejections)


def _add_rejection_hint(finding: Finding, rejections: _Rejections) -> Finding:
    reason = rejections.get((finding.path, finding.symbol, finding.message))
    hint = "\n".join(filter(None, (finding.hint, f"It was not fixed: {reason}")))
    return replace(finding, hint=hint) if reason else finding


def run_lint(
    session: Session, *, tasks: Sequence[str] = (), fix: bool = False, diff: bool = False
) -> CheckResult[LintSummary]:
    """Run the lint rules. With `fix` or `diff`, report the findings that remain; `diff` writes nothing."""
    project = session.project
    rules = select_rules(project.settings)
    selection = session.build_symbol_filter(tasks)
    if not rules:
        raise AnnocovError("no lint rule is selected. Check --select and --ignore, and the same keys in the settings.")
    fixes = _compute_all_fixes(project, rules, selection) if fix or diff else _LintFixes({}, 0, {})
    changes = fixes.changes
    findings = [
        _add_rejection_hint(finding, fixes.rejections)
        for finding in run_lint_rules(project.with_changes(changes) if changes else project, rules, selection)
    ]
    if not diff:
        project.write_changes(changes)
    by_code = dict(Counter(finding.code for finding in findings).most_common())
    return CheckResult(
        session.attach_task_ids(findings),
        LintSummary(len(findings), by_code, fixes.fixed_count if fix or diff else None),
        patch=format_unified_diff(changes) if diff else None,
    )
