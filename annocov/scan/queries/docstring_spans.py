"""Find a file's documentation strings without parsing it. Ambiguous strings are skipped."""

import re
from collections.abc import Iterator

from annocov.scan.syntax.lexer import find_string_end, iter_statements
from annocov.scan.syntax.snippets import iter_string_spans

_OPENING_QUOTE_PATTERN = re.compile(r"""[rRuU]?("{3}|'{3}|["'])""")
_FORMATTING_PATTERN = re.compile(r"[\s)]*(?:%|\.format\b)")


def _get_content_span(code: str, start: int, end: int) -> tuple[int, int] | None:
    """Return the span inside the quotes of the plain string literal at `start`."""
    match = _OPENING_QUOTE_PATTERN.match(code, start)
    return (match.end(), end - len(match[1])) if match else None


def _iter_statement_spans(code: str) -> Iterator[tuple[int, int] | None]:
    match = _OPENING_QUOTE_PATTERN.match(code)
    if match and find_string_end(code, match.start(1)) == len(code):
        yield _get_content_span(code, 0, len(code))
    elif ">>> " in code:  # as in `add_docstr(f, "...")`
        for start, end in iter_string_spans(code):
            literal = code[start:end]
            if ">>> " in literal and "\n" in literal and not _FORMATTING_PATTERN.match(code, end):
                yield _get_content_span(code, start, end)


def find_docstring_spans(text: str) -> list[tuple[int, int]]:
    """Return the content span of each string statement, and of each multiline string with a `>>>` prompt."""
    return [
        (offset + span[0], offset + span[1])
        for _, offset, code in iter_statements(text)
        for span in _iter_statement_spans(code)
        if span and span[0] <= span[1]
    ]
