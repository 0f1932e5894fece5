"""Find the ends of strings, brackets and statements without parsing.

The pruner relies on this. It accepts any text, runs in linear time, and is exact for valid Python.
"""

import re
from collections.abc import Callable, Generator, Iterator
from functools import cache

WHITESPACE = " \t\f\n\\"  # characters allowed between two tokens
LINE_BREAK = re.compile(r"\n\s*")
_MAX_REGEX_DEPTH = 3  # bracket depth that one match skips; `find_delimiter` counts deeper brackets


def _build_string_pattern(special: str, field: str) -> str:
    patterns = []
    for q in "\"'":
        escape = rf"\\[^{special}]" if special else r"\\."
        patterns.append(rf"{q * 3}(?:[^{q}\\{special}]++|{escape}|{q}(?!{q}{q}){field})*+{q * 3}")
        patterns.append(rf"{q}(?!{q}{q})(?:[^{q}\\\n{special}]++|{escape}{field})*+{q}")
    return "|".join(patterns)


_PLAIN_STRING = _build_string_pattern("", "")
# An f-string with quotes or comments in a replacement field is left to `find_string_end`.
_SIMPLE_FSTRING = _build_string_pattern("{", r"""|\{\{|\{[^"'{}\n#]*+\}""")
STRING_PATTERN = rf"""(?=["'])(?:(?<![fFtT])(?<![fFtT][rR])(?:{_PLAIN_STRING})|{_SIMPLE_FSTRING})"""
_PLAIN_STRING_PATTERN = re.compile(_PLAIN_STRING, re.DOTALL)
_FORMAT_PREFIX_PATTERN = re.compile(r"(?<!\w)(?:[fFtT][rR]?|[rR][fFtT])\Z")
_LITERAL_END_PATTERN = re.compile(r"""\\[^{]|\{\{|\{|\"\"\"|'''|["'\n]""", re.DOTALL)
_BRACE_PATTERN = re.compile("[{}]")
_STATEMENT_PREFIX = r"(?:[ \t\f]*+(?:\#[^\n]*+)?\n)*+(?:[ \t]*+\f)*+([ \t]*+)(?:\\\n[ \t]*+)*+"
_SPACE_PATTERN = re.compile(r"(?:[ \t\f]|\\\n)*+")
_COMPOUND_PATTERN = re.compile(r"(?:if|elif|else|for|while|try|except|finally|with|def|class|async|case)\b")
_TOKEN_PATTERN = re.compile(
    r"""(?P<comment>\#[^\n]*)|(?P<string>[rRbBuUfFtT]{0,2}["'])"""
    r"|(?P<number>\.?\d[\w.]*)|(?P<name>\w+)|(?P<operator>[^\s\\])"
)


def _build_skip_pattern(delimiters: str) -> str:
    """Return a regex for the code before one of `delimiters`, or before a bracket or string that it cannot skip."""
    group = "(?!)"
    for _ in range(_MAX_REGEX_DEPTH):
        group = rf"""[(\[{{](?:[^"'#\\()\[\]{{}}]++|{group}|{STRING_PATTERN}|\#[^\n]*+|\\.?)*+[)\]}}]"""
    comment = "" if "#" in delimiters else r"|\#[^\n]*+"
    return rf"""((?:[^"'#\\()\[\]{{}}{re.escape(delimiters)}]++|{group}|{STRING_PATTERN}|\\.?{comment})*+)"""


@cache
def _compile_skip_matcher(delimiters: str) -> Callable[[str, int], re.Match[str] | None]:
    return re.compile(_build_skip_pattern(delimiters), re.DOTALL).match


def find_delimiter(text: str, offset: int, delimiters: str) -> int:
    """Return the offset of the first of `delimiters` outside strings and brackets, an unmatched closer, or the end."""
    skip, depth = _compile_skip_matcher(delimiters), 0
    while True:
        match = skip(text, offset)
        assert match
        offset = match.end()
        character = text[offset : offset + 1]
        if not character:
            return offset
        if character in "\"'":
            offset = find_string_end(text, offset)
            continue
        if character in "([{":
            depth += 1
        elif not depth:
            return offset
        elif character in ")]}":
            depth -= 1
        elif character == "#":
            offset = find_line_end(text, offset) - 1
        offset += 1


def find_line_end(text: str, offset: int) -> int:
    end = text.find("\n", offset)
    return len(text) if end < 0 else end


