"""Compare attributes and module variables, against a base revision and against its baseline."""

from dataclasses import replace

import pytest

from annocov.gate.baseline import format_baseline, parse_baseline, prune_baseline
from annocov.gate.comparison import compare_snapshots
from tests.gate.commands import NO_MYPY

REMOVED, WEAKENED, NEW = "annotation-removed", "annotation-weakened", "new-untyped"
TYPED = "class Box:\n    def __init__(self, size: int) -> None:\n        self.size = size\n"
UNTYPED = "class Box:\n    def __init__(self, size):\n        self.count = 0\n        print(size, self.count + 1)\n"
ITEMS = "        self.items = []\n"
DATACLASS = "from dataclasses import dataclass\n@dataclass\nclass Box:\n    "
FINAL = "from typing import Any, Final\n"
# Each value is the old files, the new files, and the code and symbol of each finding.
CHANGES = {
    "annotation removed": ("cache: dict[str, int] = {}", "cache = {}", [(REMOVED, "cache")]),
    "annotation weakened": ("cache: dict[str, int] = {}", "cache: dict = {}", [(WEAKENED, "cache")]),
    "annotation becomes Any": (FINAL + "size: int = f()", FINAL + "size: Any = f()", [(WEAKENED, "size")]),
    "private variable": ("_cache: dict[str, int] = {}", "_cache = {}\n_other = []", []),
    "variable deleted": ("cache: dict[str, int] = {}", "", []),
    "removed from a literal": ("size: int = 1", "size = 1", [(REMOVED, "size")]),
    "bare Final": (FINAL + "SIZE: Final[int] = 1", FINAL + "SIZE: Final = 1", []),
    "Any replaced by inference": (FINAL + "size: Any = 1", FINAL + "size = 1", [(REMOVED, "size")]),
    "wider than the literal": ("size: float = 1", "size = 1", [(REMOVED, "size")]),
    "constant loses its element type": ("NAMES: list[str] = []", "NAMES = []", [(REMOVED, "NAMES")]),
    "field removed": (DATACLASS + "size: int = 1", DATACLASS + "size = 1", [(REMOVED, "Box.size")]),
    "complete class gains": (TYPED, TYPED + ITEMS, [(NEW, "Box.items")]),
    "complete module gains": (TYPED, TYPED + "cache = {}", [(NEW, "cache")]),
    "new class in complete module": ("X = 1\n", "X = 1\n" + TYPED + ITEMS, [(NEW, "Box.items")]),
    "new class in incomplete module": ("def f(x): ...\n", "def f(x): ...\n" + TYPED + ITEMS, []),
    "new module in complete directory": (
        {"m.py": UNTYPED, "a/m.py": TYPED},
        {"m.py": UNTYPED, "a/m.py": TYPED, "a/b/n.py": "cache = {}"},
        [(NEW, "cache")],
    ),
    "new module in incomplete directory": ({"m.py": UNTYPED}, {"m.py": UNTYPED, "n.py": "cache = {}"}, []),
    "inferred becomes missing": (TYPED, TYPED + "        self.size = None\n", [(NEW, "Box.size")]),
    "untyped class gains": (UNTYPED, UNTYPED + ITEMS, []),
    "untyped module gains": (UNTYPED, UNTYPED + "cache = {}", []),
    "class with a missing attribute gains": (TYPED + ITEMS, TYPED + ITEMS + "        self.keys = []\n", []),
    "function is reported first": (TYPED, TYPED.replace(": int", ""), [(REMOVED, "Box.__init__")]),
    "main guard": (TYPED, TYPED + "if __name__ == '__main__':\n    args = []\n    class A:\n        x = []", []),
    "variable renamed": ("cache = {}", "table = {}", []),
    "class renamed": ("class A:\n    items = []", "class B:\n    items = []", []),
    "untyped class renamed, and gains": (UNTYPED, UNTYPED.replace("Box", "Crate") + ITEMS, []),
    "class and attribute renamed": (TYPED + ITEMS, (TYPED + ITEMS).replace("Box", "Bag").replace("items", "keys"), []),
    "variable moved": (
        {"m.py": "cache = {}\nx = 1", "n.py": TYPED},
        {"m.py": "x = 1", "n.py": TYPED + "cache = {}"},
        [],
    ),
    "variable copied": (
        {"m.py": "cache = {}", "n.py": TYPED},
        {"m.py": "cache = {}", "n.py": TYPED + "cache = {}"},
        [(NEW, "cache")],
    ),
    "moved and weakened": (
        {"m.py": "cache: list[int] = []\nx = 1"},
        {"m.py": "from n import cache\nx = 1", "n.py": "cache: list = []"},
        [(WEAKENED, "cache")],
    ),
    "unrelated variable of the same name": (
        {"m.py": "size: str = ''\nx = 1", "n.py": ""},
        {"m.py": "x = 1", "n.py": "size = 1"},
        [],
    ),
    "annotation moves to a stub": ("cache: list[int] = []", {"m.py": "cache = []", "m.pyi": "cache: list[int]"}, []),
}


