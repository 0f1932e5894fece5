"""Change impact analysis: select the files that mypy must check."""

import random
from types import SimpleNamespace

import pytest

from annocov import check_gate, open_project
from annocov.checker.context import MypyContext
from annocov.gate import snapshot_pair
from annocov.gate.impact import analysis
from benchmarks.edit_generator import generate_edits
from benchmarks.generated_edits import run_gate, select_edits, write_project

SIZE_FUNCTION = "def size(a: int) -> int:\n    return a\n"
RETURN_TYPE_CHANGE = {"lib/a.py": SIZE_FUNCTION.replace("-> int", "-> str")}
BOX_CLASS = (
    "class Box:\n    def __init__(self) -> None:\n        self.n = 1\n    def show(self) -> None:\n        print(1)\n"
)
BOX_FACTORY = "from lib.a import Box\ndef make() -> Box: return Box()\n"
FACTORY_CALLER = "from lib.b import make\ndef f() -> None:\n    len(make())\n"
IMPORT_CYCLE = {
    "lib/b.py": "import lib.c\n",
    "lib/c.py": "import lib.d\n",
    "lib/d.py": "import lib.b\nlimit = 1\n",
    "lib/e.py": "import lib.d\nprint(lib.d.limit)",
}
# Each value is the additional files, the changed files, and the modules whose code is affected (None for all).
IMPACT_CASES = {
    "function body edited": (
        {"lib/b.py": "from lib.a import size"},
        {"lib/a.py": SIZE_FUNCTION.replace("return a", "return 2")},
        "a",
    ),
    "docstring added": (
        {"lib/b.py": "from lib.a import size"},
        {"lib/a.py": SIZE_FUNCTION.replace("return a", "'''Doc.'''\n    return a")},
        "a",
    ),
    "from-import": ({"lib/b.py": "from lib.a import size", "lib/c.py": "size = 1"}, RETURN_TYPE_CHANGE, "a b"),
    "module attribute": ({"lib/b.py": "import lib.a\ndef f():\n    lib.a.size(1)"}, RETURN_TYPE_CHANGE, "a b"),
    "method with the same name": ({"lib/b.py": "def f(box):\n    box.size(1)"}, RETURN_TYPE_CHANGE, "a"),
    "aliased module": (
        {
            "lib/b.py": "from lib import a as first",
            "lib/c.py": "import lib.b\ndef f():\n    mine = lib.b.first\n    mine.size(1)",
        },
        RETURN_TYPE_CHANGE,
        "a c",
    ),
    "parameter with the same name": (
        {"lib/a.py": SIZE_FUNCTION + "def g(size: int) -> None:\n print()", "lib/b.py": "from lib.a import g"},
        {"lib/a.py": RETURN_TYPE_CHANGE["lib/a.py"] + "def g(size: int) -> None:\n print()"},
        "a",
    ),
    "function with the same name in another module": (
        {
            "lib/b.py": SIZE_FUNCTION,
            "lib/c.py": "from lib.b import size\nimport lib.b\nlib.b.size(1)",
            "lib/d.py": "from lib.c import size",
        },
        RETURN_TYPE_CHANGE,
        "a",
    ),
    "import source changed": (
        {
            "lib/b.py": SIZE_FUNCTION,
            "lib/c.py": "from lib.a import size",
            "lib/d.py": "from lib.c import size",
            "lib/e.py": "from lib.d import size",
        },
        {"lib/c.py": "from lib.b import size"},
        "c d e",
    ),
    "name imported twice": (
        {
            "lib/b.py": SIZE_FUNCTION,
            "lib/c.py": "from lib.a import size\nfrom lib.b import size",
            "lib/d.py": "from lib.c import size",
        },
        RETURN_TYPE_CHANGE,
        "a c d",
    ),
    "star import": (
        {"lib/b.py": "from lib.a import *\nsize(1)", "lib/c.py": "from lib.b import size", "lib/d.py": "import lib.b"},
        RETURN_TYPE_CHANGE,
        "a b c",
    ),
    "import alias": (
        {"lib/b.py": "from lib.a import size as length", "lib/c.py": "from lib.b import length"},
        RETURN_TYPE_CHANGE,
        "a b c",
    ),
    "inferred variable": (
        {"lib/b.py": "from lib.a import size\nONE = size(1)\nTWO = ONE", "lib/c.py": "from lib.b import TWO"},
        RETURN_TYPE_CHANGE,
        "a b c",
    ),
    "inferred attribute": (
        {
            "lib/b.py": "from lib.a import size\nclass B:\n def __init__(self):\n  n = size(1)\n  self.n = n",
            "lib/c.py": "from lib.b import B",
        },
        RETURN_TYPE_CHANGE,
        "a b c",
    ),
    "use in a body does not propagate": (
        {
            "lib/b.py": "from lib.a import size\nclass B:\n def f(self):\n  return size(1)",
            "lib/c.py": "from lib.b import B",
        },
        RETURN_TYPE_CHANGE,
        "a b",
    ),
    "decorator": (
        {
            "lib/b.py": "from lib.a import size\n@size\ndef f():\n    print()",
            "lib/c.py": "from lib.b import f",
        },
        RETURN_TYPE_CHANGE,
        "a b c",
    ),
    "class used only through a return type": (
        {"lib/a.py": BOX_CLASS, "lib/b.py": BOX_FACTORY, "lib/c.py": FACTORY_CALLER},
        {"lib/a.py": BOX_CLASS + "    def __len__(self) -> int: return 1\n"},
        "a b c",
    ),
    "attribute value edited": (
        {"lib/a.py": BOX_CLASS, "lib/b.py": BOX_FACTORY, "lib/c.py": FACTORY_CALLER},
        {"lib/a.py": BOX_CLASS.replace("n = 1", "n = ''")},
        "a b c",
    ),
    "method body edited": (
        {"lib/a.py": BOX_CLASS, "lib/b.py": BOX_FACTORY},
        {"lib/a.py": BOX_CLASS.replace("print(1)", "print(2)")},
        "a",
    ),
    "type alias edited": (
        {"lib/a.py": "N = int\ndef f(a: N) -> None:\n    print()", "lib/b.py": "from lib.a import f"},
        {"lib/a.py": "N = str\ndef f(a: N) -> None:\n    print()"},
        "a b",
    ),
    "type comment edited": (
        {"lib/a.py": "def f(a):\n    # type: (int) -> None\n    print()", "lib/b.py": "from lib.a import f"},
        {"lib/a.py": "def f(a):\n    # type: (str) -> None\n    print()"},
        "a b",
    ),
    "import added": (
        {"lib/b.py": "from typing import Any"},
        {"lib/a.py": "from typing import Any\n" + SIZE_FUNCTION},
        "a",
    ),
    "import resolves a forward reference": (
        {"lib/a.py": "def f(a: 'Path') -> None:\n    print()", "lib/b.py": "from lib.a import f"},
        {"lib/a.py": "from pathlib import Path\ndef f(a: 'Path') -> None:\n    print()"},
        "a b",
    ),
    "import condition edited": (
        {
            "lib/a.py": "import sys\nif sys.platform == 'a':\n    from os import sep",
            "lib/b.py": "from lib.a import sep",
        },
        {"lib/a.py": "import sys\nif sys.platform != 'a':\n    from os import sep"},
        "a b",
    ),
    "__all__": (
        {"lib/a.py": "__all__ = ['size']\n" + SIZE_FUNCTION, "lib/b.py": "from lib.a import *\nsize(1)"},
        {"lib/a.py": "__all__ = []\n" + SIZE_FUNCTION},
        "a b",
    ),
    "file-level ignore added": (
        {"lib/b.py": "from lib.a import size"},
        {"lib/a.py": "# type: ignore\n" + SIZE_FUNCTION},
        "a b",
    ),
    "module added": ({"lib/b.py": "import lib.extra"}, {"lib/extra.py": ""}, "b extra"),
    "module deleted": ({"lib/b.py": "from lib import a"}, {"lib/a.py": None}, "a b"),
    "module __getattr__ added": (
        {"lib/b.py": "from lib.a import other", "lib/c.py": "other = 1"},
        {"lib/a.py": SIZE_FUNCTION + "def __getattr__(name: str) -> int: ..."},
        "a b",
    ),
    "module passed as a value": (
        {"lib/b.py": "from lib import a\nprint(a)", "lib/c.py": "from lib import a\nprint(a.other, hasattr(a, 'b'))"},
        RETURN_TYPE_CHANGE,
        "a b",
    ),
    "name in a comment or in prose": (
        {"lib/b.py": "import lib.a\nprint('call lib.a.size first')  # lib.a.size"},
        RETURN_TYPE_CHANGE,
        "a",
    ),
    "name added to __all__": (
        {"lib/a.py": "__all__ = ['size']\nlimit = 1\n" + SIZE_FUNCTION, "lib/b.py": "from lib.a import size"},
        {"lib/a.py": "__all__ = ['limit', 'size']\nlimit = 1\n" + SIZE_FUNCTION},
        "a",
    ),
    "typing imports and a TypeVar added": (
        {"lib/a.py": BOX_CLASS, "lib/b.py": BOX_FACTORY},
        {"lib/a.py": "import typing\nif typing.TYPE_CHECKING:\n import os\nT = typing.TypeVar('T')\n" + BOX_CLASS},
        "a",
    ),
    "call added before an inferred attribute": (
        {"lib/a.py": BOX_CLASS, "lib/b.py": BOX_FACTORY},
        {"lib/a.py": "exit()\n" + BOX_CLASS},
        "a b",
    ),
    "call added before a function": (
        {"lib/b.py": "from lib.a import size"},
        {"lib/a.py": "exit()\n" + SIZE_FUNCTION},
        "a",
    ),
    "attribute reassigned": (
        {"lib/a.py": BOX_CLASS, "lib/b.py": BOX_FACTORY},
        {"lib/a.py": BOX_CLASS.replace("print(1)", "self.n = 2")},
        "a",
    ),
    "submodule no longer imported": (
        {
            "lib/b.py": "import lib.a",
            "lib/c.py": "import lib.b\nlib.a.size(1)",
            "lib/d.py": "import lib.a\nlib.a.size(1)",
        },
        {"lib/b.py": ""},
        "b c",
    ),
    "import cycle closed": (
        {"lib/b.py": "import lib.a\nlimit = len('')", "lib/c.py": "from lib.b import limit"},
        {"lib/a.py": "import lib.b\n" + SIZE_FUNCTION},
        "a b c",
    ),
    "import added within a cycle": (
        IMPORT_CYCLE,
        {"lib/d.py": IMPORT_CYCLE["lib/d.py"] + "from lib.c import other"},
        "b c d e",
    ),
    "import added within a cycle that has a conditional import": (
        IMPORT_CYCLE | {"lib/c.py": "def load():\n    import lib.d"},
        {"lib/b.py": IMPORT_CYCLE["lib/b.py"] + "import lib.d"},
        "b c d e",
    ),
    "module import added within a cycle": (
        IMPORT_CYCLE,
        {"lib/b.py": IMPORT_CYCLE["lib/b.py"] + "import lib.d"},
        "b c d",
    ),
    "TYPE_CHECKING import added within a cycle": (
        IMPORT_CYCLE,
        {"lib/b.py": IMPORT_CYCLE["lib/b.py"] + "if TYPE_CHECKING:\n    from lib.d import limit"},
        "b c d",
    ),
    "import of a module that was already imported indirectly": (
        {
            "lib/b.py": "import lib.c",
            "lib/c.py": "def load():\n    import lib.a",
            "lib/d.py": "import lib.b",
            "lib/e.py": "import lib.d\nlib.a.size(1)",
        },
        {"lib/d.py": "import lib.b, lib.c"},
        "d",
    ),
    "name in a list of strings": (
        {
            "lib/b.py": "from lib.a import size\nalias = len\nNAMES = ['size', 'alias']",
            "lib/c.py": "from lib.b import NAMES, alias",
        },
        RETURN_TYPE_CHANGE,
        "a b",
    ),
    "standard library shadowed": ({}, {"enum.py": ""}, None),
    "unparsable file": ({}, {"lib/a.py": "def ("}, None),
}


