"""Recognize the idioms that mypy rejects although their annotations are the right ones."""

import re

from annocov.checker.diagnostics import ErrorKind
from annocov.dotted_names import get_last_name
from annocov.scan.queries.type_definition_facts import TypeParameterFacts
from annocov.semantic.annotations import AnnotationRef
from annocov.verify.error_context import ErrorContext
from annocov.verify.models import Attribution, ConflictKind

# Their base classes require a parameter of type `object`.
_OBJECT_METHODS = (".__eq__", ".__ne__", ".__contains__")
_CLASS_OBJECT_PATTERN = re.compile(r"type\[([\w.]+)")


def _is_default_within_bound(context: ErrorContext, annotation: AnnotationRef) -> bool:
    """Return whether the error is about `type[T] = C`, for a class `C` that `T` can stand for."""
    finder, match = context.finder, _CLASS_OBJECT_PATTERN.match(context.error.mismatch.actual)
    if not match:
        return False
    default_class = finder.find_class(match[1], annotation.path)
    bases = finder.resolver.get_mro(default_class) if default_class else []
    for member in annotation.located.expression.flatten_union():
        is_class_object = member.short_name.lower() == "type" and member.arguments
        variable = is_class_object and finder.find_type_definition(
            annotation.path, member.arguments[0].name, f"{annotation.symbol}."
        )
        if isinstance(variable, TypeParameterFacts):
            # Subclasses are known only for a bound that is a project class.
            bound_names = map(get_last_name, variable.bound.collect_names() if variable.bound else ())
            bound_classes = set(filter(finder.has_class, bound_names))
            if not bound_classes or any(get_last_name(base.name) in bound_classes for base in bases):
                return True
    return False


def is_accepted_idiom(context: ErrorContext, attribution: Attribution) -> bool:
    mismatch = context.error.mismatch
    if mismatch.kind is ErrorKind.PARAMETER_OVERRIDE:  # a container that accepts only its item type
        return context.error.symbol.endswith(".__contains__") and mismatch.expected == "object"
    for candidate in attribution.candidates:
        annotation = candidate.annotation
        if candidate.conflict_kind is ConflictKind.DEFAULT and _is_default_within_bound(context, annotation):
            return True
        is_required = (
            annotation.symbol.endswith(_OBJECT_METHODS) and annotation.located.expression.short_name == "object"
        )
        if is_required and candidate.conflict_kind is ConflictKind.USAGE:
            return True
    return False
