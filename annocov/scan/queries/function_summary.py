"""Summarize what each function returns and how it uses its parameters."""

from collections import defaultdict
from collections.abc import Sequence

import libcst as cst

from annocov.scan.queries.facts import FunctionSummary, ReturnKind, ReturnValue
from annocov.scan.syntax.bindings import BINDING_NODE_TYPES, get_bound_names
from annocov.scan.syntax.nodes import (
    flatten_block,
    get_body,
    get_clauses,
    get_dotted_name,
    get_parameters,
    is_str_literal,
    iter_target_names,
    render_node,
    walk_scope,
)
from annocov.scan.syntax.parser import parse_unpruned

_LITERAL_TYPES: dict[type[cst.CSTNode], str] = {cst.Integer: "int", cst.Float: "float", cst.FormattedString: "str"}
_BOOL_OPERATORS = (cst.Is, cst.IsNot, cst.In, cst.NotIn)
_BOOL = ReturnValue(ReturnKind.LITERAL, "bool")


class _FunctionBody:
    def __init__(self, function: cst.FunctionDef) -> None:
        self.nodes_by_type: dict[type[cst.CSTNode], list[cst.CSTNode]] = defaultdict(list)
        for node in walk_scope(function.body):
            self.nodes_by_type[type(node)].append(node)
        self.parameters = {parameter.name.value for parameter in get_parameters(function)}
        self.rebound_names = {
            name
            for node_type in BINDING_NODE_TYPES - {cst.AugAssign, cst.Del}
            for node in self.nodes_by_type.get(node_type, ())
            for name in get_bound_names(node)
        }


def _infer_literal_type(node: cst.CSTNode) -> str | None:
    if isinstance(node, cst.ConcatenatedString):
        node = node.left
    if isinstance(node, cst.SimpleString):
        return "bytes" if "b" in node.prefix else "str"
    if isinstance(node, cst.UnaryOperation):
        return "bool" if type(node.operator) is cst.Not else _LITERAL_TYPES.get(type(node.expression))
    return "bool" if get_dotted_name(node) in ("True", "False") else _LITERAL_TYPES.get(type(node))


def _classify_value(node: cst.BaseExpression) -> ReturnValue:
    if literal_type := _infer_literal_type(node):
        return ReturnValue(ReturnKind.LITERAL, literal_type)
    if name := get_dotted_name(node):
        return ReturnValue(ReturnKind.NONE) if name == "None" else ReturnValue(ReturnKind.NAME, name)
    if type(node) is cst.Comparison:
        is_boolean = all(isinstance(target.operator, _BOOL_OPERATORS) for target in node.comparisons)
        return _BOOL if is_boolean else ReturnValue(ReturnKind.COMPARISON)
    if type(node) is cst.Call:
        return ReturnValue(ReturnKind.CALL, get_dotted_name(node.func) or "")
    return ReturnValue(ReturnKind.OTHER, type(node).__name__)


def _is_irrefutable(case: cst.MatchCase) -> bool:
    patterns: list[cst.MatchPattern | None] = [case.pattern]
    for pattern in patterns:
        if type(pattern) is cst.MatchAs:
            patterns.append(pattern.pattern)
        elif type(pattern) is cst.MatchOr:
            patterns += (element.pattern for element in pattern.patterns)
    return case.guard is None and None in patterns


def _can_reach_end(block: Sequence[cst.CSTNode]) -> bool:
    if not block:
        return True
    last = flatten_block(block[-1:])[-1]
    clauses = get_clauses(last)
    if type(last) is cst.If:
        return type(clauses[-1]) is not cst.Else or any(_can_reach_end(get_body(clause)) for clause in clauses)
    if type(last) is cst.Try:
        branches = [last.orelse or last, *last.handlers]
        return any(_can_reach_end(get_body(branch)) for branch in branches)
    if type(last) is cst.Match:
        return not any(map(_is_irrefutable, last.cases)) or any(_can_reach_end(get_body(case)) for case in last.cases)
    if type(last) is cst.Assert:
        return render_node(last.test) not in ("False", "0")
    if type(last) is cst.With:
        return _can_reach_end(get_body(last))
    if type(last) is cst.While:
        return render_node(last.test) not in ("True", "1") or any(type(node) is cst.Break for node in walk_scope(last))
    return not isinstance(last, cst.Return | cst.Raise)


def _has_final_return_none(block: Sequence[cst.CSTNode]) -> bool:
    last = flatten_block(block[-1:])[-1]
    return type(last) is cst.Return and last.value is not None and get_dotted_name(last.value) == "None"


def _is_trivial_statement(statement: cst.CSTNode) -> bool:
    if type(statement) is cst.Expr:
        return type(statement.value) is cst.Ellipsis or is_str_literal(statement.value)
    return isinstance(statement, cst.Pass | cst.Raise)


def _collect_isinstance_classes(body: _FunctionBody) -> dict[str, tuple[str, ...]]:
    by_name: dict[str, set[str]] = defaultdict(set)
    for call in body.nodes_by_type[cst.Call]:
        if type(call) is cst.Call and get_dotted_name(call.func) == "isinstance" and len(call.args) == 2:
            value, classes = (argument.value for argument in call.args)
            if (name := get_dotted_name(value)) and name in body.parameters:
                by_name[name].update(iter_target_names(classes))
    return {name: tuple(sorted(classes)) for name, classes in by_name.items()}


def _collect_none_checks(body: _FunctionBody) -> tuple[str, ...]:
    comparisons = (node for node in body.nodes_by_type[cst.Comparison] if type(node) is cst.Comparison)
    names = {
        get_dotted_name(node.left) for node in comparisons if get_dotted_name(node.comparisons[0].comparator) == "None"
    }
    return tuple(sorted(body.parameters & names))


def _collect_accessed_attributes(body: _FunctionBody) -> dict[str, tuple[str, ...]]:
    """Return the attributes accessed on each parameter that is never reassigned."""
    by_name: dict[str, set[str]] = defaultdict(set)
    parameters = body.parameters - body.rebound_names
    for node in body.nodes_by_type[cst.Attribute]:
        if type(node) is cst.Attribute and type(node.value) is cst.Name and node.value.value in parameters:
            by_name[node.value.value].add(node.attr.value)
    return {name: tuple(sorted(attributes)) for name, attributes in by_name.items()}


def _summarize_function(function: cst.FunctionDef) -> FunctionSummary:
    body, values = _FunctionBody(function), set()
    for node in body.nodes_by_type[cst.Return]:
        if type(node) is cst.Return:
            values.add(_classify_value(node.value) if node.value else ReturnValue(ReturnKind.NONE))
    return FunctionSummary(
        return_values=tuple(sorted(values, key=lambda value: (value.kind.value, value.detail))),
        has_implicit_return=_can_reach_end(get_body(function)),
        has_final_return_none=_has_final_return_none(get_body(function)),
        is_generator=bool(body.nodes_by_type[cst.Yield]),
        is_trivial=all(map(_is_trivial_statement, flatten_block(get_body(function)))),
        has_raise=bool(body.nodes_by_type[cst.Raise]),
        isinstance_classes=_collect_isinstance_classes(body),
        none_checked_parameters=_collect_none_checks(body),
        accessed_attributes=_collect_accessed_attributes(body),
    )


def summarize_functions(text: str) -> dict[int, FunctionSummary]:
    """Return the summary of each function, keyed by its offset."""
    spans = parse_unpruned(text).spans
    return {span.start: _summarize_function(node) for node, span in spans.items() if type(node) is cst.FunctionDef}
