"""Compare and generalize normalized types. `Any` stands for an unknown type, and `Never` for no value."""

import builtins
import collections.abc
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from annocov.checker.printed_types import ANY_TYPE, NEVER_TYPE
from annocov.dotted_names import get_parent_name
from annocov.draft.normalizer import TypeNormalizer
from annocov.project import Project
from annocov.scan.facts import TypeExpression
from annocov.semantic.normalized_types import (
    ELLIPSIS,
    LITERAL_FULLNAME,
    NONE_TYPE,
    get_short_name,
    get_union_members,
    is_any_or_object,
    make_union,
)

_PROMOTIONS = {"builtins.int": ["builtins.float", "builtins.complex"], "builtins.float": ["builtins.complex"]}
_PROMOTIONS["builtins.bool"] = _PROMOTIONS["builtins.int"]
_TUPLE = "builtins.tuple"
_STRUCTURAL_BASES = ("Protocol", "TypedDict")
_MAX_RECORD_LENGTH = 4
_MAX_MEMBER_COUNT = 3  # with more, the slot probably takes any type


def _find_runtime_class(name: str) -> type | None:
    """Return the built-in or abstract class `name`."""
    module = {"builtins": builtins, "collections.abc": collections.abc}.get(get_parent_name(name))
    cls = getattr(module, get_short_name(name), None) if module else None
    return cls if isinstance(cls, type) else None


def _is_variadic(items: Sequence[TypeExpression]) -> bool:
    """Return whether a tuple of `items` is probably a sequence, and not a record."""
    return ELLIPSIS in items or (len(set(items)) == 1 and not 1 < len(items) <= _MAX_RECORD_LENGTH)


