"""Inspect and traverse libcst nodes."""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import cache

import libcst as cst

PARSE_ERRORS = (cst.ParserSyntaxError, cst.CSTValidationError)
# `isinstance` is slow for libcst's abstract classes.
NODE_TYPES = frozenset(cls for cls in vars(cst).values() if isinstance(cls, type) and issubclass(cls, cst.CSTNode))
_OPAQUE_NODE_TYPES = frozenset({cst.FunctionDef, cst.ClassDef, cst.Lambda, cst.Name})  # a name has no children
_EMPTY_MODULE = cst.Module([])
_SINGLE_TARGET_TYPES = (cst.AnnAssign, cst.AugAssign, cst.For, cst.Del)
_LAYOUT_FIELDS = frozenset(
    {"lpar", "rpar", "lbracket", "rbracket", "lbrace", "rbrace", "comma", "semicolon", "dot", "equal"}
    | {"colon", "first_colon", "second_colon", "header", "footer", "indent"}
    | {"leading_lines", "lines_after_decorators"}
)


def render_node(node: cst.CSTNode) -> str:
    """Return the source of `node`. The indentation of its later lines may differ."""
    if type(node) is cst.Name and not node.lpar:
        return node.value
    return _EMPTY_MODULE.code_for_node(node)


def get_dotted_name(node: cst.CSTNode) -> str | None:
    if type(node) is cst.Name:
        return node.value
    if type(node) is cst.Attribute and (owner := get_dotted_name(node.value)):
        return f"{owner}.{node.attr.value}"
    return None


def evaluate_literal(node: cst.SimpleString) -> str | bytes:
    """Return the value of `node`. libcst would compile even a literal without escapes."""
    code = node.value
    if code[0] in "'\"" and "\\" not in code:
        return node.raw_value
    return node.evaluated_value


def get_string_value(node: cst.CSTNode) -> str | None:
    """Return a plain string literal's value; None for bytes, f-strings and other nodes."""
    if not isinstance(node, cst.SimpleString | cst.ConcatenatedString):
        return None
    value = node.evaluated_value
    return value if isinstance(value, str) else None


def is_str_literal(node: cst.CSTNode) -> bool:
    """Return whether `get_string_value(node)` is not None, without evaluating a simple literal."""
    if type(node) is cst.SimpleString:
        return "b" not in node.prefix
    return get_string_value(node) is not None


def iter_target_names(node: cst.CSTNode) -> Iterator[str]:
    """Yield the dotted names that the target `node` binds, skipping subscripts."""
    if name := get_dotted_name(node):
        yield name
    elif isinstance(node, cst.Tuple | cst.List):
        for element in node.elements:
            yield from iter_target_names(element.value)


def get_targets(node: cst.CSTNode) -> list[cst.BaseExpression]:
    """Return the targets of an assignment, `del`, `for` or `with` statement."""
    if type(node) is cst.Assign:
        return [target.target for target in node.targets]
    if isinstance(node, _SINGLE_TARGET_TYPES):
        return [node.target]
    if type(node) is cst.TypeAlias:
        return [node.name]
    if type(node) is cst.With:
        return [item.asname.name for item in node.items if item.asname]
    return []


def get_parameters(node: cst.FunctionDef | cst.Lambda) -> list[cst.Param]:
    params = node.params
    candidates = [*params.posonly_params, *params.params, params.star_arg, *params.kwonly_params, params.star_kwarg]
    return [param for param in candidates if type(param) is cst.Param]


def get_type_parameter_names(node: cst.FunctionDef | cst.ClassDef) -> tuple[str, ...]:
    if node.type_parameters is None:
        return ()
    return tuple(parameter.param.name.value for parameter in node.type_parameters.params)


def get_clauses(node: cst.CSTNode) -> list[cst.CSTNode]:
    """Return the compound statement `node` and its `elif`, `except`, `else` and `finally` clauses."""
    clauses = [node]
    while type(last := clauses[-1]) is cst.If and last.orelse:
        clauses.append(last.orelse)
    if isinstance(node, cst.Try | cst.TryStar):
        clauses += [*node.handlers, *filter(None, (node.orelse, node.finalbody))]
    elif isinstance(node, cst.For | cst.While) and node.orelse:
        clauses.append(node.orelse)
    return clauses


def get_suite(clause: cst.CSTNode) -> cst.BaseSuite | None:
    """Return the suite of `clause`, or None for `match`, which has only cases."""
    suite: cst.BaseSuite | None = getattr(clause, "body", None)
    return suite


def get_body(clause: cst.CSTNode) -> Sequence[cst.CSTNode]:
    if type(clause) is cst.Match:
        return clause.cases
    suite = get_suite(clause)
    return suite.body if suite else ()


def flatten_block(block: Sequence[cst.CSTNode]) -> list[cst.CSTNode]:
    """Return the statements of `block`, with each line of simple statements replaced by its statements."""
    return [node for line in block for node in (line.body if type(line) is cst.SimpleStatementLine else [line])]


@cache
def get_semantic_fields(node_type: type[cst.CSTNode]) -> tuple[str, ...]:
    """Return the field names of `node_type`, except those for layout and punctuation."""
    names = (field.name for field in dataclasses.fields(node_type))
    return tuple(name for name in names if name not in _LAYOUT_FIELDS and "whitespace" not in name)


def get_children(node: cst.CSTNode) -> list[cst.CSTNode]:
    """Return the children of `node`. libcst's `children` rebuilds them, and includes layout nodes."""
    children: list[cst.CSTNode] = []
    for name in get_semantic_fields(type(node)):
        value = getattr(node, name)
        value_type = type(value)
        if value_type is tuple or value_type is list:
            children += value
        elif value_type in NODE_TYPES:
            children.append(value)
    return children


def walk_scope(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """Yield the descendants of `node`, without entering nested functions, classes and lambdas."""
    stack = get_children(node)[::-1]
    while stack:
        yield (child := stack.pop())
        if type(child) not in _OPAQUE_NODE_TYPES:
            stack += get_children(child)[::-1]
