"""Test the lint rules for packages: `missing-py-typed` and `implicit-reexport`."""

import pytest

from annocov.errors import AnnocovError
from annocov.lint.engine import compute_fixes, run_lint_rules
from annocov.source.edits import FileChange, write_changes

ANNOTATED_SOURCE = "def f(x: int) -> None: ...\n"


def include_all(*_):
    return True


PY_TYPED_CASES = {
    "annotation in subpackage": (
        {"src/lib/__init__.py": "", "src/lib/a/__init__.py": ANNOTATED_SOURCE},
        ["src/lib/py.typed"],
    ),
    "annotated attribute": ({"lib/__init__.py": "class A:\n x: int"}, ["lib/py.typed"]),
    "inline stub": ({"lib/__init__.py": "", "lib/__init__.pyi": ANNOTATED_SOURCE}, ["lib/py.typed"]),
    "namespace package": ({"ns/lib/__init__.py": ANNOTATED_SOURCE}, ["ns/lib/py.typed"]),
    "no annotations": ({"lib/__init__.py": "def f(x): ..."}, []),
    "single module": ({"lib.py": ANNOTATED_SOURCE}, []),
    "annotations only in tests": (
        {"lib/__init__.py": "", "lib/test_a.py": ANNOTATED_SOURCE, "tests/__init__.py": ANNOTATED_SOURCE},
        [],
    ),
    "stub package": ({"lib-stubs/__init__.pyi": ANNOTATED_SOURCE}, []),
    "package with external stubs": (
        {"lib/__init__.py": ANNOTATED_SOURCE, "lib-stubs/__init__.pyi": ANNOTATED_SOURCE},
        [],
    ),
}


@pytest.mark.parametrize(("files", "expected"), list(PY_TYPED_CASES.values()), ids=list(PY_TYPED_CASES))
def test_missing_py_typed_fix_creates_marker(build_project, files, expected):
    project = build_project(files)
    changes, fix_count = compute_fixes(project, ["missing-py-typed"], include_all)
    assert (list(changes), fix_count) == (expected, len(expected))
    assert run_lint_rules(project.with_changes(changes), ["missing-py-typed"], include_all) == []


def test_lint_diff_is_patch_equivalent_to_fix(project):
    init_source = "from .a import f\n"
    project.commit(
        {"lib/__init__.py": init_source, "lib/a.py": ANNOTATED_SOURCE, "other/__init__.py": ANNOTATED_SOURCE}
    )
    assert "include it in your build" in project.run("lint", 1).stdout
    command = "lint --select missing-py-typed,implicit-reexport"
    project.write({".git/patch": project.run(f"{command} --diff", 1).stdout})
    assert project.run_git("status --short") == ""
    project.run_git("apply --index .git/patch")
    patched_tree = project.run_git("write-tree")
    project.run_git("reset --hard")
    project.run(f"{command} --fix")
    assert project.commit().run_git("write-tree") == patched_tree
    assert project.read("lib/py.typed") == project.read("other/py.typed") == ""


def test_write_change_preserves_concurrently_created_marker(project):
    project.write({"py.typed": "partial\n"})
    with pytest.raises(AnnocovError, match="changed since"):
        write_changes(project.root, {"py.typed": FileChange(None, b"")})
    assert project.read("py.typed") == "partial\n"


def test_check_ignores_missing_py_typed_after_first_annotation(project):
    project.commit({"pyproject.toml": "[tool.annocov]\nselect = ['all']", "lib/__init__.py": "def f(x): ..."})
    project.write({"lib/__init__.py": ANNOTATED_SOURCE}).run("check --base main --no-verify --no-examples")


# The source of an `__init__.py`, its finding count, and its source after the fix (None if there is no fix).
REEXPORT_CASES = {
    "single line": (b"from .a import a, g  # a, g\n", 2, b"from .a import a as a, g as g  # a, g\n"),
    "multiline latin-1 with CRLF": (
        b"# coding: latin-1\r\n'\xe9'; from lib.a import (f,\r\n\t# g\r\n\tg ,\r\n)",
        2,
        b"# coding: latin-1\r\n'\xe9'; from lib.a import (f as f,\r\n\t# g\r\n\tg as g ,\r\n)",
    ),
    "inside try": (b"try:\n from ._c import f\nexcept E: 0", 1, b"try:\n from ._c import f as f\nexcept E: 0"),
    "lazy": (b"lazy from .a import f", 1, b"lazy from .a import f as f"),
    "renamed": (b"from .a import f as g", 1, None),
    "explicit or private": (b"from .a import f as f, _g\nfrom .a import *", 0, None),
    "with __all__": (b"from .a import f\n__all__ = []", 0, None),
    "external or absolute import": (b"from os import sep\nimport lib.a", 0, None),
    "submodule": (b"from . import a", 0, None),
    "deleted": (b"from .a import f\ndel f", 0, None),
    "local": (b"def g():\n from .a import f", 0, None),
    "under TYPE_CHECKING": (b"from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n from .a import f", 0, None),
}


@pytest.mark.parametrize(
    ("init_source", "finding_count", "fixed_source"), list(REEXPORT_CASES.values()), ids=list(REEXPORT_CASES)
)
def test_implicit_reexport_reports_and_fixes_imports(build_project, init_source, finding_count, fixed_source):
    project = build_project(
        {"lib/__init__.py": init_source, "lib/a.py": ANNOTATED_SOURCE, "lib/b.py": "from .a import f"}
    )
    assert len(run_lint_rules(project, ["implicit-reexport"], include_all)) == finding_count
    changes, _ = compute_fixes(project, ["implicit-reexport"], include_all)
    assert {path: change.after for path, change in changes.items()} == (
        {"lib/__init__.py": fixed_source} if fixed_source else {}
    )
