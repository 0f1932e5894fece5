"""The worker job that extracts the examples of a file."""

from collections.abc import Iterable, Iterator
from string import Formatter

from msgspec.structs import replace

from annocov.docstrings.example_finder import find_examples
from annocov.docstrings.models import DocstringExamples, Example, ExtractionInput, MappedLine
from annocov.docstrings.text import get_docstring_indent, read_docstring_lines, split_page_lines
from annocov.scan.facts import DocstringSpan
from annocov.scan.syntax.snippets import has_doubled_brace, may_contain_examples
from annocov.source.text import LineIndex


def _is_format_template(lines: list[MappedLine], examples: list[Example]) -> bool:
    """Return whether `lines` are a template for `str.format`. As code, `{{` would put an unhashable item in a set."""
    if not any(has_doubled_brace(example.text) for example in examples):
        return False
    try:
        return bool(list(Formatter().parse("\n".join(line.text for line in lines))))
    except ValueError:
        return False


def _find_docstring_examples(source: LineIndex, docstring: DocstringSpan) -> list[Example]:
    lines, indent = read_docstring_lines(source, docstring), get_docstring_indent(source, docstring)
    examples = find_examples(lines, indent)
    if not _is_format_template(lines, examples):
        return examples
    literals = tuple(replace(literal, format_style="braces") for literal in docstring.literals)
    return find_examples(read_docstring_lines(source, replace(docstring, literals=literals)), indent)


def _iter_docstring_examples(text: str, docstrings: Iterable[DocstringSpan]) -> Iterator[DocstringExamples]:
    candidates = [span for span in docstrings if may_contain_examples(text[span.start : span.end])]
    if not candidates:
        return
    source = LineIndex(text)
    for docstring in candidates:
        examples = _find_docstring_examples(source, docstring)
        yield DocstringExamples(docstring.symbol, docstring.def_line, tuple(examples))


def extract_file_examples(text: str, argument: ExtractionInput) -> tuple[DocstringExamples, ...]:
    if argument.docstrings is None:
        groups = [DocstringExamples("", None, tuple(find_examples(split_page_lines(text))))]
    else:
        groups = list(_iter_docstring_examples(text, argument.docstrings))
    return tuple(group for group in groups if group.examples)
