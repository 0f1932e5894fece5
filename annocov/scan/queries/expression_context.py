"""Describe how individual expressions are used. Only their statements are parsed."""

import re
from bisect import bisect_right
from contextlib import suppress

import libcst as cst
from msgspec.structs import replace

from annocov.scan.queries.facts import ExpressionContext, OffsetRange
from annocov.scan.syntax.nodes import PARSE_ERRORS, get_children, get_dotted_name, get_targets
from annocov.scan.syntax.statements import StatementSpan, split_statements, walk_statements

_PLACEHOLDER = "_annocov_site"  # replaces the expression, so that its node is found without positions
_ELIF_PATTERN = re.compile(r"^el(?=if\b)")
_EXCEPT_PATTERN = re.compile(r"except\b")
_WRAPPER_TYPES = (cst.List, cst.Tuple, cst.Set, cst.Dict, cst.Element, cst.DictElement, cst.IfExp, cst.Await)
_COMPREHENSION_TYPES = (cst.ListComp, cst.SetComp, cst.DictComp, cst.GeneratorExp)
_INSPECTING_TYPES = (
    *(cst.If, cst.While, cst.Assert, cst.For, cst.CompFor, cst.NamedExpr, cst.WithItem),
    *(cst.UnaryOperation, cst.Comparison, cst.ComparisonTarget, cst.Attribute, cst.Subscript),
)


def _is_literal(node: cst.CSTNode) -> bool:
    if isinstance(node, cst.UnaryOperation):
        return _is_literal(node.expression)
    if isinstance(node, cst.List | cst.Tuple | cst.Set | cst.Dict | cst.Element | cst.DictElement):
        return all(map(_is_literal, get_children(node)))
    return isinstance(node, cst.BaseNumber | cst.BaseString) or get_dotted_name(node) in ("None", "True", "False")


def _get_callee_name(call: cst.Call) -> str:
    if name := get_dotted_name(call.func):
        return name
    return f".{call.func.attr.value}" if isinstance(call.func, cst.Attribute) else "."


def _get_operands(node: cst.CSTNode) -> list[cst.CSTNode]:
    match node:
        case cst.BinaryOperation(left=left, right=right) | cst.AugAssign(target=left, value=right):
            return [left, right]
        case cst.Comparison():
            return [node.left, *(target.comparator for target in node.comparisons)]
        case cst.Attribute(value=value) | cst.Subscript(value=value) | cst.Call(func=value):
            return [value]
        case cst.UnaryOperation(expression=value) | cst.Await(expression=value):
            return [value]
    return []


def _get_arguments(node: cst.CSTNode) -> list[cst.CSTNode]:
    if isinstance(node, cst.Call):
        return [argument.value for argument in node.args]
    if isinstance(node, cst.Subscript):
        return [element.slice.value for element in node.slice if isinstance(element.slice, cst.Index)]
    return []


def _get_starred(node: cst.CSTNode, star: str) -> list[cst.CSTNode]:
    if isinstance(node, cst.Call):
        return [argument.value for argument in node.args if argument.star == star]
    elements = node.elements if star == "*" and isinstance(node, cst.List | cst.Tuple | cst.Set) else ()
    return [element.value for element in elements if isinstance(element, cst.StarredElement)]


def _get_non_literal_names(values: list[cst.CSTNode]) -> tuple[str, ...]:
    return tuple(get_dotted_name(value) or "" for value in values if not _is_literal(value))


def _get_ancestors(root: cst.CSTNode) -> list[cst.CSTNode]:
    """Return the ancestors of `_PLACEHOLDER` in `root`, innermost first."""
    stack: list[list[cst.CSTNode]] = [[root]]
    while stack:
        path = stack.pop()
        if type(path[0]) is cst.Name and path[0].value == _PLACEHOLDER:
            return path[1:]
        stack += ([child, *path] for child in get_children(path[0]))
    return []


def _with_argument_role(context: ExpressionContext, argument: cst.Arg, call: cst.CSTNode) -> ExpressionContext:
    if not isinstance(call, cst.Call):
        return context
    position = call.args.index(argument) + 1
    is_positional = not (argument.keyword or any(arg.star for arg in call.args[:position]))
    keyword = argument.keyword.value if argument.keyword else ""
    return replace(
        context,
        role="argument",
        enclosing_callee=_get_callee_name(call),
        argument_position=position if is_positional else 0,
        keyword=keyword,
    )


