"""Test which functions are public or exported, and their import names."""

import pytest

from tests.recursion import RECURSION_LIMIT, set_low_recursion_limit

F, G = "def f(): ...\n", "def g(): ...\n"
# The files of a package `p`, its public functions, and its exported functions.
SCOPE_CASES = {
    "underscores": ({"__init__": F + "def _h(): ...\ndef __dir__(): ...", "_m": G}, "__dir__ f", ""),
    "__all__ overrides": ({"m": F + G + "def _h(): ...\n__all__ = ('f', '_h')"}, "_h f", "_h f"),
    "import without alias is private": ({"a": "from ._m import f, g as g", "_m": F + G}, "g", ""),
    "star": ({"__init__": "from ._m import *", "_m": F + "from ._n import g", "_n": G}, "f", ""),
    "star import respects __all__": ({"__init__": "from ._m import *", "_m": F + G + "__all__ = ['g']"}, "g", ""),
    "chain with renames": (
        {"__init__": "from ._a import b as c\n__all__ = ['c']", "_a": "from p._m import f as b", "_m": F},
        "f",
        "f",
    ),
    "alias": ({"__init__": "from . import _m\nrun = _m.f\ndel _m\n__all__ = ['run']", "_m": F + G}, "f", "f"),
    "bound method": (
        {"m": "class _R:\n def seed(s): ...\n def other(s): ...\n_r = _R()\nseed = _r.seed"},
        "_R.seed",
        "",
    ),
    "wrapped": ({"m": F + "f = wrap(f)\n__all__ = ['f']"}, "f", "f"),
    "deleted": ({"m": F + G + "del f"}, "g", ""),
    "shadowed": (
        {
            "__init__": "from ._a import *\nfrom ._b import h as f\n__all__ = ['f']",
            "_a": F,
            "_b": "def h(): ...",
        },
        "h",
        "h",
    ),
    "conditional imports": (
        {
            "__init__": "try:\n from ._a import f\nexcept E:\n from ._a import g as f\n__all__ = ['f']",
            "_a": F + G,
        },
        "f g",
        "f g",
    ),
    "circular star imports": (
        {"__init__": "from ._a import *", "_a": F + "from ._b import *", "_b": G + "from ._a import *"},
        "f g",
        "",
    ),
    "circular imports": ({"a": "from .b import x\n__all__ = ['x']", "b": "from .a import x\nx = x.y"}, "", ""),
    "function with name of its module": (
        {"__init__": "from .f import f\n__all__ = ['f']", "f": F + G},
        "f g",
        "f",
    ),
    "module in __all__": (
        {"__init__": "from . import _m as m\n__all__ = ['m']", "_m": F + G + "__all__ = ['g']"},
        "g",
        "g",
    ),
    "+= and extend": (
        {
            "__init__": "from . import _a, _b\nfrom ._a import *\nfrom ._b import *\n__all__ = []\n__all__ += _a.__all__\n__all__.extend(_b.__all__)",
            "_a": F + "__all__ = ['f']",
            "_b": G + "__all__: list[str] = ['g']",
        },
        "f g",
        "f g",
    ),
    "append and remove": (
        {"m": F + G + "__all__ = ['f']\n__all__.append('g')\n__all__.remove('f')"},
        "g",
        "g",
    ),
    "sum and unpacking": (
        {
            "__init__": "from ._a import *\nfrom ._a import __all__ as a\n" + G + "more = ['g']\n__all__ = [*a] + more",
            "_a": F + "__all__ = 'f'.split()",
        },
        "f g",
        "f g",
    ),
    "imported __all__": (
        {"__init__": "from ._a import *\nfrom ._a import __all__", "_a": F + G + "__all__ = ['f']"},
        "f",
        "f",
    ),
    "inherited methods": (
        {
            "__init__": "from ._c import C\n__all__ = ['C']",
            "_c": "class _B:\n def kept(s): ...\n def over(s): ...\nclass C(_B):\n def over(s):\n  def inner(): ...\n def __len__(s): ...\n def _log(s): ...",
        },
        "C.__len__ C.over _B.kept",
        "C.__len__ C.over _B.kept",
    ),
    "nested class and method alias": (
        {"m": "class A:\n class In:\n  def f(s): ...\n def _g(s): ...\n g = _g"},
        "A.In.f A._g",
        "",
    ),
    "under main guard": ({"m": F + "if __name__ == '__main__':\n def g(): ..."}, "f", ""),
}


