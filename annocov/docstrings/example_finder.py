"""Find the examples in any mix of reStructuredText, Markdown and plain text."""

import re

from msgspec.structs import replace

from annocov.docstrings.markup import markdown, prompts, rst, sphinx, sybil
from annocov.docstrings.markup.block import MarkupBlock
from annocov.docstrings.markup.code import build_example
from annocov.docstrings.models import Example, MappedLine

DOCTEST_DIRECTIVE = re.compile(r"#\s*x?doctest:")
_SECTION_TITLE = re.compile(
    r"""[\s#*]*
    (?: (?P<examples> (?:code[ ]|usage[ ])? examples? (?:[ ]?\d+|[ ]usage)? )
      | args | arguments | parameters | returns? | yields? | raises | notes? | see[ ]also
      | references? | attributes | warnings? | shapes? | todo
    ) [\s:*]* $""",
    re.IGNORECASE | re.VERBOSE,
)
_MAYBE_BLOCK_START = re.compile(r">>>|In \[|\.\.\s|```|~~~|:::|invisible-")  # a fast prefilter


def find_examples(lines: list[MappedLine], base_indent: int = 0) -> list[Example]:
    """Return the examples in `lines` in execution order. `base_indent` is the implicit indentation of `lines[0]`."""
    finder = _ExampleFinder(markdown.detect_kernel_language(lines))
    finder.scan_lines(lines, base_indent)
    return sphinx.sort_by_execution_order(finder.examples)


def _is_markup(text: str) -> bool:
    return bool(markdown.UNLABELED_FENCE.match(text) or markdown.OPENING_FENCE.match(text) or rst.DIRECTIVE.match(text))


class _ExampleFinder:
    def __init__(self, kernel: str) -> None:
        self.examples: list[sphinx.SphinxExample] = []
        self._kernel = kernel
        self._highlight = ""
        self._in_examples_section = False

    def scan_lines(self, lines: list[MappedLine], base_indent: int = 0) -> None:
        fences: dict[int, MarkupBlock] | None = None
        index = 0
        while index < len(lines):
            start, text = index, lines[index].text
            index += 1
            if not _MAYBE_BLOCK_START.search(text):
                if section := _SECTION_TITLE.match(text):
                    self._in_examples_section = bool(section["examples"])
                continue
            if dialect := prompts.detect_line_dialect(text):
                index = prompts.find_session_end(lines, start, dialect, _is_markup)
                self._add_example(sphinx.SphinxExample(build_example(lines[start:index], dialect, None)))
                continue
            if markdown.OPENING_FENCE.match(text):
                fences = markdown.parse_fences(lines, base_indent) if fences is None else fences
                block = fences.get(start)
            else:
                block = rst.parse_directive(lines, start, base_indent) or sybil.parse_invisible_block(lines, start)
            if block:
                index = block.end
                self._read_block(block)

    def _read_block(self, block: MarkupBlock) -> None:
        if block.name in sphinx.CODE_DIRECTIVES:
            self._add_example(sphinx.parse_code_block(block, self._highlight, self._kernel))
        elif block.name == "highlight":
            self._highlight = block.language.text.lower()
        elif block.name != "testoutput":
            self.scan_lines(block.body)  # a container, such as a note or tab
        elif self.examples and self.examples[-1].directive == "testcode" and sphinx.has_traceback(block):
            self.examples[-1] = self.examples[-1]._replace(example=sphinx.mark_may_raise(self.examples[-1].example))

    def _add_example(self, entry: sphinx.SphinxExample | None) -> None:
        if entry and (entry.example.text.strip() or entry.example.has_hidden_code):
            example = replace(entry.example, in_examples_section=self._in_examples_section)
            self.examples.append(entry._replace(example=example))
