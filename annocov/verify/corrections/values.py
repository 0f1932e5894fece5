"""Change an annotation so that it accepts the types of the values that contradict it."""

import builtins
import collections.abc
import re
from collections.abc import Sequence

from msgspec.structs import replace

from annocov.checker.printed_types import ANY_TYPE, NEVER_TYPE
from annocov.dotted_names import get_last_name
from annocov.scan.facts import TypeExpression
from annocov.semantic.normalized_types import (
    CALLABLE_FULLNAME,
    ELLIPSIS,
    LITERAL_FULLNAME,
    NONE_TYPE,
    find_retained_type,
    get_short_name,
    get_union_members,
    is_any_or_object,
    make_generic,
    make_union,
    retain_type,
)
from annocov.semantic.resolver import NameResolver
from annocov.verify.corrections.models import UndecidedError

_TYPING_ALIASES = ("Dict", "FrozenSet", "List", "Set", "Tuple", "Type")
_PROMOTIONS = {"bool": ("int", "float", "complex"), "int": ("float", "complex"), "float": ("complex",)}
_READ_ONLY_TYPES = {"list": "collections.abc.Sequence", "dict": "collections.abc.Mapping"}
_SINGLE_QUOTED_PATTERN = re.compile(r"""^'([^"]*)'$""")
_TUPLE = "builtins.tuple"
_MAX_ADDED_MEMBER_COUNT = 2  # apart from None; more suggest a protocol or a base class that has no evidence


def get_class_name(expr: TypeExpression) -> str:
    """Return the unqualified class of `expr`, which is normalized, retained or from the source."""
    name = get_short_name(expr.name)
    return name.lower() if name in _TYPING_ALIASES and not expr.name.startswith("collections.") else name


def get_arguments(expr: TypeExpression) -> list[TypeExpression]:
    """Return the type arguments of `expr`. Those of a retained type are retained."""
    if find_retained_type(expr):
        return [ELLIPSIS if part.name == ELLIPSIS.name else retain_type(part) for part in expr.arguments]
    return list(expr.arguments)


def _list_members(expr: TypeExpression) -> list[TypeExpression]:
    return (find_retained_type(expr) or expr).flatten_union()


def _get_item_types(expr: TypeExpression) -> list[TypeExpression]:
    return [part for part in expr.arguments if part.name != ELLIPSIS.name and part != NEVER_TYPE]


def _is_variable_tuple(expr: TypeExpression) -> bool:
    return get_class_name(expr) == "tuple" and any(part.name == ELLIPSIS.name for part in expr.arguments)


def _is_runtime_subclass(name: str, base_name: str) -> bool:
    cls, base = (getattr(builtins, key, None) or getattr(collections.abc, key, None) for key in (name, base_name))
    return isinstance(cls, type) and isinstance(base, type) and issubclass(cls, base)


def _require_complete(expr: TypeExpression) -> None:
    """Raise UndecidedError if a part of `expr` is unknown, or is the join of unrelated types."""
    if any(
        part == NEVER_TYPE or is_any_or_object(part) or part.name == CALLABLE_FULLNAME for part in expr.iter_types()
    ):
        raise UndecidedError


def _add_literal_value(
    members: Sequence[TypeExpression], literals: Sequence[TypeExpression], value: TypeExpression
) -> list[TypeExpression]:
    """Return `members`, with the `Literal` `value` merged into the only one of `literals`."""
    if len(literals) != 1 or any(part.kind != "constant" for part in literals[0].arguments):
        raise UndecidedError
    existing, added = literals[0].arguments, value.arguments
    if any(part.name.startswith('"') for part in existing):  # mypy prints single quotes
        added = tuple(replace(part, name=_SINGLE_QUOTED_PATTERN.sub(r'"\1"', part.name)) for part in added)
    merged = make_generic(LITERAL_FULLNAME, dict.fromkeys([*existing, *added]))
    return [merged if member is literals[0] else member for member in members]


