"""`skip-reason`: a `+SKIP` directive without the reason that xdoctest allows."""

import re
from collections.abc import Iterator

from annocov.docstrings.example_finder import DOCTEST_DIRECTIVE
from annocov.lint.context import LintContext, Violation, make_violation
from annocov.scan.syntax.snippets import compute_comment_columns

_SKIP_PATTERN = re.compile(r"""\+SKIP\b(?!\s*\([\s"']*[^\s"')])""")


def find_violations(context: LintContext) -> Iterator[Violation]:
    for path, symbol, example in context.iter_examples():
        if "+SKIP" in example.text:
            for line, column in zip(example.code, compute_comment_columns(example.text), strict=True):
                directive = None if column is None else DOCTEST_DIRECTIVE.search(line.text, column)
                if directive and (skip := _SKIP_PATTERN.search(line.text, directive.end())):
                    yield make_violation(path, line, skip.start(), "+SKIP has no reason; write +SKIP('reason')", symbol)
