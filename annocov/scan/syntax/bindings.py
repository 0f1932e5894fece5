"""Find the names that a node binds."""

from collections.abc import Iterator
from typing import Any

import libcst as cst

from annocov.scan.syntax.imports import IMPORT_NODE_TYPES, parse_import
from annocov.scan.syntax.nodes import get_targets, iter_target_names, walk_scope

BINDING_NODE_TYPES: set[type[cst.CSTNode]] = {
    *(cst.Assign, cst.AnnAssign, cst.AugAssign, cst.NamedExpr, cst.TypeAlias, cst.Del, cst.For, cst.With),
    *(cst.ExceptHandler, cst.ExceptStarHandler, cst.MatchAs, cst.MatchStar, cst.MatchMapping),
    *(cst.FunctionDef, cst.ClassDef, *IMPORT_NODE_TYPES),
}


def get_bound_names(node: Any) -> list[str]:
    """Return the dotted names that `node` binds, declares or deletes, excluding those of its descendants."""
    if type(node) not in BINDING_NODE_TYPES:  # faster than the `isinstance` calls of `match`
        return []
    targets: list[Any]
    match node:
        case cst.Import() | cst.ImportFrom() | cst.LazyImport() | cst.LazyImportFrom():
            return [imported.name for imported in parse_import(node)]
        case cst.FunctionDef() | cst.ClassDef() | cst.MatchAs() | cst.MatchStar():
            targets = [node.name]
        case cst.ExceptHandler() | cst.ExceptStarHandler():
            targets = [node.name and node.name.name]
        case cst.MatchMapping():
            targets = [node.rest]
        case cst.NamedExpr():
            targets = [node.target]
        case _:
            targets = get_targets(node)
    return [name for target in targets if target for name in iter_target_names(target)]


def iter_local_names(function: cst.FunctionDef) -> Iterator[str]:
    """Yield a name for each binding in the body of `function`, excluding nested scopes."""
    return (name for node in walk_scope(function.body) for name in get_bound_names(node))
