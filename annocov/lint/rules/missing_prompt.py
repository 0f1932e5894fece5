"""`missing-prompt`: a Python block in an Examples section that doctest cannot run."""

from collections.abc import Iterator

from annocov.docstrings.models import Example
from annocov.docstrings.statements import find_continuation_indexes
from annocov.lint.context import LintContext, Violation, make_violation
from annocov.source.edits import TextEdit
from annocov.source.text import LineIndex

_MESSAGE = "write this example with >>> and ... prompts"


def find_violations(context: LintContext) -> Iterator[Violation]:
    for path, symbol, example in context.iter_examples():
        if example.in_examples_section and not (
            example.has_prompts or example.is_run_by_directive or example.replaced_indexes
        ):
            edits = _iter_prompt_edits(path, context.project.get_line_index(path), example)
            yield make_violation(path, example.code[0], 0, _MESSAGE, symbol, edits)


def _iter_prompt_edits(path: str, lines: LineIndex, example: Example) -> Iterator[TextEdit]:
    continuations = find_continuation_indexes(example.text)
    starts = [line.get_position(0) for line in example.code]
    if continuations is None or any(lines.get_line(lineno)[:column].strip(" \t>") for lineno, column in starts):
        return
    first_line, first_column = starts[0]
    indent = lines.get_line(first_line)[:first_column]
    for index, (line, (lineno, column)) in enumerate(zip(example.code, starts, strict=True)):
        prompt = "..." if index in continuations else ">>>"
        if line.text.strip() or (line.text and index in continuations):
            yield TextEdit(path, lineno, 0, column, f"{indent}{prompt} ")
        elif index in continuations:
            yield TextEdit(path, lineno, 0, column, indent + prompt)
