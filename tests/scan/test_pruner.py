"""Test that a pruned parse yields the same facts as an unpruned parse."""

import textwrap
from pathlib import Path

import libcst as cst
import pytest
from hypothesis import given
from hypothesis import strategies as st
from libcst.metadata import MetadataWrapper, PositionProvider

from annocov.scan.scanner import build_module_facts
from annocov.scan.syntax import lexer
from annocov.scan.syntax.parser import parse_pruned, parse_unpruned
from annocov.scan.syntax.pruner import prune_source
from annocov.scan.syntax.snippets import find_unclosed_construct

ATOMS = [
    *("a", "1.5", "'#'", '"("', "r'\\''", "b'\\\\'", "'''\ndef no(): ...\n'''", '"""x""\\""""', "'a\\\nb'"),
    'f"{a["k"]}"',
    "f'{a:{b}}{{'",
    'f"{"("}"',
    "f'{a # '\n}'",
    "rf'\\{a}'",
    "f'\\N{DIGIT ONE}'",
    'f"{a!r:#x}"',
    "(not'{')",
]
EXPRESSIONS = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "({} # ) '\n, {})",
                "[{}, {}]",
                "{{{}: {}}}",
                "g({}, k={})",
                "(lambda x, y={}: {})",
                "({} == {})",
                "a[{}:{}]",
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=8,
)
SIMPLE_STATEMENTS = st.builds(
    str.format,
    st.sampled_from(
        [
            "x = {}",
            "self.y = {}",
            "self.z: int = {}",
            "self.p, (self.q, r) = {}",
            "u = self.v = {}",
            "self.n <<= {}",
            "g(self.k, w={})",
            "x = lambda i=1, j=2: {}",
            "x = \\\n {}",
            "self.a == {}",
            "import os.path as p; w = {}",
            *("from . import (m, # {{\n n as o); x = {}", "assert x >= {}, self.b", "self.d[{}] = 1"),
            "self.c = {}  # type: int",
            "x = 1; self.e = (y); w = {}  # type: int",
            "x: TypeAlias = {}",
            "x = 'A' | {}",
            "x = 1 | {}",
            "x = {} | None",
            "type X = {}",
            "__all__ = x + ['a']; x = {}",
            "x = ['b']; x.append({})",
            "__all__ += [{}]",
            "del x; {}",
            "global x; {}",
            "setattr(C, 'a', g(h, {}))",
            "(m . public)(x, y={})",
            "C.a = g({})(h)",
            "x = ['a']; __getattr__, _ = attach({}, x)",
            "__getattr__, __all__ = z.attach(n, submod_attrs={{'m': ['a', {}]}})",
            "f.__doc__ = 'a' + {}",
            "add_doc(f, '\\n>>> 1', {})",
            "x = T('T', default={})",
            "self . t : 'int' = {}",
            "print(v := {})",
            "global x; x, y = 1, {}",
            "b += {}; self.f, self.g = b, c",
        ]
    ),
    EXPRESSIONS,
)
HEADERS = st.builds(
    str.format,
    st.sampled_from(
        [
            "def f(self, a={}, *b: 'int', c: list[int] = 1) -> None:",
            "async def g(\n self, /, # ,\n k=lambda p, q: {}\n):",
            "class C(B[int], metaclass={}):",
            "if x := {}:",
            "if lambda: {}:",
            "while {}:",
            "for u in {}:",
            "with {} as t:",
            "def h[T](*, z={}):",
            "for _, self.i in {}:",
            "with {} as (t, self.j):",
            "if not TYPE_CHECKING or {}:",
            "if x: pass\0elif TYPE_CHECKING: {}\0else:",
            "try: {}\0except E: pass\0finally:",
            "@(staticmethod)\0@d({})\0def s(self,  # type: int\n):",
        ]
    ),
    EXPRESSIONS,
)


def add_indent(statement, indent):
    """Indent the logical lines of `statement`, which NUL separates. Its newlines are inside brackets or strings."""
    return indent + statement.replace("\0", f"\0{indent}")


BLOCKS = st.recursive(
    SIMPLE_STATEMENTS | st.builds("{} {}".format, HEADERS, SIMPLE_STATEMENTS),
    lambda inner: st.builds(
        lambda header, docstring, body, indent: "\0".join(
            [header, *(add_indent(statement, indent) for statement in docstring + body)]
        ),
        HEADERS,
        st.sampled_from([[], ['"""Text."""'], ["('a' 'b')"], ["# comment", "'a'.join(x)"], ["# type: (...) -> int"]]),
        st.lists(inner, min_size=1, max_size=3),
        st.sampled_from([" ", "    "]),
    ),
    max_leaves=10,
)


def assert_same_facts(text):
    pruned, unpruned = parse_pruned(text), parse_unpruned(text)
    assert pruned.module.code == cst.parse_module(prune_source(text)[0]).code
    assert build_module_facts(pruned) == build_module_facts(unpruned)


@given(st.lists(BLOCKS, min_size=1, max_size=3), st.randoms(use_true_random=False))
def test_parse_pruned_preserves_facts_of_generated_code(blocks, rng):
    text = "\0".join(blocks).replace("\0", "\n") + "\n"
    for kind, start, end in reversed(list(lexer.iter_tokens(text))):
        # Insert line continuations around the operators that the pruner searches for.
        if kind == "operator" and text[start] in ":,(" and text[end] not in "=\n" and rng.random() < 0.1:
            text = (
                f"{text[:start]} \\\n{text[start]} \\\n{text[end:]}"
                if text[:start].rpartition("\n")[2].strip()
                else text
            )
    assert_same_facts(text)


@pytest.mark.parametrize("path", [textwrap.__file__, lexer.__file__], ids=["textwrap", "lexer"])
def test_parse_pruned_preserves_facts_of_real_code(path):
    text = Path(path).read_text("utf-8")
    assert_same_facts(text)


@given(st.lists(st.sampled_from([*"'\"\\\n#(){}[]:;= f", '"""', "if ", "lambda ", "case "]), max_size=40).map("".join))
def test_iter_statements_yields_ordered_substrings_of_any_text(text):
    end = 0
    for _, offset, code in lexer.iter_statements(text):
        assert offset >= end
        assert text.startswith(code, offset)
        end = offset + len(code)
    assert find_unclosed_construct(text) in (None, "string", "bracket")


def test_statement_spans_match_libcst_positions():
    parsed = parse_unpruned(Path(textwrap.__file__).read_text("utf-8"))
    positions = MetadataWrapper(parsed.module, unsafe_skip_copy=True).resolve(PositionProvider)
    assert parsed.spans
    for node, span in parsed.spans.items():
        start, end = positions[node].start, positions[node].end
        assert parsed.lines.get_position(span.start) == (start.line, start.column)
        if isinstance(node, cst.BaseSmallStatement | cst.FunctionDef | cst.ClassDef):
            assert parsed.lines.get_position(span.end) == (end.line, end.column)


def test_prune_source_removes_bodies_and_data():
    text = "TABLE = {1: 2}\ndef f(a=1):\n    'Text.'\n    for x in a:\n        print(x.y, end=1)\n"
    assert prune_source(text)[0] == "TABLE =0\ndef f(a=1):\n ''\n"
