"""Test how `NameResolver` resolves names and base classes."""

import pytest

from annocov.semantic.resolver import Symbol

F, A = "def f(): ...\n", "class A:\n def run(s): ...\n class In: ...\n"
# The files (or the source of m.py), a name to resolve in m.py, and the expected symbols.
RESOLUTION_CASES = {
    "module": ({"m.py": "import n", "n.py": ""}, "n", ["module n:"]),
    "namespace package": ({"m.py": "import a.b.c", "a/b/c.py": F}, "a.b.c.f", ["def a.b.c:f"]),
    "package shadows module": ({"m.py": "import n", "n.py": F, "n/__init__.py": ""}, "n.f", []),
    "builtin": ("", "int", ["external :builtins.int"]),
    "alias of builtin": ("Whole = int", "Whole", ["external :builtins.int"]),
    "external star import": ("from os import *", "x", ["external :builtins.x", "external :os.x"]),
    "method": (A, "A.run", ["def m:A.run"]),
    "nested class": (A, "A.In", ["class m:A.In"]),
    "method of nested class": ("class A:\n class In:\n  def f(s): ...", "A.In.f", ["def m:A.In.f"]),
    "inherited method": (A + "class B(A): ...", "B.run", ["def m:A.run"]),
    "alias of method": (A + " go = run", "A.go", ["def m:A.run"]),
    "method of instance": (A + "a = A()", "a.run", ["def m:A.run"]),
    "variables": ("x = 1\nx = g()", "x", ["call m:x", "value m:x"]),
    "redefined": (F + "class f: ...", "f", ["class m:f"]),
    "deleted": (F + "del f", "f", []),
    "alias of redefined name": (F + "g = f\nclass f: ...", "g", ["def m:f"]),
    "alias with forward reference": ("type G = A\n" + A, "G", ["class m:A"]),
    "circular star import": (
        {"m.py": F + "from n import *", "n.py": "from m import f"},
        "f",
        ["def m:f"],
    ),
    "star import overrides name": (
        {"m.py": F + "from n import *", "n.py": "from m import *\n" + F},
        "f",
        ["def n:f"],
    ),
}


@pytest.mark.parametrize(("files", "name", "expected"), list(RESOLUTION_CASES.values()), ids=list(RESOLUTION_CASES))
def test_resolve_returns_symbols(build_project, files, name, expected):
    resolver = build_project({"m.py": files} if isinstance(files, str) else files).resolver
    symbols = resolver.resolve(resolver.modules_by_path["m.py"], name)
    assert sorted(f"{symbol.kind} {symbol.module}:{symbol.name}" for symbol in symbols) == expected


def test_resolve_searches_innermost_scope_first(build_project):
    resolver = build_project({"m.py": "class In: ...\n" + A}).resolver
    scopes = ("", "A.", "A.In.", "f.<locals>.")
    resolved_names = [
        symbol.name for scope in scopes for symbol in resolver.resolve(resolver.modules["m"], "In", scope)
    ]
    assert resolved_names == ["In", "A.In", "A.In", "In"]


def test_get_mro_includes_imported_and_unresolved_bases(build_project):
    files = {
        "m.py": "from n import A\nfrom n import Gone\nclass A(A, Gone, Later): ...\nclass Later: ...",
        "n.py": A,
    }
    assert build_project(files).resolver.get_mro(Symbol("class", "m", "A"))[1:] == [
        Symbol("class", "n", "A"),
        Symbol("value", "", "Gone"),
        Symbol("class", "m", "Later"),
    ]
