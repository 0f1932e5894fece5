"""Parse a file with libcst, pruned or unpruned, and map its statements to source spans."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import libcst as cst

from annocov.scan.syntax.libcst_patches import patch_libcst
from annocov.scan.syntax.nodes import PARSE_ERRORS, get_body, get_clauses
from annocov.scan.syntax.pruner import prune_source
from annocov.scan.syntax.statements import StatementSpan, split_statements, walk_statements
from annocov.source.text import LineIndex
from annocov.source.tree import UnreadableFileError

patch_libcst()

_FUNCTION_PATTERN = re.compile(r"(?:async\s+)?def\b")


@dataclass(frozen=True)
class ParsedModule:
    """A tree with a span per statement and clause. libcst's positions would take three times as long as parsing."""

    module: cst.Module
    lines: LineIndex
    spans: dict[cst.CSTNode, StatementSpan]

    def get_line_number(self, node: cst.CSTNode) -> int:
        return self.lines.get_position(self.spans[node].start)[0]


def _collect_statements(body: Sequence[cst.CSTNode], nodes: list[cst.CSTNode]) -> list[cst.CSTNode]:
    """Append the statements and clauses of `body` to `nodes` in source order."""
    for node in body:
        if type(node) is cst.SimpleStatementLine:
            nodes += node.body
        elif isinstance(node, cst.BaseSmallStatement):
            nodes.append(node)
        else:
            for clause in get_clauses(node):
                nodes.append(clause)
                _collect_statements(get_body(clause), nodes)
    return nodes


def _parse_with_spans(text: str, code: str, spans: list[StatementSpan]) -> ParsedModule:
    try:
        module = cst.parse_module(code)
    except PARSE_ERRORS as error:
        raise UnreadableFileError(f"libcst cannot parse it: {str(error).splitlines()[0]}") from None
    return ParsedModule(module, LineIndex(text), dict(zip(_collect_statements(module.body, []), spans, strict=True)))


@lru_cache(maxsize=1)  # for the next job on the same file
def parse_unpruned(text: str) -> ParsedModule:
    return _parse_with_spans(text, text, list(walk_statements(split_statements(text))))


def _iter_function_bodies(statements: list[StatementSpan]) -> Iterator[tuple[int, int]]:
    for statement in statements:
        if statement.body and _FUNCTION_PATTERN.match(statement.code):
            yield statement.body[0].start, statement.end
        else:
            yield from _iter_function_bodies(statement.body or [])


def parse_without_function_bodies(text: str) -> ParsedModule:
    """Parse `text` with each function body replaced by a padded `0`, so that all offsets stay valid."""
    parts: list[str] = []
    offset = 0
    for start, end in _iter_function_bodies(split_statements(text)):
        parts += text[offset:start], "0".ljust(end - start)
        offset = end
    code = "".join([*parts, text[offset:]])
    return _parse_with_spans(text, code, list(walk_statements(split_statements(code))))


def parse_pruned(text: str) -> ParsedModule:
    try:
        return _parse_with_spans(text, *prune_source(text))
    except UnreadableFileError:
        return parse_unpruned(text)  # so that the error has the original line number
