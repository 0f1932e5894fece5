"""Build the findings that `verify` reports."""

from annocov.findings import MYPY_GOAL, VERIFY_GOAL, FileIssue, Finding, format_name_list
from annocov.project import Project
from annocov.semantic.annotations import AnnotationRef
from annocov.verify.models import INVALID_ANNOTATION, NOT_VERIFIED, WRONG_ANNOTATION, ClassifiedError, ConflictKind
lazy from annocov.verify.corrections.corrector import find_correction
lazy from annocov.verify.corrections.formatting import attach_correction

_CONFLICT_PRIORITY = list(ConflictKind)
_INVALID_CONFLICTS = (ConflictKind.INVALID_TYPE, ConflictKind.INVALID_ALIAS, ConflictKind.UNDEFINED_NAME)
_VALUE_CONFLICTS = (ConflictKind.DEFAULT, ConflictKind.ASSIGNED_VALUE, ConflictKind.RETURN_VALUE, ConflictKind.CALL)


def build_annotation_finding(
    project: Project, annotation: AnnotationRef, code: str, description: str, hint: str, verb: str = "is annotated"
) -> Finding:
    """Build a finding whose message names the slot and `annotation`, and ends with `description`."""
    lines = project.get_line_index(annotation.path)
    line, column = lines.get_position(annotation.located.start)
    subject = annotation.symbol
    if annotation.slot:
        subject = f"{'the return' if annotation.slot == 'return' else annotation.slot} of {subject}"
    message = f"{subject} {verb} {annotation.located.expression.text}, {description}"
    return Finding(
        annotation.path,
        line,
        column + 1,
        code,
        message,
        annotation.symbol,
        source=lines.get_line(line),
        hint=hint,
        goal=VERIFY_GOAL,
    )


def _format_evidence(project: Project, annotation: AnnotationRef, errors: list[ClassifiedError]) -> str:
    """Format the first of `errors`, which all show the same conflict, and the lines of the others."""
    error, diagnostic = errors[0], errors[0].diagnostic
    line, hints = diagnostic.span.line, [f"mypy: {diagnostic.message} [{diagnostic.code}]"]
    annotation_line, _ = project.get_line_index(annotation.path).get_position(annotation.located.start)
    if (error.path, line) != (annotation.path, annotation_line):
        hints.insert(0, f"{error.path}:{line}: {project.get_line_index(error.path).get_line(line).strip()[:160]}")
    _, *locations = dict.fromkeys(f"{other.path}:{other.diagnostic.span.line}" for other in errors)
    if locations:
        hints.append(f"also at {format_name_list(locations)}")
    return "\n".join(hints)


def build_attributed_finding(
    project: Project, annotation: AnnotationRef, errors: list[tuple[ConflictKind, ClassifiedError]]
) -> Finding:
    """Build a finding for `annotation` that shows each distinct kind of evidence in `errors`, the most direct first."""
    groups: dict[tuple[ConflictKind, str], list[ClassifiedError]] = {}
    for kind, error in sorted(errors, key=lambda pair: _CONFLICT_PRIORITY.index(pair[0])):
        # A value conflicts with the annotation through its type; a use does through what it requires.
        is_value = kind in _VALUE_CONFLICTS and error.mismatch.actual
        groups.setdefault((kind, error.mismatch.actual if is_value else error.diagnostic.message), []).append(error)
    kind, _ = next(iter(groups))
    hint = "\n".join(_format_evidence(project, annotation, group) for group in groups.values())
    code = INVALID_ANNOTATION if kind in _INVALID_CONFLICTS else WRONG_ANNOTATION
    verb = "is defined as" if kind is ConflictKind.INVALID_ALIAS else "is annotated"
    finding = build_annotation_finding(project, annotation, code, kind.value, hint, verb)
    return attach_correction(project, finding, find_correction(project, annotation, errors))


def build_error_finding(project: Project, error: ClassifiedError) -> Finding:
    """Build a finding that reports `error` with mypy's own code and message."""
    diagnostic = error.diagnostic
    line = max(diagnostic.span.line, 1)
    return Finding(
        error.path,
        line,
        max(diagnostic.span.column, 0) + 1,
        diagnostic.code,
        diagnostic.message,
        error.symbol or None,
        source=project.get_line_index(error.path).get_line(line),
        hint=diagnostic.hint,
        goal=MYPY_GOAL,
    )


def build_suppressed_file_finding(project: Project, issue: FileIssue) -> Finding:
    source = project.get_line_index(issue.path).get_line(issue.line)
    hint = "Ignore single lines by their codes instead."
    return Finding(issue.path, issue.line, 1, NOT_VERIFIED, issue.message, source=source, hint=hint, goal=VERIFY_GOAL)
