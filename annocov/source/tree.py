"""Represent a snapshot of a project's files, wherever they are stored."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from annocov.findings import FileIssue

PYTHON_SUFFIXES = (".py", ".pyi")
PAGE_SUFFIXES = (".md", ".rst")
PROJECT_MARKERS = frozenset({"pyproject.toml", "setup.py", "setup.cfg"})
MAX_FILE_BYTES = 16 * 2**20
TOO_LARGE_MESSAGE = f"larger than the limit of {MAX_FILE_BYTES // 2**20} MiB for a source file"


class UnreadableFileError(Exception):
    """A file cannot be read or is not source code. Callers convert this to a `FileIssue`."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


def compute_blob_id(data: bytes) -> str:
    """Return git's blob id for `data`, so that a revision's files are looked up in the cache without being read."""
    digest = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def is_skipped_directory(name: str) -> bool:
    return name.startswith(".") or name in ("__pycache__", "node_modules", "site-packages")


@dataclass(frozen=True)
class SourceTree:
    """A snapshot of files. `blob_ids` is in path order; `read_bytes` may raise `UnreadableFileError`."""

    blob_ids: Mapping[str, str]
    read_bytes: Callable[[str], bytes]
    project_directories: frozenset[str] = frozenset()
    errors: Mapping[str, FileIssue] = field(default_factory=dict)
    skipped_symlinks: tuple[FileIssue, ...] = ()
    py_typed_directories: frozenset[str] = frozenset()
    cython_files: frozenset[str] = frozenset()  # listed, and never read
    file_sizes: Mapping[str, int] = field(default_factory=dict)  # in bytes, where they are known

    def compute_fingerprint(self) -> list[object]:
        """Return plain data that distinguishes this tree from any other."""
        path_sets = (self.project_directories, self.py_typed_directories, self.cython_files)
        return [dict(self.blob_ids), dict(self.errors), self.skipped_symlinks, *map(sorted, path_sets)]

    def with_contents(self, new_contents: Mapping[str, bytes]) -> SourceTree:
        """Return a copy with `new_contents` applied in memory."""
        markers = {path for path in new_contents if path.rpartition("/")[2] == "py.typed"}
        contents = {path: data for path, data in new_contents.items() if path not in markers}
        return replace(
            self,
            blob_ids={**self.blob_ids, **{path: compute_blob_id(data) for path, data in contents.items()}},
            read_bytes=lambda path: contents[path] if path in contents else self.read_bytes(path),
            py_typed_directories=self.py_typed_directories | {path.rpartition("/")[0] for path in markers},
        )
