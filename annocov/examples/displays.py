"""Merge the errors for the items of one list, set or dict display."""

import ast
from collections.abc import Iterator

from msgspec.structs import replace

from annocov.checker.codes import COLLECTION_ITEM_CODES
from annocov.examples.units import CheckUnit, ExampleDiagnostic
from annocov.findings import pluralize


def _iter_items(node: ast.AST) -> Iterator[ast.expr]:
    """Yield the items of the display `node`, and those of the displays among them."""
    if isinstance(node, ast.List | ast.Set | ast.Dict | ast.Tuple):
        for item in ast.iter_child_nodes(node):
            if isinstance(item, ast.expr):
                yield item
                yield from _iter_items(item)


def _index_displays(code: str) -> dict[tuple[int, int | None], ast.AST]:
    """Return the outermost display around each item in `code`, by the item's line index and column."""
    displays: dict[tuple[int, int | None], ast.AST] = {}
    try:
        tree = ast.parse(code)
    except SyntaxError, RecursionError, MemoryError:
        return displays
    for node in ast.walk(tree):
        if isinstance(node, ast.List | ast.Set | ast.Dict):
            for item in _iter_items(node):
                displays.setdefault((item.lineno - 1, item.col_offset), node)
    return displays


def merge_item_errors(unit: CheckUnit, errors: list[ExampleDiagnostic]) -> list[ExampleDiagnostic]:
    """Return `errors` with only the first for each display. Its hint counts the others."""
    if sum(error.code in COLLECTION_ITEM_CODES for error in errors) < 2:
        return errors
    displays = _index_displays(unit.example_module.code)
    groups: dict[object, list[ExampleDiagnostic]] = {}
    for index, error in enumerate(errors):
        display = displays.get((error.line_index, error.column)) if error.code in COLLECTION_ITEM_CODES else None
        groups.setdefault(display or index, []).append(error)
    merged = []
    for first, *others in groups.values():
        if others:
            note = f"mypy rejects {pluralize(len(others), 'more item')} of this collection"
            hint = "\n".join(filter(None, [first.diagnostic.hint, note]))
            merged.append(first._replace(diagnostic=replace(first.diagnostic, hint=hint)))
        else:
            merged.append(first)
    return merged
