"""Collect what a module evaluates while it is imported, apart from its annotations."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import libcst as cst

from annocov.dotted_names import get_last_name
from annocov.scan.facts import LocatedExpression, TypeExpression
from annocov.scan.queries.facts import (
    LAZY_MODULES_VARIABLE,
    TYPE_ARGUMENT_SLICES,
    ImportTimeFacts,
    NameRead,
    TypeParameter,
    TypingCall,
)
from annocov.scan.syntax.conditions import infer_version_condition
from annocov.scan.syntax.imports import IMPORT_NODE_TYPES, parse_import
from annocov.scan.syntax.nodes import (
    flatten_block,
    get_body,
    get_children,
    get_clauses,
    get_dotted_name,
    get_parameters,
    get_string_value,
    get_targets,
    render_node,
)
from annocov.scan.syntax.parser import ParsedModule, parse_without_function_bodies
from annocov.scan.syntax.type_expressions import convert_expression

_TYPE_KEYWORDS = ("bound", "default", "typ", "tp", "value", "extra_items")


def _list_evaluated_children(node: cst.CSTNode) -> Sequence[cst.CSTNode | None]:
    """Return the children that are always evaluated with `node`. Bodies and annotations are not among them."""
    match node:
        case cst.FunctionDef():
            return [*node.decorators, *(parameter.default for parameter in get_parameters(node))]
        case cst.ClassDef():
            return [*node.decorators, *node.bases, *node.keywords]
        case cst.Assign() | cst.AnnAssign() | cst.NamedExpr() | cst.Arg() | cst.Attribute():
            return [node.value]
        case cst.If() | cst.IfExp() | cst.While():
            return [node.test]
        case cst.BooleanOperation():
            return [node.left]
        case cst.For():
            return [node.iter]
        case cst.With():
            return [item.item for item in node.items]
        case cst.ListComp() | cst.SetComp() | cst.DictComp() | cst.GeneratorExp():
            return [node.for_in.iter]
    is_statement = isinstance(node, cst.BaseCompoundStatement | cst.BaseSmallStatement)
    is_opaque = isinstance(node, cst.Lambda) or (is_statement and not isinstance(node, cst.Expr | cst.AugAssign))
    return [] if is_opaque else get_children(node)


def _iter_evaluated_nodes(statement: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """Yield the nodes that are always evaluated with `statement`. A dotted name is one node."""
    stack = [statement]
    while stack:
        yield (node := stack.pop())
        if not get_dotted_name(node):
            stack += filter(None, reversed(_list_evaluated_children(node)))


def _convert_type_argument(node: cst.BaseExpression) -> TypeExpression:
    if isinstance(node, cst.Dict):  # the fields of a `TypedDict`
        return TypeExpression("list", "", tuple(convert_expression(element.value) for element in node.elements))
    return convert_expression(node)


def _parse_module_names(statement: cst.CSTNode) -> tuple[str, ...] | None:
    """Return the strings that `statement` assigns as a literal collection, or None for any other statement."""
    if isinstance(statement, cst.Assign | cst.AnnAssign) and isinstance(
        statement.value, cst.List | cst.Tuple | cst.Set
    ):
        names = [get_string_value(element.value) for element in statement.value.elements]
        if all(names):
            return tuple(filter(None, names))
    return None


class _ImportTimeCollector:
    def __init__(self, parsed: ParsedModule, minor_version: int) -> None:
        self.parsed = parsed
        self.minor_version = minor_version
        self.facts = ImportTimeFacts()
        self._imported_members: dict[str, str] = {}

    def walk_block(self, clause: cst.CSTNode, scope: str, is_version_branch: bool) -> None:
        """Collect from the body of `clause`, which is certain to run."""
        body = clause.body if isinstance(clause, cst.Module) else get_body(clause)
        for statement in flatten_block(body):
            line = self.parsed.get_line_number(statement)
            if is_version_branch:
                self.facts.selected_lines.add(line)
            self._add_statement(statement, scope, line)
            if isinstance(statement, cst.ClassDef):
                self.walk_block(statement, f"{scope}{statement.name.value}.", is_version_branch)
            elif isinstance(statement, cst.If):
                self._walk_version_branches(statement, scope)

    def _walk_version_branches(self, statement: cst.If, scope: str) -> None:
        is_decided = False
        for clause in get_clauses(statement):
            is_taken = infer_version_condition(clause.test, self.minor_version) if type(clause) is cst.If else True
            if is_decided or is_taken is False:
                start = self.parsed.get_line_number(clause)
                end, _ = self.parsed.lines.get_position(self.parsed.spans[clause].end)
                self.facts.skipped_lines.update(range(start, end + 1))
            elif is_taken is None:
                return
            else:
                is_decided = True
                self.walk_block(clause, scope, is_version_branch=True)

    def _add_statement(self, statement: Any, scope: str, line: int) -> None:
        if type(statement) in IMPORT_NODE_TYPES:
            self._imported_members |= {imported.name: imported.member for imported in parse_import(statement)}
            return
        if isinstance(statement, cst.FunctionDef | cst.ClassDef | cst.TypeAlias) and statement.type_parameters:
            self.facts.type_parameters[line] = tuple(
                TypeParameter(type(parameter.param) is cst.TypeVar, parameter.default is not None)
                for parameter in statement.type_parameters.params
            )
        if isinstance(statement, cst.ClassDef) and statement.keywords:
            self.facts.class_keywords[line] = tuple(arg.keyword.value for arg in statement.keywords if arg.keyword)
        target = next(filter(None, map(get_dotted_name, get_targets(statement))), "")
        is_simple = isinstance(statement, cst.BaseSmallStatement)
        if is_simple and not scope and self.parsed.spans[statement].code.startswith(LAZY_MODULES_VARIABLE):
            self.facts.lazy_modules[line] = _parse_module_names(statement)
        for node in _iter_evaluated_nodes(statement):
            if name := get_dotted_name(node):
                self.facts.reads.append(NameRead(name, scope, line))
            elif is_simple and type(node) is cst.Call:
                self._add_call(node, statement, scope, target)

    def _add_call(self, call: cst.Call, statement: cst.CSTNode, scope: str, target: str) -> None:
        callee = get_dotted_name(call.func) or ""
        positions = TYPE_ARGUMENT_SLICES.get(self._imported_members.get(callee) or get_last_name(callee))
        if positions is None or any(argument.star for argument in call.args):
            return
        start, _ = self._locate_node(call, self.parsed.spans[statement].start)
        located_callee = LocatedExpression(TypeExpression("name", callee), *self._locate_node(call.func, start))
        type_positions = range(len(call.args))[positions]
        end, types = located_callee.end, []
        for index, argument in enumerate(call.args):
            start, end = self._locate_node(argument.value, end)
            if argument.keyword.value in _TYPE_KEYWORDS if argument.keyword else index in type_positions:
                types.append(LocatedExpression(_convert_type_argument(argument.value), start, end))
        keywords = tuple(argument.keyword.value for argument in call.args if argument.keyword)
        line = self.parsed.get_line_number(statement)
        self.facts.calls.append(TypingCall(target, scope, line, located_callee, tuple(types), keywords))

    def _locate_node(self, node: cst.CSTNode, offset: int) -> tuple[int, int]:
        """Return the span of the first occurrence of `node` from `offset`. Rendering may change its whitespace."""
        pattern = re.compile(r"\s*".join(map(re.escape, render_node(node).split())))
        match = pattern.search(self.parsed.lines.text, offset)
        return match.span() if match else (offset, offset)


def collect_import_time_facts(text: str, argument: int) -> ImportTimeFacts:
    """Return the facts of `text` on the minor version `argument`."""
    collector = _ImportTimeCollector(parse_without_function_bodies(text), argument)
    collector.walk_block(collector.parsed.module, "", is_version_branch=False)
    return collector.facts
