"""The data extracted from one file. It is cached by content, so it holds no path."""

from annocov.jobs.runner import Job
from annocov.scan.facts import CachedStruct, DocstringSpan


class MappedLine(CachedStruct, frozen=True):
    """A decoded line of documentation and its position in the source file.

    `source_map` holds (index, line, column) wherever an escape sequence shifts `text` relative to the source.
    """

    text: str
    line: int
    column: int
    source_map: tuple[tuple[int, int, int], ...] = ()

    @property
    def source_lines(self) -> set[int]:
        return {self.line, *(line for _, line, _ in self.source_map)}

    def get_position(self, index: int) -> tuple[int, int]:
        """Return the source line and 0-based column of `text[index]`."""
        for start, line, column in reversed(self.source_map):
            if start <= index:
                return line, column + index - start
        return self.line, self.column + index

    def slice_from(self, start: int) -> MappedLine:
        """Return `text[start:]` with its source position."""
        if not self.source_map:
            return MappedLine(self.text[start:], self.line, self.column + min(start, len(self.text)))
        source_map = tuple((index - start, line, column) for index, line, column in self.source_map if index > start)
        return MappedLine(self.text[start:], *self.get_position(start), source_map)

    def with_text(self, text: str) -> MappedLine:
        """Return a line with `text` at the same source position."""
        return MappedLine(text, self.line, self.column, self.source_map)

    def get_source_span(self, start: int, end: int) -> tuple[int, int, int] | None:
        """Return the source line and columns of `text[start:end]`, or None if escape sequences shift it."""
        line, start_column = self.get_position(start)
        end_column = start_column + end - start
        return (line, start_column, end_column) if self.get_position(end) == (line, end_column) else None


class Example(CachedStruct, frozen=True):
    """A directive, a fence, or a sequence of prompts. Indexes point into `code`."""

    code: tuple[MappedLine, ...]
    has_prompts: bool
    language_marker: MappedLine | None  # the language or directive name of the block
    in_examples_section: bool
    output_indexes: tuple[int, ...]  # the lines that are followed by output
    traceback_indexes: tuple[int, ...]  # those whose output is an exception
    opt_out_index: int | None
    is_other_language: bool  # prompts in a block of another language: not checked, but doctest would run them
    is_run_by_directive: bool = False  # by a directive such as `testcode`, `plot` or `code-cell`
    injected_names: tuple[str, ...] = ()  # names that its runner provides
    replaced_indexes: tuple[int, ...] = ()  # lines that replace a magic or an include
    has_hidden_code: bool = False  # some of its code is in another file or another language

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.code)

    @property
    def is_unexecuted(self) -> bool:
        """Whether no tool runs it: it has no prompts and no executing directive."""
        return not (self.has_prompts or self.is_run_by_directive)


class DocstringExamples(CachedStruct, frozen=True):
    """The examples of one docstring or page."""

    symbol: str
    def_line: int | None
    examples: tuple[Example, ...]


class ExtractionInput(CachedStruct, frozen=True):
    """The argument of an extraction job. `docstrings` is None for a Markdown or reST file."""

    docstrings: tuple[DocstringSpan, ...] | None
    preamble: str = ""
    standalone: bool = False


EXAMPLES_JOB = Job(
    "Finding examples",
    "annocov.docstrings.extract:extract_file_examples",
    tuple[DocstringExamples, ...],
    decode_lazily=True,
)
