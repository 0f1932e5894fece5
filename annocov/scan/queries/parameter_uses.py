"""Classify each use of an annotated parameter or an attribute of `self`. Unlisted syntax is `UseKind.OTHER`."""

from collections.abc import Callable, Iterator
from functools import cache

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

from annocov.scan.queries.parameter_facts import ParameterUse, UseKind
from annocov.scan.syntax.bindings import get_bound_names
from annocov.scan.syntax.nodes import flatten_block, get_body, get_children, get_dotted_name, get_parameters
from annocov.scan.syntax.parser import parse_unpruned

_READING_METHODS = frozenset({"count", "get", "index", "isdisjoint", "items", "keys", "values"})
_UNPACKING_NODE_TYPES = (cst.Arg, cst.From, cst.StarredDictElement, cst.StarredElement)  # `f(*x)`, `yield from x`
_NAMESPACE_FUNCTIONS = frozenset({"eval", "exec", "locals", "vars"})  # these can read any parameter
_SELF_NAME = "self"

type _SpanLookup = Callable[[cst.CSTNode], tuple[int, int]]
type _Value = cst.Name | cst.Attribute  # a parameter, or an attribute of `self`


def _is_raising(statements: list[cst.CSTNode]) -> bool:
    return any(isinstance(statement, cst.Raise) for statement in statements)


def _list_class_names(node: cst.BaseExpression) -> tuple[str, ...]:
    """Return the dotted names in `node`, the second argument of `isinstance`."""
    match node:
        case cst.Tuple(elements=elements):
            return tuple(name for element in elements for name in _list_class_names(element.value))
        case cst.BinaryOperation(left=left, right=right):
            return _list_class_names(left) + _list_class_names(right)
    return (name,) if (name := get_dotted_name(node)) else ()


