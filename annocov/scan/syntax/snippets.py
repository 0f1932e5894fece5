"""Inspect code snippets that may not be valid Python, such as examples."""

import re
from collections.abc import Iterator
from typing import Literal

from annocov.scan.syntax.lexer import find_delimiter, iter_tokens

_EXAMPLE_MARKERS = (
    *(">>>", "In [", "Example", "```", "~~~", ":::"),
    *("code-block", "code::", ".. test", "plot::", "ipython::", "jupyter-execute::"),
)


def may_contain_examples(text: str) -> bool:
    return any(marker in text for marker in _EXAMPLE_MARKERS)


def find_unclosed_construct(code: str) -> Literal["string", "bracket"] | None:
    """Return "string" if `code` ends inside triple quotes, else "bracket" if it ends inside brackets."""
    depth = 0
    for kind, start, end in iter_tokens(f"{code}\n"):
        if kind == "string" and end > len(code):
            return "string"
        if kind == "operator" and code[start] in "([{":
            depth += 1
        elif kind == "operator" and code[start] in ")]}":
            depth = max(0, depth - 1)
    return "bracket" if depth else None


def find_closing_bracket(code: str, start: int) -> int:
    """Return the offset of the bracket that closes the one before `start`, or else the length of `code`."""
    return find_delimiter(code, start, "")


def has_doubled_brace(code: str) -> bool:
    """Return whether `code` has `{{` outside its strings and comments."""
    return "{{" in code and any(
        kind == "operator" and code.startswith("{{", start) for kind, start, _ in iter_tokens(code)
    )


def iter_string_spans(code: str) -> Iterator[tuple[int, int]]:
    return ((start, end) for kind, start, end in iter_tokens(code) if kind == "string")


def compute_comment_columns(code: str) -> list[int | None]:
    """Return the column where each line's comment starts or would start; None if it cannot."""
    lines = [line.rstrip() for line in code.split("\n")]
    columns = [None if line.endswith("\\") else len(line) for line in lines]
    line_index = offset = 0
    for kind, start, end in iter_tokens(code):
        if kind in ("comment", "string"):
            line_index, offset = line_index + code.count("\n", offset, start), start
            if kind == "comment":
                columns[line_index] = start - code.rfind("\n", 0, start) - 1
            for delta in range(code.count("\n", start, end)):
                columns[line_index + delta] = None
    return columns


_STANDALONE_IGNORE_PATTERN = re.compile(r"\s*#\s*type:\s*ignore\s*(?:#.*)?$")


def is_standalone_ignore(line: str) -> bool:
    """Return whether `line` is only a blanket `type: ignore`, which at the top of a module applies to all of it."""
    return bool(_STANDALONE_IGNORE_PATTERN.match(line))
