"""Classify the value that a statement assigns to each target. It reads the original text, which the pruner drops."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from annocov.scan.facts import UNKNOWN_VALUE, AssignedValue
from annocov.scan.syntax import lexer
from annocov.scan.syntax.bindings import get_bound_names
from annocov.scan.syntax.nodes import get_dotted_name, get_targets, iter_target_names

_INTEGER = r"[-+~]?\s*(?:0[xXoObB][\da-fA-F_]+|[\d_]+)"
_FLOAT = r"[-+]?\s*(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][-+]?[\d_]+)?"
_NAME = r"[^\W\d][\w.]*+"
_EMPTY_CONTAINERS = r"dict|list|set|frozenset|deque|Counter|OrderedDict|ChainMap|Weak\w+|\w*Queue|ContextVar"
_VALUE_PATTERN = re.compile(
    rf"""(?P<bool>True|False)\Z | (?P<None>None)\Z | (?P<name>{_NAME})\Z
    | (?P<int>{_INTEGER}(?:\s*(?:[-+*|&]|<<)\s*{_INTEGER})*+)\Z | (?P<float>{_FLOAT})\Z | (?P<complex>{_FLOAT}[jJ])\Z
    | (?P<string>[rRbBuU]{{0,2}}["'])
    | (?P<untyped>lambda\s+[^:\s] | (?:\[\s*\]|\{{\s*\}})\Z
        | (?:\w+\.)*(?:(?:{_EMPTY_CONTAINERS})\(\s*(?:max\w+=[\w.]+)?\)|defaultdict\([\w.]*\))\Z)
    | (?P<call>{_NAME})\(""",
    re.VERBOSE,
)
_TYPE_PRESERVING_OPERATORS = (cst.AddAssign, cst.SubtractAssign, cst.MultiplyAssign, cst.BitOrAssign, cst.BitAndAssign)


class TargetValue(NamedTuple):
    """The dotted name `target` and the `value` that it gets."""

    target: str
    value: AssignedValue


def _strip_trivia(code: str) -> str:
    """Return the expression `code` without the comments and whitespace around it."""
    if "#" not in code:
        return code.strip(lexer.WHITESPACE)
    tokens = [(start, end) for kind, start, end in lexer.iter_tokens(code) if kind != "comment"]
    return code[tokens[0][0] : tokens[-1][1]] if tokens else ""


def _strip_brackets(code: str, openers: str) -> str:
    """Return the expression `code` without the brackets around it that start with one of `openers`."""
    while code and code[0] in openers and lexer.find_delimiter(code, 1, "") == len(code) - 1:
        code, openers = _strip_trivia(code[1:-1]), "(" if code[0] == "(" else ""
    return code


def _split_elements(code: str) -> list[str]:
    """Return the elements of the tuple or list display `code`, or `[code]` for another expression."""
    code, elements, start = _strip_brackets(code, "(["), [], 0
    while start < len(code):
        end = lexer.find_delimiter(code, start, ",")
        elements.append(_strip_trivia(code[start:end]))
        start = end + 1
    return list(filter(None, elements))


def _classify_string(code: str) -> AssignedValue:
    """Classify `code`, which starts with a string literal and may go on with more literals, an operator or a call."""
    for kind, start, _ in lexer.iter_tokens(code):
        if kind != "comment" and (kind != "string" or code[start : start + 2].lower().lstrip("r")[0] in "ft"):
            return UNKNOWN_VALUE
    return AssignedValue("literal", "bytes" if code[:2].lower().lstrip("r")[0] == "b" else "str")


def classify_value(code: str) -> AssignedValue:
    """Classify the expression `code`. A parameter is of the kind `name` here."""
    code = _strip_brackets(code, "(")
    match = _VALUE_PATTERN.match(code)
    if match is None:
        return UNKNOWN_VALUE
    match match.lastgroup:
        case "name":
            return AssignedValue("name", code)
        case "call":
            is_whole = lexer.find_delimiter(code, match.end(), "") == len(code) - 1
            return AssignedValue("call", match["call"]) if is_whole else UNKNOWN_VALUE
        case "string":
            return _classify_string(code)
        case "untyped":
            return AssignedValue("untyped")
        case type_name:
            return AssignedValue("literal", type_name or "")


def _pair_targets(target: cst.CSTNode, code: str) -> Iterator[TargetValue]:
    """Yield an assignment for each name in `target`. Unpacking has known values only from a display of equal length."""
    if name := get_dotted_name(target):
        yield TargetValue(name, classify_value(code))
    elif isinstance(target, cst.Tuple | cst.List):
        values = _split_elements(code)
        has_star = cst.StarredElement in map(type, target.elements) or any(value[0] == "*" for value in values)
        if has_star or len(values) < 2 or len(values) != len(target.elements) or "lambda" in code:
            yield from (TargetValue(name, UNKNOWN_VALUE) for name in iter_target_names(target))
            return
        for element, value in zip(target.elements, values, strict=True):
            yield from _pair_targets(element.value, value)


def iter_assignments(node: cst.CSTNode, code: str) -> Iterator[TargetValue]:
    """Yield what `node` itself binds. `code` is the original text of its statement."""
    if type(node) is cst.Assign:
        _, value = lexer.split_assignment(code)
        for target in get_targets(node):
            yield from _pair_targets(target, value or "")
    elif type(node) is cst.AugAssign and type(node.operator) in _TYPE_PRESERVING_OPERATORS:
        operand = classify_value(lexer.split_assignment(code)[1] or "")
        for name in get_bound_names(node):
            yield TargetValue(name, operand if operand.kind == "literal" else UNKNOWN_VALUE)
    else:
        yield from (TargetValue(name, UNKNOWN_VALUE) for name in get_bound_names(node))
