"""Test which strings are stripped from the source that mypy checks."""

import ast
import re

import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from annocov.checker.stripped_source import strip_docstrings
from annocov.scan.queries.docstring_spans import find_docstring_spans

EXAMPLE = "\n>>> f()\n"
CASES = {
    "docstring": ('def f():\n    """text"""\n    return "kept"', ["text"]),
    "raw string on def line": ("def f(): r'text'", ["text"]),
    "empty": ('""\n""""""', ["", ""]),
    "call argument": (f'add_docstr(f, "name", """{EXAMPLE}""")', [EXAMPLE]),
    "assigned to __doc__": (f"f.__doc__ = '''{EXAMPLE}'''", [EXAMPLE]),
    "format template": (f'A = """{EXAMPLE}%s""" % 1\nB = ("""{EXAMPLE}""").format()', []),
    "bytes and f-strings": (f'b"text"\nf"{{text}}"\nx = f"""{EXAMPLE}"""', []),
    "single-line prompt": ('PROMPT: Literal[">>> "] = ">>> "', []),
    "start of expression": ('"a".join("b")', []),
}


@pytest.mark.parametrize(("text", "expected"), list(CASES.values()), ids=list(CASES))
def test_find_docstring_spans_returns_string_contents(text, expected):
    assert [text[start:end] for start, end in find_docstring_spans(text)] == expected


def dump_structure(text):
    """Return the syntax tree of `text` without the values of its strings."""
    return re.sub(r"""value=('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""", "", ast.dump(ast.parse(text)))


FRAGMENTS = [*"'\"\\\n#();%= fbr", '"""', "'''", ">>> ", '"a"', f'"""{EXAMPLE}"""', "if x: "]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join))
def test_strip_docstrings_changes_only_string_contents(text):
    stripped_text = strip_docstrings(text, find_docstring_spans(text))
    try:
        expected = dump_structure(text)
    except SyntaxError:
        reject()
    assert dump_structure(stripped_text) == expected
