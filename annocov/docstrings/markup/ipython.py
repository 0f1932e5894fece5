"""Replace IPython-only syntax with valid Python."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from annocov.docstrings.models import MappedLine
from annocov.scan.syntax.snippets import find_unclosed_construct

_COMMAND = r"(?: %{1,2}[A-Za-z]\w+ | ![^=] )"  # `%s` is a placeholder, and `!=` an operator
_IPYTHON_SYNTAX = re.compile(
    rf"""(?P<indent>\s*)
    (?: %time \s+ (?P<timed>\w.*)
      | (?P<loader> %(?:run|load|pylab|store) \b )
      | (?P<targets> \w[\w, ]* = \s* ) {_COMMAND}
      | {_COMMAND}
      | \?{{1,2}} [\w.*]+ \s*$ | [\w.*]+ \?{{1,2}} \s*$ | [\w.]+ <TAB>    # help and completion
    )""",
    re.VERBOSE,
)
_PSEUDO_DECORATOR = re.compile(r"\s*@(?P<name>savefig|suppress|verbatim|doctest|okexcept|okwarning)\b")
_CELL_MAGIC = re.compile(r"\s*%%(?!(?:time|timeit|capture|prun|debug)\b)[A-Za-z]")


class ReplacementLine(NamedTuple):
    line_index: int
    line: MappedLine
    has_hidden_code: bool = False  # the replaced line may bind any name


def _translate_line(line: MappedLine, match: re.Match[str]) -> MappedLine:
    if match["timed"]:
        return line.with_text(match["indent"] + match["timed"])
    if match["targets"]:
        return line.with_text(f'{match["indent"]}{match["targets"]}eval("")')
    return line.with_text(f"{match['indent']}pass")


def iter_replacement_lines(code: Sequence[MappedLine]) -> Iterator[ReplacementLine]:
    start = 0  # the first line after the last IPython-only line
    for index, line in enumerate(code):
        match = _IPYTHON_SYNTAX.match(line.text)
        if index < start or not match:
            continue
        preceding_code = "\n".join(previous.text for previous in code[start:index])
        if preceding_code.endswith("\\") or find_unclosed_construct(preceding_code):
            continue
        if _CELL_MAGIC.match(line.text):  # the rest of the cell is not Python
            yield from (ReplacementLine(later, code[later].with_text(""), True) for later in range(index, len(code)))
            return
        yield ReplacementLine(index, _translate_line(line, match), bool(match["loader"]))
        start = index + 1
        while start < len(code) and code[start - 1].text.endswith("\\"):
            yield ReplacementLine(start, code[start].with_text(""))
            start += 1


def strip_pseudo_decorators(body: list[MappedLine]) -> tuple[set[str], list[MappedLine]]:
    """Return the names of the pseudo-decorators in an `ipython` directive's `body`, and `body` with them blanked."""
    names, lines = set(), []
    for line in body:
        if match := _PSEUDO_DECORATOR.match(line.text):
            names.add(match["name"])
        lines.append(line.with_text("") if match else line)
    return names, lines
