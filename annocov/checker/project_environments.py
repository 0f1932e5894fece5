"""Locate the environments that uv and PDM create for a project, without running those tools."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from annocov.source.git import is_tracked


def _iter_pyproject_directories(root: Path) -> Iterator[Path]:
    """Yield the directories with a `pyproject.toml`, from `root` up to the top of its checkout."""
    for directory in (root, *root.parents):
        if (directory / "pyproject.toml").is_file():
            yield directory
        if (directory / ".git").exists():
            return


def _matches_any_glob(path: Path, patterns: object) -> bool:
    return isinstance(patterns, list) and any(path.full_match(Path(str(pattern))) for pattern in patterns)


def _is_workspace_member(member: Path, workspace: Path) -> bool:
    """Return whether the `[tool.uv.workspace]` table in the directory `workspace` includes `member`."""
    with suppress(OSError, ValueError):
        match tomllib.loads((workspace / "pyproject.toml").read_text("utf-8-sig")):
            case {"tool": {"uv": {"workspace": {"members": members, **table}}}}:
                path = member.relative_to(workspace)
                return _matches_any_glob(path, members) and not _matches_any_glob(path, table.get("exclude"))
    return False


def iter_project_environments(root: Path) -> Iterator[Path]:
    """Yield the possible environment directories of `root`, of its enclosing project and of that one's uv workspace."""
    project, *ancestors = list(_iter_pyproject_directories(root)) or [root]
    workspace = next((directory for directory in ancestors if _is_workspace_member(project, directory)), project)
    if uv_environment := os.environ.get("UV_PROJECT_ENVIRONMENT"):
        yield workspace / uv_environment
    for directory in dict.fromkeys((root, project, workspace)):
        yield directory / ".venv"


def read_pdm_interpreter(root: Path) -> str | None:
    """Return the interpreter that `pdm use` selected. A tracked `.pdm-python` is ignored, since a commit chose it."""
    file = next(_iter_pyproject_directories(root), root) / ".pdm-python"
    if not file.is_file() or is_tracked(file, root):
        return None
    python = file.parent / file.read_text("utf-8", errors="replace").strip()
    return str(python) if python.is_file() else None
