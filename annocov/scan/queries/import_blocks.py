"""Find a file's leading import blocks. Only they and the docstring are parsed."""

import re
from itertools import dropwhile, takewhile
from typing import Any

import libcst as cst

from annocov.scan.queries.facts import ImportBlock, ImportLayout, ImportMemberSpan, LogicalImportLine
from annocov.scan.syntax.cursor import SourceCursor
from annocov.scan.syntax.imports import parse_import
from annocov.scan.syntax.nodes import get_string_value
from annocov.scan.syntax.statements import StatementSpan, split_statements, walk_statements
from annocov.source.text import LineIndex

_IMPORT_PATTERN = re.compile(r"(?:import|from)\b")
_DEFINITION_PATTERN = re.compile(r"(?:async[\s\\]+)?(?:def|class)\b")
_TYPE_CHECKING_PATTERN = re.compile(r"if\s+(?:\w+\.)?TYPE_CHECKING\s*:")
_STRING_START_PATTERN = re.compile(r"""\(|[rRuU]?["']""")
_SAME_LINE_PATTERN = re.compile(r"(?:[ \t\f;]|\\\n)*")
_DEFAULT_INDENT = "    "
_HEADER_LINE_COUNT = 2  # the lines that can hold a shebang or an encoding declaration

_LogicalLine = list[StatementSpan]


def _group_logical_lines(statements: list[StatementSpan], text: str) -> list[_LogicalLine]:
    lines: list[_LogicalLine] = []
    for span in statements:
        if lines and _SAME_LINE_PATTERN.fullmatch(text, lines[-1][-1].end, span.start):
            lines[-1].append(span)
        else:
            lines.append([span])
    return lines


def _is_import(line: _LogicalLine) -> bool:
    return all(_IMPORT_PATTERN.match(span.code) for span in line)


def _has_no_definition(line: _LogicalLine) -> bool:
    return not any(_DEFINITION_PATTERN.match(span.code) for span in walk_statements(line))


def _is_docstring(statement: StatementSpan) -> bool:
    if not _STRING_START_PATTERN.match(statement.code):
        return False
    node = _parse_span(statement)
    return type(node) is cst.Expr and get_string_value(node.value) is not None


def _parse_span(statement: StatementSpan) -> Any:
    return cst.ensure_type(cst.parse_statement(statement.code), cst.SimpleStatementLine).body[0]


def _find_first_line(statement: StatementSpan, lines: LineIndex) -> int:
    """Return the first line of `statement`, with the comments above it unless they start the file."""
    code_line = first_line = lines.get_position(statement.start)[0]
    while first_line > 1 and lines.get_line(first_line - 1).lstrip().startswith("#"):
        first_line -= 1
    return code_line if first_line <= _HEADER_LINE_COUNT else first_line


def _locate_members(node: Any, statement: StatementSpan, text: str) -> tuple[ImportMemberSpan, ...]:
    if type(node) is not cst.ImportFrom or isinstance(node.names, cst.ImportStar):
        return ()
    keyword = re.search(r"\bimport\b", statement.code)
    assert keyword
    cursor, members = SourceCursor(text, statement.start + keyword.end()), []
    for alias, imported in zip(node.names, parse_import(node), strict=True):
        start = cursor.advance_past(imported.member)
        if alias.asname:
            cursor.advance_past("as")
            cursor.advance_past(imported.name)
        members.append(ImportMemberSpan(imported.member, start, cursor.offset))
    return tuple(members)


def _build_line(line: _LogicalLine, lines: LineIndex, anchor_line: int) -> LogicalImportLine:
    node = _parse_span(line[0])
    first = parse_import(node)[0]
    return LogicalImportLine(
        first_line=max(_find_first_line(line[0], lines), anchor_line + 1),
        last_line=lines.get_position(line[-1].end)[0],
        module=first.module if first.member else first.fullname,
        is_from_import=bool(first.member),
        members=_locate_members(node, line[0], lines.text) if len(line) == 1 else (),
    )


def _build_block(body: list[_LogicalLine], lines: LineIndex, anchor_line: int, indent: str) -> ImportBlock:
    """Build the first block of imports in `body` before any `def` or `class`."""
    leading_lines = takewhile(_has_no_definition, body)
    imports = takewhile(_is_import, dropwhile(lambda line: not _is_import(line), leading_lines))
    return ImportBlock(anchor_line, indent, tuple(_build_line(line, lines, anchor_line) for line in imports))


def _get_body_indent(statement: StatementSpan, lines: LineIndex) -> str:
    """Return the indentation of the block of `statement`, or an empty string if it has no indented block."""
    if not statement.body:
        return ""
    line, column = lines.get_position(statement.body[0].start)
    indent = lines.get_line(line)[:column]
    return indent if indent.isspace() else ""


def _find_checking_block(statements: list[StatementSpan], lines: LineIndex) -> ImportBlock | None:
    for span in statements:
        if span.body and _TYPE_CHECKING_PATTERN.fullmatch(span.code) and (indent := _get_body_indent(span, lines)):
            anchor_line = lines.get_position(span.start + len(span.code))[0]
            return _build_block(_group_logical_lines(span.body, lines.text), lines, anchor_line, indent)
    return None


def read_import_layout(text: str) -> ImportLayout:
    statements, lines = split_statements(text), LineIndex(text)
    body = _group_logical_lines(statements, text)
    anchor_line, can_add_future = 0, True
    if statements and _is_docstring(statements[0]):
        first, *body = body
        anchor_line, can_add_future = lines.get_position(first[-1].end)[0], len(first) == 1
    elif statements:
        anchor_line = _find_first_line(statements[0], lines) - 1
    indent = next(filter(None, (_get_body_indent(statement, lines) for statement in statements)), _DEFAULT_INDENT)
    return ImportLayout(
        _build_block(body, lines, anchor_line, ""), _find_checking_block(statements, lines), can_add_future, indent
    )
