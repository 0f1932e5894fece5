"""Parse the informal types in docstrings, such as "list of int, optional"."""

import re
from collections.abc import Callable

from annocov.scan.facts import TypeExpression
from annocov.semantic.normalized_types import ELLIPSIS, LITERAL_FULLNAME, NONE_TYPE, make_builtin, make_union

NameLookup = Callable[[str], str | None]
_MARKUP_PATTERN = re.compile(r":(?:py:)?\w+:(?=`)|`|(?<![\w.])[~.](?=\w)")
_DEFAULT_PATTERN = re.compile(r"(?i)[,(;\s]*\b(?:optional(?!\[)|required|defaults?)\b.*")
_BUILTINS = {
    **dict.fromkeys(("int", "integer"), "int"),
    **dict.fromkeys(("str", "string"), "str"),
    **dict.fromkeys(("bool", "boolean"), "bool"),
    **dict.fromkeys(("float", "number", "double", "numeric"), "float"),
    **{name: name for name in ("bytes", "bytearray", "complex", "slice", "range")},
}
_CONTAINERS = {
    **{name: f"builtins.{name}" for name in ("list", "set", "frozenset", "tuple", "dict", "frozendict", "type")},
    **{name.lower(): f"collections.abc.{name}" for name in ("Iterable", "Iterator", "Sequence", "Mapping")},
    "dictionary": "builtins.dict",
}
_MAPPINGS = ("builtins.dict", "builtins.frozendict", "collections.abc.Mapping")
_SUBSCRIPT_PATTERN = re.compile(r"(?P<head>[\w.]+)\s*(?:\[(?P<square>.*)\]|\((?P<round>.*)\))")
_OF_PATTERN = re.compile(r"(?P<head>\w+) of (?P<items>.+)")
_UNION_PATTERN = re.compile(r"[\[({]|[\])}]|\s*(?:,?\s+or\s+|[|/,])\s*")
_COMMA_PATTERN = re.compile(r"[\[({]|[\])}]|\s*,\s*")
_CHOICE_PATTERN = re.compile(r"""'[\w .-]*'|"[\w .-]*\"""")
_ARTICLE_PATTERN = re.compile(r"(?i)^an? |\s+(?:object|instance)s?$")
_MAX_TYPE_LENGTH = 200


def clean_documented_type(text: str) -> str:
    """Remove markup, and any note such as "optional" or "default 0", from `text`."""
    return " ".join(_DEFAULT_PATTERN.sub("", _MARKUP_PATTERN.sub("", text)).split()).strip(" .,")


def _split_text(text: str, separators: re.Pattern[str]) -> list[str]:
    """Split `text` at the `separators` outside brackets. The pattern must also match the brackets."""
    parts, depth, start = [], 0, 0
    for match in separators.finditer(text):
        if match[0] in ("[", "(", "{"):
            depth += 1
        elif match[0] in ("]", ")", "}"):
            depth -= 1
        elif depth == 0:
            parts.append(text[start : match.start()])
            start = match.end()
    return [*parts, text[start:]]


class DocstringTypeParser:
    """Parses documented types. Its methods return None for an incomplete type, such as `list` without an argument."""

    def __init__(self, lookup: NameLookup, needs_arguments: Callable[[str], bool]) -> None:
        self._lookup = lookup
        self._needs_arguments = needs_arguments

    def parse_type(self, text: str) -> TypeExpression | None:
        if not text or len(text) > _MAX_TYPE_LENGTH:
            return None
        parts = _split_text(text[1:-1] if text[0] == "{" and text[-1] == "}" else text, _UNION_PATTERN)
        choices = [
            TypeExpression("constant", f'"{part[1:-1]}"', constant_type="str")
            for part in parts
            if _CHOICE_PATTERN.fullmatch(part)
        ]
        parsed = [self._parse_member(part) for part in parts if not _CHOICE_PATTERN.fullmatch(part)]
        members = [member for member in parsed if member]
        if len(members) < len(parsed):
            return None
        if choices and make_builtin("str") not in members:
            members.insert(0, TypeExpression("subscript", LITERAL_FULLNAME, tuple(dict.fromkeys(choices))))
        if make_builtin("float") in members:  # `float` accepts an `int`, so annotations usually omit that
            members = [member for member in members if member != make_builtin("int")]
        return make_union(members)

    def _parse_member(self, text: str) -> TypeExpression | None:
        text = _ARTICLE_PATTERN.sub("", text.strip())
        if match := _SUBSCRIPT_PATTERN.fullmatch(text):
            return self._parse_generic(
                match["head"], _split_text(match["square"] or match["round"] or "", _COMMA_PATTERN)
            )
        if match := _OF_PATTERN.fullmatch(text):
            return self._parse_generic(match["head"], re.split(r" to |\s*:\s*", match["items"]))
        return self._parse_name(text) or self._parse_name(text.removesuffix("s"))

    def _parse_name(self, text: str) -> TypeExpression | None:
        if text.lower() in ("none", "nonetype"):
            return NONE_TYPE
        if text.lower() in _BUILTINS:
            return make_builtin(_BUILTINS[text.lower()])
        name = self._lookup(text) if text.replace(".", "_").isidentifier() else None
        return TypeExpression("name", name) if name and not self._needs_arguments(name) else None

    def _parse_generic(self, head: str, texts: list[str]) -> TypeExpression | None:
        parsed = [ELLIPSIS if text == "..." else self.parse_type(text) for text in texts]
        args = [arg for arg in parsed if arg]
        keyword = head.removeprefix("typing.").lower()
        if len(args) < len(parsed):
            return None
        if keyword in ("optional", "union"):
            return make_union([*args, NONE_TYPE] if keyword == "optional" else args)
        name = _CONTAINERS.get(keyword)
        if name == "builtins.tuple":
            return TypeExpression("subscript", name, (*args, ELLIPSIS) if len(args) == 1 else tuple(args))
        if name is None or len(args) != (2 if name in _MAPPINGS else 1):
            return None
        return TypeExpression("subscript", name, tuple(args))
