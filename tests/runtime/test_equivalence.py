"""`--annotations-only`: distinguish changes of typing from changes of run-time behaviour."""

import pytest

from annocov.runtime.equivalence import iter_runtime_changes
from annocov.runtime.target_version import TargetVersionFinder
from benchmarks.equivalence_cases import RUNTIME_CHANGES, TYPING_ONLY_CHANGES

FUNCTION = "def f(a, b=0):\n    return g(a, 'x')\n"
FUTURE_IMPORT = "from __future__ import annotations\n"
GUARDED_IMPORT = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from decimal import Decimal\n"
# Each value is the old and the new text of m.py.
EQUIVALENT_CASES = {
    "annotations and formatting": (
        FUNCTION,
        'def f(\n    a: int,  # why\n    b: int = 0x0,\n) -> str:\n    """Doc."""\n    return (g(a, "" "x",))\n',
    ),
    "variable annotations": (
        "x = 1\nclass A:\n    def f(s): s.n = 1",
        "x: int = 1\nclass A:\n    n: int\n    def f(s):\n        s.n: int = 1",
    ),
    "overloads": (
        FUNCTION,
        "from typing import overload\n@overload\ndef f(a: int): ...\n@overload\ndef f(a: str): ...\n" + FUNCTION,
    ),
    "imports": (
        "import b, a\n" + FUNCTION,
        "import a\nimport b\nfrom typing import Any\nfrom decimal import Decimal\n"
        + FUNCTION.replace("a,", "a: Decimal,", 1),
    ),
    "import moved under TYPE_CHECKING": (
        "from decimal import Decimal\ndef f(a: Decimal): ...",
        FUTURE_IMPORT + GUARDED_IMPORT + "def f(a: Decimal): ...",
    ),
    "version-dependent import": (
        FUNCTION,
        "import sys\nif sys.version_info >= (3, 11):\n    from typing import Self\nelse:\n    from typing import Any as Self\n"
        + FUNCTION,
    ),
    "type aliases and type variables": (
        FUNCTION,
        "import typing as t\nfrom m import K\n_T = t.TypeVar('_T', bound=K)\nN = int | None\nU: t.TypeAlias = 'K'\ntype L = list[K]\n"
        + FUNCTION,
    ),
    "generic base classes": (
        "class A(object): ...\nclass B(A): pass",
        "from typing import Generic, TypeVar\n_T = TypeVar('_T')\nclass A(Generic[_T]): ...\nclass B(A[int]):\n    'Doc.'",
    ),
    "typing alias of a built-in base class": (
        "class A(dict): ...",
        "from typing import Dict\nclass A(Dict[str, int]): ...",
    ),
    "cast": (FUNCTION, "from typing import cast as c\n" + FUNCTION.replace("g(a", "g(c('list[int]', a)")),
    "docstrings assigned at run time": (
        FUNCTION + 'f.__doc__ = "a"\nadd_doc(f, """\n>>> 1""")',
        FUNCTION + 'f.__doc__ = "b"\nadd_doc(f, """\n>>> 2""")',
    ),
    "base class name ends with Model": ("class A(TestModel): ...", "class A(TestModel):\n    n: int"),
    "f-string quotes": ("x = f'{a!r} \\' {b:>3}'", 'x = f"{a!r} \' " f"{b:>3}"'),
}
# Each value is the old text, the new text, and a substring of the reported source line.
RUNTIME_CHANGE_CASES = {
    "default removed": (FUNCTION, FUNCTION.replace("b=0", "b: int"), "def f"),
    "isinstance check widened": (
        "def f(a):\n    assert isinstance(a, int)",
        "def f(a: float):\n    assert isinstance(a, (int, float))",
        "def f",
    ),
    "parameter made keyword-only": (FUNCTION, FUNCTION.replace("b=0", "*, b=0"), "def f"),
    "operator precedence changed": ("x = (a + b) * c", "x = a + b * c", "x ="),
    "tuple replaced by its element": ("x = (1,)", "x = (1)", "x ="),
    "third-party cast": ("from paddle import cast\ny = x", "from paddle import cast\ny = cast(int, x)", "y ="),
    "constant added": (FUNCTION, FUNCTION + "LIMIT = 3", "LIMIT"),
    "function removed": (FUNCTION + "def h(): ...", "def h(): ...", "def h"),
    "decorator added": (FUNCTION, "@cache\n" + FUNCTION, "def f"),
    "unused import added": (FUNCTION, "import readline\n" + FUNCTION, "import readline"),
    "run-time import moved under TYPE_CHECKING": (
        "from decimal import Decimal\nx = Decimal(1)",
        GUARDED_IMPORT + "x = Decimal(1)",
        "",
    ),
    "annotation raises NameError": (FUNCTION, GUARDED_IMPORT + FUNCTION.replace("a,", "a: Decimal,", 1), "def f"),
    "unquoted forward reference": ("class A:\n    def f(s): ...", "class A:\n    def f(s) -> A: ...", "def f"),
    "dataclass field added": (
        "from dataclasses import dataclass\n@dataclass\nclass A:\n    n = 1",
        "from dataclasses import dataclass\n@dataclass\nclass A:\n    n: int = 1",
        "n: int",
    ),
    "field added to a model subclass": (
        "from pydantic import BaseModel\nclass A(BaseModel): ...\nclass B(A): ...",
        "from pydantic import BaseModel\nclass A(BaseModel): ...\nclass B(A):\n    n: int",
        "n: int",
    ),
    "method of a conditional class edited": (
        "if x:\n    class A:\n        def f(s): return 1",
        "if x:\n    class A:\n        def f(s): return 2",
        "def f",
    ),
}


