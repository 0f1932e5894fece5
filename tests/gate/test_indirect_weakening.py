"""Detect annotations that are weakened through a definition that they use."""

from dataclasses import replace

import pytest

from annocov.gate.baseline import format_baseline, parse_baseline, prune_baseline
from annocov.gate.comparison import compare_snapshots

HEADER = "import typing as t\nfrom typing import *\nimport vendor\nT = TypeVar('T')\n"
FUNCTION = "def f(a: X) -> None: ...\n"
# Each value is a template that defines X, a precise type for it, and a weaker one.
DEFINITIONS = {
    "type statement": ("type X = {}", "list[int]", "list[Any]"),
    "type statement, bare": ("type X = {}", "dict[str, int]", "dict"),
    "type statement, union": ("type X = {} | None", "int", "Any"),
    "chain": (
        "type A0 = {}\n" + "".join(f"type A{n + 1} = A{n} | A{n}\n" for n in range(30)) + "X = A30",
        "int",
        "Any",
    ),
    "recursive": ("type X = dict[str, X] | list[X] | set[{}]", "int", "Any"),
    "TypeAlias": ("X: TypeAlias = '{}'", "list[int]", "list"),
    "TypeAliasType": ("X = t.TypeAliasType('X', '{}')", "list[int]", "list"),
    "TypeAliasType, generic": ("Y = TypeAliasType('Y', value=set[T], type_params=(T,))\nX = Y[{}]", "int", "Any"),
    "NewType": ("X = NewType('X', {})", "list[int]", "list"),
    "bound": ("X = TypeVar('X', bound='{}')", "list[int]", "list"),
    "constraint": ("X = TypeVar('X', str, {})", "list[int]", "list"),
    "Annotated": ("X = Annotated[{}, 'unit']", "int", "Any"),
    "renamed Annotated": ("from typing import Annotated as Meta\nX = Meta[{}, 'unit']", "int", "Any"),
    "generic alias, value": ("Y = dict[T, {}]\nX = Y[str]", "int", "Any"),
    "generic alias, bare": ("Y = dict[str, T]\ntype X = {}", "Y[int]", "Y"),
    "generic alias, whole": ("type Y[V] = V | None\nX = Y[{}]", "int", "Any"),
    "generic alias, nested": ("type Y[V] = list[V]\nX = Y[Y[{}]]", "int", "Any"),
    "generic alias, default": ("type Y[K, V = {}] = dict[K, V]\nX = Y[str]", "int", "Any"),
    "generic alias, variadic": ("type Y[*Vs, K] = dict[K, tuple[*Vs]]\nX = Y[int, int, {}]", "int", "Any"),
    "class attribute": ("class A:\n    type Y = {}\nclass B(A): ...\ntype X = B.Y | None", "list[int]", "list"),
    "for type checkers": ("if TYPE_CHECKING:\n    type X = list[{}]\nelse:\n    type X = list[int]", "int", "Any"),
    "external generic": ("type X = {}", "vendor.Query[int]", "vendor.Query"),
}
# Each value is a template, a precise type, a weaker one, and the symbol of the finding.
MODULES = {
    "Annotated": ("def f(a: Annotated[{}, 1]) -> None: ...", "int", "Any", "f"),
    "bound in brackets": ("def f[V: {}](a: V) -> V: ...", "list[int]", "list", "f"),
    "bound of class": ("class A[V: {}]:\n    def f(self, a: V) -> None: ...", "int", "Any", "A.f"),
    "alias in class": ("class A:\n    Y = list[{}]\n    def f(self, a: Y) -> None: ...", "int", "Any", "A.f"),
    "attribute": ("type X = {} | None\nclass A:\n    size: X", "int", "Any", "A.size"),
    "object return": ("type X = {} | None\ndef f() -> X: ...", "int", "object", "f"),
    "base": ("class A(vendor.Mixin, {}): ...", "list[int]", "list", "A"),
    "project base": ("class B(Generic[T]): ...\nclass A({}): ...", "B[int]", "B", "A"),
    "base argument": ("type X = {} | None\nclass A(vendor.Model[X]): ...", "int", "Any", "A"),
}


@pytest.fixture
def list_findings(compare_revisions):
    def list_common_findings(old_files, new_files, **settings):
        from_base, from_baseline = (
            [f"{finding.code} {finding.symbol}" for finding in comparison.findings]
            for comparison in compare_revisions(old_files, new_files, **settings)
        )
        assert from_base == from_baseline
        return from_base

    return list_common_findings


