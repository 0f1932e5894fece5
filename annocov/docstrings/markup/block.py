"""The representation of a block that all markup formats share."""

import re
from typing import NamedTuple

from annocov.docstrings.models import MappedLine
from annocov.docstrings.text import measure_indent

CODE_BLOCK = "code-block"  # the directive equivalent to a plain fence
INVISIBLE_CODE_BLOCK = "invisible-code-block"
_OPTION_PATTERN = re.compile(r"\s*:(?:(?P<name>[\w-]+):)?(?:\s|$)")  # in MyST, a lone `:` continues a value
_WORD_PATTERN = re.compile(r"[\w+-]*")


class MarkupBlock(NamedTuple):
    """A directive or fence. `end` is the index of the first line after it."""

    directive: MappedLine
    argument: MappedLine
    body: list[MappedLine]
    end: int
    yaml_options: tuple[MappedLine, ...] = ()  # MyST's options between `---` lines

    @property
    def name(self) -> str:
        return self.directive.text.lower()

    @property
    def language(self) -> MappedLine:
        match = _WORD_PATTERN.match(self.argument.text)
        assert match
        return self.argument.with_text(match[0])


def extract_group(line: MappedLine, match: re.Match[str], group: str) -> MappedLine:
    return line.slice_from(match.start(group)).with_text(match[group])


def split_options(body: list[MappedLine]) -> tuple[set[str], list[MappedLine]]:
    """Return the names of the leading `:name: value` options of `body`, and the remaining lines."""
    names = set()
    option_indent = None  # set while a value may continue on the next line
    for index, line in enumerate(body):
        text = line.text.strip()
        if option := _OPTION_PATTERN.match(line.text):
            names.add(option["name"] or "")
            option_indent = measure_indent(line.text) if line.text[option.end() :].strip() else None
        elif not text:
            option_indent = None
        elif option_indent is None or measure_indent(line.text) <= option_indent or text.startswith(">>>"):
            return names, body[index:]
    return names, []