def list_changes(base, head, minor_version=13):
    versions = TargetVersionFinder(head.config.root, lambda: (3, minor_version))
    return list(iter_runtime_changes(base, head, versions=versions))


def list_source_changes(build_project, old_source, new_source):
    return list_changes(build_project({"m.py": old_source}), build_project({"m.py": new_source}))


def list_case_changes(build_project, case):
    base, head = (build_project(case.render_files(is_after)) for is_after in (False, True))
    return list_changes(base, head)


@pytest.mark.parametrize(("old_source", "new_source"), list(EQUIVALENT_CASES.values()), ids=list(EQUIVALENT_CASES))
def test_runtime_changes_omit_equivalent_code(build_project, old_source, new_source):
    assert list_source_changes(build_project, old_source, new_source) == []


@pytest.mark.parametrize("case_name", list(RUNTIME_CHANGE_CASES))
def test_runtime_changes_report_changed_statement(build_project, case_name):
    old_source, new_source, expected_source = RUNTIME_CHANGE_CASES[case_name]
    [finding] = list_source_changes(build_project, old_source, new_source)
    assert finding.code == "runtime-change"
    assert expected_source in finding.source


@pytest.mark.parametrize("case_name", list(RUNTIME_CHANGES))
def test_runtime_changes_report_behaviour_benchmark_case(build_project, case_name):
    findings = list_case_changes(build_project, RUNTIME_CHANGES[case_name])
    assert {finding.code for finding in findings} == {"runtime-change"}


@pytest.mark.parametrize("case_name", list(TYPING_ONLY_CHANGES))
def test_runtime_changes_omit_typing_benchmark_case(build_project, case_name):
    assert list_case_changes(build_project, TYPING_ONLY_CHANGES[case_name]) == []


def test_runtime_change_message_names_field_and_consumer(build_project):
    [finding] = list_case_changes(build_project, RUNTIME_CHANGES["a field retyped"])
    assert (finding.line, finding.symbol) == (3, "A")
    assert finding.message == "the annotation of n changed, and pydantic.BaseModel reads it at run time"


@pytest.mark.parametrize(
    ("new_source", "is_annotation"),
    [
        ("class A(list):\n    def f(self) -> B: ...\nclass B: ...", True),
        ("class A(list):\n    b: B\n    def f(self): ...\nclass B: ...", True),
        ("class A(list[B]):\n    def f(self) -> B: ...\nclass B: ...", False),
    ],
    ids=["return", "attribute", "base"],
)
def test_runtime_changes_omit_forward_reference_in_annotation_from_python_314(build_project, new_source, is_annotation):
    base = build_project({"m.py": "class A(list):\n    def f(self): ...\nclass B: ..."})
    head = build_project({"m.py": new_source})
    assert {finding.message for finding in list_changes(base, head, 13)} == {"the undefined name B was added"}
    assert (list_changes(base, head, 14) == []) == is_annotation
