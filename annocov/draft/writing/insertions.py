"""Collect the text insertions and replacements for one file."""

import re
import sys

from annocov.scan.facts import Slot
from annocov.source.edits import TextEdit
from annocov.source.text import LineIndex

_EQUALS_PATTERN = re.compile(r"[ \t]*=")


def _delete_lines(path: str, line_numbers: range) -> list[TextEdit]:
    return [TextEdit(path, line, 0, sys.maxsize, "") for line in line_numbers]


class InsertionBuffer:
    """Pending insertions. Those at the same offset keep the order in which they were added."""

    def __init__(self, lines: LineIndex) -> None:
        self.lines = lines
        self._texts: dict[int, str] = {}
        self._replaced_ends: dict[int, int] = {}  # by start offset

    def insert_text(self, offset: int, text: str) -> None:
        self._texts[offset] = self._texts.get(offset, "") + text

    def replace_text(self, start: int, end: int, text: str) -> None:
        self.insert_text(start, text)
        self._replaced_ends[start] = end

    def insert_lines(self, after: int, lines: list[str]) -> None:
        offset, text = self.lines.get_offset(after + 1), self.lines.text
        if offset == len(text) and after:  # there is no next line to insert before
            self.insert_text(len(text.removesuffix("\n")), "".join(f"\n{line}" for line in lines))
        else:
            self.insert_text(offset, "".join(f"{line}\n" for line in lines))

    def insert_annotation(self, slot: Slot, annotation: str) -> None:
        """Write `annotation` in `slot`, in place of the one that it has, if any."""
        if slot.annotation:
            self.replace_text(slot.annotation.start, slot.annotation.end, annotation)
            return
        if slot.name == "return":
            self.insert_text(slot.end, f" -> {annotation}")
            return
        self.insert_variable_annotation(slot.end, annotation)

    def insert_variable_annotation(self, offset: int, annotation: str) -> None:
        """Write `annotation` after the parameter or target that ends at `offset`, with spaces around any `=`."""
        self.insert_text(offset, f": {annotation}")
        text = self.lines.text
        if equals := _EQUALS_PATTERN.match(text, offset):
            if equals[0] == "=":
                self.insert_text(offset, " ")
            if not text[equals.end()].isspace():
                self.insert_text(equals.end(), " ")

    def build_edits(self, path: str) -> list[TextEdit]:
        lines, edits = self.lines, []
        for start, end, text in self._merge_spans():
            (line, column), (end_line, end_column) = lines.get_position(start), lines.get_position(end)
            if line == end_line:
                edits.append(TextEdit(path, line, column, end_column, text))
            elif not (column or end_column or text):
                edits += _delete_lines(path, range(line, end_line))
            else:  # an edit is confined to one line, so the first line takes the rest of the last
                text += lines.get_line(end_line)[end_column:]
                edits.append(TextEdit(path, line, column, len(lines.get_line(line)), text))
                edits += _delete_lines(path, range(line + 1, end_line + 1))
        return edits

    def _merge_spans(self) -> list[tuple[int, int, str]]:
        """Return the start, end and new text of each span. Spans that share a line are merged."""
        spans: list[tuple[int, int, str]] = []
        for start, text in sorted(self._texts.items()):
            end = self._replaced_ends.get(start, start)
            if spans and "\n" not in (between := self.lines.text[spans[-1][1] : start]):
                spans[-1] = spans[-1][0], end, spans[-1][2] + between + text
            else:
                spans.append((start, end, text))
        return spans
