"""Find the lines with which MkDocs extensions include code from another file."""

import re
from collections.abc import Iterator, Sequence

from annocov.docstrings.models import MappedLine

_SNIPPET_MARKER = re.compile(r"\s*;*-+8<-+(?:\s+(?P<file>\S)|\s*$)")
_BRACE_INCLUDE = re.compile(r"\s*\{(?:!.*!|\*\s.*\s\*|%\s*include.*%)\}\s*$")


def iter_include_indexes(code: Sequence[MappedLine]) -> Iterator[int]:
    in_list = False  # between two `--8<--` markers without a file, each line is a path
    for index, line in enumerate(code):
        marker = _SNIPPET_MARKER.match(line.text)
        if marker or in_list or _BRACE_INCLUDE.match(line.text):
            yield index
        if marker and not marker["file"]:
            in_list = not in_list
