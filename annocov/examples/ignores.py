"""Find the ignore comments of one unit, and build the source edits that change them."""

from annocov.checker.comments import TypeIgnoreComment, build_ignore_edit, find_type_ignore
from annocov.docstrings.example_finder import DOCTEST_DIRECTIVE
from annocov.examples.units import CheckUnit
from annocov.scan.syntax.snippets import compute_comment_columns
from annocov.source.edits import TextEdit


class IgnoreEditError(Exception):
    """The required ignore cannot be written on a line. The message gives the user the reason."""


class IgnoreEditor:
    def __init__(self, unit: CheckUnit) -> None:
        self._unit = unit
        self._columns = compute_comment_columns(unit.example_module.code)
        self.lines = unit.example_module.code.split("\n")
        self.ignores_by_index: dict[int, TypeIgnoreComment] = {}
        for index, line in enumerate(unit.example_module.lines):
            if line.origin and (ignore := find_type_ignore(self.lines[index], self._columns[index])):
                self.ignores_by_index[index] = ignore

    def get_codes(self, index: int) -> frozenset[str]:
        return self.ignores_by_index[index].codes if index in self.ignores_by_index else frozenset()

    def render_without_ignores(self, indexes: set[int]) -> str:
        """Return the unit's source with the ignores at the line `indexes` disabled."""
        lines = list(self.lines)
        for index in indexes:
            ignore = self.ignores_by_index[index]
            lines[index] = lines[index][: ignore.start] + "#" + lines[index][ignore.end :]
        return self._unit.render_source("\n".join(lines))

    def build_edit(self, index: int, codes: set[str], uses_xdoctest: bool) -> TextEdit:
        """Return the edit that makes line `index` ignore exactly `codes`."""
        line, column = self._unit.example_module.lines[index], self._columns[index]
        assert line.origin
        if column is None:
            raise IgnoreEditError("a comment cannot be added to this line safely")
        text, column = line.origin.text, line.to_original_column(column)
        if uses_xdoctest and index not in self.ignores_by_index and DOCTEST_DIRECTIVE.match(text, column):
            raise IgnoreEditError(
                "xdoctest would miss the line's directive after an ignore. Move the directive to a line of "
                'its own, or set doctest-runner = "doctest" if the standard doctest runs these examples'
            )
        replacement = build_ignore_edit(text, column, codes)
        span = line.origin.get_source_span(replacement.start, replacement.end)
        if span is None:
            raise IgnoreEditError("the line's comment is written with escapes")
        return TextEdit(self._unit.path, *span, replacement.text)
