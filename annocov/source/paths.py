"""Match project paths against files, directories and globs."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePath

lazy from pathspec import GitIgnoreSpec

from annocov.errors import AnnocovError


def normalize_path(path: str) -> str:
    """Normalize backslashes, `./` and a trailing slash in `path`."""
    return posixpath.normpath(path.strip().replace("\\", "/"))


def is_outside_root(path: str) -> bool:
    return bool(re.match(r"\.\.(?:/|$)|/|[A-Za-z]:|~/", path))


def to_relative_path(path: str | PurePath, start: str | PurePath) -> str:
    """Return `path` relative to `start` with forward slashes, or absolute if it is on another Windows drive."""
    try:
        result = os.path.relpath(path, start)
    except ValueError:
        result = os.path.normpath(path)
    return result.replace(os.path.sep, "/")


def is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern or "[" in pattern


def iter_path_prefixes(path: str) -> Iterator[str]:
    """Yield `a/b/c.py`, `a/b`, `a` and `.`."""
    while path:
        yield path
        path = path.rpartition("/")[0]
    yield "."


def to_source_path(path: str) -> str:
    """Return the `.py` path for a stub, so that a module's two files compare equal."""
    return path[:-1] if path.endswith(".pyi") else path


def compile_gitignore_patterns(patterns: Iterable[str]) -> Callable[[str], bool]:
    lines = list(patterns)
    if not lines:
        return lambda path: False
    try:
        return GitIgnoreSpec.from_lines(lines).match_file
    except ValueError as error:
        raise AnnocovError(f"cannot read a path pattern: {error}") from None


class PathSet:
    """Files, directories and globs, all relative to the root."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._paths = {normalize_path(pattern) for pattern in patterns}
        self._matches_glob = compile_gitignore_patterns(f"/{pattern}" for pattern in self._paths if is_glob(pattern))

    def __contains__(self, path: str) -> bool:
        if not self._paths:
            return False
        return not self._paths.isdisjoint(iter_path_prefixes(path)) or self._matches_glob(path)
