"""Read `type` statements, type parameters, and calls that may define a type, such as `NewType(...)`."""

from collections.abc import Iterator, Sequence

import libcst as cst
from msgspec.structs import replace

from annocov.scan.queries.type_definition_facts import TypeDefinition, TypeParameterFacts
from annocov.scan.syntax.conditions import TYPE_CHECKING_FLAGS, infer_condition_value
from annocov.scan.syntax.nodes import flatten_block, get_body, get_clauses, get_dotted_name, get_string_value
from annocov.scan.syntax.parser import parse_pruned
from annocov.scan.syntax.type_expressions import convert_expression


def _read_parameters(node: cst.TypeAlias | cst.ClassDef | cst.FunctionDef) -> Iterator[TypeParameterFacts]:
    for parameter in node.type_parameters.params if node.type_parameters else ():
        bound = parameter.param.bound if isinstance(parameter.param, cst.TypeVar) else None
        yield TypeParameterFacts(
            parameter.param.name.value,
            bound=convert_expression(bound) if bound else None,
            default=convert_expression(parameter.default) if parameter.default else None,
            is_variadic=isinstance(parameter.param, cst.TypeVarTuple),
        )


def _read_call(name: str, node: cst.Call) -> TypeDefinition | None:
    """Return the call `node` with its arguments parsed as types, if the first of them is the string `name`."""
    if not (node.args and get_dotted_name(node.func) and get_string_value(node.args[0].value) == name):
        return None
    call = convert_expression(node)
    arguments = []
    for argument, expression in zip(node.args[1:], call.arguments[1:], strict=True):
        value = convert_expression(argument.value)
        arguments.append(replace(expression, arguments=(value,)) if argument.keyword else value)
    return TypeDefinition(replace(call, arguments=tuple(arguments)))


def _iter_checked_clauses(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    for clause in get_clauses(node):
        is_taken = infer_condition_value(clause.test, set(TYPE_CHECKING_FLAGS)) if isinstance(clause, cst.If) else None
        if is_taken is not False:
            yield clause
        if is_taken:
            return


def _iter_definitions(body: Sequence[cst.CSTNode], scope: str) -> Iterator[tuple[str, TypeDefinition]]:
    for node in flatten_block(body):
        match node:
            case cst.TypeAlias():
                yield (
                    scope + node.name.value,
                    TypeDefinition(convert_expression(node.value), (*_read_parameters(node),)),
                )
            case cst.Assign(targets=[cst.AssignTarget(target=cst.Name(value=name))], value=cst.Call() as call):
                if definition := _read_call(name, call):
                    yield scope + name, definition
            case cst.ClassDef() | cst.FunctionDef():
                name = scope + node.name.value
                if node.type_parameters:
                    yield name, TypeDefinition(None, (*_read_parameters(node),))
                suffix = "." if isinstance(node, cst.ClassDef) else ".<locals>."
                yield from _iter_definitions(get_body(node), name + suffix)
            case cst.BaseCompoundStatement():
                for clause in _iter_checked_clauses(node):
                    yield from _iter_definitions(get_body(clause), scope)


def collect_type_definitions(text: str) -> dict[str, TypeDefinition]:
    """Return the definitions in `text` by qualified name, except in branches that type checkers skip."""
    return dict(_iter_definitions(parse_pruned(text).module.body, ""))
