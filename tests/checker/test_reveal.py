"""Asking mypy for the types of expressions."""

import pytest

from annocov.checker.context import open_mypy_context
from annocov.checker.printed_types import parse_printed_type
from annocov.checker.reveal import Probe, ProbeEdit, reveal_types
from annocov.draft.normalizer import TypeNormalizer

LIBRARY = '''\
"""A docstring
of two lines."""
import enum, io, json, re, sys, typing
class Box:
    class Lid: ...
class Color(enum.Enum):
    RED = 1
class Point(typing.NamedTuple):
    x: int
class Options(typing.TypedDict):
    depth: int
def get_size():
    return 1
def stop(flag):
    print(flag)
    sys.exit()
def use(unknown):
    class Local: ...
    total = 0
    if unknown:
        total = "é"
'''
EXPECTED_TYPES = {
    "1": "builtins.int",
    "2": "builtins.int",
    "'a\\'[\"'": "builtins.str",
    "(True, b'', None)": "builtins.tuple[builtins.bool, builtins.bytes, None]",
    "tuple('ab')": "builtins.tuple[builtins.str, ...]",
    "[]": "builtins.list[typing.Never]",
    "total": "builtins.int | builtins.str",
    "Box.Lid()": "lib:Box.Lid",
    "Color.RED": "lib:Color",
    "Point(3)": "lib:Point",
    "Options(depth=4)": "lib:Options",
    "[Local()]": "builtins.list[typing.Any]",
    "unknown": "typing.Any",
    "io.BytesIO()": "io.BytesIO",
    "json.JSONDecoder()": "json.JSONDecoder",
    "re.match('a', 'b')": "re.Match[builtins.str] | None",
    "(c for c in 'ab')": "collections.abc.Generator[builtins.str, None, None]",
    "{}.keys()": "typing.Any",
    "{'f': get_size}": "builtins.dict[builtins.str, collections.abc.Callable]",
    "get_size()": "builtins.float",
}
SOURCE = f"{LIBRARY}    print({', '.join(EXPECTED_TYPES)})  # type: ignore\n"
TEST_SOURCE = "import lib\ndef test_box():\n    assert str(lib.Box()).upper()\n"


def find_probe(text, expression, start=0):
    offset = text.index(expression, start)
    return Probe(offset, offset + len(expression))


def find_end_probe(statement):
    end = find_probe(SOURCE, statement).end
    return Probe(end, end, "\n    ")


@pytest.mark.xdist_group("checker_reveal")
def test_reveal_types_returns_normalizable_types(build_project):
    settings = "[mypy]\ndisable_error_code = misc\n[mypy-lib]\ncheck_untyped_defs = False\n"
    project = build_project({"lib.py": SOURCE, "tests/test_lib.py": TEST_SOURCE, "mypy.ini": settings})
    probes, start = {}, len(LIBRARY)
    for expression in EXPECTED_TYPES:
        probes[expression] = find_probe(SOURCE, expression, start)
        start = probes[expression].end
    nested = [find_probe(TEST_SOURCE, text) for text in ("lib.Box()", "str(lib.Box())", "str(lib.Box()).upper()")]
    reachable, unreachable = find_end_probe("print(flag)"), find_end_probe("sys.exit()")
    signature_end = find_probe(SOURCE, "def get_size()").end
    removed = find_probe(SOURCE, "return 1")
    replacements = [ProbeEdit(signature_end, signature_end, " -> float"), ProbeEdit(*removed[:2], "...")]
    all_probes = [*probes.values(), reachable, unreachable, Probe(removed.end - 1, removed.end)]
    with open_mypy_context(project) as context:
        types = reveal_types(
            context, project, {"lib.py": all_probes, "tests/test_lib.py": nested}, {"lib.py": replacements}
        )
    normalize = TypeNormalizer(project.resolver).normalize_fullnames
    assert types["lib.py"].keys() == {*probes.values(), reachable}
    assert {text: normalize(types["lib.py"][probe]).text for text, probe in probes.items()} == EXPECTED_TYPES
    assert [types["tests/test_lib.py"][probe].text for probe in nested] == ["lib.Box", "builtins.str", "builtins.str"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<partial list[?]>", "typing.Any"),
        ("list[int", "typing.Any"),
        ("", "typing.Any"),
        ("list[T]", "builtins.list[typing.Any]"),
        ("tuple[()]", "builtins.tuple[typing.Never]"),
        ("Literal[-1] | Literal[2]?", "builtins.int"),
        ("(def (x: int) -> str) | None", "collections.abc.Callable | None"),
        ("Overload(def (x: int) -> int, def [T] (x: T) -> T)", "collections.abc.Callable"),
        ('m.<subclass of "m.A" and "m.B">', "typing.Any"),
    ],
)
def test_parse_printed_type_handles_unusual_forms(text, expected):
    assert parse_printed_type(text).text == expected