@pytest.fixture
def analyze_change(build_project, monkeypatch):
    """A function that returns the `AffectedFiles` of `changed_files`, in a library that counts as large."""
    monkeypatch.setattr(analysis, "MAX_SMALL_PROJECT_FILES", 5)

    def analyze(extra_files, changed_files, requested_paths=(), **settings):
        empty_files = {f"lib/z{index}.py": "" for index in range(9)}
        base_files = {"lib/__init__.py": "", "lib/a.py": SIZE_FUNCTION} | empty_files | extra_files
        head_files = {path: text for path, text in (base_files | changed_files).items() if text is not None}
        base, head = (build_project(files, **settings) for files in (base_files, head_files))
        context = SimpleNamespace(has_implicit_dependencies=False)
        return analysis.find_affected_files(base, head, context, changed_files, requested_paths)

    return analyze


@pytest.mark.parametrize("case_name", list(IMPACT_CASES))
def test_affected_files_include_only_dependent_code(analyze_change, case_name):
    extra_files, changed_files, expected_modules = IMPACT_CASES[case_name]
    affected = analyze_change(extra_files, changed_files)
    if expected_modules is None:
        assert affected is None
    else:
        assert affected.code_paths == {f"lib/{module}.py" for module in expected_modules.split()}


def test_affected_files_include_examples_that_use_changed_name(analyze_change):
    files = {"lib/b.py": "'''\n>>> from lib.a import size\n'''", "lib/c.py": "'''\n>>> sized = 1\n'''"}
    assert analyze_change(files, RETURN_TYPE_CHANGE) == ({"lib/a.py"}, {"lib/a.py", "lib/b.py"})
    assert "lib/c.py" in analyze_change(files, RETURN_TYPE_CHANGE, preamble="from lib.a import size as s").example_paths
    assert "lib/c.py" in analyze_change(files, {"conftest.py": ""}).example_paths


