"""Find `...` placeholders. They get no ignore, which a reader would copy along with the code."""

import ast
import warnings


def is_ellipsis(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is Ellipsis


def _get_values(node: ast.AST) -> list[ast.expr | None]:
    match node:
        case ast.Call():
            return [*node.args, *(keyword.value for keyword in node.keywords)]
        case ast.Assign() | ast.AnnAssign():
            return [node.value]
        case ast.List() | ast.Set():
            return [*node.elts]
    return []


def find_placeholder_indexes(code: str) -> set[int]:
    """Return the 0-based line indexes of each placeholder and of the start of its call, list or assignment."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
    except SyntaxError:  # mypy may support newer syntax than the running Python
        return set()
    indexes = set()
    for node in ast.walk(tree):
        for value in _get_values(node):
            if value and is_ellipsis(value) and isinstance(node, ast.expr | ast.stmt):
                indexes |= {node.lineno - 1, value.lineno - 1}
    return indexes
