"""Test `untyped-import`, and the aliases that it and `bare-generic` check."""

import pytest

from annocov.checker.environment import PythonEnvironment
from annocov.lint.engine import run_lint_rules
from annocov.lint.rules import untyped_import

INSTALLED_FILES = ["marked/py.typed", "plain/__init__.py", "stubbed/__init__.py", "stubbed-stubs/__init__.pyi"]
INSTALLED_FILES += ["namespace/marked/py.typed", "namespace/plain/__init__.py"]
IMPORTS = "import absent, marked, plain, stubbed, namespace.marked, namespace.plain, os, re, typing_extensions\n"


def list_flagged_names(project, rule):
    findings = run_lint_rules(project, [rule], lambda *_: True)
    return [finding.message.split()[0] for finding in findings]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def f(a: marked.A, b: stubbed.B, c: os.PathLike[str]) -> typing_extensions.Self: ...", []),
        ("def f(a: list[plain.A]) -> 'absent.B': ...", ["plain.A", "absent.B"]),
        ("def f(a: namespace.marked.A, b: namespace.plain.B) -> None: ...", ["namespace.plain.B"]),
        ("class C(plain.Base):\n    size: plain.Size", ["plain.Base", "plain.Size"]),
        ("Rows = list[plain.Row]\nflags = plain.A | plain.B", ["plain.Row"]),
        ("Row = plain.Row\ndef f(row: Row) -> None: ...", ["Row"]),
        ("@plain.retry(3)\ndef f() -> None: ...\n@plain.retry\ndef g(): ...", ["the"]),
    ],
)
def test_untyped_import_reports_names_from_packages_without_types(
    build_project, project, monkeypatch, source, expected
):
    project.write(dict.fromkeys(INSTALLED_FILES, ""))
    environment = PythonEnvironment("python", (3, 15), (str(project.root),))
    monkeypatch.setattr(untyped_import, "find_environment", lambda _: environment)
    assert list_flagged_names(build_project({"m.py": IMPORTS + source}), "untyped-import") == expected


def test_bare_generic_checks_aliases_but_not_lookups(build_project):
    source = "HANDLERS = {}\nRows = dict[str, list]\nMaybe = set | None\nhandler = HANDLERS[tuple]\n"
    assert list_flagged_names(build_project({"m.py": source}), "bare-generic") == ["list", "set"]