@pytest.mark.parametrize(
    ("statements", "is_affected"),
    [
        (["import lib.a", "lib.a.size(1)"], True),
        (["import lib.a as first", "first.size(1)"], True),
        (["from lib import a", "print(f'{a.size(1)}')"], True),
        (["from lib.a import *", "size(1)"], True),
        (["import os; from lib.a import size"], True),
        (["import lib", "print(lib)"], True),
        (["import lib", "other = lib", "other.a.size(1)"], True),
        (["local.size(1)"], True),
        (["import lib.a", "lib.a.other(1)"], False),
        (["from lib import a", "size = 1", "[].size"], False),
        (["from lib.z0 import size"], False),
    ],
)
def test_example_is_affected_only_if_it_may_refer_to_changed_name(analyze_change, statements, is_affected):
    session = "".join(f">>> {statement}\n" for statement in statements)
    files = {"lib/b.py": f'"""The size of lib.\n\n{session}"""\nfrom lib import a as local\n'}
    assert ("lib/b.py" in analyze_change(files, RETURN_TYPE_CHANGE).example_paths) == is_affected


def test_affected_files_include_source_of_deleted_stub(analyze_change):
    assert analyze_change({"lib/a.pyi": ""}, {"lib/a.pyi": None}).code_paths == {"lib/a.py", "lib/a.pyi"}