def list_findings(comparison):
    return [(finding.code, finding.symbol) for finding in comparison.findings]


@pytest.mark.parametrize(("old", "new", "expected"), CHANGES.values(), ids=CHANGES)
def test_compare_snapshots_reports_variables(compare_revisions, old, new, expected):
    assert list(map(list_findings, compare_revisions(old, new))) == [expected, expected]


def test_compare_snapshots_credits_declared_and_deleted_variables(compare_revisions):
    for comparison in compare_revisions("a = []\nb = []\nc = []\nd = 1", "a: list[int] = []\nb = []\nd: int = 1"):
        assert sorted(issue.symbol for issue in comparison.fixed_issues) == ["a", "c"]
        assert comparison.remaining_issues == [("m.py", "b", "variables")]


def test_variable_that_leaves_the_scope_is_not_fixed(compare_revisions):
    for comparison in compare_revisions("__all__ = ['a']\na = []", "__all__ = []\na = []", "public"):
        assert comparison.fixed_issues == []


def test_prune_keeps_passing_and_protects_declared_variable(build_revision):
    def compare(baseline, source):
        project, snapshot = build_revision(source)
        return compare_snapshots(baseline, snapshot, project)

    baseline = parse_baseline(format_baseline(build_revision("a = []\nb = []")[1]), "baseline")
    source = "a: list[int] = []\nb = 1\ngained = {}"
    pruned = prune_baseline(baseline, compare(baseline, source), lambda path: True, ())
    pruned = parse_baseline(format_baseline(pruned), "baseline")
    comparison = compare(pruned, source)
    assert (comparison.findings, comparison.fixed_issues, len(comparison.remaining_issues)) == ([], [], 1)
    assert list_findings(compare(pruned, "a = []")) == [(REMOVED, "a")]


@pytest.mark.parametrize("version", [1, 2])
def test_older_baseline_ignores_missing_variables(build_revision, version):
    project, snapshot = build_revision(TYPED + ITEMS + "cache = {}\nsize: int = 1")
    text = format_baseline(replace(snapshot, version=version))
    comparison = compare_snapshots(parse_baseline(text, "baseline"), snapshot, project)
    assert (comparison.findings, comparison.remaining_issues) == ([], [])
    assert text.count("m.py::") == 1


def test_check_credits_variables_to_their_task(project):
    registry = "version: 1\ntasks:\n  - id: A-1\n    paths: [m.py]\n    goal: [annotations, variables]\n"
    project.commit({"tasks.yaml": registry, "m.py": "a = []\nb = []\n"})
    command = f"check --base main {NO_MYPY}"
    result = project.write({"m.py": "a: list[int] = []\nb = []\n"}).run_json(command)
    assert result["tasks"] == [{"task": "A-1", "new": 0, "fixed": 1, "remaining": 1, "finished": False}]
    result = project.write({"m.py": "a: list[int] = []\nb: list[int] = []\n"}).run_json(command)
    assert result["tasks"] == [{"task": "A-1", "new": 0, "fixed": 2, "remaining": 0, "finished": True}]


def test_check_finishes_mypy_task_only_without_errors(project):
    registry = "version: 1\ntasks:\n  - id: A-1\n    paths: [m.py]\n    goal: [variables, mypy]\n"
    project.commit({"tasks.yaml": registry, "m.py": "a = str(1)\nlen(1)\n"})
    result = project.write({"m.py": "a: str = str(1)\nlen(1)\n"}).run_json("check --base main --no-examples")
    assert result["tasks"] == [{"task": "A-1", "new": 0, "fixed": 1, "remaining": 1, "finished": False}]


def test_comment_waives_new_variable(project):
    project.commit({"m.py": TYPED}).write({"m.py": TYPED + "cache = {}  # annocov: ignore[new-untyped]\n"})
    assert [finding["symbol"] for finding in project.run_json(f"check --base main {NO_MYPY}")["waived"]] == ["cache"]
