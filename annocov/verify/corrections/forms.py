"""Rewrite an invalid annotation that has one meaning, such as `(int, str)` or a name that is not imported."""

import re
from collections.abc import Collection

from msgspec.structs import replace

from annocov.dotted_names import get_last_name, get_root_name
from annocov.scan.facts import MAX_VALUE_LENGTH, TypeExpression
from annocov.semantic.annotations import AnnotationRef
from annocov.semantic.normalized_types import (
    CALLABLE_FULLNAME,
    ELLIPSIS,
    NONE_TYPE,
    make_builtin,
    make_generic,
    make_union,
    retain_type,
)
from annocov.verify.corrections.models import UndecidedError
from annocov.verify.corrections.names import TypeNameResolver, normalize_symbol
lazy from annocov.scan.syntax.type_expressions import parse_type_string

_CONTAINER_NAMES = ("dict", "frozenset", "list", "set", "tuple")
_OR_PATTERN = re.compile(r"\bor\b")
_DISPLAY_PATTERN = re.compile(r"\{([^{}]*)\}")


def _parse_informal_type(text: str) -> TypeExpression:
    """Parse `text` that has `int or None`, `{str: int}` or `{int}`."""
    if len(text) > MAX_VALUE_LENGTH or "'" in text or '"' in text:
        raise UndecidedError

    def convert_display(match: re.Match[str]) -> str:
        key, colon, value = match[1].partition(":")
        return f"dict[{key}, {value}]" if colon else f"set[{key}]"

    rewritten, count = _OR_PATTERN.sub("|", text), 1
    while count:
        rewritten, count = _DISPLAY_PATTERN.subn(convert_display, rewritten)
    if rewritten == text:
        raise UndecidedError
    return replace(parse_type_string(rewritten), is_quoted=False)


def _split_slice(expr: TypeExpression) -> tuple[TypeExpression, ...]:
    """Return the key and the value in the `str:int` of `dict[str:int]`, or else `expr` alone."""
    key, colon, value = expr.name.partition(":")
    if expr.kind != "other" or not colon or "{" in key or len(expr.name) > MAX_VALUE_LENGTH:
        return (expr,)
    return tuple(replace(parse_type_string(text), is_quoted=False) for text in (key, value))


