"""Attribute the errors that count as evidence only in an example: overloads and assignments to attributes."""

import re
from dataclasses import replace

from annocov.checker import codes
from annocov.checker.diagnostics import ErrorKind
from annocov.checker.messages import extract_type_names
from annocov.examples.collector import LocatedError
from annocov.semantic.annotations import AnnotationRef
from annocov.semantic.resolver import Symbol
from annocov.verify.annotation_finder import AnnotationFinder
from annocov.verify.error_context import make_candidates
from annocov.verify.models import Attribution, ClassifiedError, Confidence, ConflictKind
from annocov.verify.rules.client_usage import UNCERTAIN_TYPES, promote_attribution

_ATTRIBUTE_ASSIGNMENT = re.compile(r"[^=]*\.(?P<name>\w+)\s*=(?!=)")


def _attribute_overloads(finder: AnnotationFinder, located: LocatedError) -> Attribution:
    """Attribute a call that none of a project function's overloads accepts to the first overload."""
    definition = located.finding.definition
    if definition is None or extract_type_names(located.diagnostic.message) & UNCERTAIN_TYPES:
        return Attribution()
    module = finder.resolver.modules_by_path[definition.path]
    overloads = finder.find_functions(Symbol("def", module.name, definition.name))
    annotations = [annotation for overload in overloads for annotation in overload.list_annotations()]
    return Attribution(make_candidates(annotations[:1], ConflictKind.OVERLOAD_CALL), Confidence.HIGH)


def _find_assigned_annotation(finder: AnnotationFinder, owner: Symbol, name: str) -> AnnotationRef | None:
    """Return the annotation that a value must match to be assigned to the attribute `name` of `owner`."""
    accessors = finder.find_functions(owner, name)
    for setter in accessors:
        if f"{name}.setter" in setter.definition.decorators:
            return setter.get_annotation(setter.map_argument(1, ""))
    return None if accessors else finder.find_member_annotation(owner, name)


def _attribute_assignment(finder: AnnotationFinder, located: LocatedError) -> Attribution:
    """Attribute `x.name = value`. mypy does not name the class of `x`, so the example must name just one candidate."""
    match = _ATTRIBUTE_ASSIGNMENT.match(located.finding.source)
    if match is None:
        return Attribution()
    owners = (symbol for symbol in located.trace_value_sources() if symbol.kind == "class")
    annotations = {_find_assigned_annotation(finder, owner, match["name"]) for owner in owners} - {None}
    if len(annotations) != 1:
        return Attribution()
    return Attribution(make_candidates(annotations, ConflictKind.ASSIGNMENT), Confidence.MEDIUM)


def adjust_attribution(finder: AnnotationFinder, located: LocatedError, error: ClassifiedError) -> Attribution:
    """Return the attribution of `error`, in which the evidence against a receiving annotation has HIGH confidence."""
    attribution, mismatch = error.attribution, error.mismatch
    if attribution.confidence < Confidence.HIGH and mismatch.kind is ErrorKind.NO_MATCHING_OVERLOAD:
        return _attribute_overloads(finder, located)
    if error.diagnostic.code == codes.ASSIGNMENT and not (attribution.candidates or mismatch.is_union):
        attribution = _attribute_assignment(finder, located)
    return promote_attribution(finder, replace(error, attribution=attribution))
