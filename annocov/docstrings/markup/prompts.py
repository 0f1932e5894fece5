"""Split Python and IPython REPL sessions into code and output."""

import re
from collections.abc import Callable
from typing import NamedTuple

from annocov.docstrings.models import MappedLine
from annocov.scan.syntax.snippets import find_unclosed_construct

_MAX_STATEMENT_LINES = 200  # bounds the search for continuation lines without a prompt
_EXCEPTION_PATTERN = re.compile(r'Traceback \(|File "<|[\w.]*(?:Error|Exception)(?::|$)')
_IPYTHON_TRACEBACK = re.compile(r"\w+ +Traceback \(most recent")


class PromptDialect(NamedTuple):
    prompt: re.Pattern[str]
    continuation: re.Pattern[str]


PYTHON = PromptDialect(re.compile(r"\s*(>>>)(?:[ \t]|$)"), re.compile(r"\s*(\.\.\.)(?:[ \t]|$)"))
IPYTHON = PromptDialect(re.compile(r"\s*(In \[[\d ]*\]:)(?:[ \t]|$)"), re.compile(r"\s*(\.{3,}:)(?:[ \t]|$)"))


class ReplSession(NamedTuple):
    """The input lines of a session, with the indexes of those followed by output and by an exception."""

    code: list[MappedLine]
    output_indexes: list[int]
    traceback_indexes: list[int]


def detect_line_dialect(text: str) -> PromptDialect | None:
    """Return the dialect whose prompt starts `text`, if any."""
    if PYTHON.prompt.match(text):
        return PYTHON
    return IPYTHON if IPYTHON.prompt.match(text) else None


def detect_block_dialect(body: list[MappedLine]) -> PromptDialect | None:
    for index, line in enumerate(body):
        if dialect := detect_line_dialect(line.text):
            # Code without prompts may contain a docstring that has some.
            is_quoted = find_unclosed_construct("\n".join(previous.text for previous in body[:index])) == "string"
            return None if is_quoted else dialect
    return None


def is_exception_output(output: str) -> bool:
    return bool(_EXCEPTION_PATTERN.match(output.strip()))


def find_session_end(
    lines: list[MappedLine], start: int, dialect: PromptDialect, is_markup: Callable[[str], bool]
) -> int:
    """Return the end index of the session at `start`, which continues over blank lines until prose or markup."""
    after_blank = False
    last_prompt = start
    for index in range(start + 1, len(lines)):
        text = lines[index].text
        if dialect.prompt.match(text):
            last_prompt = index
        elif is_markup(text) or (
            after_blank and text.strip() and not _is_incomplete(lines[last_prompt:index], text, dialect)
        ):
            return index
        after_blank = not text.strip()
    return len(lines)


def _is_incomplete(statement: list[MappedLine], next_line: str, dialect: PromptDialect) -> bool:
    if len(statement) > _MAX_STATEMENT_LINES:
        return False
    return (
        bool(dialect.continuation.match(next_line))
        or find_unclosed_construct("\n".join(line.text for line in statement)) == "string"
    )


def parse_session(lines: list[MappedLine], dialect: PromptDialect) -> ReplSession:
    code: list[MappedLine] = []
    output_indexes: list[int] = []
    traceback_indexes = []
    input_start = prompt_end = 0
    for line in lines:
        text = line.text.strip()
        in_code = len(code) > input_start
        if prompt := dialect.prompt.match(line.text) or (in_code and dialect.continuation.match(line.text)):
            code.append(line.slice_from(prompt.end()))
            prompt_end = prompt.end(1) + 1
        elif in_code and text and _is_continuation(code[input_start:], line, prompt_end):
            code.append(line.slice_from(min(prompt_end, len(line.text) - len(line.text.lstrip()))))
        elif code and text:
            if in_code:
                output_indexes.append(len(code) - 1)
                input_start = len(code)
            if _is_traceback(text, in_code, dialect):
                traceback_indexes.append(len(code) - 1)
    return ReplSession(code, output_indexes, traceback_indexes)


def _is_traceback(output: str, is_first_line: bool, dialect: PromptDialect) -> bool:
    if dialect is IPYTHON:
        return is_exception_output(output) or bool(_IPYTHON_TRACEBACK.match(output))
    return is_exception_output(output) and (is_first_line or output.startswith("Traceback"))


def _is_continuation(code: list[MappedLine], line: MappedLine, prompt_end: int) -> bool:
    """Return whether `line`, which has no prompt, continues an incomplete statement in `code`, as in xdoctest."""
    is_indented = not line.text[:prompt_end].strip()
    recent_code = "\n".join(previous.text for previous in code[-_MAX_STATEMENT_LINES:])
    if not (is_indented or '"""' in recent_code or "'''" in recent_code):
        return False
    construct = find_unclosed_construct(recent_code)
    return construct == "string" or (construct == "bracket" and is_indented)