class TypeRelations:
    """`external_bases` has the MRO of classes from other packages, where it is known."""

    def __init__(self, project: Project, normalizer: TypeNormalizer, external_bases: Mapping[str, list[str]]) -> None:
        self._project = project
        self._normalizer = normalizer
        self._external_bases = external_bases
        self.get_mro = cache(self._get_mro)
        self.may_accept = cache(self._may_accept)
        self.is_writable = cache(self._is_writable)
        self._join = cache(self._join_members)

    def _get_mro(self, name: str) -> list[str]:
        """Return the class `name` and its known bases, except `object`."""
        if cls := _find_runtime_class(name):
            return [f"{base.__module__}.{base.__name__}" for base in cls.__mro__[:-1]] or [name]
        if ":" not in name:
            return self._external_bases.get(name, [name])
        names = []
        for base in self._project.resolver.get_mro(self._normalizer.get_symbol(name)):
            names += [f"{base.module}:{base.name}"] if base.module else self.get_mro(base.name)
        return [base for base in dict.fromkeys(names) if base != "builtins.object"]

    def is_library_class(self, name: str) -> bool:
        """Return whether `name` is a class in the measured files."""
        symbol = self._normalizer.get_symbol(name)
        definitions = self._project.resolver.get_class_definitions(symbol)
        return any(self._project.is_included(definition.path) for definition in definitions)

    def _is_writable(self, expr: TypeExpression) -> bool:
        """Return whether `expr` is a whole type, with no unknown or missing part, and no item that is only None."""
        return not any(
            part == NEVER_TYPE
            or is_any_or_object(part)
            or (NONE_TYPE in part.arguments and part.kind != "union" and not part.name.startswith("collections.abc."))
            or (part.kind == "name" and self._normalizer.needs_type_arguments(part.name))
            for part in expr.iter_types()
        )

    def _may_accept(self, declared: TypeExpression, value: TypeExpression) -> bool:
        """Return False only if a slot of type `declared` certainly rejects some member of `value`."""
        members = self._normalizer.expand_aliases(declared)
        return all(
            part in (ANY_TYPE, NEVER_TYPE, ELLIPSIS) or any(self._may_match(member, part) for member in members)
            for part in get_union_members(value)
        )

    def _may_match(self, declared: TypeExpression, value: TypeExpression) -> bool:
        is_variable = ":" in declared.name and self._normalizer.get_symbol(declared.name).kind != "class"
        if is_variable or is_any_or_object(declared) or declared == value:
            return True
        if NONE_TYPE in (declared, value):
            return declared.short_name == "Hashable"
        if declared.name == LITERAL_FULLNAME:
            return value.short_name in ("str", "bytes", "int", "bool") or not _is_builtin(value)
        mro = self.get_mro(value.name)
        if declared.name in mro or declared.name in _PROMOTIONS.get(value.name, ()):
            return declared.name != value.name or self._may_match_arguments(declared, value)
        declared_class, value_class = _find_runtime_class(declared.name), _find_runtime_class(value.name)
        if value.short_name == "Callable":  # a function or a class
            return not _is_builtin(declared) or declared.short_name == "type"
        if declared_class and value_class:
            return issubclass(value_class, declared_class)
        if not (declared_class and _is_builtin(declared)) and ":" not in declared.name:
            return True  # an abstract class, or one of another package, which may be a protocol
        if any(get_short_name(base) in _STRUCTURAL_BASES for base in (*self.get_mro(declared.name), *mro)):
            return True
        # A class of another package may derive from a built-in one.
        has_unknown_bases = any(":" not in base and not _find_runtime_class(base) for base in mro[-1:])
        return bool(declared_class) and has_unknown_bases and value.name not in self._external_bases

    def _may_match_arguments(self, declared: TypeExpression, value: TypeExpression) -> bool:
        if len(declared.arguments) != len(value.arguments) or ELLIPSIS in (*declared.arguments, *value.arguments):
            return True
        # mypy joins mixed items to `object`.
        pairs = zip(declared.arguments, value.arguments, strict=True)
        return all(is_any_or_object(item) or self.may_accept(expected, item) for expected, item in pairs)

    def join_types(self, exprs: Iterable[TypeExpression]) -> TypeExpression:
        """Return a type for all `exprs`. Subclasses become their common base, and a test's class its library base."""
        return self._join(tuple(dict.fromkeys(member for expr in exprs for member in get_union_members(expr))))

    def _join_members(self, members: tuple[TypeExpression, ...]) -> TypeExpression:
        by_name: dict[str, list[TypeExpression]] = defaultdict(list)
        for member in members:
            if member != NEVER_TYPE:
                name = self._find_library_name(member.name)
                by_name[name].append(member if name == member.name else TypeExpression("name", name))
        own_classes = [name for name in by_name if ":" in name]
        for base in filter(self.is_library_class, self.get_mro(own_classes[0]) if len(own_classes) > 1 else ()):
            if all(base in self.get_mro(name) for name in own_classes):
                by_name.setdefault(base, [TypeExpression("name", base)])
                break
        joined = [
            self._join_arguments(same_class)
            for name, same_class in sorted(by_name.items())
            if by_name.keys().isdisjoint([*self.get_mro(name)[1:], *_PROMOTIONS.get(name, ())])
            or (name == "builtins.bool" and "builtins.int" not in by_name and "builtins.float" not in by_name)
        ]
        if len(joined) - (NONE_TYPE in joined) > _MAX_MEMBER_COUNT:
            return ANY_TYPE
        return make_union(joined) if joined else NEVER_TYPE

    def _find_library_name(self, name: str) -> str:
        return next(filter(self.is_library_class, self.get_mro(name)), ANY_TYPE.name) if ":" in name else name

    def _join_arguments(self, exprs: Sequence[TypeExpression]) -> TypeExpression:
        """Join `exprs`, which have the same class. Tuples that may vary in length give `tuple[X, ...]`."""
        name, rows = exprs[0].name, [expr.arguments for expr in exprs if expr.arguments]
        is_ragged = len(set(map(len, rows))) > 1
        if name == _TUPLE and (is_ragged or any(map(_is_variadic, rows))):
            arguments = (self.join_types(item for row in rows for item in row if item != ELLIPSIS), ELLIPSIS)
            return TypeExpression("subscript", name, arguments)
        if is_ragged or not rows:
            return TypeExpression("name", name)
        return TypeExpression("subscript", name, tuple(map(self.join_types, zip(*rows, strict=True))))


def _is_builtin(expr: TypeExpression) -> bool:
    return expr.name.startswith("builtins.")
