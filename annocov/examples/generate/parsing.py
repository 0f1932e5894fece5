"""Split an example into the statements that can run and those that cannot."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from annocov.checker import codes
from annocov.scan.syntax.snippets import find_unclosed_construct
from annocov.scan.syntax.validation import find_syntax_error

_CONTINUATION = re.compile(r"\s|#|$|(?:else|elif|except|finally)\b")
_RELATIVE_IMPORT = re.compile(r"(?m)^\s*from\s+\.")
_LINE_NUMBER = re.compile(r" (?:\(detected at|on) line \d+\)?")
_MAX_STATEMENT_LINES = 500


class UnparsableRange(NamedTuple):
    """The 0-based lines `start:end`, which cannot run. `code` is None for newer syntax that mypy can parse."""

    start: int
    end: int
    line_index: int
    column: int
    code: str | None
    message: str


def _find_relative_import(code: str, module: ast.Module) -> ast.ImportFrom | None:
    if not _RELATIVE_IMPORT.search(code):  # much faster than walking the tree
        return None
    return next((node for node in ast.walk(module) if isinstance(node, ast.ImportFrom) and node.level), None)


def _parse_range(lines: list[str], start: int, end: int) -> list[ast.stmt] | UnparsableRange:
    code = "\n".join(lines[start:end]) + "\n"
    try:
        module = ast.parse(code)
        # Compiling executes nothing. It detects errors such as a stray `break`, which are mypy blockers.
        compile(module, "<example>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        index = min(start + (error.lineno or 1) - 1, end - 1)
        # mypy's parser accepts code that `compile` rejects, so consult it only if `ast.parse` failed.
        is_newer_syntax = error.filename != "<example>" and find_syntax_error(code) is None
        column = max(0, (error.offset or 1) - 1)
        message = _LINE_NUMBER.sub("", error.msg)
        return UnparsableRange(start, end, index, column, None if is_newer_syntax else codes.SYNTAX, message)
    except (ValueError, RecursionError, MemoryError) as error:
        return UnparsableRange(start, end, start, 0, codes.SYNTAX, str(error) or "too deeply nested")
    if node := _find_relative_import(code, module):
        message = "a relative import cannot run in an interactive session; use an absolute import"
        return UnparsableRange(start, end, start + node.lineno - 1, node.col_offset, codes.MISC, message)
    return ast.increment_lineno(module, start).body if start else module.body


def _split_statements(lines: list[str], start: int, end: int, output_indexes: set[int]) -> Iterator[tuple[int, int]]:
    first = start
    for index in range(start + 1, end):
        previous = lines[index - 1]
        is_continuation = _CONTINUATION.match(lines[index]) or previous.startswith("@") or previous.endswith("\\")
        if (
            index - 1 in output_indexes
            or index - first >= _MAX_STATEMENT_LINES
            or not (is_continuation or find_unclosed_construct("\n".join(lines[first:index])))
        ):
            yield first, index
            first = index
    yield first, end


def parse_example(
    lines: list[str], start: int, end: int, output_indexes: set[int]
) -> tuple[list[ast.stmt], list[UnparsableRange]]:
    """Parse `lines[start:end]` into statements and unparsable ranges. A statement ends at each of `output_indexes`."""
    result = _parse_range(lines, start, end)
    if not isinstance(result, UnparsableRange):
        return result, []
    statements, unparsable = [], []
    for first, last in _split_statements(lines, start, end, output_indexes):
        parsed = _parse_range(lines, first, last)
        if isinstance(parsed, UnparsableRange) and parsed.code and lines[first][:1].isspace():
            parsed = parsed._replace(message="unexpected indent")
        if isinstance(parsed, UnparsableRange):
            unparsable.append(parsed)
        else:
            statements += parsed
    return statements, unparsable
