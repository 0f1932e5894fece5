"""Parse the code-related directives of reStructuredText.

docutils is not used: it records no columns, and drops the body of an unknown directive.
"""

import re

from annocov.docstrings.markup.block import MarkupBlock, extract_group
from annocov.docstrings.models import MappedLine
from annocov.docstrings.text import measure_indent

DIRECTIVE = re.compile(
    r"""\s* (?: (?:[-*+]|\d+[.)]) \s+ )*    # bullets
    \.\. \s+
    (?P<name> code-block | code | sourcecode | highlight | ipython | plot | jupyter-execute
            | doctest | testcode | testsetup | testcleanup | testoutput | invisible-code-block )
    (?: \s?:: | (?<=invisible-code-block): )    # Sybil's is a comment
    \s* (?P<argument>.*)""",
    re.IGNORECASE | re.VERBOSE,
)


def parse_directive(lines: list[MappedLine], start: int, base_indent: int) -> MarkupBlock | None:
    """Parse the directive at `lines[start]`, if any. `base_indent` is the implicit indentation of `lines[0]`."""
    line = lines[start]
    match = DIRECTIVE.match(line.text)
    if not match:
        return None
    indent = len(line.text[: line.text.index("..")].expandtabs())
    if match["name"].lower() == "highlight":
        end = start + 1
    else:
        end = _find_block_end(lines, start + 1, indent + base_indent if start == 0 else indent)
    return MarkupBlock(
        extract_group(line, match, "name"), extract_group(line, match, "argument"), lines[start + 1 : end], end
    )


def _find_block_end(lines: list[MappedLine], start: int, indent: int) -> int:
    """Return the index of the first non-blank line from `start` that is indented by at most `indent`."""
    for index in range(start, len(lines)):
        if lines[index].text.strip() and measure_indent(lines[index].text) <= indent:
            return index
    return len(lines)
