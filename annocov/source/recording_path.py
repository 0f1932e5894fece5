"""Record what a run reads from the disk, so that a cached result can be validated against the same inputs.

A project's root is a `RecordingPath`, and so is every path derived from it. Code that reads a file outside
the `SourceTree`, such as `tox.ini`, therefore needs no entry in any cache key.
"""

import hashlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, override

_CHANGED = "changed during the run"  # equal to no result, so that the entry is never valid


class DiskQuery(NamedTuple):
    """A query of the file system. `path` is relative to the root, so that checkouts can share cache entries."""

    kind: Literal["type", "content", "glob"]
    path: str
    pattern: str = ""


class ReadLog:
    """The result of every query since the start of the run.

    A cache entry stores all of them, since its computation may use values that earlier code read and memoized.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self.results: dict[DiskQuery, str] = {}

    def _run_query(self, query: DiskQuery) -> str:
        path = self._root / query.path
        try:
            if query.kind == "glob":
                return ascii(sorted(match.relative_to(path).as_posix() for match in path.glob(query.pattern)))
            if query.kind == "content" and path.is_file():
                with path.open("rb") as stream:
                    return hashlib.file_digest(stream, "sha256").hexdigest()
            return "file" if path.is_file() else "directory" if path.is_dir() else str(path.exists())
        except OSError as error:
            return f"error {error.errno}"

    def _add_result(self, query: DiskQuery, result: str) -> None:
        if self.results.setdefault(query, result) != result:
            self.results[query] = _CHANGED

    def record_query(self, kind: Literal["type", "content", "glob"], path: Path, pattern: str = "") -> None:
        relative_path = os.path.relpath(path, self._root) if path.anchor == self._root.anchor else str(path)
        query = DiskQuery(kind, relative_path, pattern)
        self._add_result(query, self._run_query(query))

    def replay_queries(self, results: Mapping[DiskQuery, str]) -> bool:
        """Return whether each query still has its result in `results`. If so, they become inputs of this run."""
        if any(self._run_query(query) != result for query, result in results.items()):
            return False
        for query, result in results.items():
            self._add_result(query, result)
        return True


class RecordingPath(Path):
    """A path that reports each read, listing and existence test to `log`."""

    def __init__(self, *segments: str | os.PathLike[str], log: ReadLog) -> None:
        super().__init__(*segments)
        self.log = log

    @override
    def with_segments(self, *segments: str | os.PathLike[str]) -> Self:
        return type(self)(*segments, log=self.log)

    @override
    def __reduce__(self) -> tuple[type[Path], tuple[str]]:
        return Path, (str(self),)

    @override
    def exists(self, **options: Any) -> bool:
        self.log.record_query("type", self)
        return super().exists(**options)

    @override
    def is_file(self, **options: Any) -> bool:
        self.log.record_query("type", self)
        return super().is_file(**options)

    @override
    def is_dir(self, **options: Any) -> bool:
        self.log.record_query("type", self)
        return super().is_dir(**options)

    @override
    def open(self, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        if "r" in mode:
            self.log.record_query("content", self)
        return super().open(mode, *arguments, **options)

    @override
    def glob(self, pattern: str | os.PathLike[str], **options: Any) -> Iterator[Self]:
        self.log.record_query("glob", self, os.fspath(pattern))
        return super().glob(os.fspath(pattern), **options)

    @override
    def iterdir(self) -> Any:
        self.log.record_query("glob", self, "*")
        return super().iterdir()