@pytest.mark.parametrize(("template", "precise", "weak"), DEFINITIONS.values(), ids=DEFINITIONS)
def test_definition_weakens_untouched_file(list_findings, template, precise, weak):
    old, new = (
        {"d.py": HEADER + template.format(text), "m.py": f"from d import X\n{FUNCTION}"} for text in (precise, weak)
    )
    assert list_findings(old, new) == ["annotation-weakened f"]
    assert list_findings(new, old) == list_findings(new, new) == []


@pytest.mark.parametrize(("template", "precise", "weak", "symbol"), MODULES.values(), ids=MODULES)
def test_edit_weakens_symbol(list_findings, template, precise, weak, symbol):
    old, new = (HEADER + template.format(text) for text in (precise, weak))
    assert list_findings(old, new) == [f"annotation-weakened {symbol}"]
    assert list_findings(new, old) == list_findings(new, new) == []


@pytest.mark.parametrize(
    ("old_source", "new_source"),
    [
        ("X = dict[str, Any]", "type X = dict[str, Any]"),
        ("type X = Any | None", "X = Optional[Any]"),
        ("X = dict[str, int]", "type Y[V = int] = dict[str, V]\nX = Y"),
        ("X = Callable[[int], str]", "X = TypeVar('X', bound=Callable[..., Any])"),
        ("X = list[int]", "X = vendor.Collection"),
        ("X = int\nclass A(list[int]): ...", "X = int\nclass A(Sequence[T]): ..."),
        ("X = int\nclass A(list[int]): ...", "X = int\nclass A: ..."),
    ],
)
def test_equivalent_definition_is_no_weakening(list_findings, old_source, new_source):
    assert list_findings(*(f"{HEADER}{source}\n{FUNCTION}" for source in (old_source, new_source))) == []


def test_version_2_baseline_passes_on_its_code_and_detects_assigned_aliases(build_revision):
    source = HEADER + "type X = Any | None\nY = list[int]\ndef f(a: X, b: list[X], c: Y) -> None: ..."
    baseline = parse_baseline(
        'version: 2\nscope: all\nm.py::f(a, b, c) -0\n  types: {"a": "X", "b": "list[X]", "c": "Y", "return": "None"}\n'
        '  precise: {"b": "items.0", "c": "items.0"}',
        "baseline",
    )
    for text, finding_count in ((source, 0), (source.replace("list[int]", "list[Any]"), 1)):
        project, snapshot = build_revision(text)
        assert len(compare_snapshots(baseline, snapshot, project).findings) == finding_count
    assert "expanded" not in format_baseline(replace(snapshot, version=2))


def test_pruned_baseline_accepts_gap_filled_with_alias_of_any(build_revision):
    _, stored = build_revision("def f(a): ...")
    project, snapshot = build_revision(f"{HEADER}type X = Any | None\n{FUNCTION}")
    pruned = prune_baseline(stored, compare_snapshots(stored, snapshot, project), lambda path: True, snapshot.checks)
    assert compare_snapshots(pruned, snapshot, project).findings == []


@pytest.mark.parametrize(
    ("exclude", "new_body", "expected"),
    [
        ((), "pass", []),
        (("base.py",), "pass", []),
        ((), "size = 0", ["annotation-removed Base.size"]),
        ((), "size: Any", ["annotation-weakened Base.size"]),
        (("base.py",), "size = 0", ["annotation-removed Child.size"]),
    ],
)
def test_loss_in_base_class_is_reported_once(list_findings, exclude, new_body, expected):
    child = "from base import Base\nclass Child(Base):\n    size = 1\n"
    old, new = (
        {"base.py": f"{HEADER}class Base(Protocol):\n    {body}\n", "m.py": child} for body in ("size: int", new_body)
    )
    assert list_findings(old, new, exclude=exclude) == expected


def test_removed_type_comment_is_reported_in_subclass(list_findings):
    source = "class Base: ...\nclass Child(Base):\n    size = 1"
    assert list_findings(f"{source}  # type: int\n", source) == ["annotation-removed Child.size"]


def test_version_2_baseline_accepts_type_statement_that_it_did_not_expand(build_revision):
    project, snapshot = build_revision(HEADER + "type X = Any | None\n" + FUNCTION)
    text = format_baseline(replace(snapshot, version=2))
    baseline = parse_baseline(text.replace("  any: a\n", ""), "baseline")
    assert "  any: a\n" in text
    assert compare_snapshots(baseline, snapshot, project).findings == []
