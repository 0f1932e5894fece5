"""Fuzz the parsers of documented types, docstring fields and pages.

The properties hold trivially for an empty result, so every test also asserts that enough inputs had a non-empty one.
"""

import ast

from hypothesis import given, settings
from hypothesis import strategies as st

from annocov.docstrings.extract import extract_file_examples
from annocov.docstrings.models import ExtractionInput
from annocov.docstrings.parameters import parse_parameter_docs
from annocov.draft.docstring_types import DocstringTypeParser, clean_documented_type
from annocov.examples.generate.builder import build_example_modules
from annocov.scan.scanner import scan_module

TYPE_NAMES = [
    "int",
    "str",
    "list",
    "dict",
    "tuple",
    "Optional",
    "Union",
    "None",
    "Oven",
    "...",
    "'a'",
    '"b c"',
    "strings",
]
TYPE_CONNECTORS = [" of ", " or ", " to ", ", ", "|"]
TYPE_TOKENS = [*TYPE_NAMES, *TYPE_CONNECTORS, "optional", "default", "a ", ":class:", *"[](){}/:`~.'\"\\ é"]
# Random tokens rarely form a type, so some inputs are names joined by connectors or subscripts.
DOCUMENTED_TYPES = st.lists(st.sampled_from(TYPE_TOKENS), max_size=9).map("".join) | st.builds(
    str.format,
    st.sampled_from(["{0}{1}{2}", "{0}[{2}]", "{0}[{2}{1}{3}]", "{0}{1}{2}, optional"]),
    st.sampled_from(TYPE_NAMES),
    st.sampled_from(TYPE_CONNECTORS),
    st.sampled_from(TYPE_NAMES),
    st.sampled_from(TYPE_NAMES),
)
DOCSTRING_LINES = [
    *("Args:", "Parameters", "----------", "Returns", "Returns:", "Yields:", "Examples:", "", "text"),
    "a (int): one",
    "a : int, optional",
    "a, b : {'x', 'y'}",
    "*args (str)",
    "a (",
    "int",
    "int: one",
    ":",
    "b:",
    *(":param int a: one", ":param a:", ":type a: list of", ":rtype:", ":returns: one", ":param :"),
]
PAGE_LINES = [
    "```python",
    "```",
    "```{code-cell}",
    "```{doctest}",
    "````{note}",
    ":::{testcode}",
    ":::",
    "~~~pycon",
    "---",
    ":tags: [raises-exception]",
    "tags: [",
    "- item",
    "> ```py",
    "!!! note",
    '--8<-- "a.py"',
    "",
    "text",
    "\t",
    ".. code-block:: python",
    ".. code-block::",
    ".. highlight:: python",
    ".. ipython::",
    ".. plot::",
    "text::",
    ".. testsetup:: *",
    ".. testcode::",
    ".. testoutput::",
    ":okexcept:",
    ".. invisible-code-block: python",
    "<!-- invisible-code-block: python",
    "-->",
    ">>> mark = 1",
    "... mark",
    "In [1]: mark",
    "   ...: mark",
    "Out[1]: 1",
    "%time mark",
    "%%bash",
    "!ls",
    "mark = !ls",
    "mark?",
    "@savefig a.png",
    "mark = (",
    "Traceback (most recent call last):",
]
MIN_RESULT_COUNT = settings().max_examples // 30


def build_text_strategy(lines):
    """Return a strategy for texts that consist of randomly indented `lines`."""
    indents = st.sampled_from(["", "", "   ", "    ", "        "])
    return st.lists(st.tuples(indents, st.sampled_from(lines)).map("".join), max_size=14).map("\n".join)


def test_parse_type_returns_valid_annotation_or_none():
    expressions = []

    @given(DOCUMENTED_TYPES)
    def check_documented_type(text):
        parser = DocstringTypeParser({"Oven": "ovens.Oven"}.get, lambda name: False)
        expression = parser.parse_type(clean_documented_type(text))
        if expression is not None:
            assert ast.parse(expression.text, mode="eval")
            assert all(member.name != "..." for member in expression.flatten_union())
            expressions.append(expression)

    check_documented_type()
    assert len(expressions) > MIN_RESULT_COUNT


def test_parse_parameter_docs_returns_named_single_line_types():
    documented_types = []

    @given(build_text_strategy(DOCSTRING_LINES))
    def check_docstring(text):
        source = f'def f(a, b):\n    """\n{text}\n    """\n'
        [docs_by_slot] = parse_parameter_docs(source, scan_module(source).docstrings).values()
        assert all(slot and "\n" not in doc.type for slot, doc in docs_by_slot.items())
        documented_types.extend(doc.type for doc in docs_by_slot.values() if doc.type)

    check_docstring()
    assert len(documented_types) > MIN_RESULT_COUNT


def iter_marker_positions(text):
    """Yield the source position of `mark` for every line that contains it in the examples of the page `text`."""
    for group in extract_file_examples(text, ExtractionInput(None)):
        for example in group.examples:
            for line_index, line in enumerate(example.code):
                if line_index not in example.replaced_indexes and "mark" in line.text:
                    yield line.get_position(line.text.index("mark"))


def test_extract_file_examples_maps_code_to_source_positions():
    marker_positions, example_modules = [], []

    @given(build_text_strategy(PAGE_LINES))
    def check_page(text):
        source_lines = text.split("\n")
        for line_number, column in iter_marker_positions(text):
            assert source_lines[line_number - 1].startswith("mark", column)
            marker_positions.append((line_number, column))
        for module in build_example_modules(text, ExtractionInput(None)):
            assert len(module.lines) == len(module.code.split("\n"))
            example_modules.append(module)

    check_page()
    assert len(marker_positions) > MIN_RESULT_COUNT
    assert len(example_modules) > MIN_RESULT_COUNT
