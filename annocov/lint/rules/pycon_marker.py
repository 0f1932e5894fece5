"""`pycon-marker`: a block with prompts that is marked `python`, and so highlighted and formatted wrongly."""

from collections.abc import Iterator

from annocov.docstrings.markup.sphinx import PYTHON_LANGUAGES
from annocov.lint.context import LintContext, Violation, make_violation
from annocov.source.edits import TextEdit


def find_violations(context: LintContext) -> Iterator[Violation]:
    for path, symbol, example in context.iter_examples():
        marker = None if example.is_run_by_directive else example.language_marker
        if example.has_prompts and marker and marker.text.lower() in PYTHON_LANGUAGES:
            span = marker.get_source_span(0, len(marker.text))
            message = f"this block has prompts; mark it pycon, not {marker.text}"
            yield make_violation(path, marker, 0, message, symbol, [TextEdit(path, *span, "pycon")] if span else [])
