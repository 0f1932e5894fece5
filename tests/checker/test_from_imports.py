"""Make mypy's cache depend on whether the members of `from` imports are submodules."""

import pytest

from annocov.checker.shadow_tree import ShadowTree

IMPORT_STATEMENTS = [
    "from lib import extra",
    "from . import other, extra as alias",
    "from.import(extra)",
    "from lib \\\n    import other, \\\n    extra",
    "from lib import (  # (optional)\n    other,\n    extra,\n)",
    "# taken from lib import (\ndef load():\n    from lib import extra",
]


@pytest.mark.parametrize("statement", IMPORT_STATEMENTS)
def test_shadow_file_lists_imported_submodules_before_and_after_scan(build_project, statement):
    files = {"lib/__init__.py": "", "lib/user.py": statement}
    assert ShadowTree(build_project(files)).files["lib/user.py"].suffix == b""
    project = build_project(files | {"lib/extra.py": ""})
    for state in (project, project.with_empty_facts()):
        assert ShadowTree(state).files["lib/user.py"].suffix == b"\n# submodules: ['lib.extra']\n"


def test_cached_run_follows_import_of_added_submodule(project):
    docstring = '"""\n>>> from lib.user import extra\n>>> extra.size + ""\n"""\n'
    project.write({"lib/__init__.py": docstring, "lib/user.py": "from . import extra\n"})
    project.run_json("examples")
    project.write({"lib/extra.py": "size = 1\n"})
    assert [finding["code"] for finding in project.run_json("examples", 1)["findings"]] == ["operator"]
