"""Test the lint rules for single modules, their fixes, and the `lint` command."""

import textwrap

import pytest

from annocov.lint.engine import compute_fixes, run_lint_rules
from annocov.lint.rule_registry import LINT_RULES
from annocov.lint.rules.typevar_name import suggest_name

IMPORTED_MODULE = """
from typing import Generic, Protocol, TypeVar
from typing_extensions import TypeVar as WithDefault
_T = TypeVar("_T")
_D = WithDefault("_D", default=int)
class Box(Generic[_T]): ...
class Child(Box[_T]): ...
class Fixed(Box[int]): ...
class Easy(Protocol[_D]): ...
class New[T]: ...
class Base:
    inherited: int
def loose(f): ...
def tight(f: _T) -> _T: ...
made = loose(tight)
"""


def build_function(docstring, signature="a: int"):
    """Return the source of a function `f` that has `docstring` after its summary line."""
    return f'def f({signature}):\n    """Text.\n\n{textwrap.indent(docstring, "    ")}\n    """\n'


def build_code_block(code, heading="Examples"):
    """Return the source of a function whose docstring has `code` in a `code-block` directive."""
    return build_function(f"{heading}:\n    .. code-block:: python\n\n{textwrap.indent(code, ' ' * 8)}")


# A rule, the source of a module, and the text that starts at the column of each finding.
RULE_CASES = [
    (
        "bare-generic",
        "def f(a: set | None, b: 'list[dict]', c: type[int], d: type) -> tuple: ...",
        ["set", "dict]", "tuple"],
    ),
    (
        "bare-generic",
        "import numpy as np, collections.abc as c\ndef f(a: np.ndarray, b: c.Sequence): ...",
        ["np.ndarray", "c.Sequence"],
    ),
    (
        "bare-generic",
        "from other import *\ndef f(a: Box, b: Child, c: Fixed, d: Easy, e: New): ...",
        ["Box", "Child", "New"],
    ),
    (
        "bare-generic",
        "class A(dict):\n    x: list\n    def f(self):\n        y: set = set()",
        ["dict", "list", "set ="],
    ),
    (
        "bare-generic",
        "from typing import *\nclass list: ...\ndef f(a: list, b: Literal['set'], c: Annotated[int, F(dict)]): ...",
        [],
    ),
    ("bare-generic", "def f(a: set): ...  # annocov: ignore[typevar-name, bare-generic]", []),
    (
        "typevar-name",
        "import typing as t\n__all__ = ['K']\nK = t.TypeVar('K')\nV = t.TypeVar('V')\n_Item = t.TypeVar('_Item')\n_Ts = t.TypeVarTuple('_Ts')",
        ["V =", "_Item"],
    ),
    (
        "undeclared-attribute",
        "from other import Base\nclass A(Base):\n    def f(s):\n        s.inherited = s._p = 1\n        s.n = []\n        s.count = 2\n        s.m: int = 3",
        ["s.n"],
    ),
    (
        "undeclared-attribute",
        "import threading\nclass A(threading.Thread):\n    def __init__(s) -> None:\n        s.daemon = f()\n        s.own = f()",
        ["s.own"],
    ),
    (
        "undeclared-attribute",
        "class A:\n    def f(s, a: int, b: int):\n        b += 1\n        s.a = a\n        s.b = b",
        ["s.b"],
    ),
    ("undeclared-attribute", "class A:\n    x = 1\n    @classmethod\n    def f(c):\n        c.y = []", []),
    (
        "untyped-decorator",
        "from other import *\n@loose\ndef a(x: int): ...\n@tight\ndef b(x: int): ...\n@loose\ndef c(x): ...\n@made\ndef d() -> int: ...",
        ["def a", "def d"],
    ),
    (
        "docstring-args",
        build_function("Args:\n    a (str): One.\n    b: Two.\n        c: More.\n    Default: 1"),
        ["a (str)", "b: Two"],
    ),
    (
        "docstring-args",
        build_function("Parameters\n----------\na : list of str\n    One.\nb, c : int\n\nReturns\n-------\nd : int"),
        ["a : list", "b, c", "c : int"],
    ),
    (
        "docstring-args",
        build_function(
            "Args:\n    a (list, optional): One.\n    b (str): Two.\n    c (int): Three.",
            "a: Sequence[int] | None, b: Literal['x'], c: Size",
        ),
        [],
    ),
    (
        "docstring-args",
        build_function(":param a: One.\n:type a: str\n:param int b: Two.\n:rtype: str"),
        ["a: One", "b: Two"],
    ),
    ("docstring-args", build_function("Args:\n    anything (int): One.", "**options"), []),
    (
        "docstring-args",
        'class A:\n    """Args:\n        size: One.\n    """\n    def __init__(self, n): ...',
        ["size"],
    ),
    ("docstring-args", build_function("Args:\n    b: One.").replace("):", "):  # annocov: ignore[docstring-args]"), []),
    (
        "missing-prompt",
        build_code_block("f(1)") + build_code_block("f(2)", "Notes") + build_code_block(">>> f(3)"),
        ["f(1)"],
    ),
    (
        "output-in-comment",
        build_code_block(
            ">>> print(a)  # [1, 2]\n>>> print(b)\n>>> # Tensor(shape=[1])\n>>> print(c)  # the sum\n>>> print(d)  # 3\n3\n>>> e  # 4"
        ),
        ["# [1", "# Tensor"],
    ),
    (
        "skip-reason",
        build_function(
            ">>> a  # doctest: +SKIP\n>>> # xdoctest: +SKIP('')\n>>> b  # doctest: +SKIP('why')\n>>> '# doctest: +SKIP'"
        ),
        ["+SKIP", "+SKIP('')"],
    ),
    (
        "pycon-marker",
        build_code_block(">>> 1") + build_code_block("1") + build_function("```py\n>>> 2\n```"),
        ["python", "py"],
    ),
    (
        "blanket-ignore",
        build_function(">>> # type: ignore\n>>> a  # type: ignore\n>>> b  # type: ignore[misc]")
        + "x = 1  # type: ignore",
        ["# type", "# type"],
    ),
]


