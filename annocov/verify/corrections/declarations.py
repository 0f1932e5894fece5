"""Correct the annotation of a parameter or a variable, so that it accepts the values that it is given."""

from collections.abc import Sequence

from annocov.checker.diagnostics import ErrorKind
from annocov.scan.facts import TypeExpression
from annocov.semantic.annotations import AnnotationRef
from annocov.semantic.normalized_types import (
    NONE_TYPE,
    get_union_members,
    make_builtin,
    make_generic,
    make_union,
    retain_type,
)
from annocov.verify.corrections.context import CorrectionContext
from annocov.verify.corrections.models import Conflicts, UndecidedError
from annocov.verify.corrections.names import normalize_symbol
from annocov.verify.corrections.values import get_arguments, get_class_name
from annocov.verify.models import ClassifiedError, ConflictKind

_OWN_VALUE_CONFLICTS = (ConflictKind.DEFAULT, ConflictKind.ASSIGNED_VALUE)
_VALUE_ERROR_KINDS = (ErrorKind.INCOMPATIBLE_DEFAULT, ErrorKind.INCOMPATIBLE_VALUE)
_NUMBER_NAMES = frozenset({"complex", "float", "int"})
_SCALAR_NAMES = _NUMBER_NAMES | {"bool", "bytes", "str"}
_QUALIFIERS = ("ClassVar", "Final", "InitVar")


def _is_scalar_mismatch(value: TypeExpression, members: Sequence[TypeExpression]) -> bool:
    """Return whether `value` and `members` are like those of `width: str = 10`, where either may be the mistake."""
    names = {get_class_name(member) for member in members if member != NONE_TYPE}
    all_names = names | {get_class_name(value)}
    return len(names) == 1 and all_names <= _SCALAR_NAMES and not all_names <= _NUMBER_NAMES


def _is_class_object(context: CorrectionContext, value: TypeExpression, members: Sequence[TypeExpression]) -> bool:
    """Return whether `value` is a class, where `members` would accept its instances."""
    if value.name != "builtins.type" or not value.arguments:
        return False
    return context.widener.is_subtype(value.arguments[0], make_union(members))


def _is_covariant(context: CorrectionContext, value: TypeExpression, members: Sequence[TypeExpression]) -> bool:
    """Return whether `value` is like `list[Sub]` for `list[Base]`. mypy does not say so of a union's member."""
    return value.name in ("builtins.dict", "builtins.list") and context.widener.is_subtype(value, make_union(members))


def _get_base_type(context: CorrectionContext, annotation: AnnotationRef, error: ClassifiedError) -> TypeExpression:
    """Return the type of the overridden parameter. Raise UndecidedError unless `annotation` only narrows it."""
    base_type = context.names.parse_message_type(error.mismatch.expected)
    if not context.widener.is_subtype(make_union(context.finder.list_union_members(annotation)), base_type):
        raise UndecidedError
    return base_type


def add_evidence(
    context: CorrectionContext, annotation: AnnotationRef, members: Sequence[TypeExpression], conflicts: Conflicts
) -> TypeExpression:
    """Return the union of `members` and the types that `conflicts` pass or assign to `annotation`."""
    values = []
    for kind, error in conflicts:
        mismatch, is_own_value = error.mismatch, kind in _OWN_VALUE_CONFLICTS
        if kind is ConflictKind.BASE_CLASS and mismatch.kind is ErrorKind.PARAMETER_OVERRIDE:
            values.append(_get_base_type(context, annotation, error))
            if values[-1] == make_builtin("object"):  # as in `__eq__`
                return values[-1]
            continue
        if not (is_own_value or kind is ConflictKind.CALL) or mismatch.kind not in _VALUE_ERROR_KINDS:
            raise UndecidedError
        value = context.get_value_type(error)
        if kind is ConflictKind.CALL and (mismatch.is_variance_error or _is_covariant(context, value, members)):
            members = context.widener.make_read_only(members, value)
        elif is_own_value and _is_class_object(context, value, members):
            members = [part if part == NONE_TYPE else make_generic("builtins.type", [part]) for part in members]
        elif is_own_value and _is_scalar_mismatch(value, members):
            raise UndecidedError
        elif kind is ConflictKind.CALL and annotation.path.endswith(".pyi") and value != NONE_TYPE:
            raise UndecidedError  # no body shows that the function handles `value`, so the call may be the mistake
        else:
            values.append(value)
    return context.add_values(annotation, members, values)


def correct_declaration(context: CorrectionContext, annotation: AnnotationRef, conflicts: Conflicts) -> TypeExpression:
    old_type = retain_type(annotation.located.expression)
    if get_class_name(old_type) not in _QUALIFIERS:
        return add_evidence(context, annotation, get_union_members(old_type), conflicts)
    qualifier = context.names.resolve_in_annotation(annotation, annotation.located.expression.name)
    if qualifier is None or len(old_type.arguments) != 1:
        raise UndecidedError
    members = get_union_members(get_arguments(old_type)[0])
    return make_generic(normalize_symbol(qualifier), [add_evidence(context, annotation, members, conflicts)])
