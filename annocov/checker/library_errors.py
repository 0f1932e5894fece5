"""Map mypy's errors in the library from the shadow tree back to the project's files."""

import re
from bisect import bisect_right
from dataclasses import dataclass

from msgspec.structs import replace

from annocov.checker.comments import find_lines_ignored_by_other_checkers
from annocov.checker.diagnostics import Diagnostic, DiagnosticSpan
from annocov.checker.stripped_source import StrippedSource, strip_docstrings
from annocov.findings import FileIssue
from annocov.source.text import LineIndex

_DEFINITION_PATTERN = re.compile(r"\s*(?:@|(?:async\s+)?def\s|class\s)")


@dataclass(frozen=True)
class LibraryErrors:
    """The result of checking the library. mypy treated `any_modules` as empty or as `Any`."""

    diagnostics: dict[str, list[Diagnostic]]
    checked_paths: list[str]
    suppressed_files: list[FileIssue]
    blocked_files: list[FileIssue]
    any_modules: list[str]
    inline_options: dict[str, list[str]]  # of the checked files that have any


def map_to_source(source: LineIndex, stripped: StrippedSource, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    stripped_lines = LineIndex(strip_docstrings(source.text, stripped.docstring_spans))
    ends, shifts = [0], [0]  # from stripped offset `ends[i]` on, add `shifts[i]` to get the source offset
    for start, end in stripped.docstring_spans:
        ends.append(start - shifts[-1] + 1)
        shifts.append(end - ends[-1])

    def map_position(line: int, column: int) -> tuple[int, int]:
        if line < 1:
            return line, column
        offset = stripped_lines.get_offset(line) + min(max(column, 0), len(stripped_lines.get_line(line)))
        new_line, new_column = source.get_position(offset + shifts[bisect_right(ends, offset) - 1])
        return new_line, new_column if column >= 0 else column

    return [
        replace(
            error,
            span=DiagnosticSpan(
                *map_position(error.span.line, error.span.column),
                *map_position(error.span.end_line, error.span.end_column),
            ),
        )
        for error in diagnostics
    ]


def drop_ignored_errors(source: LineIndex, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """Return the `diagnostics` whose first and last lines have no ignore comment of another type checker."""
    ignored_lines = find_lines_ignored_by_other_checkers(source.text)

    def is_ignored(span: DiagnosticSpan) -> bool:
        # The span of an error about a definition includes its body, whose last line is unrelated.
        return span.line in ignored_lines or (
            span.end_line in ignored_lines and not _DEFINITION_PATTERN.match(source.get_line(span.line))
        )

    return [error for error in diagnostics if not is_ignored(error.span)]
