"""Distinguish intentionally unparsable text from syntax errors."""

import re

from annocov.checker import codes
from annocov.docstrings.models import Example
from annocov.examples.generate.parsing import UnparsableRange
from annocov.scan.syntax.snippets import iter_string_spans

_ELISION_PATTERN = re.compile(
    r"""
      [,(\[{] \s* \.\.\.
    | \.\.\. \s* [,)\]}]
    | [=,(] \s* < [^\W\d] [\w -]* >   # <your key>
    | < (?:tab|TAB|Tab) >
    | : \s* \# [^\n]* (?: \s* \# [^\n]* )* \s* \Z   # a comment in place of a block
    """,
    re.VERBOSE,
)
_OUTSIDE_BODY_ERROR = re.compile(r"'(?:yield|yield from|return|break|continue)' (?:outside|not properly in)")
_SIGNATURE_PATTERN = re.compile(
    r"""
      \s* (?: @[\w.]+ \s+ )+ [\w.]+ \( [^\n]* \) \Z     # decorated, without `def`
    | \s* @[\w.]+ \Z
    | \s* [\w.]+ \( [^\n]* \) \s* -> [^\n]+ \Z         # f(x) -> int
    | \s* [\w.]+ \( [^\n]* (?: \[, | \*, ) [^\n]* \) \Z  # f(x[, y]), f(x, *, y)
    """,
    re.VERBOSE,
)
_OUTPUT_COMMENT = re.compile(r"\s*#.*\b(?:outputs?|prints?|results?|returns?)\b", re.IGNORECASE)
_PROSE_PATTERN = re.compile(r"(?:\.\.\. )?(?:[A-Za-z]+,? ){2}[A-Za-z][^=(\n]*$")
_STATEMENT_KEYWORDS = ("import", "from", "for", "if", "while", "with", "print", "class", "def", "raise")
_MIN_NON_CODE_ERROR_COUNT = 3  # this many syntax errors, covering most of a block, mean that it is not code


def _has_elision(code: str) -> bool:
    strings = [range(start, end) for start, end in iter_string_spans(code)]
    return any(not any(match.start() in span for span in strings) for match in _ELISION_PATTERN.finditer(code))


def find_intentional_fragments(
    example: Example, lines: list[str], unparsable: list[UnparsableRange]
) -> list[UnparsableRange]:
    """Return the `unparsable` ranges that are elided code, prose or output. `lines` ends with `example`'s lines."""
    errors = [part for part in unparsable if part.code == codes.SYNTAX]
    is_mostly_invalid = 2 * sum(part.end - part.start for part in errors) > len(example.code)
    if example.is_unexecuted and len(errors) >= _MIN_NON_CODE_ERROR_COUNT and is_mostly_invalid:
        return errors

    def is_intentional(part: UnparsableRange) -> bool:
        code = "\n".join(lines[part.start : part.end]).rstrip()
        lacks_last_block = code.endswith(":") and not "".join(lines[part.end :]).strip()
        if _PROSE_PATTERN.match(code.lstrip()) and code.split()[0] not in _STATEMENT_KEYWORDS:
            return True
        if _has_elision(code) or (lacks_last_block and part.message.startswith("expected an indented")):
            return True
        preceding = lines[len(lines) - len(example.code) : part.start]
        is_output = any(map(_OUTPUT_COMMENT.match, preceding[-1:]))
        is_fragment = bool(_OUTSIDE_BODY_ERROR.match(part.message) or _SIGNATURE_PATTERN.match(code))
        return example.is_unexecuted and (is_output or is_fragment)

    return list(filter(is_intentional, errors))
