"""Attribute errors that are too weak to report against an existing annotation, but often mean a wrong suggestion."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from annocov.checker import codes
from annocov.draft.validation.suggestion_index import get_variable_name
from annocov.project import Project
from annocov.semantic.annotations import AnnotationRef, get_variable_annotation
from annocov.verify.attribution import ErrorsByAnnotation
from annocov.verify.error_context import make_candidates
from annocov.verify.models import AnnotationCandidate, Attribution, ClassifiedError, ConflictKind

_DECLARATION_CODES = (codes.ASSIGNMENT, codes.OVERRIDE, "mutable-override", "misc")


def _is_significant(candidate: AnnotationCandidate, error: ClassifiedError) -> bool:
    if candidate.conflict_kind in (ConflictKind.ASSIGNED_VALUE, ConflictKind.ASSIGNMENT):
        return True
    if candidate.conflict_kind in (ConflictKind.RETURN_VALUE, ConflictKind.CALL):
        return bool(error.mismatch.actual)  # otherwise mypy only requires an explicit `return None`
    return candidate.conflict_kind is ConflictKind.SIGNATURE


def _is_suggested(project: Project, drafted: Project, annotation: AnnotationRef) -> bool:
    """Return whether the draft wrote `annotation`. Defs are matched by index, since a draft only shifts lines."""
    for variable in drafted.facts[annotation.path].variables:
        if variable.annotation == annotation.located:
            return get_variable_name(variable) not in map(get_variable_name, project.facts[annotation.path].variables)
    functions = drafted.facts[annotation.path].functions
    index = bisect_right(functions, annotation.located.start, key=lambda function: function.offset) - 1
    old, new = project.facts[annotation.path].functions[index], functions[index]
    return any(
        slot == annotation.slot and old_text != new_text
        for slot, old_text, new_text in zip(old.slots, old.annotations, new.annotations, strict=True)
    )


def _list_declarations(drafted: Project, error: ClassifiedError) -> list[AnnotationCandidate]:
    """Return the variable annotations on the line of `error`, if it rejects a declaration, as a base class may."""
    if error.diagnostic.code not in _DECLARATION_CODES:
        return []
    variables = (item for item in drafted.facts[error.path].variables if item.line == error.diagnostic.span.line)
    return make_candidates(
        [get_variable_annotation(error.path, item) for item in variables], ConflictKind.ASSIGNED_VALUE
    )


def attribute_low_confidence_errors(
    project: Project, drafted: Project, new_errors: Iterable[ClassifiedError]
) -> ErrorsByAnnotation:
    """Group `new_errors` by annotation, narrowing each attribution to the suggestions to withdraw."""
    attributed: ErrorsByAnnotation = defaultdict(list)
    for error in new_errors:
        candidates = [
            candidate
            for candidate in (*error.attribution.candidates, *_list_declarations(drafted, error))
            if _is_significant(candidate, error) and _is_suggested(project, drafted, candidate.annotation)
        ]
        if candidates:
            narrowed = replace(error, attribution=Attribution(candidates, applies_to_all=True))
            attributed[candidates[0].annotation].append((candidates[0].conflict_kind, narrowed))
    return attributed