def find_string_end(text: str, start: int) -> int:
    """Return the offset after the string whose opening quote is at `start`."""
    quote = text[start] * (3 if text.startswith(text[start] * 3, start) else 1)
    if not _FORMAT_PREFIX_PATTERN.search(text, max(0, start - 2), start):
        match = _PLAIN_STRING_PATTERN.match(text, start)
        return match.end() if match else len(text) if len(quote) == 3 else find_line_end(text, start)
    offset = start + len(quote)
    while match := _LITERAL_END_PATTERN.search(text, offset):
        if match[0].startswith(quote):
            return match.start() + len(quote)
        if match[0] == "\n" and len(quote) == 1:
            return match.start()
        offset = _find_field_end(text, match.end()) if match[0] == "{" else match.end()
    return len(text)


def _find_field_end(text: str, offset: int) -> int:
    offset = find_delimiter(text, offset, ":")
    while brace := _BRACE_PATTERN.search(text, offset):
        if brace[0] == "}":
            return brace.end()
        offset = _find_field_end(text, brace.end())
    return len(text)


def find_header_end(text: str, offset: int) -> int:
    """Return the offset of the colon that ends a compound statement's header, or else of the statement's end."""
    start = offset
    while True:
        offset = find_delimiter(text, offset, ":\n#;")
        if not text.startswith(":", offset):
            return offset
        if not (text.startswith(":=", offset) or has_open_lambda(text[start:offset])):
            return offset
        offset += 1


def has_open_lambda(code: str) -> bool:
    """Return whether `code` ends in a lambda's parameters, which own any `:`, `,` and `=`."""
    if "lambda" not in code:
        return False
    depth = lambda_count = 0
    for _, start, end in iter_tokens(code):
        token = code[start:end]
        depth += (token in "([{") - (token in ")]}")
        if not depth:
            lambda_count = max(0, lambda_count + (token == "lambda") - (token == ":"))
    return lambda_count > 0


def iter_statements(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield (indent, offset, code) for each simple statement and each header, which ends in a colon."""
    offset, length = 0, len(text)
    match_statement = re.compile(_STATEMENT_PREFIX + _build_skip_pattern("\n#;"), re.DOTALL).match
    while True:
        match = match_statement(text, offset)
        assert match
        (indent, code), start, end = match.groups(), match.start(2), match.end()
        if start >= length:
            return
        # Fast path: most statements end their line, so `match` covers the entire statement.
        if text.startswith("\n", end) and (code[-1:] == ":" or (code[-1:] > " " and not _COMPOUND_PATTERN.match(code))):
            yield len(indent), start, code
            offset = end + 1
        else:
            offset = yield from _split_logical_line(text, start, len(indent))


def _split_logical_line(text: str, start: int, indent: int) -> Generator[tuple[int, int, str], None, int]:
    """Yield the statements of the logical line at `start`, and return the offset of the next line."""
    while True:
        end = find_delimiter(text, start, "\n#;")
        code, has_more = text[start:end].rstrip(WHITESPACE), text.startswith(";", end)
        if not code.endswith(":") and _COMPOUND_PATTERN.match(code):
            colon = find_header_end(code, 0)
            # `case: int = 1` declares a variable.
            if colon < len(code) and not re.match(r"case\s*(?:[:=.,]|$)", code):
                yield indent, start, code[: colon + 1]
                indent, end, code, has_more = indent + 1, start + colon, "", True
        if code:
            yield indent, start, code
        if not has_more:
            return find_line_end(text, end) + 1
        space = _SPACE_PATTERN.match(text, end + 1)
        assert space
        start = space.end()


def split_assignment(code: str) -> tuple[str, str | None]:
    """Split `code` into targets and value at its last assignment sign. The `+` of `+=` stays with the targets."""
    split_offset, offset = None, 0
    while True:
        start, offset = offset, find_delimiter(code, offset, "=")
        if offset >= len(code) or has_open_lambda(code[start:offset]):
            break
        prefix = code[max(0, offset - 2) : offset]
        if code.startswith("==", offset):
            offset += 1
        elif not prefix.endswith(("!", "<", ">", ":")) or prefix in ("<<", ">>"):
            split_offset = offset
        offset += 1
    return (code, None) if split_offset is None else (code[:split_offset], code[split_offset + 1 :].strip(WHITESPACE))


def iter_tokens(text: str, start: int = 0, end: int | None = None) -> Iterator[tuple[str, int, int]]:
    """Yield (kind, start, end). An operator is one character, and a string includes its prefix."""
    end = len(text) if end is None else end
    while match := _TOKEN_PATTERN.search(text, start, end):
        kind = match.lastgroup or ""
        start = find_string_end(text, match.end() - 1) if kind == "string" else match.end()
        yield kind, match.start(), start
