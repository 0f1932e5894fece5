"""Describe what mypy reads besides the files of a revision, for the key of a cached result."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from annocov.checker.context import MypyContext
from annocov.checker.environment import PythonEnvironment
from annocov.config import Config
from annocov.jobs.cache import ProjectCache
from annocov.project import Project
from annocov.source.gitignore import list_ignored_paths
from annocov.source.tree import PYTHON_SUFFIXES, compute_blob_id, is_skipped_directory


def _is_outside_tree(path: Path, root: Path) -> bool:
    return not path.is_relative_to(root) or any(map(is_skipped_directory, path.relative_to(root).parts))


def _list_outside_sources(config: Config, environment: PythonEnvironment) -> list[object]:
    """Return the files outside the tree that mypy may read through its search path or an editable installation."""
    entries = [*os.environ.get("MYPYPATH", "").split(os.pathsep), *config.stub_roots, *environment.editable_directories]
    directories = [Path(config.root, entry).resolve() for entry in entries if entry]
    states: list[object] = [ascii(entries)]
    for directory in directories:
        if _is_outside_tree(directory, config.root):
            for file in sorted(_iter_importable_files(Path(directory))):
                if file.suffix in PYTHON_SUFFIXES and _is_outside_tree(file, config.root):
                    with suppress(OSError):
                        states.append((os.fsencode(file), compute_blob_id(file.read_bytes())))
    return states


def _iter_importable_files(path: Path) -> Iterator[Path]:
    """Yield the file `path`, or the files in the directory `path` and in its subdirectories that may be packages."""
    if path.is_file():
        yield path
    else:
        for directory, directory_names, file_names in path.walk():
            directory_names[:] = [name for name in directory_names if name.removesuffix("-stubs").isidentifier()]
            yield from (directory / name for name in file_names)


def _list_ignored_sources(root: Path) -> list[tuple[bytes, int, int]]:
    """Return the path, size and modification time of the Python files that git ignores, but that mypy may read."""
    states = []
    for path in filter(None, list_ignored_paths(root) or ()):
        if (root / path).is_dir() and is_skipped_directory(Path(path).name):
            continue
        for file in _iter_importable_files(root / path):
            if file.suffix in PYTHON_SUFFIXES:
                with suppress(OSError):
                    status = file.stat()
                    states.append((os.fsencode(file), status.st_size, status.st_mtime_ns))
    return sorted(states)


def describe_external_inputs(config: Config, context: MypyContext) -> object:
    """Return plain data that changes with mypy, its settings, the installed packages, and sources outside the tree."""
    return (
        context.compute_fingerprint(),
        _list_outside_sources(config, context.environment),
        _list_ignored_sources(config.root),
    )


def open_result_cache(project: Project, context: MypyContext) -> ProjectCache | None:
    """Return a cache for what mypy finds in `project`, or None if mypy has unknown inputs."""
    # A plugin may read anything, and no key covers the target of a symlink.
    if context.settings.options.get("plugins") or project.tree.skipped_symlinks:
        return None
    return project.settings_cache.with_state((describe_external_inputs(project.config, context), context.warnings))
