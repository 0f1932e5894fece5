"""Compare converted columns with the source, for both of mypy's parsers."""

import pytest
from mypy.errors import Errors
from mypy.options import Options
from mypy.parse import parse

from annocov.checker.columns import convert_columns
from annocov.checker.diagnostics import Diagnostic, DiagnosticSpan

PREFIXES = ['"a"', '"é"', '"größe"', '"日本語"', '"日本語日本語日本語日本語"', '"😀😀😀😀😀😀"', "größe", "名前"]
ARGUMENTS = ["x", '"x"', "'é日'", "size", "-1", "[1, 2]", "g(a)", "self.name", "名", "{'k': v}", "b''", "a + b"]


@pytest.mark.parametrize("is_native_parser", [True, False])
def test_convert_columns_recovers_argument_ranges(is_native_parser):
    calls = [(prefix, argument, "last") for prefix in PREFIXES for argument in ARGUMENTS]
    lines = [f"f({', '.join(arguments)})" for arguments in calls]
    text = "\n".join(lines) + "\n"
    options = Options()
    options.native_parser = is_native_parser
    tree = parse(text, "m.py", "m", Errors(options), options, eager=True)
    diagnostics = [
        # mypy widens an empty range when it reports an error.
        Diagnostic(
            "", "", span=DiagnosticSpan(node.line, node.column, node.line, max(node.end_column, node.column + 1))
        )
        for statement in tree.defs
        for node in statement.expr.args
    ]
    spans = [error.span for error in convert_columns(text, diagnostics, is_native_parser)]
    assert [lines[span.line - 1][span.column : span.end_column] for span in spans] == [
        argument for arguments in calls for argument in arguments
    ]


def test_convert_columns_keeps_missing_positions():
    diagnostics = [Diagnostic("", ""), Diagnostic("", "", span=DiagnosticSpan(1, -1, 1, -1))]
    assert convert_columns("é = 1\n", diagnostics, True) == diagnostics