@pytest.mark.parametrize(("files", "public", "exported"), list(SCOPE_CASES.values()), ids=list(SCOPE_CASES))
def test_public_api_follows_imports_and_dunder_all(build_project, files, public, exported):
    project = build_project({"p/__init__.py": ""} | {f"p/{name}.py": text for name, text in files.items()})
    assert sorted(function.name for function in project.functions if function.is_in_scope("public")) == public.split()
    assert (
        sorted(function.name for function in project.functions if function.is_in_scope("exported")) == exported.split()
    )
    assert project.warnings == []


def test_public_api_uses_dunder_all_of_stub(build_project):
    files = {
        "p/__init__.py": "__all__ = lazy()",
        "p/__init__.pyi": "from ._m import f as f\n__all__ = ['f']",
        "p/_m.py": F + G,
    }
    assert [function.name for function in build_project(files).measure_coverage("exported").functions] == ["f"]


def test_public_api_follows_chain_longer_than_recursion_limit(build_project):
    files = {f"p/_m{index}.py": f"from ._m{index + 1} import *" for index in range(RECURSION_LIMIT)}
    files |= {f"p/_m{RECURSION_LIMIT}.py": F, "p/__init__.py": "from ._m0 import *\n__all__ = ['f']"}
    project = build_project(files)
    with set_low_recursion_limit():
        assert [function.import_name for function in project.functions] == ["p.f"]


@pytest.mark.parametrize(
    "code",
    [
        "__all__ = [n for n in dir()]",
        "__all__ = []\nfor n in x:\n __all__.append(n)",
        "import numpy\n__all__ = numpy.__all__",
        "__all__ = []\ndef export(f):\n __all__.append(f.__name__)",
    ],
)
def test_public_api_warns_and_includes_functions_when_dunder_all_is_dynamic(build_project, code):
    project = build_project({"m.py": f"{code}\n{F}"})
    assert ["__all__" in warning.message for warning in project.warnings] == [True]
    assert project.functions[-1].is_in_scope("public")


@pytest.mark.parametrize(
    ("path", "other_files", "import_name"),
    [
        ("p/m.py", {"p/__init__.py": ""}, "p.m.f"),
        ("src/p/m.py", {"src/p/__init__.py": ""}, "p.m.f"),
        ("src/m.py", {}, "m.f"),
        ("ns/p/m.py", {"ns/p/__init__.py": ""}, "ns.p.m.f"),
        ("src/ns/p/m.py", {}, "ns.p.m.f"),
        ("python/p/m.py", {"python/p/__init__.py": ""}, "p.m.f"),
        ("code/p/m.py", {"code/p/__init__.py": "import p.m"}, "p.m.f"),
        ("p/data/m.py", {"p/__init__.py": ""}, "p.data.m.f"),
        ("examples/numpy.py", {"p.py": "import numpy"}, "examples.numpy.f"),
        ("my-tools/m.py", {}, "m.f"),
        ("ns/json/m.py", {"ns/json/__init__.py": "import json"}, "ns.json.m.f"),
    ],
)
def test_import_name_depends_on_layout(build_project, path, other_files, import_name):
    assert [function.import_name for function in build_project({path: F, **other_files}, paths=(".",)).functions] == [
        import_name
    ]


def test_public_api_is_independent_of_path_filters(build_project):
    files = {"p/__init__.py": "from ._m import f\n__all__ = ['f']\n" + G, "p/_m.py": F}
    for project in (build_project(files, path_arguments=("p/_m.py",)), build_project(files, exclude=("__init__.py",))):
        assert [function.import_name for function in project.measure_coverage("exported").functions] == ["p.f"]


@pytest.mark.parametrize(
    ("code", "warning_lines"),
    [
        ("__all__ = g()\n__all__ = ['f']", []),
        ("__all__ = g()\n__all__ += ['f']", [1]),
        ("__all__ = g()\n__all__ = __all__ + ['f']", [1]),
    ],
)
def test_dynamic_dunder_all_warning_is_cleared_only_by_reassignment(build_project, code, warning_lines):
    assert [warning.line for warning in build_project({"m.py": code}).warnings] == warning_lines
