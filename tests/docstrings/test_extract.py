"""Extracting examples from the docstrings of a module, and from documentation files."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annocov.docstrings.extract import extract_file_examples
from annocov.docstrings.models import ExtractionInput
from annocov.examples.generate.builder import build_example_modules
from annocov.scan.scanner import scan_module

# A text, and the code of each example in it.
BLOCK_CASES = {
    "prompts without markup": (">>> a\n1\n\n>>> b\n\nProse.\n\n>>> c", ["a\nb", "c"]),
    "continuation and elided output": (">>> for n in x:\n...     f(n)\n0\n...\n9", ["for n in x:\n    f(n)"]),
    "directive with options": ("..  code-block:: python\n    :name: x\n\n    >>> a\n    1\n\nb", ["a"]),
    "directive without prompts": (".. code:: py\n\n   if a:\n       b\n\n   c\nd", ["if a:\n    b\n\nc"]),
    "sourcecode": (".. sourcecode:: pycon\n\n\t>>> a", ["a"]),
    "other languages": (".. code-block:: text\n\n    a\n    >>> b\n\n```sh\nc\n```", []),
    "fences": ("```python\na\n```\n~~~ pycon title\n>>> b\n2\n~~~", ["a", "b"]),
    "fence in a list and a quote": ("1. ```py\n   a\n   ```\n\n> ```python\n> b\n> ```", ["a", "b"]),
    "unlabeled fence": ("```\n>>> a\n```\n```\nb\n```", ["a"]),
    "xdoctest continuation": (">>> x = [\n>>>     1,\n>>> ]", ["x = [\n    1,\n]"]),
    "string without prompts": (">>> x = '''\none\n\ntwo'''\n>>> y", ["x = '''\none\ntwo'''\ny"]),
    "docstring inside plain code": (
        "```python\ndef f():\n    '''\n    >>> a\n    '''\n```",
        ["def f():\n    '''\n    >>> a\n    '''"],
    ),
    "not a prompt": (">>>> a\n>>>b", []),
}


def extract_examples(text, docstrings):
    """Return the symbol and the example of each Python example in `text`. `docstrings` is None for a documentation file."""
    return [
        (group.symbol, example)
        for group in extract_file_examples(text, ExtractionInput(docstrings))
        for example in group.examples
        if not example.is_other_language
    ]


def extract_module_examples(source):
    return extract_examples(source, scan_module(source).docstrings)


@pytest.mark.parametrize(("text", "expected"), list(BLOCK_CASES.values()), ids=list(BLOCK_CASES))
def test_extract_finds_blocks_in_docstring_and_documentation_file(text, expected):
    source = f'def f():\n    """Text.\n\n{textwrap.indent(text, "    ")}\n    """'
    assert [example.text for _, example in extract_module_examples(source)] == expected
    assert [example.text for _, example in extract_examples(text, None)] == expected


def test_extract_reads_every_kind_of_docstring():
    source = textwrap.dedent(
        '''
        """>>> module"""
        LIMIT = 1
        """>>> constant"""
        class A:
            """>>> klass"""
            size: int
            """>>> attribute"""
            def __init__(self):
                (">>> met"
                 "hod")
                self.n = 1
                """>>> instance"""
                text = """>>> no"""
        A.size.__doc__ = """>>> assigned"""
        add_doc("acos", r"""
            >>> named
        """, "def acos(x): ...")
        abs = _add_docstr(C.abs, """
            >>> {{1: 2}}
        """.format(x=">>> no"))
        SAMPLE = parse("""
            >>> no
        """)
        '''
    )
    assert [(symbol, example.text) for symbol, example in extract_module_examples(source)] == [
        ("", "module"),
        ("LIMIT", "constant"),
        ("A", "klass"),
        ("A.size", "attribute"),
        ("A.__init__", "method"),
        ("A.n", "instance"),
        ("A.size", "assigned"),
        ("acos", "named"),
        ("abs", "{1: 2}"),
    ]


DOCSTRING_FRAGMENTS = [
    ">>> ", "... ", "\n", "\n    ", "\\\n", "\\n", "\\t", "\\x41", "\\\\", "\t", "é", "mark", "(", ")", "'''", " = ",
    "```python", "```", ".. code-block:: python", "# type: ignore", "Traceback (", "def f():", "@", "raise", "{x}",
    "\\0", "\\r", "import ", "*", ";",
]  # fmt: skip


@given(st.lists(st.sampled_from(DOCSTRING_FRAGMENTS), max_size=25).map("".join), st.sampled_from(["", "r"]))
def test_extract_maps_positions_of_random_docstrings(text, prefix):
    source = f'def f():\n    {prefix}""" {text} """\n'
    lines = source.split("\n")
    for _, example in extract_module_examples(source):
        for line in example.code:
            if (index := line.text.find("mark")) >= 0:
                line_number, column = line.get_position(index)
                assert lines[line_number - 1].startswith("mark", column)
    for module in build_example_modules(source, ExtractionInput(scan_module(source).docstrings)):
        assert len(module.lines) == len(module.code.split("\n"))
