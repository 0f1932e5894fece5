"""`output-in-comment`: the result of a `print`, shown in a comment where doctest cannot check it."""

import re
from collections.abc import Iterator

from annocov.docstrings.models import Example
from annocov.lint.context import LintContext, Violation, make_violation
from annocov.scan.syntax.snippets import compute_comment_columns, find_closing_bracket

_PRINT_PATTERN = re.compile(r"(?m)^[ \t]*print\(")
_RESULT_PATTERN = re.compile(
    r"""\#\s*(?:
        (?i:=>|->|==>|(?:outputs?|prints|result|out)\s*:)     # announced as a result
        |[\[({<].*[\])}>,\d.]\s*$                              # a collection, or an object's repr
        |(?:[A-Z]\w*|[\w.]*(?:array|tensor|Size|dict))\(.*[)\],]\s*$
        |(?:(?:-?\d[\d.e+-]*+|True|False|None)[,\s]*+)++$
        |(["']).*\1\s*$
    )""",
    re.VERBOSE,
)
_STEP_PATTERN = re.compile(r"#\s*[(\[]\w+[)\]]\.?\s+[A-Za-z]")  # "(1) Build the model."


def _iter_result_comments(example: Example) -> Iterator[tuple[int, int]]:
    code, lines = example.text, [line.text for line in example.code]
    columns = compute_comment_columns(code)
    for call in _PRINT_PATTERN.finditer(code):
        call_end = find_closing_bracket(code, call.end())
        last_index = line_index = code.count("\n", 0, call_end)
        while last_index + 1 < len(lines) and lines[last_index + 1].lstrip().startswith("#"):
            last_index += 1
        # If expected output follows, doctest checks that, and the comment is only an explanation.
        if any(line_index <= index <= last_index for index in example.output_indexes):
            continue
        argument_comment = "# " + code[call.end() : call_end].strip("\"'")
        for index in range(line_index, min(last_index, line_index + 1) + 1):
            comment = lines[index][columns[index] :] if columns[index] is not None else ""
            if comment == argument_comment or (_RESULT_PATTERN.match(comment) and not _STEP_PATTERN.match(comment)):
                yield index, columns[index] or 0
                break


def find_violations(context: LintContext) -> Iterator[Violation]:
    message = "doctest cannot check a result in a comment; put it below the statement, as output"
    for path, symbol, example in context.iter_examples():
        if "print(" in (code := example.text) and "#" in code[code.index("print(") :]:
            for line_index, column in _iter_result_comments(example):
                yield make_violation(path, example.code[line_index], column, message, symbol)
