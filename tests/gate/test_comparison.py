"""Compare two revisions of a project, without mypy."""

import random
import re

import pytest

from annocov.scan.scanner import scan_module
from tests.temp_project import REPOSITORY_ROOT

ANY_IMPORT, OVERLOAD_IMPORT = "from typing import Any\n", "from typing import overload\n"
AREA = "def area(w, h):\n    total = w * h\n    if total < 0:\n        raise ValueError('negative')\n    return total\n"
TYPED_AREA = AREA.replace("w, h)", "w: int, h: int) -> int")
UNTYPED_CLASS = (
    "class A:\n    def __init__(self, n):\n        self.n = n\n    def get(self):\n        return self.n + 1\n"
)
OVERLOADS = (
    OVERLOAD_IMPORT + "@overload\ndef f(a: int) -> int: ...\n@overload\ndef f(a: str) -> str: ...\ndef f(a): ...\n"
)
BLANKET_IGNORE = '"""\n>>> # type: ignore\n>>> 1\n"""\n'
# Each value is the old files (or the text of m.py), the new files, and the expected findings as "code symbol".
CHANGE_CASES = {
    "annotation removed while coverage increases": (
        "def a(x, y): ...\ndef b(x: int): ...",
        "def a(x: int, y: int) -> int: ...\ndef b(x): ...",
        ["annotation-removed b"],
    ),
    "annotation removed from renamed parameter": (
        "def f(a: int, b): ...",
        "def f(c, b): ...",
        ["annotation-removed f"],
    ),
    "annotation removed from renamed function": (
        TYPED_AREA,
        TYPED_AREA.replace("area(w: int", "surface(w"),
        ["annotation-removed surface"],
    ),
    "stub deleted": ({"m.py": AREA, "m.pyi": TYPED_AREA}, AREA, ["annotation-removed area"]),
    "module with a stub requires only public functions": (
        {"m.py": AREA, "m.pyi": TYPED_AREA},
        {"m.py": AREA + "def _helper(a): ...\ndef public(b):\n    def inner(c): ...", "m.pyi": TYPED_AREA},
        ["new-untyped public"],
    ),
    "unannotated private function in a stub": (
        {"m.pyi": ""},
        {"m.pyi": "def _helper(a): ..."},
        ["new-untyped _helper"],
    ),
    "unannotated private function without a stub": ("", "def _helper(a): ...", ["new-untyped _helper"]),
    "unannotated parameter added": ("def f(a: int, b): ...", "def f(a: int, b, c): ...", ["annotation-removed f"]),
    "annotation removed from one overload": (OVERLOADS, OVERLOADS.replace("a: int", "a"), ["annotation-removed f"]),
    "weakened": (TYPED_AREA, ANY_IMPORT + TYPED_AREA.replace("-> int", "-> Any"), ["annotation-weakened area"]),
    "weakened and moved": (
        TYPED_AREA,
        {"n.py": ANY_IMPORT + TYPED_AREA.replace("w: int", "w: Any")},
        ["annotation-weakened area"],
    ),
    "weakened by an imported alias": (
        {"t.py": "T = int", "m.py": "from t import T\ndef f(a: T): ..."},
        {"t.py": ANY_IMPORT + "T = Any", "m.py": "from t import T\ndef f(a: T): ..."},
        ["annotation-weakened f"],
    ),
    "function added": (AREA, AREA + "def fresh(b: int):\n    return b + 1", ["new-untyped fresh"]),
    "gap replaced by an unrelated gap": (
        AREA,
        "def greet(name):\n    print(f'hello {name}', end='')",
        ["new-untyped greet"],
    ),
    "gap copied": (AREA, {"m.py": AREA, "n.py": AREA}, ["new-untyped area"]),
    "gap copied and renamed": (AREA, TYPED_AREA + AREA.replace("area", "again"), ["new-untyped again"]),
    "same method name in an existing class": (
        UNTYPED_CLASS + "class B:\n def __init__(self): ...\nclass C:\n def get(self): ...",
        UNTYPED_CLASS.replace("get(self):\n        return self.n + 1", "size(self) -> int: ...")
        + "class B:\n def __init__(self): ...\n def get(self): print(1, 2, 3)\nclass C:\n def get(self): ...",
        ["new-untyped B.get"],
    ),
    "syntax error introduced": (AREA, "def area(", ["unreadable-file None"]),
    "blanket ignore added": (AREA, BLANKET_IGNORE + AREA, ["blanket-ignore None"]),
    "gap edited": (AREA, "def area(w, h, depth=1):\n    return 0", []),
    "reformatted and renamed": (
        AREA,
        'def surface(\n  width,\n  h,\n):\n  """Doc."""\n  total = (width * h)  # c\n  if total < 0: raise ValueError("negative")\n  return total',
        [],
    ),
    "moved, renamed and edited": (
        AREA,
        {"p/n.py": AREA.replace("area", "surface").replace("< 0", "<= 0")},
        [],
    ),
    "class renamed and edited": (
        UNTYPED_CLASS,
        UNTYPED_CLASS.replace("A:", "B:").replace("self.n = n", "self.n = int(n) or 2"),
        [],
    ),
    "function converted to a method": (
        AREA,
        "class A:\n" + re.sub(r"(?m)^(?=.)", "    ", AREA).replace("(w", "(self, w"),
        [],
    ),
    "typed wrapper added": (
        AREA,
        AREA.replace("area", "_area") + "def area(w: int, h: int) -> int:\n    return _area(w, h)",
        [],
    ),
    "unannotated parameter renamed": ("def f(a: int, b): ...", "def f(c, a: int): ...", []),
    "unannotated parameter renamed, another deleted": ("def f(a: int, b, c): ...", "def f(a: int, d): ...", []),
    "overloads reordered": (OVERLOADS, OVERLOADS.replace("int", "X").replace("str", "int").replace("X", "str"), []),
    "typed code deleted": (TYPED_AREA, "", []),
    "unannotated slot becomes Any": ("def f(a): ...", ANY_IMPORT + "def f(a: Any): ...", []),
    "typed function replaced by one with Any": (
        "def a(x: int) -> int: ...",
        ANY_IMPORT + "def b(x: Any) -> int: ...",
        [],
    ),
    "unparsable file edited": ("print 1", "print 2", ["unreadable-file None"]),
    "unparsable file moved": ("print 1", {"n.py": "print 1"}, []),
    "unparsable file fixed": ("def area(", AREA, []),
    "blanket ignore moved": (BLANKET_IGNORE, {"n.py": "\n" + BLANKET_IGNORE}, []),
}


