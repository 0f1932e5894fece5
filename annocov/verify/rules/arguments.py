"""Attribute errors in the arguments of a call."""

from annocov.scan.queries.facts import ExpressionContext
from annocov.semantic.annotations import AnnotationRef, FunctionRef
from annocov.verify.error_context import ErrorContext, make_candidates
from annocov.verify.models import AnnotationCandidate, Attribution, Confidence, ConflictKind
from annocov.verify.rules.usage import (
    add_receiving_annotations,
    attribute_callback,
    attribute_usage,
    has_no_project_class,
    reduce_confidence,
)


def _is_parameter_error(context: ErrorContext, sources: list[AnnotationCandidate]) -> bool:
    """Return whether an incompatible argument can only be attributed to the parameter that receives it."""
    expression = context.expression
    if not has_no_project_class(context) or context.error.mismatch.actual.startswith("*"):
        return False
    if expression.call_name:
        return not sources
    if context.error.mismatch.is_variance_error and not sources:  # a variable needs an annotation
        return False
    # The caller may allow too many literals, or exclude some in a way that mypy cannot narrow.
    expects_literal = "Literal" in context.error.mismatch.expected
    return (
        expression.name.isidentifier()
        and not expects_literal
        and expression.name not in context.name_usage.condition_names
    )


def _is_misordered(expression: ExpressionContext, callee: FunctionRef, position: int) -> bool:
    """Return whether `expression` is passed by `position` to one parameter of `callee` but is named like another."""
    same_name_slot = callee.find_parameter(expression.name)
    return not expression.keyword and same_name_slot is not None and same_name_slot != callee.map_argument(position, "")


def _is_needlessly_invariant(context: ErrorContext, callee: FunctionRef, parameter: AnnotationRef) -> bool:
    """Return whether the argument is like `list[Sub]` for `list[Base]`, and `callee` only reads `parameter`."""
    usage = context.finder.find_name_usage(callee) if context.error.mismatch.is_variance_error else None
    return usage is not None and parameter.slot not in usage.mutated_names


def attribute_argument(context: ErrorContext) -> Attribution:
    expression, error = context.expression, context.error
    owner = error.diagnostic.callee.class_name if error.diagnostic.callee else None
    callees = context.finder.resolve_callee(error.path, context.enclosing_functions, expression.enclosing_callee, owner)
    if not callees:
        result = (
            attribute_usage(context, (expression.name,))
            if expression.name
            else Attribution(context.find_value_candidates())
        )
        if context.finder.is_third_party(error.path, expression.enclosing_callee):
            return reduce_confidence(result)
        return add_receiving_annotations(context, result, attribute_callback(context, expression.enclosing_callee))
    position = expression.argument_position or error.mismatch.position
    is_unbound = (
        expression.enclosing_callee.split(".")[-2:] == callees[0].name.split(".")[-2:]
        and callees[0].definition.self_name
    )
    if is_unbound and "classmethod" not in callees[0].definition.decorators:
        position -= 1
    parameters = make_candidates(
        [callee.get_annotation(callee.map_argument(position, expression.keyword)) for callee in callees],
        ConflictKind.CALL,
    )
    sources = context.find_value_candidates()
    confidence = context.estimate_confidence([expression.name])
    if len(callees) > 1:  # no single overload is responsible
        return Attribution([*sources, *parameters], min(confidence, Confidence.MEDIUM) if sources else Confidence.LOW)
    if _is_misordered(expression, callees[0], position):
        return Attribution([*parameters, *sources])
    is_needlessly_invariant = parameters and _is_needlessly_invariant(context, callees[0], parameters[0].annotation)
    if not (expression.is_literal or is_needlessly_invariant or _is_parameter_error(context, sources)):
        confidence = min(confidence, Confidence.MEDIUM)
    return Attribution([*parameters, *sources], confidence if parameters else Confidence.LOW)


def attribute_overload_call(context: ErrorContext) -> Attribution:
    expression, callee = context.expression, context.error.diagnostic.callee
    callees = context.finder.resolve_callee(
        context.error.path, context.enclosing_functions, expression.call_name, callee.class_name if callee else None
    )
    result = attribute_usage(context, expression.arguments or expression.operands)
    if callee and callee.name == "__setitem__":  # the value is as likely to be wrong as the index
        return Attribution(result.candidates)
    is_uncertain = callees or context.finder.is_third_party(context.error.path, expression.call_name)
    return (
        reduce_confidence(result)
        if is_uncertain or (expression.arguments and any(map(context.find_declaration, expression.operands)))
        else result
    )
