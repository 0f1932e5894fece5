"""Test the detection of annotations that are read at run time."""

import pytest

from annocov.runtime.flow.program import Program
from annocov.runtime.flow.values import ValueResolver
from annocov.runtime.introspection import IntrospectionAnalyzer
from annocov.runtime.known_consumers import IntrospectionLevel
from annocov.scan.execution.flow_facts import Reference

MODEL = "from pydantic import BaseModel\n"
DATACLASS = "import dataclasses\n@dataclasses.dataclass\n"
CASES = {
    "builtin base": ("class A(dict): ...", IntrospectionLevel.NONE),
    "pydantic model": (MODEL + "class A(BaseModel): ...", IntrospectionLevel.DEFINITE),
    "mixin of model": (
        MODEL + "class A: ...\nclass B(A): ...\nclass C(B, BaseModel): ...",
        IntrospectionLevel.DEFINITE,
    ),
    "base of dataclass": ("class A: ...\n" + DATACLASS + "class B(A): ...", IntrospectionLevel.NONE),
    "unknown base": ("import lib\nclass A(lib.Base): ...", IntrospectionLevel.POSSIBLE),
    "mixin with unknown base": (
        "import lib\nclass A: ...\nclass B(A, lib.Base): ...",
        IntrospectionLevel.POSSIBLE,
    ),
    "unknown metaclass": ("import lib\nclass A(metaclass=lib.Meta): ...", IntrospectionLevel.POSSIBLE),
    "stdlib metaclass": ("import abc\nclass A(metaclass=abc.ABCMeta): ...", IntrospectionLevel.NONE),
    "get_type_hints call": (
        "import typing\nclass A: ...\ntyping.get_type_hints(A)",
        IntrospectionLevel.DEFINITE,
    ),
    "decorator that calls dataclass": (
        "import dataclasses\ndef record(cls):\n    return dataclasses.dataclass(frozen=True)(cls)\n"
        "@record\nclass A: ...",
        IntrospectionLevel.DEFINITE,
    ),
    "stdlib decorator": ("import functools\n@functools.cache\ndef A(): ...", IntrospectionLevel.NONE),
    "unknown decorator": ("import lib\n@lib.task\ndef A(): ...", IntrospectionLevel.POSSIBLE),
    "wrapped unknown decorator": (
        "import lib\ndef d(f):\n    return lib.task(f)\n@d\nclass A: ...",
        IntrospectionLevel.POSSIBLE,
    ),
    "TorchScript": ("import torch\ndef A(): ...\nfast = torch.jit.script(A)", IntrospectionLevel.DEFINITE),
    "mutually recursive decorators": (
        "def d(f):\n    return e(f)\ndef e(f):\n    return d(f)\n@d\ndef A(): ...",
        IntrospectionLevel.NONE,
    ),
}


@pytest.mark.parametrize(("source", "expected_level"), list(CASES.values()), ids=list(CASES))
def test_analyze_definition_returns_introspection_level(build_project, source, expected_level):
    assert (
        IntrospectionAnalyzer(build_project({"m.py": source})).analyze_definition("m.py", "A").level is expected_level
    )


@pytest.mark.parametrize(
    ("imports", "annotation"),
    [
        ("import m", "'list[m.A]'"),
        ("from m import *", "A | None"),
        ("from m import A as Part", "Part"),
        ("import m\nPart = m.A", "Part"),
    ],
)
def test_analyze_definition_detects_dataclass_in_model_field(build_project, imports, annotation):
    files = {
        "m.py": f"{DATACLASS}class A: ...",
        "n.py": f"{MODEL}{imports}\nclass B(BaseModel):\n    a: {annotation}",
    }
    assert IntrospectionAnalyzer(build_project(files)).analyze_definition("m.py", "A").reads_types
    assert not IntrospectionAnalyzer(build_project(files | {"n.py": "# A"})).analyze_definition("m.py", "A").reads_types


def test_analyze_definition_distinguishes_source_from_stub(build_project):
    source = "import beartype\n@beartype.beartype\ndef f(a): ..."
    analyzer = IntrospectionAnalyzer(build_project({"m.py": source, "m.pyi": "def f(a: int) -> None: ..."}))
    assert analyzer.analyze_definition("m.py", "f").is_introspected
    assert analyzer.analyze_definition("m.pyi", "f").is_unused


def test_analyze_definition_terminates_on_cyclic_constructors(build_project):
    cyclic_classes = "".join(
        f"class C{index}:\n    def __new__(cls, a):\n        return C{(index + 1) % 30}(a)\n" for index in range(30)
    )
    introspecting_class = "class Reader(C0):\n    def __init_subclass__(cls):\n        print(cls.__annotations__)\n"
    analyzer = IntrospectionAnalyzer(build_project({"m.py": cyclic_classes + introspecting_class}))
    assert not any(analyzer.analyze_definition("m.py", f"C{index}.__new__").is_introspected for index in range(30))
    assert analyzer.analyze_definition("m.py", "Reader").is_introspected


@pytest.mark.parametrize(
    ("root", "method", "expected_level"),
    [
        ("os.environ", "setdefault", IntrospectionLevel.NONE),
        ("functools.singledispatch(len)", "register", IntrospectionLevel.DEFINITE),
        ("torch.nn", "script", IntrospectionLevel.DEFINITE),
        ("lib.App()", "task", IntrospectionLevel.POSSIBLE),
    ],
)
def test_analyze_definition_classifies_callee_with_exponentially_many_values(
    build_project, root, method, expected_level
):
    steps = "".join(f"v{index + 1} = v{index}.a() if os.sep else v{index}.b()\n" for index in range(7))
    source = f"import functools, lib, os, torch\nv0 = {root}\n{steps}def A(): ...\nv7.{method}(A)\n"
    assert (
        IntrospectionAnalyzer(build_project({"m.py": source})).analyze_definition("m.py", "A").level is expected_level
    )


def test_evaluate_widens_many_external_values(build_project):
    steps = "".join(f"v{index + 1} = v{index}.a() if lib else v{index}.b()\n" for index in range(6))
    project = build_project({"m.py": f"import lib\nv0 = lib.App()\n{steps}"})
    values = ValueResolver(Program(project)).evaluate(project.resolver.modules["m"], Reference("v6"))
    assert {value.name for value in values} == {"lib.App().<any>.a()", "lib.App().<any>.b()"}
