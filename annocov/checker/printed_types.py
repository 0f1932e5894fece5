"""Parse a type as `reveal_type` prints it."""

import builtins
import re
from collections.abc import Callable

from annocov.dotted_names import get_parent_name
from annocov.scan.facts import TypeExpression
from annocov.semantic.normalized_types import ELLIPSIS, NONE_TYPE, make_builtin, make_union

ANY_TYPE = TypeExpression("name", "typing.Any")
NEVER_TYPE = TypeExpression("name", "typing.Never")
_TOKEN_PATTERN = re.compile(r"""b?'(?:[^'\\]|\\.)*'|b?"(?:[^"\\]|\\.)*"|->|\.\.\.|-?[\w.@`]+|\S""")
_REVEALED_TYPE_PATTERN = re.compile(r'Revealed type is "(.*)"')
_CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_SPECIAL_TYPES = {"None": NONE_TYPE, "Never": NEVER_TYPE, "...": ELLIPSIS}
_CALLABLE_TYPE = TypeExpression("name", "collections.abc.Callable")


def _get_literal_type(token: str) -> TypeExpression:
    """Return the class of the `Literal` value `token`."""
    if token[-1] in "'\"":
        return make_builtin("bytes" if token[0] == "b" else "str")
    if token in ("True", "False"):
        return make_builtin("bool")
    return TypeExpression("name", get_parent_name(token)) if "." in token else make_builtin("int")


def _get_named_type(name: str) -> TypeExpression:
    """Return the type called `name`. A type variable or a local class is `Any`, since other scopes cannot name it."""
    if isinstance(getattr(builtins, name, None), type):
        return make_builtin(name)
    is_fullname = "." in name and name.replace(".", "_").isidentifier()
    return _SPECIAL_TYPES.get(name) or (TypeExpression("name", name) if is_fullname else ANY_TYPE)


class _TypeParser:
    def __init__(self, text: str) -> None:
        self.tokens = _TOKEN_PATTERN.findall(text)[::-1]  # the next token is last

    def _accept(self, token: str) -> bool:
        return self.tokens[-1:] == [token] and bool(self.tokens.pop())

    def _skip_brackets(self) -> None:
        closing = _CLOSING_BRACKETS[self.tokens.pop()]
        while not self._accept(closing):
            if self.tokens[-1] in _CLOSING_BRACKETS:
                self._skip_brackets()
            else:
                self.tokens.pop()

    def _parse_list(self, parse_item: Callable[[], TypeExpression]) -> list[TypeExpression]:
        items = [parse_item()]
        while self._accept(","):
            items.append(parse_item())
        if not self._accept("]"):
            raise ValueError
        return items

    def parse_union(self) -> TypeExpression:
        members = [self._parse_member()]
        while self._accept("|"):
            members.append(self._parse_member())
        return make_union(members)

    def _parse_member(self) -> TypeExpression:
        if self.tokens[-1] == "(":  # `tuple[()]`, or a callable in a union
            is_empty = self.tokens[-2] == ")"
            self._skip_brackets()
            return NEVER_TYPE if is_empty else _CALLABLE_TYPE
        token = self.tokens.pop()
        if token in ("def", "Overload"):
            while self.tokens and self.tokens[-1] in _CLOSING_BRACKETS:
                self._skip_brackets()
            if self._accept("->"):
                self._parse_member()
            return _CALLABLE_TYPE
        if token == "TypedDict":
            name = self.tokens[-2]
            self._skip_brackets()
            return _get_named_type(name.strip("'"))
        if not self._accept("["):
            return _get_named_type(token)
        if token == "Literal":
            values = self._parse_list(lambda: _get_literal_type(self.tokens.pop()))
            self._accept("?")
            return make_union(values)
        base, arguments = _get_named_type(token), self._parse_list(self._parse_argument)
        if arguments[-1].kind == "keyword":  # a named tuple
            return arguments[-1].arguments[0]
        return base if base == ANY_TYPE else TypeExpression("subscript", base.name, tuple(arguments))

    def _parse_argument(self) -> TypeExpression:
        if self._accept("fallback") and self._accept("="):
            return TypeExpression("keyword", "fallback", (self.parse_union(),))
        return self.parse_union()


def find_revealed_type(note: str) -> str | None:
    """Return the type in `note`, if it comes from `reveal_type`."""
    match = _REVEALED_TYPE_PATTERN.search(note)
    return match and match[1]


def parse_printed_type(text: str) -> TypeExpression:
    """Return the type `text` with dotted full names. A part that no annotation can express becomes `Any`.

    A `Literal` becomes its class, and a function or class object becomes `Callable` without arguments.
    """
    parser = _TypeParser(text)
    try:
        expr = parser.parse_union()
    except IndexError, ValueError:
        return ANY_TYPE
    return ANY_TYPE if parser.tokens else expr
