"""Build and inspect normalized types.

A type is a normalized `TypeExpression`, whose names mean the same in every file:

- `lib.shapes:Box.Lid` for a name that the project's module `lib.shapes` binds;
- otherwise the modern dotted name: `builtins.list`, `collections.abc.Sequence`, `typing.Literal`,
  `typing.Self`, `numpy.ndarray`;
- `None`.

A union is flat, has the kind `union`, and has any `None` last. `Literal`'s values and `...` are constants, and
the parameters of a `Callable` are a `list`.

A type that replaces an annotation may also contain parts of that annotation, which `retain_type` marks.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache

from msgspec.structs import replace

from annocov.dotted_names import get_last_name
from annocov.scan.facts import TypeExpression

NONE_TYPE = TypeExpression("name", "None")
ELLIPSIS = TypeExpression("constant", "...", constant_type="ellipsis")
SELF_TYPE = TypeExpression("name", "typing.Self")
LITERAL_FULLNAME = "typing.Literal"
CALLABLE_FULLNAME = "collections.abc.Callable"
_RETAINED_PREFIX = ":"
_CACHE_SIZE = 4096  # a project has few distinct types, and each is scored for thousands of slots


@lru_cache(_CACHE_SIZE)
def make_builtin(name: str) -> TypeExpression:
    return TypeExpression("name", f"builtins.{name}")


def make_generic(name: str, arguments: Iterable[TypeExpression]) -> TypeExpression:
    """Return the type `name`, subscripted with `arguments` if there are any."""
    argument_tuple = tuple(arguments)
    return TypeExpression("subscript" if argument_tuple else "name", name, argument_tuple)


def get_union_members(expr: TypeExpression) -> tuple[TypeExpression, ...]:
    return expr.arguments if expr.kind == "union" else (expr,)


def make_union(exprs: Iterable[TypeExpression]) -> TypeExpression:
    members = list(dict.fromkeys(member for expr in exprs for member in get_union_members(expr)))
    members.sort(key=lambda member: member == NONE_TYPE)
    return members[0] if len(members) == 1 else TypeExpression("union", "", tuple(members))


def retain_type(expr: TypeExpression) -> TypeExpression:
    """Mark `expr`, a part of an existing annotation, to be written as it is. A union is marked member by member."""
    return make_union(
        NONE_TYPE
        if member.name == "None"
        else replace(member, name=_RETAINED_PREFIX + member.name, is_quoted=member.is_quoted or expr.is_quoted)
        for member in expr.flatten_union()
    )


def retain_quoted(expr: TypeExpression) -> TypeExpression:
    """Mark the whole annotation `expr` to be written as it is, but in quotes."""
    return replace(expr, name=_RETAINED_PREFIX + expr.name, is_quoted=True)


def find_retained_type(expr: TypeExpression) -> TypeExpression | None:
    """Return the expression that `retain_type` marked as `expr`, or None if `expr` is not marked."""
    is_retained = expr.name.startswith(_RETAINED_PREFIX)
    return replace(expr, name=expr.name.removeprefix(_RETAINED_PREFIX)) if is_retained else None


def quote_annotation(text: str, quote: str) -> str:
    """Enclose `text` in `quote`, switching any strings inside to the other quote character."""
    other = "'" if quote == '"' else '"'
    if "\\" in text or (quote in text and other in text):
        return repr(text)
    return quote + text.replace(quote, other) + quote


def format_type(expr: TypeExpression, format_name: Callable[[str], str]) -> str:
    """Return the text of `expr`, with each normalized name as `format_name` gives it."""

    def convert_names(part: TypeExpression) -> TypeExpression:
        if retained := find_retained_type(part):
            return retained
        is_named = part.kind in ("name", "subscript") and part != NONE_TYPE
        name = format_name(part.name) if is_named else part.name
        return TypeExpression(part.kind, name, tuple(map(convert_names, part.arguments)))

    return convert_names(expr).text


@lru_cache(_CACHE_SIZE)
def remove_optional(expr: TypeExpression) -> TypeExpression:
    """Remove `None` from `expr`, unless it is the only member."""
    return make_union([member for member in get_union_members(expr) if member != NONE_TYPE] or [NONE_TYPE])


def get_short_name(name: str) -> str:
    return get_last_name(name.rpartition(":")[2])


@lru_cache(_CACHE_SIZE)
def get_canonical_key(expr: TypeExpression) -> str:
    """Return a key for `expr` that ignores the order of union members and `Literal` values."""
    parts = [get_canonical_key(arg) for arg in expr.arguments]
    if expr.kind == "union" or expr.name == LITERAL_FULLNAME:
        parts.sort()
    return f"{expr.name}[{','.join(parts)}]" if parts or expr.kind == "list" else expr.name


def is_any_or_object(expr: TypeExpression) -> bool:
    return any(
        member.name in ("typing.Any", "builtins.object", "_typeshed.Incomplete") for member in get_union_members(expr)
    )
