"""List and read the files on disk."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from annocov.errors import AnnocovError
from annocov.findings import FileIssue
from annocov.source.gitignore import GitignoreFile, is_ignored, list_ignored_paths, read_gitignore
from annocov.source.tree import (
    MAX_FILE_BYTES,
    PROJECT_MARKERS,
    TOO_LARGE_MESSAGE,
    SourceTree,
    UnreadableFileError,
    compute_blob_id,
    is_skipped_directory,
)


def read_file(file: str | Path) -> bytes:
    try:
        status = os.stat(file)  # noqa: PTH116 - pathlib doubles the cost of listing a large tree
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableFileError("not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            raise UnreadableFileError(TOO_LARGE_MESSAGE)
        with open(file, "rb", buffering=0) as stream:  # noqa: PTH123
            return stream.read()
    except OSError as error:
        raise UnreadableFileError(f"cannot be read: {error.strerror}") from None


class _WorkTreeWalker:
    def __init__(self, root: Path, should_include: Callable[[str], bool]) -> None:
        self.root = root
        self.should_include = should_include
        self.git_ignored = list_ignored_paths(root)
        self.blob_ids: dict[str, str] = {}
        self.file_sizes: dict[str, int] = {}
        self.errors: dict[str, FileIssue] = {}
        self.skipped_symlinks: list[FileIssue] = []
        self.visited_directories: set[str] = set()
        self.project_directories: set[str] = set()
        self.py_typed_directories: set[str] = set()
        self.cython_files: set[str] = set()

    def add_file(self, path: str) -> None:
        printable = os.fsencode(path).decode(errors="replace")
        try:
            if printable != path:
                raise UnreadableFileError("its name or the locale is not UTF-8; rename it, or set PYTHONUTF8=1")
            data = read_file(f"{self.root}/{path}")
            self.blob_ids[path], self.file_sizes[path] = compute_blob_id(data), len(data)
        except UnreadableFileError as error:
            self.errors[printable] = FileIssue(printable, str(error))

    def add_directory(self, start_prefix: str) -> None:
        pending: list[tuple[str, list[GitignoreFile]]] = [(start_prefix, [])]
        while pending:
            prefix, ignore_files = pending.pop()
            try:
                with os.scandir(self.root / prefix) as listing:
                    entries = {entry.name: entry for entry in listing}
                if prefix != start_prefix and self._is_submodule_or_env(entries):
                    continue
                if self.git_ignored is None and ".gitignore" in entries:
                    ignore_files = [read_gitignore(self.root, prefix), *ignore_files]
            except OSError as error:
                directory = prefix.rstrip("/") or "."
                self.errors[directory] = FileIssue(directory, f"cannot be listed: {error.strerror}")
                continue
            subdirectories = self._add_entries(prefix, entries, ignore_files)
            pending += [(subdirectory, ignore_files) for subdirectory in subdirectories]

    def _add_entries(
        self, prefix: str, entries: dict[str, os.DirEntry[str]], ignore_files: list[GitignoreFile]
    ) -> list[str]:
        """Add the files among `entries`, and return the prefixes of the subdirectories to visit."""
        self.visited_directories.add(prefix)
        if not PROJECT_MARKERS.isdisjoint(entries):
            self.project_directories.add(prefix.rstrip("/"))
        if "py.typed" in entries:
            self.py_typed_directories.add(prefix.rstrip("/"))
        subdirectories = []
        for name, entry in entries.items():
            path = prefix + name
            if entry.is_dir(follow_symlinks=False):
                if not is_skipped_directory(name) and not self._is_ignored(f"{path}/", ignore_files):
                    subdirectories.append(f"{path}/")
            elif entry.is_symlink():
                if not self._is_ignored(path, ignore_files):
                    self._add_symlink(path)
            elif self.should_include(path) and not self._is_ignored(path, ignore_files):
                self.add_file(path)
            elif name.endswith(".pyx") and not self._is_ignored(path, ignore_files):
                self.cython_files.add(os.fsencode(path).decode(errors="replace"))
        return subdirectories

    def _is_submodule_or_env(self, entries: dict[str, os.DirEntry[str]]) -> bool:
        is_submodule = ".git" in entries and self.git_ignored is not None
        return is_submodule or "pyvenv.cfg" in entries or "conda-meta" in entries

    def _is_ignored(self, path: str, ignore_files: list[GitignoreFile]) -> bool:
        if self.git_ignored is not None:
            return path in self.git_ignored
        return is_ignored(path, ignore_files)

    def _add_symlink(self, path: str) -> None:
        """Record a symlink without following it: a target inside the root is measured under its own path."""
        target = Path(os.path.realpath(self.root / path))
        if not target.exists():
            if self.should_include(path):
                self.add_file(path)
        elif not target.is_relative_to(self.root):
            may_hold_code = target.is_dir() and not is_skipped_directory(Path(path).name)
            if may_hold_code or self.should_include(path):
                self.skipped_symlinks.append(
                    FileIssue(path, "skipped, because it is a symbolic link to a path outside the project")
                )


def load_work_tree(root: Path, should_include: Callable[[str], bool], explicit_paths: tuple[str, ...]) -> SourceTree:
    """Return the files under `root` that pass `should_include`. `explicit_paths` are loaded even if ignored."""
    walker = _WorkTreeWalker(root, should_include)
    walker.add_directory("")
    for path in explicit_paths:
        if (root / path).is_dir():
            if path != "." and f"{path}/" not in walker.visited_directories:
                walker.add_directory(f"{path}/")
        elif path not in walker.blob_ids and should_include(path):
            walker.add_file(path)

    def read_bytes(path: str) -> bytes:
        if path in walker.errors:
            raise UnreadableFileError(walker.errors[path].message)
        with suppress(UnreadableFileError):
            if compute_blob_id(data := read_file(f"{root}/{path}")) == walker.blob_ids[path]:
                return data
        raise AnnocovError(f"{path} changed while annocov was running. Run the command again.")

    blob_ids = dict(sorted(walker.blob_ids.items()))
    return SourceTree(
        blob_ids,
        read_bytes,
        frozenset(walker.project_directories),
        walker.errors,
        tuple(sorted(walker.skipped_symlinks)),
        frozenset(walker.py_typed_directories),
        frozenset(walker.cython_files),
        walker.file_sizes,
    )
