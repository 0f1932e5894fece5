"""The reStructuredText, Markdown and IPython markup that can hold an example."""

import random
import textwrap

import pytest

from annocov.docstrings.extract import extract_file_examples
from annocov.docstrings.models import ExtractionInput
from annocov.examples.generate.builder import build_example_modules
from annocov.scan.scanner import scan_module

# A text, and the code of each example in it, in execution order.
MARKUP_CASES = {
    "ipython code": (".. ipython:: python\n   :okwarning:\n\n   a\n   @savefig a.png\n   b", ["a\n\nb"]),
    "ipython session": (".. ipython::\n\n   In [1]: if a:\n      ...:     b\n   Out[1]: 2\n\n   In [10]: c", ["if a:\n    b\nc"]),
    "In prompts without markup": ("In [1]: a\nOut[1]: 2\n\nProse.", ["a"]),
    "ipython output": (".. code-block:: ipython\n\n   Out[3]:\n   a b", []),
    "plot": (".. plot::\n   :alt: one\n      two\n\n   a", ["a"]),
    "plot of a file": (".. plot:: bars.py\n\n   A caption.", []),
    "highlight": (".. code-block::\n\n  a\n\n.. highlight:: python\n\n.. code-block::\n\n  b\n\n.. highlight:: c\n.. code::\n\n  c", ["b"]),
    "testsetup after testcode": (".. testcode::\n\n  a\n\n.. testsetup::\n\n  b", ["b", "a"]),
    "groups": (".. testcleanup::\n\n  z\n\n>>> a\n\n.. doctest:: g\n\n  >>> b\n\n.. testsetup:: g\n\n  c\n\n.. testsetup:: *\n\n  d", ["d", "a", "c", "b", "z"]),
    "output only": (".. code-block:: pycon\n\n  some output\n\n```pycon\narray([1])\n```", []),
    "pycon without prompts": ("```pycon\nx = 1\n```\n```pycon\nif a:\n  b\n```", ["x = 1", "if a:\n  b"]),
    "cells": ("```{code-cell}\n---\ntags: [a]\n---\na\n```\n```{code-cell} ipython3\n:tags: [b]\n:mystnb:\n:  c: d\n\nb\n```", ["a", "b"]),
    "colon fence": (":::{code-block} python\na\n:::\n::: pkg.module\n```py\nb\n```", ["a", "b"]),
    "nested": ("::::{tab-set}\n:::{tab-item} A\n````{note}\n```python\na\n```\n````\n:::\n::::", ["a"]),
    "reST in MyST": ("```{eval-rst}\n.. plot::\n\n   a\n```", ["a"]),
    "admonition and HTML": ("!!! note\n\n    ```{.python}\n    a\n    ```\n<details>\n```python title='b'\nb\n```", ["a", "b"]),
    "indented closing fence": ("```py\n'''\n    ```\n'''\n   ```\nProse.", ["'''\n    ```\n'''"]),
    "indented closing fence in a list": ("- ```py\n  '''\n      ```\n  '''\n  ```", ["'''\n    ```\n'''"]),
    "underlined title": ("Title\n~~~~~\n\n```python\na\n```", ["a"]),
    "quoted Markdown": ("````md\n```python\na\n```\n````", []),
    "Sybil": (".. invisible-code-block: python\n\n  a\n\n<!-- invisible-code-block: python\nb\n-->\n% invisible-code-block: python\n%\n% c\n\nd", ["a", "b", "c"]),
    "magics": ("```python\n%matplotlib inline\nif a:\n    !ls \\\n  -l\nb = !ls\n%time c = 1\nlen?\n```", ['pass\nif a:\n    pass\n\nb = eval("")\nc = 1\npass']),
    "no magics": ("```python\n(a\n%size\n!= b)\n```", ["(a\n%size\n!= b)"]),
    "cell magics": ("```python\n%%time\na\n```\n```python\n%%bash\nls -l\n```", ["pass\na", "\n"]),
    "includes": ("```python\n--8<-- 'a.py'\nb\n--8<--\nc.py\n--8<--\n{!d.py!}\n```", ["pass\nb\npass\npass\npass\npass"]),
}  # fmt: skip


def extract_document_examples(text):
    return [example for group in extract_file_examples(text, ExtractionInput(None)) for example in group.examples]


def extract_code_by_symbol(source):
    groups = extract_file_examples(source, ExtractionInput(scan_module(source).docstrings))
    return [(group.symbol, example.text) for group in groups for example in group.examples]


