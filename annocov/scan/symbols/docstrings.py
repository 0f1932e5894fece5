"""Recognize the statements that contain documentation, and locate their string literals."""

import re
from collections.abc import Iterator

import libcst as cst

from annocov.scan.facts import DocstringSpan, FormatStyle, StringSpan
from annocov.scan.syntax.literals import EXAMPLE_START_PATTERN
from annocov.scan.syntax.nodes import get_children, get_dotted_name, get_string_value, get_targets, render_node
from annocov.scan.syntax.statements import StatementSpan

_StringNode = cst.SimpleString | cst.FormattedString


def _iter_literals(node: cst.CSTNode, style: FormatStyle = "none") -> Iterator[tuple[_StringNode, FormatStyle]]:
    """Yield the string literals of `node` in order, except those substituted into a template."""
    if isinstance(node, _StringNode):
        yield node, "braces" if type(node) is cst.FormattedString else style
    elif type(node) is cst.ConcatenatedString:
        yield from _iter_literals(node.left, style)
        yield from _iter_literals(node.right, style)
    elif template := _match_template(node):
        yield from _iter_literals(*template)
    else:
        for child in get_children(node):
            yield from _iter_literals(child)


def _match_template(node: cst.CSTNode) -> tuple[cst.BaseString, FormatStyle] | None:
    match node:
        case cst.Call(func=cst.Attribute(value=cst.BaseString() as text, attr=cst.Name("format"))):
            return text, "braces"
        case cst.BinaryOperation(left=cst.BaseString() as text, operator=cst.Modulo()):
            return text, "percent"
    return None


def _build_string_span(literal: _StringNode, start: int, end: int, style: FormatStyle) -> StringSpan:
    quote_length = len(literal.quote)
    return StringSpan(start + len(literal.prefix) + quote_length, end - quote_length, "r" in literal.prefix, style)


def locate_literals(node: cst.CSTNode, source: str, offset: int) -> tuple[StringSpan, ...]:
    spans = []
    for literal, style in _iter_literals(node):
        code = render_node(literal.with_changes(lpar=(), rpar=()))
        if (start := source.find(code, offset)) >= 0:
            offset = start + len(code)
            spans.append(_build_string_span(literal, start, offset, style))
    return tuple(spans)


def locate_docstring_literals(node: cst.Expr, span: StatementSpan, source: str) -> tuple[StringSpan, ...]:
    """Return the literals of `node`, or `()` unless it consists only of plain strings."""
    value = node.value
    if type(value) is cst.SimpleString and "b" not in value.prefix and not value.lpar:
        return (_build_string_span(value, span.start, span.end, "none"),)
    return () if get_string_value(value) is None else locate_literals(value, source, span.start)


def build_attached_docstring(symbol: str, literals: tuple[StringSpan, ...]) -> DocstringSpan:
    return DocstringSpan(symbol, literals[0].start, literals[-1].end, None, literals)


def iter_assigned_docstrings(
    node: cst.CSTNode, span: StatementSpan, source: str, scope: str
) -> Iterator[DocstringSpan]:
    """Yield the docstring set by `X.__doc__ = ...`, in the module or in the class `scope`."""
    if "__doc__" in span.code and isinstance(node, cst.Assign | cst.AugAssign):
        owner, _, name = (get_dotted_name(get_targets(node)[0]) or "").rpartition(".")
        if name == "__doc__" and (literals := locate_literals(node.value, source, span.start)):
            yield build_attached_docstring(".".join(filter(None, (scope, owner))), literals)


def iter_argument_docstrings(node: cst.CSTNode, span: StatementSpan, source: str) -> Iterator[DocstringSpan]:
    """Yield the strings with examples that are passed to a top-level call such as `add_docstr(X, ...)`."""
    if not (EXAMPLE_START_PATTERN.search(span.code) and isinstance(node, cst.Expr | cst.Assign)):
        return
    call = node.value
    if type(call) is not cst.Call or not call.args or not (callee := get_dotted_name(call.func)):
        return
    first = call.args[0]
    symbol = (get_dotted_name(first.value) or get_string_value(first.value) or "") if first.keyword is None else ""
    if type(node) is cst.Assign:
        symbol = get_dotted_name(node.targets[0].target) or ""
        if "doc" not in callee.lower() or symbol.endswith("__doc__"):
            return
    offset = span.start
    for argument in call.args:
        literals = locate_literals(argument.value, source, offset)
        offset = literals[-1].end if literals else offset
        if literals and EXAMPLE_START_PATTERN.search(source, literals[0].start, offset):
            yield build_attached_docstring(symbol if re.fullmatch(r"[\w.]+", symbol) else callee, literals)
