"""An edit to a declaration is compared in the files that use it, though other edits skip those files."""

import pytest

from tests.gate.commands import NO_MYPY, run_check

USER = "from lib import *\ndef f(a: X) -> None: ...\ndef gap(b): ...\nitems = []\n"
# Each value is a template for lib.py, its precise argument and its weaker one.
EDITS = {
    "alias": ("X = list[{}]", "int", "Any"),
    "type statement": ("type X = list[{}]", "int", "Any"),
    "import": ("from {} as X", "decimal import Decimal", "typing import Any"),
    "bound": ("X = TypeVar('X', bound=list[{}])", "int", "Any"),
}


@pytest.mark.parametrize(("template", "old", "new"), EDITS.values(), ids=EDITS)
def test_check_reports_user_of_edited_declaration(project, template, old, new):
    template = f"from typing import Any, TypeVar\n{template}\n"
    project.commit({"lib.py": template.format(old), "user.py": USER}).write({"lib.py": template.format(new)})
    assert run_check(project, f"--base main {NO_MYPY}") == [("annotation-weakened", "user.py")]


def test_check_counts_unaffected_files(project):
    source = "X = list[int]\ndef g(a{}) -> None: ...\n"
    project.commit({"lib.py": source.format(""), "user.py": USER}).write({"lib.py": "\n" + source.format(": X")})
    summary = project.run_json(f"check --base main {NO_MYPY}")["summary"]
    assert (summary["fixed"], summary["remaining"], summary["before"]) == (1, 2, {"complete": 1, "functions": 3})
    assert summary["remaining_by_kind"] == {"functions": 1, "variables": 1, "mypy_errors": 0, "findings": 0}
