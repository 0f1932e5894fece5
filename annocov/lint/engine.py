"""Run lint rules, drop suppressed and out-of-scope violations, and collect fixes."""

import re
from collections.abc import Iterator, Mapping, Sequence

from annocov.coverage.models import MeasuredVariable
from annocov.findings import Finding, Goal, build_unreadable_finding, sort_findings
from annocov.lint.context import LintContext, TypeFix, Violation
from annocov.lint.rule_registry import LINT_RULES
from annocov.project import Project, SymbolFilter
from annocov.source.edits import FileChange, merge_edits

_IGNORE_PATTERN = re.compile(r"annocov:\s*ignore\[([^\]]*)\]")


def is_suppressed(project: Project, code: str, path: str, line: int, symbol: str) -> bool:
    """Return whether a comment suppresses `code` on `line`, or on the definition or docstring end of `symbol`."""
    lines = project.get_line_index(path)
    if not lines.has_suppression_comments:
        return False
    line_numbers = [line]
    if facts := project.facts.get(path):
        line_numbers += [function.line for function in facts.functions if function.name == symbol]
        line_numbers += [definition.line for definition in facts.classes if definition.name == symbol]
        line_numbers += [lines.get_position(span.end)[0] for span in facts.docstrings if span.symbol == symbol]
    code_lists = (codes for lineno in line_numbers for codes in _IGNORE_PATTERN.findall(lines.get_line(lineno)))
    return any(code in codes.replace(",", " ").split() for codes in code_lists)


def _iter_violations(
    context: LintContext, code: str, include: SymbolFilter, apply_suppressions: bool = True
) -> Iterator[Violation]:
    find_violations = LINT_RULES[code].load_finder()
    for violation in find_violations(context):
        if include(violation.path, violation.symbol) and not (
            apply_suppressions
            and is_suppressed(context.project, code, violation.path, violation.line, violation.symbol)
        ):
            yield violation


def _build_context(project: Project, include: SymbolFilter) -> LintContext:
    return LintContext(project, [path for path in project.included_paths if include(path, None)])


def run_lint_rules(
    project: Project, rules: Sequence[str], include: SymbolFilter, apply_suppressions: bool = True
) -> list[Finding]:
    context = _build_context(project, include)
    findings = [
        Finding(
            violation.path,
            violation.line,
            violation.column + 1,
            code,
            violation.message,
            violation.symbol or None,
            source=project.get_line_index(violation.path).get_line(violation.line),
            hint=violation.hint,
            goal=Goal(code),
        )
        for code in rules
        for violation in _iter_violations(context, code, include, apply_suppressions)
    ]
    issues = [*(issue for issue in project.errors if include(issue.path, None)), *context.file_issues.values()]
    return sort_findings([*findings, *map(build_unreadable_finding, issues)])


def collect_type_fixes(project: Project, rules: Sequence[str], include: SymbolFilter) -> dict[TypeFix, Violation]:
    """Return the fixes of `rules` that replace an annotation, each with its violation."""
    return {
        violation.type_fix: violation
        for code in rules
        if LINT_RULES[code].has_type_fixes
        for violation in _iter_violations(_build_context(project, include), code, include)
        if violation.type_fix
    }


def collect_undeclared_variables(
    project: Project, rules: Sequence[str], include: SymbolFilter
) -> list[tuple[MeasuredVariable, Violation]]:
    """Return the variables that the fixes of `rules` would declare, each with its violation."""
    violations = {
        (violation.path, violation.symbol): violation
        for code in rules
        if LINT_RULES[code].declares_variables
        for violation in _iter_violations(_build_context(project, include), code, include)
    }
    paths = dict.fromkeys(path for path, _ in violations)
    variables = (variable for path in paths for variable in project.calculator.measure_variables(path))
    return [
        (variable, violations[key]) for variable in variables if (key := (variable.path, variable.name)) in violations
    ]


def compute_fixes(
    project: Project,
    rules: Sequence[str],
    include: SymbolFilter,
    previous_changes: Mapping[str, FileChange] = frozendict(),
) -> tuple[dict[str, FileChange], int]:
    """Return `previous_changes` plus the text edits of `rules`, and the number of findings that those fix.

    Each rule sees the fixes of the preceding ones.
    """
    changes = dict(previous_changes)
    fixed_count = 0
    for code in rules:
        if (rule := LINT_RULES[code]).is_fixable and not (rule.has_type_fixes or rule.declares_variables):
            context = _build_context(project.with_changes(changes) if changes else project, include)
            violations = list(_iter_violations(context, code, include))
            violations = [
                violation
                for violation in violations
                if not any(project.is_generated(path) for path in {edit.path for edit in violation.edits})
            ]
            changes = merge_edits(project.tree, [edit for violation in violations for edit in violation.edits], changes)
            changes |= {path: FileChange(None, b"") for violation in violations for path in violation.new_files}
            fixed_count += sum(1 for violation in violations if violation.edits or violation.new_files)
    return changes, fixed_count