@pytest.mark.parametrize(("text", "expected"), list(MARKUP_CASES.values()), ids=list(MARKUP_CASES))
def test_markup_yields_same_code_in_documentation_file_and_docstring(text, expected):
    assert [example.text for example in extract_document_examples(text)] == expected
    source = f'def f():\n    r"""Text.\n\n{textwrap.indent(text, "    ")}\n    """'
    assert [code for _, code in extract_code_by_symbol(source)] == expected


def test_code_cell_is_skipped_when_kernel_is_not_python():
    assert extract_document_examples("---\nkernelspec:\n  language: R\n---\n```{code-cell}\na <- 1\n```") == []


@pytest.mark.parametrize(
    "text",
    [
        ".. testcode::\n\n  a\n\n.. testoutput::\n\n  Traceback (most recent call last):",
        ".. ipython:: python\n  :okexcept:\n\n  a",
        "```{code-cell}\n---\ntags: [raises-exception]\n---\na\n```",
        "In [1]: a\n-------\nKeyError    Traceback (most recent call last)",
    ],
    ids=["testoutput", "okexcept", "raises-exception", "IPython traceback"],
)
def test_markup_marks_expected_exception(text):
    assert [example.traceback_indexes for example in extract_document_examples(text)] == [(0,)]


def test_extract_reads_indirect_docstrings():
    source = textwrap.dedent(
        r"""
        PLAIN = "\n>>> plain"
        UNUSED = "\n>>> unused"
        TEMPLATE = "\n>>> {{1: 2}}"
        PASSED: str = "\n>>> passed"
        shared["key"] = "\n>>> keyed"
        @Appender(shared["key"] % names)
        def a(): ...
        class B:
            @doc(
                klass="B",  # a comment
                examples=dedent("\n>>> argument"),
            )
            @parametrize("\n>>> data", UNUSED)
            def b(self):
                ">>> own"
            __doc__ = TEMPLATE.format()
        c.__doc__ = d.__doc__ = PLAIN
        e.__doc__ = PLAIN
        add_docstr(f, PASSED)
        """
    )
    assert extract_code_by_symbol(source) == [
        ("c", "plain"),
        ("B", "{1: 2}"),
        ("f", "passed"),
        ("a", "keyed"),
        ("B.b", "argument"),
        ("B.b", "own"),
    ]


def test_fence_on_first_docstring_line_is_closed_at_docstring_indentation():
    source = 'class A:\n    def f():\n        """```py\n        a\n        ```\n        Prose.\n        """'
    assert extract_code_by_symbol(source) == [("A.f", "a")]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("f({{1: '{{}}'}}, {size})", "f({1: '{}'}, {size})"),
        ("f'{{a}}'  # {{", "f'{{a}}'  # {{"),
        ("{{1}, {2}}", "{{1}, {2}}"),
    ],
)
def test_extract_unescapes_braces_only_in_format_template(code, expected):
    assert extract_code_by_symbol(f'"""\n>>> {code}\n"""') == [("", expected)]


def test_markup_maps_positions_of_random_documents():
    fragments = [line for text, _ in MARKUP_CASES.values() for line in text.split("\n")]
    fragments += ["mark", "x = mark(", "'''", ">>> mark", "In [2]: é + mark", "\r", "\0", "\f"] * 8
    prefixes = ["", "", "", "  ", "    ", "\t", "> ", ">\t", "- ", "% "]
    rng, marker_count = random.Random(0), 0
    for _ in range(400):
        lines = [rng.choice(prefixes) + rng.choice(fragments) for _ in range(rng.randrange(25))]
        text = "\n".join(lines)
        for example in extract_document_examples(text):
            for line_index, line in enumerate(example.code):
                if line_index not in example.replaced_indexes:
                    marker_count += "mark" in line.text
                    assert lines[line.line - 1].startswith(line.text, line.column), text
        build_example_modules(text, ExtractionInput(None))
    assert marker_count > 100


def test_fix_edits_only_python_lines_of_documentation_files(project):
    documents = {
        "docs/a.md": "# Encoding: é\n\n```python\n%time len(1)\n!ls\nnames = !ls\nlen(names); len(2)\n```\n",
        "docs/b.md": "```python\n--8<-- 'a.py'\nincluded()\n```\n",
        "docs/c.rst": ".. plot::\n\n   plt.plot(np.ones(1))\n\n>>> getfixture('tmp_path')\n",
    }
    project.write({"m.py": "", **documents})
    summary = project.run_json("examples docs --fix")["summary"]
    assert (summary["passed"], summary["unchecked"]) == (3, 1)
    documents["docs/a.md"] = documents["docs/a.md"].replace("len(2)", "len(2)  # type: ignore[arg-type]")
    assert {name: project.read(name) for name in documents} == documents
