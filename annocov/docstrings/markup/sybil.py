"""Parse Sybil's invisible code blocks in Markdown, which are HTML or MyST comments."""

import re

from annocov.docstrings.markup.block import MarkupBlock, extract_group
from annocov.docstrings.models import MappedLine

_BLOCK_START = re.compile(r"\s*(?P<comment><!--+|%)\s*(?P<name>invisible-code-block)::?\s*(?P<argument>.*)")
_PERCENT_PREFIX = re.compile(r"\s*%")


def parse_invisible_block(lines: list[MappedLine], start: int) -> MarkupBlock | None:
    line = lines[start]
    match = _BLOCK_START.match(line.text)
    if not match:
        return None
    body = []
    if "-->" not in line.text:
        for next_line in lines[start + 1 :]:
            if match["comment"] != "%" and "-->" not in next_line.text:
                body.append(next_line)
            elif match["comment"] == "%" and (prefix := _PERCENT_PREFIX.match(next_line.text)):
                body.append(next_line.slice_from(prefix.end()))
            else:
                break
    return MarkupBlock(
        extract_group(line, match, "name"), extract_group(line, match, "argument"), body, start + 1 + len(body)
    )