class FormRewriter:
    """Rewrites `annotation`. mypy reported `undefined_names`, and `invalid_names` as no types.

    `imported_names` collects the definitions that were found for the undefined names.
    """

    def __init__(
        self,
        names: TypeNameResolver,
        annotation: AnnotationRef,
        undefined_names: Collection[str],
        invalid_names: Collection[str],
    ) -> None:
        self._names = names
        self._annotation = annotation
        self._undefined_names = undefined_names
        self._invalid_names = invalid_names
        self._is_parameter = annotation.slot not in ("", "return")
        self._rewrite_count = 0
        self.imported_names: list[str] = []

    def rewrite_annotation(self) -> TypeExpression:
        """Return the normalized type. Raise UndecidedError if nothing is rewritten, or a part has several meanings."""
        expr = replace(self._annotation.located.expression, is_quoted=False)
        if self._is_builtin_function(expr, "any") and self._is_parameter:
            return make_builtin("object")
        new_type = self._rewrite(expr)
        if not self._rewrite_count:
            raise UndecidedError
        return new_type

    def _is_builtin_function(self, expr: TypeExpression, name: str) -> bool:
        return expr.name == name and f"builtins.{name}" in self._invalid_names

    def _rewrite(self, expr: TypeExpression) -> TypeExpression:
        """Return `expr` rewritten, or retained if it is valid."""
        count_before = self._rewrite_count
        inherited = tuple(replace(part, is_quoted=part.is_quoted or expr.is_quoted) for part in expr.arguments)
        new_type = self._rewrite_node(replace(expr, arguments=inherited))
        if new_type and self._rewrite_count > count_before:
            return new_type
        return expr if expr.kind == "constant" else retain_type(expr)

    def _rewrite_node(self, expr: TypeExpression) -> TypeExpression | None:
        if expr.kind in ("name", "subscript"):
            return self._rewrite_named(expr)
        if expr.kind == "union":
            return make_union(map(self._rewrite, expr.arguments))
        if expr == replace(ELLIPSIS, is_quoted=expr.is_quoted) or expr.kind == "starred":
            return None
        self._rewrite_count += 1
        if expr.kind == "other":
            return self._rewrite(_parse_informal_type(expr.name))
        if expr.kind == "call":
            return self._rewrite_call(expr)
        if expr.kind == "list" and len(expr.arguments) == 1:
            return make_generic("builtins.list", [self._rewrite(expr.arguments[0])])
        # In a parameter, `(int, None)` is a union, as in `isinstance`.
        is_union_like = self._is_parameter and any(part.name == "None" for part in expr.arguments)
        if expr.kind == "tuple" and expr.arguments and not is_union_like:
            return make_generic("builtins.tuple", map(self._rewrite, expr.arguments))
        raise UndecidedError

    def _rewrite_call(self, expr: TypeExpression) -> TypeExpression:
        """Rewrite `type(None)`, and parentheses that stand for brackets, as in `Optional(int)`."""
        if expr.text == "type(None)":
            return NONE_TYPE
        symbol = self._names.resolve_in_annotation(self._annotation, expr.name)
        is_generic = expr.name in _CONTAINER_NAMES or (symbol and symbol.is_typing_name(expr.short_name))
        if not (is_generic and expr.arguments):
            raise UndecidedError
        return self._build_generic(self._resolve_head(expr), self._rewrite_arguments(expr))

    def _rewrite_named(self, expr: TypeExpression) -> TypeExpression | None:
        count_before = self._rewrite_count
        name = self._find_replacement_name(expr)
        if name == CALLABLE_FULLNAME and expr.name == "callable" and not expr.arguments:
            return make_generic(name, [ELLIPSIS, make_builtin("object")])
        if expr.short_name == "Literal":
            arguments = [part if part.kind == "constant" else retain_type(part) for part in expr.arguments]
        elif expr.short_name == "Annotated":
            arguments = [*map(self._rewrite, expr.arguments[:1]), *map(retain_type, expr.arguments[1:])]
        else:
            arguments = self._rewrite_arguments(expr)
        if self._rewrite_count == count_before:
            return None
        return self._build_generic(name or self._resolve_head(expr), arguments)

    def _rewrite_arguments(self, expr: TypeExpression) -> list[TypeExpression]:
        arguments = expr.arguments
        if expr.short_name.lower() == "callable" and len(arguments) == 2 and arguments[0].kind in ("list", "tuple"):
            if [part.name for part in arguments[0].arguments] == [ELLIPSIS.name]:
                self._rewrite_count += 1
                return [ELLIPSIS, self._rewrite(arguments[1])]
            self._rewrite_count += arguments[0].kind == "tuple"
            parameters = TypeExpression("list", "", tuple(map(self._rewrite, arguments[0].arguments)))
            return [parameters, self._rewrite(arguments[1])]
        if len(arguments) == 1 and expr.short_name.lower().endswith(("dict", "mapping")):
            arguments = _split_slice(arguments[0])
            self._rewrite_count += len(arguments) - 1
        elif len(arguments) == 1 and arguments[0].kind == "tuple" and not arguments[0].arguments:
            return [retain_type(arguments[0])]  # `tuple[()]`
        elif expr.short_name == "Union" and [part.kind for part in arguments] == ["tuple"]:
            arguments = arguments[0].arguments
        return list(map(self._rewrite, arguments))

    def _find_replacement_name(self, expr: TypeExpression) -> str | None:
        """Return the type that the undefined or invalid name of `expr` stands for, or None if the name is valid."""
        if {expr.name, get_root_name(expr.name)} & set(self._undefined_names):
            name = self._names.find_definition(expr.name)
            self.imported_names += filter(None, [name])
        elif self._is_builtin_function(expr, "callable"):
            name = CALLABLE_FULLNAME
        elif expr.short_name in map(get_last_name, self._invalid_names):
            symbol = self._names.resolve_in_annotation(self._annotation, expr.name)
            name = symbol and self._names.find_module_class(symbol)
        else:
            return None
        if not name:
            raise UndecidedError
        self._rewrite_count += 1
        return name

    def _resolve_head(self, expr: TypeExpression) -> str:
        symbol = self._names.resolve_in_annotation(self._annotation, expr.name)
        if symbol is None:
            raise UndecidedError
        return normalize_symbol(symbol)

    def _build_generic(self, name: str, arguments: list[TypeExpression]) -> TypeExpression:
        is_imported = name in self.imported_names  # then the annotation keeps its spelling
        if name == "typing.Union" and arguments and not is_imported:
            return make_union(arguments)
        if name == "typing.Optional" and len(arguments) == 1 and not is_imported:
            return make_union([*arguments, NONE_TYPE])
        return make_generic(name, arguments)
