"""Convert mypy's columns to character columns. They differ only on lines with non-ASCII text.

mypy's older parser reports UTF-8 byte offsets. Its native parser treats a 1-based character column as a byte count,
and reports how many whole characters those bytes hold. Up to four columns then give the same value, so the
conversion selects the range that is a well-formed expression.
"""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from annocov.checker.diagnostics import Diagnostic, DiagnosticSpan
from annocov.source.text import LineIndex

_START_PATTERN = re.compile(r"""(?<![\w.])\w|(?<![\w)\]}"'])[-+~*(\[{"']|\.\.\.""")
_END_PATTERN = re.compile(r"""(?<=\w)(?!\w)|(?<=[)\]}"'])|(?<=\.\.\.)""")
_STRING_PATTERN = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""")
_BRACKETS_PATTERN = re.compile(r"\([^()\[\]{}]*+\)|\[[^()\[\]{}]*+\]|\{[^()\[\]{}]*+\}")
_DELIMITER_PATTERN = re.compile(r"""[()\[\]{}"',]""")


def _list_columns(line: str, reported: int, is_native_parser: bool) -> range:
    """Return the character columns of `line` for which mypy reports `reported`."""
    if reported < 0 or line.isascii():
        return range(reported, reported + 1)
    if not is_native_parser:
        column = len(line.encode()[:reported].decode(errors="ignore"))
        return range(column, column + 1)
    first, stop = (len(line.ljust(length)[:length].encode()) - 1 for length in (reported + 1, reported + 2))
    return range(min(first, len(line)) if reported else 0, min(stop, len(line) + 1))


def _is_single_expression(code: str) -> bool:
    """Return whether the quotes and brackets in `code` are balanced, with no comma outside them."""
    code, count = _STRING_PATTERN.sub("_", code), 1
    while count:
        code, count = _BRACKETS_PATTERN.subn("_", code)
    return bool(code) and not _DELIMITER_PATTERN.search(code)


def _convert_span(source: LineIndex, span: DiagnosticSpan, is_native_parser: bool) -> DiagnosticSpan:
    if span.line < 1 or span.end_line < 1:
        return span
    first_line, last_line = source.get_line(span.line), source.get_line(span.end_line)
    if first_line.isascii() and last_line.isascii():
        return span
    starts = _list_columns(first_line, span.column, is_native_parser)
    ends = [*_list_columns(last_line, span.end_column, is_native_parser)]
    is_one_line = span.line == span.end_line
    if is_native_parser and is_one_line and span.end_column == span.column + 1:
        ends[:0] = starts  # mypy widens an empty range to one column

    def score_range(columns: tuple[int, int]) -> tuple[int, bool, int]:
        start, end = columns
        boundary_count = bool(_START_PATTERN.match(first_line, start)) + bool(_END_PATTERN.match(last_line, end))
        return boundary_count, is_one_line and _is_single_expression(first_line[start:end]), end - start

    ranges = [(start, end) for start in starts for end in ends if start < end or not is_one_line]
    column, end_column = max(ranges, key=score_range, default=(span.column, span.end_column))
    return replace(span, column=column, end_column=end_column)


def convert_columns(text: str, diagnostics: Iterable[Diagnostic], is_native_parser: bool) -> list[Diagnostic]:
    """Return the `diagnostics` of the file `text` with columns that count characters."""
    if text.isascii():
        return list(diagnostics)
    source = LineIndex(text)
    return [replace(error, span=_convert_span(source, error.span, is_native_parser)) for error in diagnostics]
