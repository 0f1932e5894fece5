"""`blanket-ignore`: an ignore comment in an example that suppresses every error on its line or in the block."""

from collections.abc import Iterator

from annocov.checker.comments import find_type_ignore
from annocov.lint.context import LintContext, Violation, make_violation
from annocov.scan.syntax.snippets import compute_comment_columns, is_standalone_ignore

_OPT_OUT_MESSAGE = "this opts the rest of the example out of type checking; ignore single lines by their codes"
_BLANKET_MESSAGE = "this ignore has no codes; run `annocov examples --fix` to add them"


def find_violations(context: LintContext) -> Iterator[Violation]:
    for path, symbol, example in context.iter_examples(required_text=b"type:"):
        if "ignore" in example.text:
            for line, column in zip(example.code, compute_comment_columns(example.text), strict=True):
                if (ignore := find_type_ignore(line.text, column)) and not ignore.codes:
                    message = _OPT_OUT_MESSAGE if is_standalone_ignore(line.text) else _BLANKET_MESSAGE
                    yield make_violation(path, line, ignore.start, message, symbol)