class _UseClassifier:
    def __init__(self, function: cst.FunctionDef, get_span: _SpanLookup) -> None:
        self._function = function
        self._get_span = get_span
        self._parents: dict[cst.CSTNode, cst.CSTNode] = {}
        self._names_by_statement: dict[cst.CSTNode, list[cst.Name]] = {}
        self._rebinding_nodes: dict[str, list[cst.CSTNode]] = {}
        for statement in flatten_block(get_body(function)):
            self._parents[statement] = function
            self._names_by_statement[statement] = list(self._iter_names(statement))

    def _iter_names(self, statement: cst.CSTNode) -> Iterator[cst.Name]:
        """Yield the variable names in `statement` and its nested scopes, and record parents and bindings."""
        stack = [statement]
        while stack:
            node = stack.pop()
            if type(node) is cst.Name:
                yield node
            for name in get_bound_names(node):
                self._rebinding_nodes.setdefault(name, []).append(node)
            label = node.attr if type(node) is cst.Attribute else node.keyword if type(node) is cst.Arg else None
            children = [child for child in get_children(node) if child is not label]
            self._parents.update(dict.fromkeys(children, node))
            stack += reversed(children)

    def _iter_ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        while (node := self._parents[node]) is not self._function:
            yield node

    def collect_uses(self) -> dict[str, list[ParameterUse]]:
        parameters = [parameter for parameter in get_parameters(self._function) if parameter.annotation]
        uses: dict[str, list[ParameterUse]] = {parameter.name.value: [] for parameter in parameters}
        live_names = set(uses)
        for statement, nodes in self._names_by_statement.items():
            for node in nodes:
                if node.value in live_names:
                    uses[node.value].append(self._classify_use(node))
                elif node.value == _SELF_NAME and type(parent := self._parents[node]) is cst.Attribute:
                    uses.setdefault(f".{parent.attr.value}", []).append(self._classify_use(parent))
                elif node.value in _NAMESPACE_FUNCTIONS and type(self._parents[node]) is cst.Call:
                    for name in live_names:
                        uses[name].append(ParameterUse(UseKind.OTHER, *self._get_span(node)))
            if type(statement) is cst.Assign:  # later statements do not see the argument, unless it is the new value
                live_names -= {name for name in get_bound_names(statement) if not self._may_reassign(statement, name)}
        return uses

    def _may_reassign(self, statement: cst.Assign, name: str) -> bool:
        """Return whether the value of `statement` may be the object that `name` already refers to."""
        nodes = self._names_by_statement[statement]
        return any(node.value == name and self._find_value_root(node) is statement.value for node in nodes)

    def _find_value_root(self, node: cst.CSTNode) -> cst.CSTNode:
        """Return the outermost expression whose value may be that of `node`, or a slice of it."""
        match parent := self._parents[node]:
            case cst.BooleanOperation():
                return self._find_value_root(parent)
            case cst.IfExp(test=test) if test is not node:
                return self._find_value_root(parent)
            case cst.Subscript(value=value, slice=[cst.SubscriptElement(slice=cst.Slice())]) if value is node:
                return node if self._is_target(parent) else self._find_value_root(parent)
        return node

    def _is_target(self, node: cst.CSTNode) -> bool:
        return getattr(self._parents[node], "target", None) is node

    def _classify_use(self, value: _Value) -> ParameterUse:
        root, span = self._find_value_root(value), self._get_span(value)
        match parent := self._parents[root]:
            case cst.Assign(targets=[cst.AssignTarget(target=cst.Attribute(value=cst.Name(value=owner), attr=attr))]):
                if owner == _SELF_NAME and type(value) is cst.Name:
                    return ParameterUse(UseKind.STORED, *span, names=(attr.value,))
            case cst.Arg(star="") if type(call := self._parents[parent]) is cst.Call:
                callee_name = get_dotted_name(call.func.attr if type(call.func) is cst.Attribute else call.func) or ""
                if callee_name != "isinstance":
                    ends = self._get_span(root)[1], self._get_span(call)[1]
                    return ParameterUse(UseKind.ARGUMENT, *span, *ends, callee_name)
                if call.args[0].value is value and not (self._is_rejected(call, True) or self._may_be_rebound(value)):
                    return ParameterUse(UseKind.CLASS_HANDLED, *span, names=_list_class_names(call.args[-1].value))
        return ParameterUse(self._classify_kind(value, root), *span)

    def _is_read(self, node: cst.CSTNode) -> bool:
        match parent := self._parents[node]:
            case cst.For(iter=value) | cst.CompFor(iter=value):
                return value is node
            case cst.Subscript():
                return not self._is_target(parent)
            case cst.Attribute(attr=cst.Name(value=method)):
                return method in _READING_METHODS
            case cst.ComparisonTarget(operator=operator):
                return isinstance(operator, cst.In | cst.NotIn)
        return isinstance(parent, _UNPACKING_NODE_TYPES)

    def _classify_kind(self, value: _Value, node: cst.CSTNode) -> UseKind:
        name = get_dotted_name(value)
        match parent := self._parents[node]:
            case cst.If() | cst.While() | cst.IfExp() | cst.CompIf() | cst.UnaryOperation(operator=cst.Not()):
                return UseKind.NEUTRAL
            case cst.AssignTarget():
                return UseKind.NEUTRAL
            case cst.Assign(targets=[cst.AssignTarget(target=cst.Name(value=target))]) if target == name:
                return UseKind.NEUTRAL
            case cst.FormattedStringExpression() if _is_raising(list(self._iter_ancestors(node))):
                return UseKind.NEUTRAL
            case cst.Assert():
                return UseKind.NONE_REJECTED
            case cst.Comparison(comparisons=[target]) if node is value and get_dotted_name(target.comparator) == "None":
                return self._classify_none_check(value, parent, isinstance(target.operator, cst.Is | cst.Equal))
        return UseKind.READ if self._is_read(node) else UseKind.OTHER

    def _classify_none_check(self, value: _Value, test: cst.CSTNode, is_true_for_none: bool) -> UseKind:
        is_asserted = any(type(node) is cst.Assert for node in self._iter_ancestors(test))
        if is_asserted or self._is_rejected(test, is_true_for_none):
            return UseKind.NONE_REJECTED
        return UseKind.NEUTRAL if self._may_be_rebound(value) else UseKind.NONE_HANDLED

    def _is_rejected(self, test: cst.CSTNode, condition: bool) -> bool:
        """Return whether the function may raise at once if `test` has the value `condition`."""
        parent = self._parents[test]
        while isinstance(parent, cst.BooleanOperation | cst.UnaryOperation):
            condition ^= type(parent) is cst.UnaryOperation
            parent = self._parents[parent]
        if type(parent) is cst.Assert:
            return not condition
        return type(parent) is cst.If and _is_raising(self._get_branch(parent, condition))

    def _get_branch(self, statement: cst.If, condition: bool) -> list[cst.CSTNode]:
        """Return the statements that run first if the test of `statement` has the value `condition`."""
        if condition:
            return flatten_block(get_body(statement))
        if type(statement.orelse) is cst.If:
            return self._get_branch(statement.orelse, condition)
        if statement.orelse:
            return flatten_block(get_body(statement.orelse))
        while type(parent := self._parents[statement]) is cst.If:  # `statement` is an `elif`
            statement = parent
        siblings = list(get_body(parent) if parent is self._function else get_children(parent))
        return flatten_block(siblings[siblings.index(statement) + 1 :][:1])

    def _may_be_rebound(self, value: _Value) -> bool:
        """Return whether `value` may refer to another object than the argument."""
        ancestors = list(self._iter_ancestors(value))
        if any(isinstance(node, cst.FunctionDef | cst.Lambda | cst.BaseComp) for node in ancestors):
            return True
        loops = [node for node in ancestors if isinstance(node, cst.For | cst.While)]
        limit = self._get_span(loops[-1] if loops else value)[1]
        # An assignment binds after its value is evaluated, and a compound statement before its body runs.
        return any(
            self._get_span(node)[isinstance(node, cst.Assign)] <= limit
            for node in self._rebinding_nodes.get(get_dotted_name(value) or "", ())
        )


def collect_parameter_uses(text: str) -> dict[int, dict[str, list[ParameterUse]]]:
    parsed = parse_unpruned(text)

    @cache
    def get_ranges() -> dict[cst.CSTNode, CodeRange]:
        return dict(MetadataWrapper(parsed.module, unsafe_skip_copy=True).resolve(PositionProvider))

    def get_span(node: cst.CSTNode) -> tuple[int, int]:
        start, end = get_ranges()[node].start, get_ranges()[node].end
        return parsed.lines.get_offset(start.line) + start.column, parsed.lines.get_offset(end.line) + end.column

    return {
        span.start: _UseClassifier(node, get_span).collect_uses()
        for node, span in parsed.spans.items()
        if type(node) is cst.FunctionDef
    }
