"""`--annotations-only` reports a new run-time import of a package that the project does not depend on."""

import pytest

from annocov import open_project
from annocov.runtime.equivalence import iter_runtime_changes
from annocov.source.edits import FileChange

BEFORE = "def copy(box): ...\n"
ANNOTATED = "def copy(box: Self): ...\n"
IMPORT = "from typing_extensions import Self\n"
MESSAGE = "typing_extensions is now imported at run time, and the project does not depend on it"


def list_messages(project, files, imports):
    project.write({"lib/__init__.py": "", "lib/m.py": BEFORE, **files})
    with open_project(start=project.root) as session:
        head = session.project.with_changes({"lib/m.py": FileChange(BEFORE.encode(), (imports + ANNOTATED).encode())})
        return [finding.message for finding in iter_runtime_changes(session.project, head)]


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": "[project]\ndependencies = ['Typing.Extensions>=4; python_version < \"3.11\"']"},
        {"pyproject.toml": "[tool.poetry.dependencies]\ntyping-extensions = '^4'"},
        {"setup.cfg": "[options]\ninstall_requires =\n    six\n    typing_extensions"},
        {"setup.py": "setup(install_requires=['six[extra]', 'typing-extensions'])"},
        {"requirements.txt": "# pinned\ntyping_extensions==4.0\n"},
        {"lib/compat.py": "import typing_extensions\n"},
    ],
    ids=["pep621", "poetry", "setup_cfg", "setup_py", "requirements", "already_imported"],
)
def test_dependency_checker_accepts_dependency(project, files):
    assert list_messages(project, files, IMPORT) == []


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"pyproject.toml": "[project]\ndependencies = []", "requirements.txt": "typing_extensions"},
        {"pyproject.toml": "[project.optional-dependencies]\nx = ['typing_extensions']", "lib/x.py": IMPORT},
        {"setup.py": "setup(install_requires=['six'], tests_require=['typing_extensions'])"},
        {"tests/test_m.py": IMPORT, "lib/x.py": f"try:\n    {IMPORT}except ImportError: ..."},
    ],
    ids=["undeclared", "development_only", "optional", "tests_require", "imported_conditionally"],
)
def test_dependency_checker_reports_other_package(project, files):
    assert list_messages(project, files, IMPORT) == [MESSAGE]


@pytest.mark.parametrize(
    ("imports", "expected"),
    [
        (f"try:\n    from typing import Self\nexcept ImportError:\n    {IMPORT}", [MESSAGE]),
        (f"try:\n    {IMPORT}except ImportError:\n    from typing import Self\n", []),
        (f"from __future__ import annotations\nimport typing\nif typing.TYPE_CHECKING:\n    {IMPORT}", []),
        (f"lazy {IMPORT}", []),
    ],
    ids=["fallback", "guarded_by_try", "type_checking", "lazy"],
)
def test_dependency_checker_reports_only_import_that_must_succeed(project, imports, expected):
    assert list_messages(project, {}, imports) == expected
