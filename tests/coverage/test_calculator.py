"""Test the measurement of functions and attributes."""

import pytest

FUNCTION_CASES = {
    "overloads exclude implementation": (
        {
            "m.py": "import typing as t\n@t.overload\ndef f(v: int) -> int: ...\n@t.overload\ndef f(v: str): ...\ndef f(v): ..."
        },
        ["f complete", "f partial"],
    ),
    "reexported overload": (
        {
            "c.py": "from typing import overload as o",
            "m.py": "from c import o\n@o\ndef f(v: int) -> int: ...\ndef f(v): ...",
        },
        ["f complete"],
    ),
    "unrelated overload decorator": (
        {"m.py": "from numba import overload\n@overload\ndef f(): ...\ndef f(): ..."},
        ["f untyped"] * 2,
    ),
    "stub overrides source": (
        {"m.py": "def f(r): ...\ndef _g(x): ...", "m.pyi": "def f(r: float) -> float: ..."},
        ["_g untyped", "f complete"],
    ),
    "stub without source": ({"fast.pyi": "def f(r, s: int) -> int: ..."}, ["f partial"]),
    "property and setter": (
        {"m.py": "class A:\n @property\n def p(s) -> int: ...\n @p.setter\n def p(s, v): ..."},
        ["A.p complete", "A.p untyped"],
    ),
}


@pytest.mark.parametrize(("files", "expected"), list(FUNCTION_CASES.values()), ids=list(FUNCTION_CASES))
def test_measure_functions_returns_statuses(build_project, files, expected):
    assert [f"{function.name} {function.status}" for function in build_project(files).functions] == expected


@pytest.mark.parametrize(
    ("prelude", "annotation", "is_any"),
    [
        ("from typing import Any", "Any", True),
        ("import typing as t", "'t.Any'", True),
        ("from typing_extensions import Any as W", "W", True),
        ("from typing import *", "Any", True),
        ("import typing\nL = typing.Any\nM = L", "M", True),
        ("from typing import TypeAlias, Any\nL: TypeAlias = 'Any'", "L", True),
        ("from typing import Any\ntype L = Any", "L", True),
        ("from typing import Any\ntype L = Any | None", "L", True),
        ("from typing import Any, Optional\ntype K = Optional[Any]\ntype L = K | int", "L | None", True),
        ("from typing import Any\ntype L = list[Any] | None", "L", False),
        ("from typing import Annotated, Any", "Annotated[Any, 'unit']", True),
        ("from other import Json", "Json", True),
        ("import other", "other.Json", True),
        ("from other import *", "Json", True),
        ("from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n from typing import Any", "Any", True),
        ("from typing import Any", "list[Any]", False),
        ("from typing import Any", "Any | None", True),
        ("class Any: ...", "Any", False),
        ("from typing import Any\nclass Any: ...", "Any", False),
        ("from google.protobuf.any_pb2 import Any", "Any", False),
    ],
)
def test_measure_functions_detects_any_slots(build_project, prelude, annotation, is_any):
    files = {
        "m.py": f"{prelude}\ndef f(x: {annotation}) -> None: ...",
        "other.py": "from typing import Any\nJson = Any",
    }
    [function], [strict_function] = build_project(files).functions, build_project(files, strict=True).functions
    assert (function.status, function.any_slots) == ("complete", ("x",) if is_any else ())
    assert strict_function.status == ("partial" if is_any else "complete")


def test_measure_attributes_distinguishes_annotated_from_unannotated(build_project):
    code = """
        import enum
        class Base:
            inherited: int
        class A(Base):
            declared: int
            plain = 1
            commented = 1  # type: int
            def __init__(me):
                me.declared = me.inherited = me._private = me.size = 1
                me.first, me.second = 1, 2
                me.inline: int = 1
                other.foreign = 1
            @property
            def size(self): ...
            length = size
        class Colour(enum.Enum):
            RED = 1
    """
    attributes = build_project({"m.py": code}).measure_coverage("all").attributes
    assert {attribute.name.partition(".")[2] for attribute in attributes if attribute.is_annotated} == {
        "inherited",
        "declared",
        "commented",
        "inline",
    }
    assert [attribute.name for attribute in attributes if not attribute.is_annotated] == [
        "A.plain",
        "A.first",
        "A.second",
    ]


def test_measure_functions_resolves_any_in_class_scope_first(build_project):
    code = "from typing import Any\nclass A:\n class Any: ...\n def f(s, x: Any): ...\ndef g(x: Any): ..."
    assert [function.any_slots for function in build_project({"m.py": code}).functions] == [(), ("x",)]


def test_measure_attributes_uses_line_of_first_assignment(build_project):
    code = "class A:\n def f(s):\n  s.x = 1\n  s.x = 2"
    [attribute] = build_project({"m.py": code}).measure_coverage("all").attributes
    assert (attribute.line, [assignment.line for assignment in attribute.assignments]) == (3, [3, 4])


@pytest.mark.parametrize(
    ("body", "is_attribute"),
    [
        ("v = property(lambda s: 1)\n def __init__(s):\n  s.v = 1", False),
        ("v = staticmethod(len)", False),
        ("v = t.ParamSpec('v')", False),
        ("v: t.TypeAlias = int", False),
        ("type v = int", False),
        ("v = dict[str, int]", False),
        ("v = Path | Color | None", False),
        ("_Row = t.Sequence[int]\n v = _Row | None", False),
        ("v = TABLE['a']", True),
        ("v = Color['RED']", True),
        ("v = re.I | re.M", True),
        ("_table = {}\n v = _table[1]", True),
        ("v = Path", True),
    ],
)
def test_measure_attributes_excludes_properties_and_type_aliases(build_project, body, is_attribute):
    prelude = "import enum, re, typing as t\nfrom pathlib import Path\nTABLE = {}\nclass Color(enum.Enum): ..."
    attributes = build_project({"m.py": f"{prelude}\nclass C:\n {body}"}).measure_coverage("all").attributes
    assert [attribute.name for attribute in attributes] == (["C.v"] if is_attribute else [])
