"""Decode string literals into lines that map back to source positions."""

import re
from contextlib import suppress

from annocov.docstrings.models import MappedLine
from annocov.scan.facts import DocstringSpan, FormatStyle, StringSpan
from annocov.source.text import LineIndex

_ESCAPE = r"\\(?:\n|[0-7]{1,3}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|N\{[^}]*\}|[\\'\"abfnrtv])"
_FORMAT_ESCAPES: dict[FormatStyle, list[str]] = {"none": [], "braces": [r"\{\{", r"\}\}"], "percent": ["%%"]}


def _compile_escape_pattern(literal: StringSpan) -> re.Pattern[str]:
    """Return a pattern for the newlines and escape sequences of `literal`."""
    patterns = ["\n", *_FORMAT_ESCAPES[literal.format_style]]
    if not literal.is_raw:
        patterns.append(_ESCAPE)
    return re.compile("|".join(patterns))


def _decode_escape(sequence: str) -> str:
    if sequence[0] != "\\":
        return sequence[0]
    with suppress(UnicodeError):
        # A lone surrogate cannot be written to a file.
        return sequence.encode().decode("unicode_escape").encode(errors="replace").decode()
    return "?"


def read_docstring_lines(source: LineIndex, docstring: DocstringSpan) -> list[MappedLine]:
    lines: list[MappedLine] = []
    text = ""
    source_map: list[tuple[int, int, int]] = []

    def record_position(offset: int) -> None:
        if source_map and source_map[-1][0] == len(text):
            source_map.pop()
        source_map.append((len(text), *source.get_position(offset)))

    for literal in docstring.literals:
        start, end = literal.start, literal.end
        record_position(start)
        for match in _compile_escape_pattern(literal).finditer(source.text, start, end):
            text += source.text[start : match.start()]
            start = match.end()
            if (value := _decode_escape(match[0])) == "\n":
                lines.append(MappedLine(text, *source_map[0][1:], tuple(source_map[1:])))
                text, source_map = "", []
            else:
                text += value
            record_position(start)
        text += source.text[start:end]
    if source_map:
        lines.append(MappedLine(text, *source_map[0][1:], tuple(source_map[1:])))
    return lines


def split_page_lines(text: str) -> list[MappedLine]:
    return [MappedLine(line, line_number, 0) for line_number, line in enumerate(text.split("\n"), 1)]


def get_docstring_indent(source: LineIndex, docstring: DocstringSpan) -> int:
    """Return the indentation of the source line on which `docstring` starts."""
    return measure_indent(source.get_line(source.get_position(docstring.start)[0]))


def measure_indent(text: str) -> int:
    text = text.expandtabs()
    return len(text) - len(text.lstrip())