def _with_role(context: ExpressionContext, ancestors: list[cst.CSTNode]) -> ExpressionContext:
    outer = [node for node in ancestors if not isinstance(node, _WRAPPER_TYPES + _COMPREHENSION_TYPES)]
    match outer:
        case [cst.Return() | cst.Yield() | cst.From(), *_]:
            return replace(context, role="returned")
        case [cst.Arg() as argument, call, *_]:
            return _with_argument_role(context, argument, call)
        case [cst.Assign() | cst.AnnAssign() as statement, *_]:
            target = get_targets(statement)[0]
            base_name = get_dotted_name(target.value) if isinstance(target, cst.Subscript) else None
            return replace(
                context,
                role="assigned",
                assignment_target=get_dotted_name(target) or "",
                subscript_base=base_name or "",
            )
        case [cst.Index(), _, cst.Subscript(value=base), *rest]:
            is_assigned = bool(rest) and isinstance(rest[0], cst.AssignTarget)
            return replace(
                context, role="operand", subscript_base=get_dotted_name(base) or "", is_assigned_index=is_assigned
            )
        case [cst.Index() | cst.BinaryOperation() | cst.AugAssign(), *_]:
            return replace(context, role="operand")
    return replace(context, role="inspected") if outer and isinstance(outer[0], _INSPECTING_TYPES) else context


def _build_context(expression: cst.CSTNode, ancestors: list[cst.CSTNode]) -> ExpressionContext:
    parents = [node for node in ancestors if type(node) is not cst.ComparisonTarget][:1]
    operands = _get_operands(expression) or [expression]
    if (
        parents
        and isinstance(parents[0], cst.BinaryOperation | cst.Comparison | cst.AugAssign)
        and operands == [expression]
    ):
        operands = [expression if get_dotted_name(node) == _PLACEHOLDER else node for node in _get_operands(parents[0])]
    context = ExpressionContext(
        name=get_dotted_name(expression) or "",
        is_literal=_is_literal(expression),
        call_name=_get_callee_name(expression) if isinstance(expression, cst.Call) else "",
        operands=_get_non_literal_names(operands),
        arguments=_get_non_literal_names(_get_arguments(expression)),
        starred=_get_non_literal_names(_get_starred(expression, "*")),
        double_starred=_get_non_literal_names(_get_starred(expression, "**")),
    )
    return _with_role(context, ancestors)


def _parse_code(code: str) -> cst.CSTNode:
    if _EXCEPT_PATTERN.match(code):
        return cst.parse_statement(f"try:0\n{code}0")
    if code.endswith(":"):
        return cst.parse_statement(f"{_ELIF_PATTERN.sub('', code)}0")
    return cst.ensure_type(cst.parse_statement(code), cst.SimpleStatementLine).body[0]


def _describe_span(statement: StatementSpan, span: OffsetRange) -> ExpressionContext:
    code, start, end = statement.code, span.start - statement.start, span.end - statement.start
    with suppress(*PARSE_ERRORS):
        expression = cst.parse_expression(f"({code[start:end]}\n)")
        if isinstance(expression, cst.Yield) and expression.value:
            value = expression.value.item if isinstance(expression.value, cst.From) else expression.value
            return replace(_build_context(value, []), role="returned")
        return _build_context(
            expression, _get_ancestors(_parse_code(f"{code[:start]} {_PLACEHOLDER} {code[end:]}".strip()))
        )
    with suppress(*PARSE_ERRORS):  # the key and value of a dict
        entry = cst.parse_expression(f"{{{code[start:end]}\n}}")
        ancestors = _get_ancestors(_parse_code(f"{code[:start]} {_PLACEHOLDER}: 0 {code[end:]}".strip()))
        if isinstance(entry, cst.Dict) and ancestors and isinstance(ancestors[0], cst.DictElement):
            return _build_context(entry, ancestors)
    with suppress(*PARSE_ERRORS):  # an entire statement
        node = _parse_code(code)
        if isinstance(node, cst.Return):
            return replace(_build_context(node.value or cst.Name("None"), []), role="returned")
        if isinstance(node, cst.AugAssign):
            return _build_context(node, [])
        # With a cause, either value may be the wrong one. A call is assumed to construct an exception.
        if isinstance(node, cst.Raise) and node.exc and (not node.cause or isinstance(node.exc, cst.Call)):
            return _build_context(node.cause.item if node.cause else node.exc, [])
    return ExpressionContext()


def collect_expression_contexts(text: str, argument: tuple[OffsetRange, ...]) -> list[ExpressionContext]:
    statements = list(walk_statements(split_statements(text)))
    starts = [statement.start for statement in statements]
    return [_describe_span(statements[max(0, bisect_right(starts, span.start) - 1)], span) for span in argument]
