"""Convert annotations, bases, defaults and alias values to `TypeExpression`."""

from functools import lru_cache

import libcst as cst
from msgspec.structs import replace

from annocov.scan.facts import TypeExpression
from annocov.scan.syntax.lexer import LINE_BREAK
from annocov.scan.syntax.nodes import PARSE_ERRORS, get_dotted_name, get_string_value, render_node

TYPE_FACTORIES = ("TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypeAliasType")
_CONSTANT_TYPES: dict[type[cst.CSTNode], str] = {
    cst.Integer: "int",
    cst.Float: "float",
    cst.Imaginary: "complex",
    cst.Ellipsis: "ellipsis",
    cst.SimpleString: "str",
    cst.ConcatenatedString: "str",
}


def _render_single_line(node: cst.CSTNode) -> str:
    if isinstance(node, cst.SimpleString | cst.Integer | cst.Float) and not node.lpar:
        return node.value
    if type(node) is cst.Ellipsis and not node.lpar:
        return "..."
    return LINE_BREAK.sub(" ", render_node(node))


def _is_union(node: cst.CSTNode) -> bool:
    return type(node) is cst.BinaryOperation and type(node.operator) is cst.BitOr


def _split_union(node: cst.CSTNode) -> list[cst.CSTNode]:
    members: list[cst.CSTNode] = []
    while isinstance(node, cst.BinaryOperation) and _is_union(node):
        members.append(node.right)
        node = node.left
    return [node, *reversed(members)]


def _convert_subscript(base_name: str, node: cst.Subscript) -> TypeExpression:
    """Convert `node`. `Literal` values and `Annotated` metadata are not parsed as types."""
    arguments = []
    for index, element in enumerate(node.slice):
        is_type = not (base_name.endswith("Literal") or (index and base_name.endswith("Annotated")))
        slice_node = element.slice
        if type(slice_node) is not cst.Index:
            arguments.append(TypeExpression("other", _render_single_line(slice_node)))
        elif slice_node.star:
            arguments.append(TypeExpression("starred", "", (convert_expression(slice_node.value),)))
        else:
            arguments.append(convert_expression(slice_node.value, is_type))
    return TypeExpression("subscript", base_name, tuple(arguments))


def _convert_constant(node: cst.CSTNode) -> TypeExpression:
    first = node
    if type(node) is cst.ConcatenatedString and type(node.left) is cst.SimpleString:
        first = node.left
    is_bytes = type(first) is cst.SimpleString and "b" in first.prefix
    type_name = "bytes" if is_bytes else _CONSTANT_TYPES[type(node)]
    return TypeExpression("constant", _render_single_line(node), constant_type=type_name)


def _convert_argument(node: cst.Arg) -> TypeExpression:
    value = convert_expression(node.value, is_type=False)
    if node.keyword:
        return TypeExpression("keyword", node.keyword.value, (value,))
    return TypeExpression("starred", "", (value,)) if node.star else value


def convert_expression(node: cst.CSTNode, is_type: bool = True) -> TypeExpression:
    """Convert `node`. If `is_type`, a string is parsed as a forward reference."""
    if name := get_dotted_name(node):
        return TypeExpression("name", name)
    if type(node) is cst.Subscript and (base_name := get_dotted_name(node.value)):
        return _convert_subscript(base_name, node)
    if _is_union(node):
        return TypeExpression("union", "", tuple(convert_expression(member, is_type) for member in _split_union(node)))
    if type(node) in _CONSTANT_TYPES:
        text = get_string_value(node) if is_type else None
        return _convert_constant(node) if text is None else parse_type_string(text)
    if isinstance(node, cst.List | cst.Tuple):
        elements = tuple(
            convert_expression(element if type(element) is cst.StarredElement else element.value, is_type)
            for element in node.elements
        )
        return TypeExpression("list" if type(node) is cst.List else "tuple", "", elements)
    if type(node) is cst.StarredElement:
        return TypeExpression("starred", "", (convert_expression(node.value, is_type),))
    if type(node) is cst.Call and (callee := get_dotted_name(node.func)):
        return TypeExpression("call", callee, tuple(map(_convert_argument, node.args)))
    return TypeExpression("other", _render_single_line(node))


@lru_cache(50_000)
def parse_type_string(text: str) -> TypeExpression:
    """Parse `text`, the content of a forward reference or a type comment."""
    try:
        expression = convert_expression(cst.parse_expression(f"({text}\n)"))
    except (*PARSE_ERRORS, UnicodeError):
        expression = TypeExpression("other", repr(text))
    return replace(expression, is_quoted=True)
