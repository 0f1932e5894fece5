"""Find annotations that the code contradicts, with one attribution function for each kind of error."""

from collections.abc import Callable

from annocov.checker.diagnostics import ErrorKind
from annocov.semantic.annotations import get_variable_annotation
from annocov.verify.error_context import ErrorContext, make_candidates
from annocov.verify.models import AnnotationCandidate, Attribution, Confidence, ConflictKind
from annocov.verify.rules.arguments import attribute_argument, attribute_overload_call
from annocov.verify.rules.overrides import attribute_override_error
from annocov.verify.rules.returns import (
    attribute_implicit_return,
    attribute_missing_return,
    attribute_none_result,
    attribute_return,
    attribute_return_type,
)
from annocov.verify.rules.signatures import attribute_invalid_signature, attribute_overloads, attribute_unclassified
from annocov.verify.rules.usage import (
    add_special_method,
    attribute_callback,
    attribute_missing_key,
    attribute_operand,
    attribute_related_usage,
    attribute_unsupported_names,
    attribute_unsupported_value,
)

# Attributing these errors requires the expression at the error's position.
EXPRESSION_ERROR_KINDS = frozenset(
    {
        ErrorKind.INCOMPATIBLE_RETURN,
        ErrorKind.MISSING_RETURN,
        ErrorKind.INCOMPATIBLE_VALUE,
        ErrorKind.MISSING_ATTRIBUTE,
        ErrorKind.UNSUPPORTED_OPERAND,
        ErrorKind.NONE_RESULT_USED,
        ErrorKind.NO_MATCHING_OVERLOAD,
        ErrorKind.UNEXPECTED_IMPLICIT_RETURN,
        ErrorKind.UNSUPPORTED_VALUE,
        ErrorKind.INVALID_STAR,
        ErrorKind.INVALID_DOUBLE_STAR,
        ErrorKind.MISSING_KEY,
        ErrorKind.WRONG_ARGUMENTS,
        ErrorKind.RELATED_USAGE,
    }
)


def _attribute_default(context: ErrorContext) -> Attribution | None:
    """Attribute an error in a parameter's default, including in one of its items or in a lambda's body."""
    mismatch = context.error.mismatch
    if not context.enclosing_functions or (
        mismatch.kind is not ErrorKind.INCOMPATIBLE_DEFAULT and context.expression.role == "argument"
    ):
        return None
    function = context.enclosing_functions[0]
    for slot in function.signature.slots:
        is_in_default = slot.default and slot.default.start <= context.offset < slot.default.end
        if is_in_default or (mismatch.kind is ErrorKind.INCOMPATIBLE_DEFAULT and slot.name == mismatch.name):
            # A default in a stub is never evaluated, so it is as likely to be wrong as its annotation.
            confidence = Confidence.MEDIUM if function.path.endswith(".pyi") else Confidence.HIGH
            return Attribution(make_candidates([function.get_annotation(slot)], ConflictKind.DEFAULT), confidence)
    return None


def _find_protocol_candidates(context: ErrorContext) -> list[AnnotationCandidate]:
    mismatch = context.error.mismatch
    owner = context.finder.find_class(mismatch.actual, context.error.path) if mismatch.protocol_conflicts else None
    if owner is None:
        return []
    annotations = []
    for name, slots in mismatch.protocol_conflicts:
        for method in context.finder.find_functions(owner, name):
            annotations += [
                annotation for annotation in method.list_annotations() if annotation.slot.lstrip("*") in slots
            ]
    return make_candidates(annotations, ConflictKind.PROTOCOL)


def _attribute_assignment(context: ErrorContext) -> Attribution:
    path, sources = context.error.path, context.find_value_candidates()
    for variable in reversed(context.finder.project.facts[path].variables):
        if variable.offset <= context.offset and variable.name == context.expression.assignment_target:
            lines = context.finder.project.get_line_index(path)
            if lines.get_position(variable.annotation.end)[0] == context.error.diagnostic.span.line:
                declarations = make_candidates([get_variable_annotation(path, variable)], ConflictKind.ASSIGNED_VALUE)
                is_certain = context.expression.is_literal and declarations
                return Attribution(
                    [*declarations, *sources],
                    Confidence.HIGH
                    if is_certain
                    else min(context.estimate_confidence([context.expression.name]), Confidence.MEDIUM),
                )
    return Attribution(
        [
            *sources,
            *make_candidates([context.find_declaration(context.expression.assignment_target)], ConflictKind.USAGE),
        ]
    )


def _attribute_value(context: ErrorContext) -> Attribution:
    role = context.expression.role
    if role == "returned":
        return attribute_return(context)
    if role == "argument":
        return attribute_argument(context)
    if role == "assigned":
        return add_special_method(context, _attribute_assignment(context))
    return attribute_operand(context) if role == "operand" else Attribution(context.find_value_candidates())


_RULES_BY_KIND: dict[ErrorKind, Callable[[ErrorContext], Attribution]] = {
    ErrorKind.INVALID_TYPE: attribute_invalid_signature,
    ErrorKind.INCOMPATIBLE_RETURN: attribute_return,
    ErrorKind.MISSING_RETURN: attribute_missing_return,
    ErrorKind.INVALID_RETURN_TYPE: attribute_return_type,
    ErrorKind.INCOMPATIBLE_VALUE: _attribute_value,
    ErrorKind.INCONSISTENT_OVERLOADS: attribute_overloads,
    ErrorKind.NO_MATCHING_OVERLOAD: attribute_overload_call,
    ErrorKind.MISSING_ATTRIBUTE: attribute_operand,
    ErrorKind.UNSUPPORTED_OPERAND: attribute_operand,
    ErrorKind.NONE_RESULT_USED: attribute_none_result,
    ErrorKind.UNEXPECTED_IMPLICIT_RETURN: attribute_implicit_return,
    ErrorKind.UNSUPPORTED_VALUE: attribute_unsupported_value,
    ErrorKind.INVALID_STAR: lambda context: attribute_unsupported_names(context, context.expression.starred),
    ErrorKind.INVALID_DOUBLE_STAR: lambda context: attribute_unsupported_names(
        context, context.expression.double_starred
    ),
    ErrorKind.MISSING_KEY: attribute_missing_key,
    ErrorKind.WRONG_ARGUMENTS: lambda context: attribute_callback(context, context.expression.call_name),
    ErrorKind.RELATED_USAGE: attribute_related_usage,
    ErrorKind.UNCLASSIFIED: attribute_unclassified,
    ErrorKind.PARAMETER_OVERRIDE: attribute_override_error,
    ErrorKind.RETURN_OVERRIDE: attribute_override_error,
    ErrorKind.SIGNATURE_OVERRIDE: attribute_override_error,
}


def attribute_contradiction(context: ErrorContext) -> Attribution:
    kind = context.error.mismatch.kind
    if kind in (ErrorKind.INCOMPATIBLE_DEFAULT, ErrorKind.INCOMPATIBLE_VALUE, ErrorKind.INCOMPATIBLE_RETURN) and (
        result := _attribute_default(context)
    ):
        return result
    result = _RULES_BY_KIND[kind](context) if kind in _RULES_BY_KIND else Attribution()
    if conflicts := _find_protocol_candidates(context):
        return Attribution([*conflicts, *result.candidates], Confidence.HIGH)
    return result
