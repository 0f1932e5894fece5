"""Which interpreter is the project's."""

import sys
from pathlib import Path

import pytest

from annocov.checker.environment import _find_python
from annocov.config import Config, Settings

WORKSPACE_FILES = {
    "pyproject.toml": '[tool.uv.workspace]\nmembers = ["./packages/*", "tools/**"]\nexclude = ["packages/old"]\n',
    ".venv/bin/python": "",
    "active/bin/python": "",
    "packages/own/.venv/bin/python": "",
} | {
    f"{directory}/pyproject.toml": ""
    for directory in ("packages/lib", "packages/old", "packages/own", "packages/lib/sample", "tools/a/b", "other")
}


def find_python(project, directory="."):
    """Return the interpreter for a run in `directory` relative to the project, or None if it is annocov's own."""
    python = _find_python(Config(project.root / directory, Settings()))
    return None if python == sys.executable else Path(python).relative_to(project.root).as_posix()


@pytest.fixture(autouse=True)
def clear_tool_variables(monkeypatch):
    for name in ("UV_PROJECT_ENVIRONMENT", "PRE_COMMIT"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("directory", "expected"),
    [
        (".", ".venv/bin/python"),
        ("packages/lib", ".venv/bin/python"),
        ("packages/lib/src", ".venv/bin/python"),
        ("tools/a/b", ".venv/bin/python"),
        ("packages/own", "packages/own/.venv/bin/python"),
        ("packages/own/src", "packages/own/.venv/bin/python"),
        ("packages/old", None),
        ("packages/lib/sample", None),
        ("other", None),
    ],
)
def test_find_python_uses_workspace_environment_only_for_members(project, directory, expected):
    assert find_python(project.write(WORKSPACE_FILES), directory) == expected


@pytest.mark.parametrize("text", ["[tool", "[tool.uv.workspace]\nmembers = 1", '[tool.uv.workspace]\nmembers = [""]'])
def test_find_python_ignores_invalid_workspace(project, text):
    assert find_python(project.write(WORKSPACE_FILES | {"pyproject.toml": text}), "packages/lib") is None


def test_find_python_skips_tracked_workspace_environment(project):
    assert find_python(project.commit(WORKSPACE_FILES), "packages/lib") is None


def test_find_python_resolves_uv_variable_from_workspace_root(project, monkeypatch):
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", "active")
    assert find_python(project.write(WORKSPACE_FILES), "packages/lib") == "active/bin/python"


def test_find_python_follows_only_untracked_pdm_selection(project):
    project.commit({".gitignore": ".venv\nselected\n", ".venv/bin/python": "", "selected/bin/python": ""})
    project.write({".pdm-python": f"{project.root}/deleted/bin/python"})
    assert find_python(project) == ".venv/bin/python"
    project.write({".pdm-python": f"{project.root}/selected/bin/python\n"})
    assert find_python(project) == "selected/bin/python"
    assert find_python(project.commit()) == ".venv/bin/python"


def test_find_python_prefers_project_environment_to_active_one_in_hook(project, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(project.write(WORKSPACE_FILES).root / "active"))
    assert find_python(project) == "active/bin/python"
    monkeypatch.setenv("PRE_COMMIT", "1")
    assert (find_python(project), find_python(project, "other")) == (".venv/bin/python", "active/bin/python")
    monkeypatch.setattr(sys, "prefix", str(project.root / "active"))
    assert find_python(project, "other") is None
