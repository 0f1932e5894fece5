"""Find the tokens to syntax-highlight in a file."""

import keyword
import re
from collections.abc import Iterator
from typing import Literal

from annocov.scan.syntax.lexer import find_string_end

HighlightKind = Literal["comment", "string", "keyword", "name"]
_HIGHLIGHT_PATTERN = re.compile(
    rf"""(?P<comment> \#[^\n]* )
        | (?P<string> (?:\b[rRbBuUfFtT]{{1,2}})? ["'] )
        | \b(?: (?P<definer> (?:def|class) [ \t]+ ) (?P<name> \w+ )
            | (?P<keyword> {"|".join(keyword.kwlist)} )\b
            | \w+ )""",
    re.VERBOSE,
)


def iter_highlights(text: str, offset: int, end: int) -> Iterator[tuple[HighlightKind, int, int]]:
    """Yield (kind, start, end) for each highlighted token. The kind "name" is a function or class name."""
    while match := _HIGHLIGHT_PATTERN.search(text, offset, end):
        offset = match.end()
        if match.lastgroup == "string":
            offset = min(end, find_string_end(text, offset - 1))
            yield "string", match.start(), offset
        elif match.lastgroup == "name":
            yield "keyword", *match.span("definer")
            yield "name", *match.span("name")
        elif match.lastgroup:
            yield "comment" if match["comment"] else "keyword", *match.span()
