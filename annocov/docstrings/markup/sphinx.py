"""Interpret the code directives of Sphinx and its extensions, in reST or MyST syntax."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from annocov.docstrings.markup import ipython, prompts
from annocov.docstrings.markup.block import CODE_BLOCK, INVISIBLE_CODE_BLOCK, MarkupBlock, split_options
from annocov.docstrings.markup.code import build_example
from annocov.docstrings.models import Example, MappedLine

PYTHON_LANGUAGES = frozenset({"python", "py", "python3", "py3"})
_SESSION_LANGUAGES = frozenset({"pycon", "pycon3", "python-repl", "python-console"})
_TEST_DIRECTIVES = frozenset({"doctest", "testcode", "testsetup", "testcleanup"})
_LANGUAGES = PYTHON_LANGUAGES | _SESSION_LANGUAGES | _TEST_DIRECTIVES | {"ipython", "ipython2", "ipython3"}
_LISTING_DIRECTIVES = frozenset({CODE_BLOCK, "code", "sourcecode"})
_NOTEBOOK_NAMES = ("In", "Out", "display", "get_ipython")
# The directives that run during a docs build or test, and the names that they inject by default.
_INJECTED_NAMES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys([*_TEST_DIRECTIVES, INVISIBLE_CODE_BLOCK], ()),
    **dict.fromkeys(["code-cell", "jupyter-execute", "python"], _NOTEBOOK_NAMES),
    "ipython": (*_NOTEBOOK_NAMES, "np", "plt"),
    "plot": ("np", "plt"),
}
CODE_DIRECTIVES = _LISTING_DIRECTIVES | _INJECTED_NAMES.keys()
_STATEMENT_PATTERN = re.compile(
    r"""\s* (?: import[ ]\w | from[ ][\w.]+[ ]import[ ] | print\(
              | \w[\w., ]* [ ]=[ ]
              | (?:async|class|def|for|if|try|while|with) \b .* : \s*$ )""",
    re.VERBOSE,
)


class SphinxExample(NamedTuple):
    """An example, with the directive and the groups by which `sphinx.ext.doctest` orders it."""

    example: Example
    directive: str = ""
    groups: frozenset[str] = frozenset({"default"})


def _get_language(block: MarkupBlock, highlight: str, kernel: str) -> str:
    language = block.language.text.lower()
    if block.name in _LISTING_DIRECTIVES:
        return language or highlight
    if block.name in ("code-cell", INVISIBLE_CODE_BLOCK):
        return language or kernel
    return "python"


def _is_output(body: list[MappedLine], language: str) -> bool:
    """Return whether `body`, which has no prompts, contains only REPL output."""
    if language in _SESSION_LANGUAGES:
        return not any(_STATEMENT_PATTERN.match(line.text) for line in body)
    return bool(body) and body[0].text.lstrip().startswith("Out[")


def parse_code_block(block: MarkupBlock, highlight: str, kernel: str) -> SphinxExample | None:
    """Return the example in `block`, if any. `highlight` and `kernel` are the listing and cell default languages."""
    if block.name == "plot" and block.argument.text.strip().partition(" ")[0].endswith(".py"):
        return None  # its body is a caption
    options, body = split_options(block.body)
    if block.name == "ipython":
        decorators, body = ipython.strip_pseudo_decorators(body)
        options |= decorators
    language = _get_language(block, highlight, kernel)
    dialect = prompts.detect_block_dialect(body)
    is_python = language in _LANGUAGES
    if dialect is None and (not is_python or _is_output(body, language)):
        return None
    example = build_example(body, dialect, block.language if block.name in _LISTING_DIRECTIVES else block.directive)
    if block.name in _LISTING_DIRECTIVES:
        # Under `highlight:: none`, a block with prompts and no explicit language is still Python.
        return SphinxExample(replace(example, is_other_language=bool(block.language.text) and not is_python))
    example = replace(
        example,
        is_other_language=not is_python,
        is_run_by_directive="verbatim" not in options,
        injected_names=example.injected_names + _INJECTED_NAMES[block.name],
    )
    if "okexcept" in options or _is_tagged_to_raise(block):
        example = mark_may_raise(example)
    if block.name in _TEST_DIRECTIVES and block.argument.text.strip():
        return SphinxExample(example, block.name, frozenset(block.argument.text.replace(",", " ").split()))
    return SphinxExample(example, block.name)


def _is_tagged_to_raise(block: MarkupBlock) -> bool:
    return any("raises-exception" in line.text for line in (*block.yaml_options, *block.body))


def mark_may_raise(example: Example) -> Example:
    """Return a copy of `example` in which every statement may raise."""
    return replace(example, traceback_indexes=tuple(range(len(example.code))))


def has_traceback(testoutput: MarkupBlock) -> bool:
    _, body = split_options(testoutput.body)
    return bool(body) and body[0].text.lstrip().startswith("Traceback (")


def sort_by_execution_order(examples: list[SphinxExample]) -> list[Example]:
    """Sort `examples` so that a `testsetup` precedes the tests of its groups and a `testcleanup` comes last."""
    ordered: list[SphinxExample] = []
    for entry in sorted(examples, key=lambda entry: entry.directive == "testcleanup"):
        position = len(ordered)
        if entry.directive == "testsetup":
            position = next((index for index, test in enumerate(ordered) if _is_setup_for(entry, test)), position)
        ordered.insert(position, entry)
    return [entry.example for entry in ordered]


def _is_setup_for(setup: SphinxExample, test: SphinxExample) -> bool:
    return test.directive != "testsetup" and ("*" in setup.groups or bool(setup.groups & test.groups))
