"""Attribute errors in what a function returns, and in the use of its `None` result."""

import builtins

from annocov.checker.messages import extract_type_names
from annocov.scan.queries.facts import ReturnKind
from annocov.semantic.annotations import AnnotationRef
from annocov.verify.error_context import ErrorContext, make_candidates
from annocov.verify.models import AnnotationCandidate, Attribution, Confidence, ConflictKind
from annocov.verify.rules.usage import attribute_callback, has_no_project_class


def attribute_return(context: ErrorContext) -> Attribution:
    annotation = context.enclosing_functions[0].return_annotation if context.enclosing_functions else None
    if annotation is None or context.expression.role != "returned":  # as in a lambda
        return Attribution(context.find_value_candidates())
    if context.expression.name == "None" and not context.error.mismatch.actual and _can_be_none(annotation):
        # mypy only requires an explicit `return None`.
        return Attribution([AnnotationCandidate(annotation, ConflictKind.RETURN_VALUE)])
    sources = context.find_value_candidates()
    confidence = context.estimate_confidence([context.expression.name])
    if context.error.mismatch.is_variance_error and not sources:  # a local needs an annotation
        confidence = Confidence.LOW
    # A project class may be declared incorrectly, or the code may know that the value is a subclass.
    is_project_class = any(map(context.finder.has_class, extract_type_names(context.error.mismatch.actual)))
    if (sources and not has_no_project_class(context)) or (is_project_class and not context.expression.is_literal):
        confidence = min(confidence, Confidence.MEDIUM)
    if context.is_unchecked_local_union():
        confidence = Confidence.HIGH
    return Attribution([AnnotationCandidate(annotation, ConflictKind.RETURN_VALUE), *sources], confidence)


def _can_be_none(annotation: AnnotationRef) -> bool:
    return any(
        member.short_name in ("None", "Any", "object") for member in annotation.located.expression.flatten_union()
    )


def attribute_missing_return(context: ErrorContext) -> Attribution:
    candidates = make_candidates(
        [function.return_annotation for function in context.enclosing_functions[:1]], ConflictKind.MISSING_RETURN
    )
    if any(_can_be_none(candidate.annotation) for candidate in candidates):
        return Attribution(candidates)
    return Attribution(candidates, Confidence.MEDIUM if context.name_usage.returns_value else Confidence.HIGH)


def attribute_implicit_return(context: ErrorContext) -> Attribution:
    """Attribute the end of a `NoReturn` function, which a call to an unannotated function may never reach."""
    finder, functions = context.finder, context.enclosing_functions

    def may_exit(name: str) -> bool:
        callees = finder.resolve_callee(context.error.path, functions, name)
        return not (all(callee.return_annotation for callee in callees) if callees else hasattr(builtins, name))

    annotations = [function.return_annotation for function in functions[:1]]
    summary = finder.find_summary(functions[0]) if functions else None
    # Without a `raise`, a function that calls nothing unknown always returns.
    is_certain = summary and not summary.has_raise and not any(map(may_exit, context.name_usage.called_names))
    return Attribution(
        make_candidates(annotations, ConflictKind.IMPLICIT_RETURN), Confidence.HIGH if is_certain else Confidence.MEDIUM
    )


def attribute_return_type(context: ErrorContext) -> Attribution:
    return Attribution(
        make_candidates(
            [function.return_annotation for function in context.enclosing_functions[:1]], ConflictKind.RETURN_VALUE
        ),
        Confidence.HIGH,
    )


def attribute_none_result(context: ErrorContext) -> Attribution:
    """Attribute the use of a result to its `-> None`, with certainty if the function does return a value."""
    expression, callee, functions = context.expression, context.error.diagnostic.callee, context.enclosing_functions
    callees = context.finder.resolve_callee(
        context.error.path, functions, expression.call_name, callee.class_name if callee else None
    )
    candidates = make_candidates([function.return_annotation for function in callees], ConflictKind.RESULT_USAGE)
    # `return close()`, `lambda: close()` and `close() or x` only need the call.
    own_return = functions[0].return_annotation if functions else None
    if expression.role == "other" or (expression.role == "returned" and (not own_return or _can_be_none(own_return))):
        return Attribution(candidates)
    if not callees:
        return attribute_callback(context, expression.call_name)
    summary = context.finder.find_summary(callees[0]) if len(callees) == 1 else None
    has_value = summary and (
        summary.is_trivial or any(value.kind is not ReturnKind.NONE for value in summary.return_values)
    )
    return Attribution(candidates, Confidence.HIGH if has_value else Confidence.LOW)
