"""Collect the names that a file uses outside annotations and imports."""

import libcst as cst

from annocov.scan.syntax.imports import IMPORT_NODE_TYPES
from annocov.scan.syntax.nodes import get_children, get_string_value
from annocov.scan.syntax.parser import parse_unpruned


def collect_used_names(text: str) -> frozenset[str]:
    """Return the names used in `text`, including strings that are identifiers, as in `__all__`."""
    names = set()
    stack: list[cst.CSTNode] = [parse_unpruned(text).module]
    while stack:
        node = stack.pop()
        if type(node) is cst.Name:
            names.add(node.value)
        elif type(node) is cst.SimpleString:
            names.add(get_string_value(node) or "")
        elif type(node) is cst.Attribute or type(node) is cst.Arg:
            stack.append(node.value)
        elif type(node) is not cst.Annotation and type(node) not in IMPORT_NODE_TYPES:
            stack += get_children(node)
    return frozenset(filter(str.isidentifier, names))
