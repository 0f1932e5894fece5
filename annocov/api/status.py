"""`status`: count the work that remains before a library can ship `py.typed`."""

import posixpath
from collections.abc import Iterable, Iterator
from contextlib import nullcontext

from msgspec.structs import replace

from annocov.api.commands import format_command
from annocov.api.next_step import CI_GATE_STEP, list_annotation_steps, needs_ci_gate
from annocov.api.session import Session
from annocov.checker.context import open_mypy_context
from annocov.coverage.models import Counts
from annocov.findings import EXAMPLES_GOAL, UNREADABLE_FILE_CODE, VERIFY_GOAL, FileIssue, Finding, format_name_list
from annocov.gate.checks import CheckOutput, CheckRun
from annocov.lint.engine import run_lint_rules
from annocov.lint.py_typed import find_missing_py_typed, find_standalone_modules, is_package_selected
from annocov.lint.rule_registry import UNKNOWN_TYPES_GROUP, select_rules
from annocov.project import Project, SymbolFilter
from annocov.results import StatusResult, StatusRow, StatusRowName
from annocov.semantic.annotations import get_variable_annotation
from annocov.verify.mypy_errors import list_other_mypy_errors
from annocov.verify.verifier import VerificationResult

_PY_TYPED_RULE, _REEXPORT_RULE = "missing-py-typed", "implicit-reexport"
# The order in which to do the work: each kind may change the counts of those after it.
_STEP_ORDER: tuple[StatusRowName, ...] = (
    "unchecked_files",
    "wrong_annotations",
    "functions",
    "variables",
    "unknown_types",
    "mypy_errors",
    "examples",
    "py_typed",
)


def _drop_unreadable(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.code != UNREADABLE_FILE_CODE]


def _select_rules(project: Project, name: str) -> list[str]:
    """Return the lint rules that `name` stands for, except those in the setting `ignore`."""
    return select_rules(replace(project.settings, select=(name,)))


def _find_unknown_types(project: Project, is_selected: SymbolFilter) -> list[Finding]:
    """Return the unknown types that users can see: those of public symbols, outside function bodies."""

    def is_visible(path: str, symbol: str | None) -> bool:
        is_public = symbol is None or ("<locals>" not in symbol and project.is_in_scope(path, symbol, "public"))
        return is_public and is_selected(path, symbol)

    def is_in_local_annotation(finding: Finding) -> bool:
        offset = project.get_line_index(finding.path).get_offset(finding.line) + finding.column - 1
        return any(
            variable.annotation.start <= offset < variable.annotation.end
            and get_variable_annotation(finding.path, variable) is None
            for variable in project.facts[finding.path].variables
        )

    findings = run_lint_rules(project, _select_rules(project, UNKNOWN_TYPES_GROUP), is_visible)
    return [finding for finding in _drop_unreadable(findings) if not is_in_local_annotation(finding)]


def _iter_reexport_warnings(session: Session, is_selected: SymbolFilter) -> Iterator[FileIssue]:
    """Warn of the imports that `py.typed` makes private. They may be meant so, and then are no work."""
    findings = _drop_unreadable(
        run_lint_rules(session.project, _select_rules(session.project, _REEXPORT_RULE), is_selected)
    )
    if findings:
        names = format_name_list([finding.message.split()[0] for finding in findings], 3)
        command = format_command(session, f"lint --select {_REEXPORT_RULE} --fix")
        message = f"with py.typed, users cannot import {names} from here without a type error. `{command}` exports them"
        yield FileIssue(findings[0].path, message, findings[0].line)


def _find_py_typed_work(project: Project) -> tuple[int, str]:
    """Return the number of packages and standalone modules that lack `py.typed`, and the step that adds it."""
    if not _select_rules(project, _PY_TYPED_RULE):
        return 0, ""
    if modules := find_standalone_modules(project):
        directory = posixpath.splitext(modules[0])[0]
        step = f"move {modules[0]} to {directory}/__init__.py. Only a package can have a py.typed."
        return len(modules), step
    init_paths = [path for path in find_missing_py_typed(project, True) if is_package_selected(project, path)]
    markers = [posixpath.join(posixpath.dirname(path), "py.typed") for path in init_paths]
    return len(markers), f"add an empty {format_name_list(markers)}, and include it in your build."