@pytest.fixture
def list_findings(compare_revisions):
    """A function that returns the findings as "code symbol", which must be equal for a base and a baseline."""

    def list_common_findings(*arguments, **settings):
        base_findings, baseline_findings = (
            [f"{finding.code} {finding.symbol}" for finding in comparison.findings]
            for comparison in compare_revisions(*arguments, **settings)
        )
        assert base_findings == baseline_findings
        return base_findings

    return list_common_findings


@pytest.mark.parametrize("case_name", list(CHANGE_CASES))
def test_comparison_reports_only_regressions(list_findings, case_name):
    old_files, new_files, expected_findings = CHANGE_CASES[case_name]
    assert list_findings(old_files, new_files) == expected_findings


def test_comparison_applies_scope_and_strict(list_findings):
    unexported_source, exported_source = AREA + "__all__ = []", AREA + "__all__ = ['area']"
    assert list_findings("", unexported_source, "exported") == []
    assert list_findings(unexported_source, exported_source, "exported") == ["new-untyped area"]
    assert list_findings("", ANY_IMPORT + "def f(a: Any) -> int: ...", strict=True) == ["new-untyped f"]


def test_comparison_reports_annotation_removed_from_real_module(build_project, list_findings):
    source = (REPOSITORY_ROOT / "annocov/source/git.py").read_text("utf-8")
    facts = scan_module(source)
    for function in random.Random(1).sample(build_project({"m.py": source}).functions, 12):
        slot = facts.get_signature(function.facts).slots[0]
        new_source = source[: slot.end] + source[slot.annotation.end :]
        assert list_findings(source, new_source) == [f"annotation-removed {function.name}"]


@pytest.mark.parametrize(
    ("old_source", "new_source", "scope", "expected_message"),
    [
        ("", "def f(a, b: int): ...", "all", "f is new, and lacks types for a, return"),
        ("", "def f(): ...", "public", "f is new to the public scope, and lacks types for return"),
        (
            "def f(a: int): ...",
            "def f(a, b): ...",
            "all",
            "f lost the annotation of a and gained the unannotated slot b",
        ),
        ("def f(a: int): ...", "def f(a: Any): ...", "all", "f now has Any for a"),
    ],
)
def test_comparison_finding_has_position_and_message(
    compare_revisions, old_source, new_source, scope, expected_message
):
    for comparison in compare_revisions(old_source, ANY_IMPORT + new_source, scope):
        [finding] = comparison.findings
        assert (finding.line, finding.column, finding.source, finding.message) == (2, 1, new_source, expected_message)


def test_comparison_lists_fixed_and_remaining_issues(compare_revisions):
    any_function = "def kept(a: Any) -> int: ...\n"
    old_files = {
        "m.py": BLANKET_IGNORE + ANY_IMPORT + AREA + any_function + "def deleted(x: Any, y: int) -> int: ...",
        "n.py": BLANKET_IGNORE,
        "breaks.py": BLANKET_IGNORE + UNTYPED_CLASS,
        "unnamed.py": "def other(): ...",
    }
    new_files = old_files | {
        "m.py": ANY_IMPORT + TYPED_AREA + any_function,
        "breaks.py": "def (",
        "unnamed.py": "def fresh(a, b, c): ...",
    }
    for comparison in compare_revisions(
        old_files, new_files, strict=True, path_arguments=("m.py", "n.py", "breaks.py")
    ):
        assert [finding.path for finding in comparison.findings] == ["breaks.py"]
        assert comparison.remaining_issues == [("m.py", "kept", "annotations"), ("n.py", "", "blanket-ignore")]
        assert comparison.fixed_issues == [
            ("m.py", "area", "annotations"),
            ("m.py", "deleted", "annotations"),
            ("m.py", "", "blanket-ignore"),
        ]


def test_comparison_omits_findings_outside_scope(list_findings):
    private_source = 'def _f() -> None:\n    """\n    >>> 1  # type: ignore\n    """'
    assert list_findings("", private_source, "public") == []
    assert list_findings("", private_source) == ["blanket-ignore _f"]


def test_unparsable_file_digest_matches_stored_baselines(build_revision):
    _, snapshot = build_revision({"m.py": b"print 1\r\nprint 2\r\n"})
    assert [record.source for record in snapshot.finding_records] == ["d83cb8f5da94"]