def is_module_under_test(path, symbol):
    return path == "m.py"


@pytest.mark.parametrize(("rule", "code", "expected"), RULE_CASES, ids=[case[0] for case in RULE_CASES])
def test_rule_reports_findings_at_expected_columns(build_project, rule, code, expected):
    findings = run_lint_rules(build_project({"m.py": code, "other.py": IMPORTED_MODULE}), [rule], is_module_under_test)
    source_suffixes = [finding.source[finding.column - 1 :] for finding in findings]
    assert len(source_suffixes) == len(expected), source_suffixes
    assert all(map(str.startswith, source_suffixes, expected, strict=True)), source_suffixes


# A rule, the source before its fix, and the source after it (None if there is no fix).
FIX_CASES = [
    (
        "missing-prompt",
        build_code_block("# Start.\n@deco\ndef g():\n    a\n\n    b\n\nx = [\n    1]"),
        build_code_block(">>> # Start.\n>>> @deco\n... def g():\n...     a\n...\n...     b\n\n>>> x = [\n...     1]"),
    ),
    ("missing-prompt", build_code_block("not python at all"), None),
    ("pycon-marker", build_code_block(">>> python"), build_code_block(">>> python").replace(":: python", ":: pycon")),
]


@pytest.mark.parametrize(("rule", "before", "after"), FIX_CASES, ids=[case[0] for case in FIX_CASES])
def test_compute_fixes_rewrites_source(build_project, rule, before, after):
    project = build_project({"m.py": before})
    assert {finding.code for finding in run_lint_rules(project, [rule], is_module_under_test)} == {rule}
    changes, _ = compute_fixes(project, [rule], is_module_under_test)
    assert [change.after.decode() for change in changes.values()] == ([after] if after else [])


@pytest.mark.parametrize(
    ("name", "kind", "expected"),
    [
        ("_T_TensorOrTensors", "TypeVar", "_TensorOrTensorsT"),
        ("T", "TypeVar", "_T"),
        ("item_co", "TypeVar", "_ItemT_co"),
        ("_Params", "ParamSpec", "_ParamsP"),
    ],
)
def test_suggest_name_follows_typevar_conventions(name, kind, expected):
    assert suggest_name(name, kind, is_exported=False) == expected


def test_lint_filters_by_rule_scope_and_task(project):
    code = "from typing import TypeVar\nT = TypeVar('T')\ndef f(a: set): ...\ndef _g(a: list): ...\n"
    project.write(
        {
            "m.py": code,
            "tasks.yaml": "version: 1\ntasks: [{id: 1, paths: m.py, symbols: _g, goal: bare-generic}]",
        }
    )

    def get_finding_lines(options):
        return [finding["line"] for finding in project.run_json(f"lint {options}", 1)["findings"]]

    assert get_finding_lines("") == [3, 4]
    assert get_finding_lines("--select default,typevar-name --ignore bare-generic") == [2]
    assert get_finding_lines("--scope public") == [3]
    assert get_finding_lines("--task 1") == [4]
    assert project.run_json("tasks list")["tasks"][0]["status"] == "open"
    assert "did you mean 'bare-generic'" in project.run_error("lint --select bare-generics")


def test_lint_diff_previews_and_fix_preserves_crlf(project):
    project.write({"m.py": build_code_block("f(1)").replace("\n", "\r\n").encode()})
    assert "+        .. code-block:: pycon" in project.run("lint --select all --diff", 1).stdout
    assert project.run_json("lint --select all --fix")["summary"] == {"findings": 0, "fixed": 2}
    assert project.read("m.py") == build_code_block(">>> f(1)").replace("python", "pycon").replace("\n", "\r\n")


def test_rule_cases_cover_all_rules():
    """The rules that need more than one module have test files of their own."""
    assert {rule for rule, _, _ in RULE_CASES} == set(LINT_RULES) - {
        "narrow-parameter",
        "missing-py-typed",
        "implicit-reexport",
        "untyped-import",
    }
