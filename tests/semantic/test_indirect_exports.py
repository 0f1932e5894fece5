"""Test exports through lazy loaders, decorators, wrappers and attribute assignments."""

import pytest

F, G, H = "def f(): ...\n", "def g(): ...\n", "def _h(): ...\n"
LAZY = "import lazy_loader as lazy\n__getattr__, __dir__, __all__ = lazy."
GETATTR = "def __getattr__(name): ...\n"
# The files of a package `p`, its public functions, and its exported functions.
SCOPE_CASES = {
    "import in subpackage __init__": ({"a/__init__.py": "from p._m import f", "_m.py": F + G}, "f", ""),
    "import omitted from __all__": (
        {"__init__.py": "from ._m import f\n__all__ = []", "_m.py": F},
        "",
        "",
    ),
    "import under private alias": ({"__init__.py": "from ._m import f as _f", "_m.py": F}, "", ""),
    "attach": (
        {"__init__.py": "f: Any\n" + LAZY + "attach(__name__, submod_attrs={'_m': ['f']})", "_m.py": F + G},
        "f",
        "f",
    ),
    "attach by position, from a variable": (
        {"__init__.py": "T = {'_a.b': {'g'}}\n" + LAZY + "attach(__name__, None, T)", "_a/b.py": F + G},
        "g",
        "g",
    ),
    "attach submodule": (
        {"__init__.py": LAZY + "attach(__name__, ['_m'])", "_m.py": F + G + "__all__ = ['g']"},
        "g",
        "g",
    ),
    "attach without __all__": (
        {"__init__.py": "__getattr__, *_ = attach(__name__, [], {'_m': ['f']})", "_m.py": F + G},
        "f",
        "",
    ),
    "attach_stub": (
        {
            "__init__.py": LAZY + "attach_stub(__name__, __file__)",
            "__init__.pyi": "from ._m import g\n__all__ = []",
            "_m.py": F + G,
        },
        "g",
        "g",
    ),
    "stub declares class in another module": (
        {
            "__init__.pyi": "from ._m import f, g\nclass C: ...\n__all__ = ['C', 'f']",
            "_m.py": F + G + "class C:\n def m(s): ...",
            "_m.pyi": "from p import C\nf = len\ng = len",
        },
        "C.m f",
        "C.m f",
    ),
    "reexported lazy name": (
        {
            "_a/__init__.py": LAZY + "attach(__name__, [], {'m': ['f']})",
            "_a/m.py": F + G,
            "b.py": "from ._a import f\n__all__ = ['f']",
        },
        "f",
        "f",
    ),
    "import in __getattr__": (
        {
            "__init__.py": "__all__ = ['f']\ndef __getattr__(name):\n from ._m import g as f\n return f",
            "_m.py": F + G,
        },
        "g",
        "g",
    ),
    "name set through globals()": ({"m.py": "__all__ = ['f']\nglobals().update(x)", "_a/b.py": F + G}, "f", "f"),
    "nearest definition of dynamic name": (
        {"a/__init__.py": GETATTR + "__all__ = ['f']", "a/_m.py": G + "f = g", "_m.py": F},
        "g",
        "g",
    ),
    "undefined name in __all__": ({"m.py": "__all__ = ['f']", "_m.py": F}, "", ""),
    "export decorators with __all__": (
        {"m.py": f"@x.export()\n{H}@public\nclass C:\n def m(s): ...\n{F}{G}__all__ = ['f']"},
        "C.m _h f",
        "C.m _h f",
    ),
    "export decorator without __all__": ({"m.py": f"@public\n{F}{G}"}, "f g", "f"),
    "export function calls": ({"m.py": f"__all__ = []\n{F}{G}{H}public(f)\npublic(h=_h)"}, "_h f", "_h f"),
    "property accessors": (
        {"m.py": H + "class C:\n def _a(s): ...\n def _b(s): ...\n v = property(_a, fset=_h)\n _w = property(_b)"},
        "C._a _h",
        "",
    ),
    "class attribute set from another module": (
        {"m.py": "class C: ...", "_m.py": f"from . import m\n{F}{G}m.C.f = wrap(f)\nm.C._g = g"},
        "f",
        "",
    ),
    "attribute set on base class": ({"m.py": f"class _B: ...\nclass C(_B): ...\n{H}_B.h = _h"}, "_h", ""),
    "attribute set on private class": ({"m.py": f"class _B: ...\n{H}_B.h = _h"}, "", ""),
    "attribute set from deleted name": (
        {"m.py": "class C: ...", "_m.py": f"from .m import C\n{F}C.f = f\ndel C, f"},
        "f",
        "",
    ),
    "attribute set on module": ({"_m.py": f"import p\n{F}p.f = f"}, "f", ""),
    "setattr": (
        {"m.py": "class C: ...", "_m.py": f"from .m import C\n{F}{G}setattr(C, 'f', f)\nsetattr(C, n, g)"},
        "f",
        "",
    ),
    "nested wrapper calls": (
        {"m.py": f"{H}_a = outer(1)(inner(_h))\nb = wrap(_a)\n__all__ = ['b']"},
        "_h",
        "_h",
    ),
    "instance of private class": ({"m.py": "class _C:\n def m(s): ...\n def _n(s): ...\nc = _C()"}, "_C.m", ""),
    "closure": ({"m.py": "def _make():\n def made(): ...\nf = _make()"}, "_make.<locals>.made", ""),
    "TypeVar bound": ({"m.py": "class _C:\n def m(s): ...\nT = TypeVar('T', bound=_C)"}, "", ""),
    "circular assignments": ({"m.py": "a = w(b)\nb = w(a)\nclass C:\n c = C()\nC.d = C"}, "", ""),
}


@pytest.mark.parametrize(("files", "public", "exported"), list(SCOPE_CASES.values()), ids=list(SCOPE_CASES))
def test_public_api_follows_indirect_exports(build_project, files, public, exported):
    project = build_project({"p/__init__.py": ""} | {f"p/{name}": text for name, text in files.items()})
    assert sorted(function.name for function in project.functions if function.is_in_scope("public")) == public.split()
    assert (
        sorted(function.name for function in project.functions if function.is_in_scope("exported")) == exported.split()
    )
    assert project.warnings == []


@pytest.mark.parametrize(
    "code",
    [
        "__all__, rest = made()",
        LAZY + "attach(__name__, submod_attrs=made())",
        LAZY + "attach_stub(__name__, x)",
    ],
)
def test_public_api_warns_when_unpacked_dunder_all_is_dynamic(build_project, code):
    project = build_project({"p/__init__.py": f"{code}\n{F}"})
    assert ["cannot be evaluated" in warning.message for warning in project.warnings] == [True]
    assert project.functions[0].is_in_scope("public")


def test_public_api_warns_when_dynamic_export_has_no_definition(build_project):
    files = {"p/__init__.py": GETATTR + "__all__ = ['f', 'm', 'lost', 'SIZE']", "p/m.py": F + "SIZE = 1"}
    [warning] = build_project(files).warnings
    assert (warning.line, warning.message.rpartition(": ")[2]) == (2, "lost")


def test_import_name_prefers_direct_export(build_project):
    files = {"p/__init__.py": "import p.a.m\nx = p.a.m.C()", "p/a/m.py": "class C:\n def f(s): ..."}
    assert [function.import_name for function in build_project(files).functions] == ["p.a.m.C.f"]
