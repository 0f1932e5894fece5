"""Determine which files git ignores, inside or outside a checkout."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

lazy from pathspec import GitIgnoreSpec

from annocov.source.git import is_git_installed, list_checkouts, query_git


class GitignoreFile(NamedTuple):
    """One `.gitignore`. `match_path` returns True to ignore a path, False to keep it, or None for no match."""

    prefix: str
    match_path: Callable[[str], bool | None]


def list_ignored_paths(root: Path) -> set[str] | None:
    """Return the ignored paths according to git, which knows what is tracked.

    Return None outside a checkout, if the checkout ignores `root` itself, or if git is not installed.
    """
    checkouts = list_checkouts(root)
    if not (checkouts and is_git_installed()):
        return None
    # `ls-files --directory` fails below an ignored directory.
    if checkouts[0] != root.resolve() and query_git(root, "--no-literal-pathspecs", "check-ignore", "."):
        return None
    listing = query_git(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    if listing is None or listing.startswith(("./", "../")):
        return None
    return set(listing.split("\0"))


def read_gitignore(root: Path, prefix: str) -> GitignoreFile:
    spec = GitIgnoreSpec([])
    for line in (root / prefix / ".gitignore").read_text("utf-8-sig", errors="replace").splitlines():
        with suppress(ValueError):  # git also skips a malformed pattern
            spec += GitIgnoreSpec.from_lines([line])
    return GitignoreFile(prefix, lambda path: spec.check_file(path).include)


def is_ignored(path: str, ignore_files: list[GitignoreFile]) -> bool:
    """Return the result of the first of `ignore_files`, ordered innermost first, that matches `path`."""
    for file in ignore_files:
        should_ignore = file.match_path(path.removeprefix(file.prefix))
        if should_ignore is not None:
            return should_ignore
    return False
