"""Start mypy. This script is run by its path and imports nothing from annocov.

It may run in the project's interpreter, so it must work on Python 3.10.

No project directory is ever on the import path. Plugins import project modules through a last-priority finder
that serves neither mypy's imports nor the standard library's.
"""

import json
import os
import sys
from collections.abc import Sequence
from importlib.machinery import BuiltinImporter, FrozenImporter, ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

WORKER_ROOT_VARIABLE = "ANNOCOV_MYPY_WORKER_ROOT"  # read by `sitecustomize.py` in each mypy worker


class _PluginFinder:
    def __init__(self, directories: list[str]) -> None:
        self._directories = directories

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if path is not None or name in sys.stdlib_module_names or _is_imported_by_mypy():
            return None
        return PathFinder.find_spec(name, self._directories)


class _ProjectExcludingFinder:
    """Hides the project's files from a finder that a `.pth` file added, as in an editable installation."""

    def __init__(self, finder: Any, root: str) -> None:
        self._finder = finder
        self._root = root

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = self._finder.find_spec(name, path, target)
        if spec is None:
            return None
        locations = [spec.origin or "", *(spec.submodule_search_locations or ())]
        is_in_project = any(
            Path(location).is_absolute() and _is_project_path(location, self._root) for location in locations
        )
        return None if is_in_project else spec


def _is_imported_by_mypy() -> bool:
    """Return whether the current import statement is in mypy or the standard library, not in a plugin."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals["__name__"].startswith(("importlib._bootstrap", "_frozen_importlib")):
        frame = frame.f_back
    importer = frame.f_globals.get("__name__", "").partition(".")[0]
    # Plugins themselves are loaded through importlib.
    return importer != "importlib" and (importer == "mypy" or importer in sys.stdlib_module_names)


def _is_within(path: str, parent: str) -> bool:
    return (os.path.realpath(path) + os.sep).startswith(os.path.realpath(parent).rstrip(os.sep) + os.sep)


def _is_project_path(path: str, root: str) -> bool:
    """Return whether `path` holds the project's files, as after an editable installation."""
    is_installed = any(part in path for part in ("site-packages", "dist-packages")) or _is_within(path, sys.base_prefix)
    return _is_within(path, root) and not is_installed


def is_safe_import_directory(directory: str, root: str) -> bool:
    """Return whether mypy may import from `directory`. A relative one would depend on the working directory."""
    return Path(directory).is_absolute() and not _is_project_path(directory, root)


def restrict_import_path(root: str, installed: list[str]) -> None:
    sys.path[:] = [path for path in dict.fromkeys([*sys.path, *installed]) if is_safe_import_directory(path, root)]
    for index, finder in enumerate(sys.meta_path):
        if finder not in (BuiltinImporter, FrozenImporter, PathFinder) and hasattr(finder, "find_spec"):
            sys.meta_path[index] = _ProjectExcludingFinder(finder, root)


def _main() -> None:
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]  # this script's directory
    root, installed, project_directories = json.loads(sys.argv.pop(1))
    restrict_import_path(root, installed)
    sys.meta_path.append(_PluginFinder(project_directories))
    os.environ[WORKER_ROOT_VARIABLE] = root
    from mypy.__main__ import console_entry

    console_entry()


if __name__ == "__main__":
    _main()
