"""Locate each name of a `from` import. This parses the entire file with libcst's position metadata."""

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from annocov.scan.queries.facts import ImportPosition
from annocov.scan.syntax.imports import parse_import
from annocov.scan.syntax.parser import parse_unpruned


def collect_import_positions(text: str) -> list[ImportPosition]:
    ranges = MetadataWrapper(parse_unpruned(text).module, unsafe_skip_copy=True).resolve(PositionProvider)
    positions = []
    for node, node_range in ranges.items():
        if isinstance(node, (cst.ImportFrom, cst.LazyImportFrom)) and not isinstance(node.names, cst.ImportStar):
            for alias, imported in zip(node.names, parse_import(node), strict=True):
                start = ranges[alias.name].start
                positions.append(ImportPosition(imported.name, node_range.start.line, start.line, start.column))
    return positions
