"""The stores in a file's variables."""

import ast

import pytest

from annocov.scan.queries.stores import collect_stores


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("a = b.c = f(x=1)", [("", "a", (), "assign", "f(x=1)"), ("b", "c", (), "assign", "f(x=1)")]),
        ("a, b = [], None", [("", "a", (), "assign", "[]"), ("", "b", (), "assign", "None")]),
        ("s.a[k][0] += 1", [("s", "a", ("k", "0"), "augment", "1")]),
        ("s.a[1:] = x", [("s", "a", (), "extend", "x")]),
        ("s.a.insert(0, x)  # first", [("s", "a", (), "append", "x")]),
        ("s.a.update(b=1)", [("s", "a", (), "extend", "")]),
        ("a.setdefault(k, []).append(v)", [("", "a", ("k",), "assign", "[]"), ("", "a", ("k",), "append", "v")]),
        ("def f():\n    global a\n    a = b = 1\n    b.add(2)", [("", "a", (), "assign", "1")]),
        ("_a = 1\nb: int = 2\nprint(c=3)", []),
    ],
)
def test_collect_stores_finds_targets_and_values(code, expected):
    stores = collect_stores(code).stores
    assert [(store.receiver, store.name, store.keys, store.operation, store.value) for store in stores] == expected


@pytest.mark.parametrize("code", ["a, (s.b, *c) = f()", "for(a,b)in x:\n    pass", "with f() as a, g() as s.b: pass"])
def test_collect_stores_binds_a_new_variable_in_setup(code):
    stores = collect_stores(code).stores
    assert len(stores) >= 2
    for store in stores:
        names = ast.walk(ast.parse(f"{store.setup}pass"))
        assert store.value in {node.id for node in names if isinstance(node, ast.Name)}
