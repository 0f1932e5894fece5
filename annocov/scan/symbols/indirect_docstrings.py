"""Find the decorator arguments and constants that become docstrings at run time."""

from collections.abc import Iterator

import libcst as cst
from msgspec.structs import replace

from annocov.dotted_names import get_parent_name
from annocov.scan.facts import DocstringSpan, FormatStyle, StringSpan
from annocov.scan.symbols.docstrings import build_attached_docstring, locate_literals
from annocov.scan.syntax.literals import EXAMPLE_START_PATTERN, is_docstring_call, is_docstring_callee
from annocov.scan.syntax.nodes import get_children, get_dotted_name, get_string_value, get_targets
from annocov.scan.syntax.statements import StatementSpan


def _get_constant_key(node: cst.CSTNode) -> str | None:
    """Return the lookup key for a constant of the form `NAME` or `NAME["key"]`."""
    match node:
        case cst.Name():
            return node.value
        case cst.Subscript(value=cst.Name(value=name), slice=[cst.SubscriptElement(cst.Index(value=index))]):
            return f"{name}[{get_string_value(index)}]"
    return None


def _iter_references(node: cst.CSTNode, style: FormatStyle = "none") -> Iterator[tuple[str, FormatStyle]]:
    """Yield the key of each constant in `node`, with the format style that it is used with."""
    match node:
        case cst.Call(func=cst.Attribute(value=template, attr=cst.Name("format"))):
            yield from _iter_references(template, "braces")
            operands = [argument.value for argument in node.args]
        case cst.BinaryOperation(left=template, operator=cst.Modulo()):
            yield from _iter_references(template, "percent")
            operands = [node.right]
        case cst.Arg() | cst.Attribute():
            operands = [node.value]
        case _:
            if key := _get_constant_key(node):
                yield key, style
                return
            yield from (reference for child in get_children(node) for reference in _iter_references(child, style))
            return
    for operand in operands:
        yield from _iter_references(operand)


def _apply_format_style(literals: tuple[StringSpan, ...], style: FormatStyle) -> tuple[StringSpan, ...]:
    return tuple(replace(span, format_style=style) if span.format_style == "none" else span for span in literals)


class IndirectDocstringCollector:
    def __init__(self, source: str) -> None:
        self._source = source
        self._constants: dict[str, tuple[StringSpan, ...]] = {}
        self._docstrings: list[DocstringSpan] = []

    def add_statement(self, node: cst.CSTNode, span: StatementSpan, scope: str) -> None:
        """Process `node`, a statement of the module or of the class `scope`."""
        if isinstance(node, cst.Assign | cst.AnnAssign | cst.AugAssign) and node.value:
            target = get_targets(node)[0]
            if "__doc__" in span.code and (name := get_dotted_name(target) or "").endswith("__doc__"):
                self._attach_constants(node.value, ".".join(filter(None, (scope, get_parent_name(name)))))
            elif not scope and EXAMPLE_START_PATTERN.search(span.code) and (key := _get_constant_key(target)):
                # Start after the target, whose subscript may be a string literal too.
                start = span.start + span.code.index("=")
                self._constants[key] = locate_literals(node.value, self._source, start)
        elif not scope and is_docstring_call(span.code):
            match node:
                case cst.Expr(value=cst.Call(args=[first, *rest])):
                    for argument in rest:
                        self._attach_constants(
                            argument.value, get_dotted_name(first.value) or get_string_value(first.value) or ""
                        )

    def add_decorators(self, node: cst.FunctionDef | cst.ClassDef, span: StatementSpan, symbol: str) -> None:
        start = span.start
        for decorator in reversed(node.decorators):
            call = decorator.decorator
            if type(call) is not cst.Call or not is_docstring_callee(callee := get_dotted_name(call.func) or ""):
                continue
            # pandas' `@doc(template, name=value)` formats the template.
            is_formatted = callee.endswith("doc") and any(argument.keyword for argument in call.args)
            offset = start = self._source.rfind(f"@{callee}", 0, start)
            for argument in call.args:
                style: FormatStyle = "braces" if is_formatted and not argument.keyword else "none"
                self._attach_constants(argument.value, symbol, style)
                if offset >= 0 and (literals := locate_literals(argument.value, self._source, offset)):
                    offset = literals[-1].end
                    if EXAMPLE_START_PATTERN.search(self._source, literals[0].start, offset):
                        self._docstrings.append(build_attached_docstring(symbol, _apply_format_style(literals, style)))

    def _attach_constants(self, value: cst.CSTNode, symbol: str, style: FormatStyle = "none") -> None:
        if not self._constants:
            return
        for key, key_style in _iter_references(value, style):
            if literals := self._constants.pop(key, ()):  # a shared constant is checked only once
                self._docstrings.append(build_attached_docstring(symbol, _apply_format_style(literals, key_style)))

    def merge_docstrings(self, docstrings: list[DocstringSpan]) -> list[DocstringSpan]:
        """Return `docstrings` plus the indirect ones, in source order and without duplicate literals."""
        if not self._docstrings:
            return docstrings
        starts = {span.start for doc in docstrings for span in doc.literals}
        indirect = [doc for doc in self._docstrings if starts.isdisjoint(span.start for span in doc.literals)]
        return sorted([*docstrings, *indirect], key=lambda doc: doc.start)
