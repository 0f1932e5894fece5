"""Trace a value back through the preceding lines by name, since mypy does not report where a type comes from."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from annocov.dotted_names import get_root_name

_DOTTED_NAME = re.compile(
    r"""
    (?: (?<= [)\]] ) \. | (?<! [\w.] ) (?! \w+ = (?!=) ) )   # an attribute of a result, or no keyword
    [^\W\d] \w* (?: \. \w+ )*
    """,
    re.VERBOSE,
)
_BINDING = re.compile(
    r"""
      \b for \b (?P<loop> .*? ) \b in \b
    | \b as \s+ (?P<alias> \w+ )
    | ^ (?P<assigned> [^=(#]* ) = (?!=)
    """,
    re.VERBOSE,
)
_STRING_OR_COMMENT = re.compile(r"""(?<![fF"']) (["']) [^"'\n]* \1 | \# .*""", re.VERBOSE)
_PARENTHESIS = re.compile(r"(?<!\w)(\w*)\(|\)")


def extract_dotted_names(code: str) -> set[str]:
    """Return the dotted names in `code`. A name after a call or subscript keeps its leading dot."""
    return set(_DOTTED_NAME.findall(_STRING_OR_COMMENT.sub("()", code)))


def find_unclosed_call(code: str) -> str:
    """Return the name of the innermost unclosed call in `code`, or an empty string."""
    callees = [""]
    for match in _PARENTHESIS.finditer(_STRING_OR_COMMENT.sub("", code)):
        if match[0] != ")":
            callees.append(match[1] or callees[-1])
        elif len(callees) > 1:
            callees.pop()
    return callees[-1]


def get_root_names(dotted_names: set[str]) -> set[str]:
    return {get_root_name(name) for name in dotted_names} - {""}


@lru_cache(maxsize=4096)  # errors in the same function share lines
def _extract_defs_and_uses(line: str) -> tuple[set[str], set[str]]:
    bound = {
        name for match in _BINDING.finditer(line) for part in match.groups("") for name in extract_dotted_names(part)
    }
    return bound, extract_dotted_names(line)


def trace_source_names(used: set[str], preceding_lines: Sequence[str]) -> Iterator[set[str]]:
    """Yield `used`, then the names on the `preceding_lines` that bind them, and so on transitively."""
    lines = list(map(_extract_defs_and_uses, preceding_lines))
    seen: set[str] = set()
    while used:
        yield used
        seen |= used
        required = used | get_root_names(used)
        used = {name for bound, uses in lines if bound & required for name in uses} - seen
