"""Find the special method that an operator or a subscript calls on a project class."""

lazy from mypy.operators import op_methods, reverse_op_methods

from annocov.semantic.annotations import AnnotationRef
from annocov.verify.error_context import ErrorContext, make_candidates
from annocov.verify.models import AnnotationCandidate, ConflictKind


def _list_special_calls(context: ErrorContext) -> list[tuple[str, str, int]]:
    """Return the receiver's type, the method and the argument's position for each call that the error may be about."""
    mismatch, expression, callee = context.error.mismatch, context.expression, context.error.diagnostic.callee
    if callee and callee.class_name and callee.name.startswith("__"):
        return [(callee.class_name, callee.name, mismatch.position)]
    if mismatch.receiver:
        return [(mismatch.receiver, "__setitem__" if expression.is_assigned_index else "__getitem__", 1)]
    if mismatch.operator == "in":
        return [(mismatch.expected, "__contains__", 1)]
    if mismatch.operator and (method := op_methods.get(mismatch.operator)):
        return [(mismatch.actual, method, 1), (mismatch.expected, reverse_op_methods.get(method, ""), 1)]
    if expression.role == "assigned" and (container := context.find_declaration(expression.subscript_base)):
        return [(container.located.expression.name, "__setitem__", 2)]
    return []


def find_operator_candidates(context: ErrorContext) -> list[AnnotationCandidate]:
    """Return the parameter that rejects the operand. An overloaded method has no single such parameter."""
    annotations: list[AnnotationRef | None] = []
    for receiver, name, position in _list_special_calls(context):
        owner = context.finder.find_class(receiver, context.error.path)
        methods = context.finder.find_functions(owner, name) if owner and name else []
        if len(methods) == 1:
            annotations.append(methods[0].get_annotation(methods[0].map_argument(position, "")))
    return make_candidates(annotations, ConflictKind.CALL)