class TypeWidener:
    """Compares types by their unqualified names. That only selects a correction, which mypy then validates."""

    def __init__(self, resolver: NameResolver) -> None:
        self._resolver = resolver

    def _is_subclass(self, name: str, base_name: str) -> bool:
        if name == base_name or base_name in _PROMOTIONS.get(name, ()) or _is_runtime_subclass(name, base_name):
            return True
        classes = self._resolver.classes_by_name.get(name, ())
        return len(classes) == 1 and any(
            get_last_name(base.name) == base_name for base in self._resolver.get_mro(classes[0])
        )

    def is_subtype(self, value: TypeExpression, declared: TypeExpression) -> bool:
        return all(
            any(self._is_member_subtype(member, option) for option in _list_members(declared))
            for member in _list_members(value)
        )

    def _is_member_subtype(self, value: TypeExpression, declared: TypeExpression) -> bool:
        name, declared_name = get_class_name(value), get_class_name(declared)
        if name in ("Any", "Never") or declared_name in ("Any", "object"):
            return True
        if not self._is_subclass(name, declared_name):
            return False
        if not (value.arguments and declared.arguments):
            return name != "str" or not declared.arguments or self.is_subtype(value, declared.arguments[0])
        if name == "tuple" and (declared_name != "tuple" or _is_variable_tuple(declared)):
            return all(self.is_subtype(item, declared.arguments[0]) for item in _get_item_types(value))
        if name == "Literal":
            return {part.name.strip("'\"") for part in value.arguments} <= {
                part.name.strip("'\"") for part in declared.arguments
            }
        if name == "tuple" and len(value.arguments) != len(declared.arguments):
            return False
        return all(map(self.is_subtype, value.arguments, declared.arguments, strict=False))

    def make_read_only(self, members: Sequence[TypeExpression], value: TypeExpression) -> list[TypeExpression]:
        """Return `members`, with a covariant type for the one that rejects `value` only by its invariance."""
        name = get_class_name(value)
        matching = [member for member in members if get_class_name(member) == name and member.arguments]
        if name not in _READ_ONLY_TYPES or len(matching) != 1:
            raise UndecidedError
        read_only = make_generic(_READ_ONLY_TYPES[name], get_arguments(matching[0]))
        return [read_only if member is matching[0] else member for member in members]

    def _add_value(self, members: Sequence[TypeExpression], value: TypeExpression) -> list[TypeExpression]:
        """Return the union `members` with the type `value`, which is no union. It absorbs its subtypes."""
        name = get_class_name(value)
        same_class = [member for member in members if get_class_name(member) == name]
        if value.name == LITERAL_FULLNAME:
            return _add_literal_value(members, same_class, value)
        if name == "tuple":
            value = self._generalize_tuple(members, value)
            if value.arguments[-1:] == (ELLIPSIS,):  # `tuple[X]` is a common mistake for `tuple[X, ...]`
                members = [value if self._is_single_tuple(member) else member for member in members]
        elif any(not member.arguments for member in same_class):
            raise UndecidedError  # two classes have one name, or the type arguments have defaults
        if name == "type" and "Callable" in map(get_class_name, members):
            raise UndecidedError  # the constructor has another signature
        _require_complete(value)
        return list(
            dict.fromkeys([*(value if self.is_subtype(member, value) else member for member in members), value])
        )

    def _is_single_tuple(self, expr: TypeExpression) -> bool:
        return get_class_name(expr) == "tuple" and len(expr.arguments) == 1

    def _merge_tuple_items(self, member: TypeExpression, value: TypeExpression) -> TypeExpression | None:
        """Return the fixed-length tuple `member` with a union for the only item of `value` that it rejects."""
        items = get_arguments(member)
        if len(items) != len(value.arguments) or len(items) < 2 or ELLIPSIS in (*items, *value.arguments):
            return None
        rejected = [index for index, item in enumerate(items) if not self.is_subtype(value.arguments[index], item)]
        if len(rejected) != 1:
            return None
        index, old_members = rejected[0], get_union_members(items[rejected[0]])
        items[index] = self.add_values(old_members, old_members, [value.arguments[index]])
        return make_generic(_TUPLE, items)

    def _generalize_tuple(self, members: Sequence[TypeExpression], value: TypeExpression) -> TypeExpression:
        """Return the type to add for the tuple `value`: `tuple[X, ...]` if `members` has `tuple[X]` or `list[X]`."""
        for member in members:
            name, items = get_class_name(member), get_arguments(member)
            if name == "tuple" and (merged := self._merge_tuple_items(member, value)):
                return merged
            is_homogeneous = name in ("tuple", "list") and len(items) == 1
            if is_homogeneous and all(self.is_subtype(part, items[0]) for part in _get_item_types(value)):
                return make_generic(_TUPLE, [items[0], ELLIPSIS])
        return value

    def add_values(
        self, members: Sequence[TypeExpression], expanded: Sequence[TypeExpression], values: Sequence[TypeExpression]
    ) -> TypeExpression:
        """Return the union of `members` and the rejected types `values`. `expanded` is `members` without aliases."""
        new_members = list(members)
        for value in dict.fromkeys(values):
            parts = get_union_members(value)
            if len(parts) > 1:  # mypy does not say which members it rejects
                parts = tuple(part for part in parts if not any(self.is_subtype(part, known) for known in expanded))
            if not parts or ANY_TYPE in parts:
                raise UndecidedError
            for part in parts:
                added = [member for member in new_members if member not in members]
                if not any(self.is_subtype(part, member) for member in added):
                    new_members = self._add_value(new_members, part)
        if len({*new_members} - {*members, NONE_TYPE}) > _MAX_ADDED_MEMBER_COUNT:
            raise UndecidedError
        return make_union(new_members)