def _suggest_step(
    session: Session, rows: list[StatusRow], total: Counts, marker_step: str, has_correction: bool
) -> str:
    row = min((row for row in rows if row.count), key=lambda row: _STEP_ORDER.index(row.name), default=None)
    if row is None:
        return CI_GATE_STEP if needs_ci_gate(session.root) else "release it, with py.typed in the wheel and the sdist."
    match row.name:
        case "unchecked_files":
            return f"fix the files that could not be checked. `{row.command}` names them."
        case "wrong_annotations" if has_correction:
            return f"run `{format_command(session, 'verify --fix')}`, and correct the annotations that it still lists."
        case "wrong_annotations":
            return f"correct the annotations that `{row.command}` lists."
        case "functions" | "variables":
            return " ".join(list_annotation_steps(session, total))
        case "unknown_types":
            return f"complete the types that `{row.command}` lists."
        case "mypy_errors" | "examples":
            return f"fix the errors that `{row.command}` lists."
        case "py_typed":
            return marker_step


def _build_row(session: Session, name: StatusRowName, count: int, command: str, total: int | None = None) -> StatusRow:
    return StatusRow(name, count, total, format_command(session, command))


def _iter_verification_rows(
    session: Session, verification: VerificationResult, is_selected: SymbolFilter
) -> Iterator[StatusRow]:
    wrong_annotations = _drop_unreadable(verification.select_findings(is_selected))
    yield _build_row(session, "wrong_annotations", len(wrong_annotations), "verify")
    mypy_errors = list_other_mypy_errors(session.project, verification, is_selected)
    yield _build_row(session, "mypy_errors", len(mypy_errors), "verify --all")


def _list_unchecked_files(project: Project, output: CheckOutput) -> list[FileIssue]:
    issues = [
        FileIssue(finding.path, finding.message, finding.line)
        for finding in output.example_findings
        if finding.code == UNREADABLE_FILE_CODE
    ]
    if verification := output.verification:
        issues += [*verification.unreadable_files, *verification.unverified_files]
    return [issue for issue in (*project.errors, *issues) if project.is_selected(issue.path)]


def build_status(session: Session, checks: tuple[str, ...]) -> StatusResult:
    """Return the rows that need no mypy, and those of `checks`: `verify`, `examples`, both or neither."""
    project, is_selected = session.project, session.build_symbol_filter()
    with open_mypy_context(project) if checks else nullcontext() as context:
        run = CheckRun(project, session.scope, checks, context, uses_tests=VERIFY_GOAL in checks)
        total = project.measure_coverage(session.scope).counts
        unknown_types = _find_unknown_types(project, is_selected)
        output = run.finish()
    lint_command = f"lint --select {UNKNOWN_TYPES_GROUP}{' --scope public' if session.scope == 'all' else ''}"
    rows = [
        _build_row(session, "functions", total.gaps, "report --show-missing", total.functions),
        _build_row(session, "variables", total.missing_variables, "report --show-missing", total.variables),
        _build_row(session, "unknown_types", len(unknown_types), lint_command),
    ]
    if output.verification:
        rows += _iter_verification_rows(session, output.verification, is_selected)
    if EXAMPLES_GOAL in checks:
        error_count = sum(is_selected(finding.path, None) for finding in _drop_unreadable(output.example_findings))
        rows.append(_build_row(session, "examples", error_count, "examples"))
    marker_count, marker_step = _find_py_typed_work(project)
    unchecked_files = _list_unchecked_files(project, output)
    rows += [
        _build_row(session, "py_typed", marker_count, f"lint --select {_PY_TYPED_RULE} --fix"),
        _build_row(session, "unchecked_files", len({issue.path for issue in unchecked_files}), "verify"),
    ]
    warnings = [*unchecked_files, *(issue for issue in output.warnings if project.is_selected(issue.path))]
    findings = output.verification.select_findings(is_selected) if output.verification else []
    warnings += _iter_reexport_warnings(session, is_selected)
    next_step = _suggest_step(session, rows, total, marker_step, any(finding.correction for finding in findings))
    return StatusResult(session.scope, rows, next_step, list(dict.fromkeys(warnings)))


def check_status(session: Session) -> StatusResult:
    """Count each kind of remaining work in the selected code, with one mypy run."""
    return build_status(session, (VERIFY_GOAL, EXAMPLES_GOAL))
