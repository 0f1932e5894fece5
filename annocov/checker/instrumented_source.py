"""A copy of a test file for mypy, with inserted code that gives values their types or reveals them."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import astuple, replace

from annocov.checker.diagnostics import Diagnostic, DiagnosticSpan
from annocov.checker.stripped_source import strip_docstrings
from annocov.source.text import LineIndex

ANY_VALUE = "_annocov_any"
_ALIAS_PREFIX = "_annocov_module_"
_ALIAS_PATTERN = re.compile(rf"{_ALIAS_PREFIX}(\w+)")
_DOT = "_0dot0_"
DIRECTIVE_PATTERN = re.compile(r"#(?=\s*(?:type:\s*ignore|mypy:))")  # these comments suppress notes too
# An inline option overrides the project's settings. With redefinition, a variable has the type of its latest value.
_EPILOGUE = f"""

# mypy: check-untyped-defs, allow-redefinition, local-partial-types, strict-optional
# mypy: enable-error-code="arg-type,dict-item,index,list-item,misc,operator"
import typing as _annocov_typing
{ANY_VALUE}: _annocov_typing.Any
_annocov_T = _annocov_typing.TypeVar("_annocov_T")
def _annocov_await(value: _annocov_typing.Awaitable[_annocov_T]) -> _annocov_T: ...
def _annocov_context(value: _annocov_T) -> _annocov_typing.ContextManager[_annocov_T]: ...
def _annocov_async_context(value: _annocov_T) -> _annocov_typing.AsyncContextManager[_annocov_T]: ...
"""


class Wrapper(NamedTuple):
    """Text to insert before `start` and after `end`. Of two wrappers with equal offsets, the earlier one is outside."""

    start: int
    end: int
    prefix: str
    suffix: str = ""


def get_module_alias(module: str) -> str:
    """Return the name by which inserted code can use `module`."""
    is_importable = all(part.isidentifier() for part in module.split("."))
    return _ALIAS_PREFIX + module.replace(".", _DOT) if is_importable else ANY_VALUE


def format_instance(module: str, class_name: str) -> str:
    return f"_annocov_typing.cast({get_module_alias(module)}.{class_name}, 0)"


def format_await(code: str) -> str:
    return f"_annocov_await({code})"


def format_context_manager(code: str, is_async: bool) -> str:
    return f"_annocov_{'async_' * is_async}context({code})"


def format_union(codes: Iterable[str]) -> str:
    return f" if {ANY_VALUE} else ".join(codes)


def override_type(start: int, end: int, code: str) -> Wrapper:
    """Give the expression from `start` to `end` the type of `code`. mypy still checks the expression."""
    return Wrapper(start, end, "((", f"), {code})[1]")


def reveal_type(start: int, end: int) -> Wrapper:
    """Reveal the type of an expression, on a line of its own since mypy merges equal notes on one line."""
    return Wrapper(start, end, "reveal_type(\n(", "))")


class InstrumentedSource:
    """`text` is `source` with `wrappers`, and without the comments that silence mypy."""

    def __init__(self, source: LineIndex, wrappers: list[Wrapper]) -> None:
        self._source = source
        wrappers = [
            *wrappers,
            *(Wrapper(match.end(), match.end(), ".") for match in DIRECTIVE_PATTERN.finditer(source.text)),
        ]
        # At one offset, suffixes come first, and the prefix of an empty wrapper precedes the others.
        insertions = [
            (start, 1 + (end > start), -end, rank, prefix) for rank, (start, end, prefix, _) in enumerate(wrappers)
        ]
        insertions += [
            (end, 0, -start, -rank, suffix) for rank, (start, end, _, suffix) in enumerate(wrappers) if suffix
        ]
        # The source offset `_source_offsets[i]` is preceded by inserted text from `_starts[i]` to `_ends[i]`.
        self._source_offsets, self._starts, self._ends = [0], [0], [0]
        self.wrappers_by_line: dict[int, Wrapper] = {}  # of those whose prefix starts a line
        parts, line = list[str](), 1
        for offset, phase, _, rank, inserted in sorted(insertions):
            parts += source.text[self._source_offsets[-1] : offset], inserted
            line += parts[-2].count("\n") + inserted.count("\n")
            if phase == 2 and "\n" in inserted:
                self.wrappers_by_line[line] = wrappers[rank]
            self._source_offsets.append(offset)
            self._starts.append(self._ends[-1] + len(parts[-2]))
            self._ends.append(self._starts[-1] + len(inserted))
        body = strip_docstrings("".join([*parts, source.text[self._source_offsets[-1] :]]), ())
        aliases = sorted(set(_ALIAS_PATTERN.findall("".join(parts[1::2]))))
        imports = "".join(f"import {alias.replace(_DOT, '.')} as {_ALIAS_PREFIX}{alias}\n" for alias in aliases)
        self.text = body + _EPILOGUE + imports

    def _find_source_range(self, start: int, end: int) -> tuple[int, int] | None:
        """Return the source offsets for the offsets `start` and `end` of `text`, or None for code that was inserted."""
        source_start, source_end = self._get_source_offset(start), self._get_source_offset(end)
        return (source_start, source_end) if source_start < source_end <= len(self._source.text) else None

    def _get_source_offset(self, offset: int) -> int:
        index = bisect_right(self._starts, offset) - 1
        return self._source_offsets[index] + max(offset - self._ends[index], 0)

    def map_diagnostics(self, diagnostics: list[Diagnostic]) -> Iterator[Diagnostic]:
        """Yield those of `diagnostics` that are about the source, with their positions in it."""
        lines = LineIndex(self.text)
        for error in diagnostics:
            line, column, end_line, end_column = astuple(error.span)
            if min(line, end_line) < 1:
                continue
            offsets = self._find_source_range(lines.get_offset(line) + column, lines.get_offset(end_line) + end_column)
            if offsets:
                start, end = map(self._source.get_position, offsets)
                yield replace(error, span=DiagnosticSpan(*start, *end))