def test_affected_files_include_callers_of_requested_files(analyze_change):
    affected = analyze_change({"lib/b.py": "from lib.a import size"}, {}, ["lib/a.py"])
    assert affected.code_paths == {"lib/a.py", "lib/b.py"}


def test_partial_check_matches_full_check_when_project_is_large(project):
    files = {f"lib/m{index}.py": "" for index in range(analysis.MAX_SMALL_PROJECT_FILES)} | {
        "lib/__init__.py": "",
        "lib/a.py": "def size(a: int) -> None: ...\ndef old(a: int) -> None: ...\n",
        "lib/b.py": "from lib.a import size\ndef f() -> None:\n    size(1)\n",
        "lib/c.py": "from lib.a import old\ndef f() -> None:\n    old('wrong before')\n",
    }
    project.commit(files).write({"lib/a.py": files["lib/a.py"].replace("size(a: int", "size(a: str")})
    result = project.run_json("check --base main", 1)
    assert [finding["symbol"] for finding in result["findings"]] == ["size"]
    assert result["summary"]["reached"] == 2

    # Only the unaffected lib/c.py shows that the annotation of `old` was already wrong, so a full check follows.
    project.write({"lib/a.py": files["lib/a.py"], "lib/m0.py": files["lib/c.py"]})
    assert "reached" not in project.run_json("check --base main")["summary"]
    result = project.run_json("check --base main --annotations-only", 1)
    assert {finding["code"] for finding in result["findings"]} == {"runtime-change"}


def test_full_check_follows_when_body_edit_removes_blocking_error(project, monkeypatch):
    monkeypatch.setattr(analysis, "MAX_SMALL_PROJECT_FILES", 3)
    caller = "from lib.a import size\ndef f() -> str:\n    return size(1)\n"
    files = {"lib/__init__.py": "", "lib/a.py": SIZE_FUNCTION.replace("return a", "break"), "lib/b.py": caller}
    project.commit(files).write({"lib/a.py": SIZE_FUNCTION})
    with open_project(start=project.root, verify="all") as session:
        assert [finding.path for finding in check_gate(session, base="main").findings] == ["lib/b.py"]


def test_partial_check_matches_full_check_for_generated_edits(project):
    edits = generate_edits(24, random.Random(1))
    write_project(project.root, edits)
    expected = run_gate(project.root, use_analysis=False, use_cache=False)
    actual = run_gate(project.root, use_analysis=True, use_cache=True)
    assert len(select_edits(edits, expected.outcomes)) > len(edits) // 2
    assert actual.checked_file_count < sum(len(edit.head_files) for edit in edits)
    assert actual.outcomes == expected.outcomes


def test_check_runs_base_and_head_sequentially_when_many_files_are_affected(project, monkeypatch):
    monkeypatch.setattr(snapshot_pair, "MAX_SMALL_PROJECT_FILES", 0)
    monkeypatch.delattr(MypyContext, "create_concurrent_copy")
    old_source = "def old() -> str:\n    return 1\n"
    project.commit({"m.py": old_source}).write({"m.py": f"{old_source}def new() -> str:\n    return 1\n"})
    with open_project(start=project.root) as session:
        assert [finding.symbol for finding in check_gate(session, base="main").findings] == ["new"]
