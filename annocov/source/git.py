"""Run git commands, and read a revision from git objects without changing the checkout.

Every failure raises `GitError`. None and False are always git's answer, never a failure.
"""

import os
import posixpath
import re
import shutil
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Never, Self

from annocov.errors import AnnocovError
from annocov.source.paths import iter_path_prefixes
from annocov.source.tree import (
    MAX_FILE_BYTES,
    PROJECT_MARKERS,
    TOO_LARGE_MESSAGE,
    SourceTree,
    UnreadableFileError,
    is_skipped_directory,
)

_COMMAND = ("git", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false", "--literal-pathspecs")
_OUTSIDE_REPOSITORY_MESSAGE = b"fatal: not a git repository (or any"
# Exit status 1 with one of these lines means a damaged repository. An unreadable per-user file is harmless.
_FAILURE_PATTERN = re.compile(rb"^(?:fatal: |error: |warning: (?!unable to access))", re.MULTILINE)


class GitError(AnnocovError):
    """git failed or could not start. The message includes its reason."""


def _build_git_env() -> dict[str, str]:
    # Hooks set these two, and git would then treat a subdirectory as the top of the checkout.
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    return env | {"GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}  # `query_git` needs untranslated messages


def _run_process(root: Path, arguments: tuple[str, ...]) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run([*_COMMAND, *arguments], cwd=root, env=_build_git_env(), capture_output=True, check=False)
    except OSError as error:
        raise GitError(f"cannot run git: {error.strerror}. Install it, or put it on PATH.") from None


def _require_output(result: subprocess.CompletedProcess[bytes]) -> str:
    if result.returncode:
        reason = result.stderr.decode(errors="replace").strip() or f"exit status {result.returncode}"
        command = next(argument for argument in result.args[len(_COMMAND) :] if not argument.startswith("-"))
        raise GitError(f"git {command} failed: {reason}")
    return result.stdout.decode(errors="replace")


def is_git_installed() -> bool:
    return shutil.which("git") is not None


def list_checkouts(directory: Path) -> list[Path]:
    """Return those of `directory` and its parents that have a `.git`, innermost first. An empty one does not count."""
    directory = directory.resolve()
    return [
        parent
        for parent in (directory, *directory.parents)
        if os.path.lexists(marker := parent / ".git") and not _is_empty_directory(marker)
    ]


def _is_empty_directory(path: Path) -> bool:
    with suppress(OSError):
        return not any(path.iterdir())
    return False


def run_git(root: Path, *arguments: str) -> str:
    """Return the output of a command that must succeed."""
    return _require_output(_run_process(root, arguments))


def query_git(root: Path, *arguments: str) -> str | None:
    """Return the output without its final newline, or None if git answers no or `root` is in no repository.

    A negative answer is exit status 1 without an error message, as from `merge-base` or `rev-parse --verify --quiet`.
    """
    if not (list_checkouts(root) or is_git_installed()):
        return None
    result = _run_process(root, arguments)
    if result.returncode == 1 and not _FAILURE_PATTERN.search(result.stderr):
        return None
    if result.returncode and _OUTSIDE_REPOSITORY_MESSAGE in result.stderr:
        # git also says this of a damaged `.git`. An intact one lies beyond a ceiling directory or a mount point.
        for checkout in list_checkouts(root):
            run_git(root, "rev-parse", "--resolve-git-dir", str(checkout / ".git"))
        return None
    return _require_output(result).removesuffix("\n")


def resolve_object(root: Path, name: str) -> str | None:
    """Return the id that `name` stands for, even if the repository lacks that object; None for an unknown name."""
    return query_git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", name)


def resolve_commit(root: Path, ref: str) -> str | None:
    """Resolve a user-supplied `ref` to a commit id. Only ids are passed to other git commands."""
    if commit := resolve_object(root, f"{ref}^{{commit}}"):
        return commit
    # A full id that was never fetched is unknown, but a ref to a missing object is damage.
    if (object_id := resolve_object(root, ref)) and object_id != ref.lower():
        run_git(root, "cat-file", "commit", object_id)
    return None


def is_ancestor_of_head(root: Path, ref: str) -> bool:
    """Return whether the history of HEAD includes `ref`, which need not have been fetched."""
    commit, head = resolve_commit(root, ref), resolve_commit(root, "HEAD")
    if commit is None or head is None:
        return False
    return query_git(root, "merge-base", "--is-ancestor", commit, head) is not None


def is_shallow_clone(root: Path) -> bool:
    return query_git(root, "rev-parse", "--is-shallow-repository") == "true"


def is_in_repository(root: Path) -> bool:
    return query_git(root, "rev-parse", "--git-dir") is not None


def require_repository(root: Path, hint: str) -> None:
    if not is_in_repository(root):
        raise AnnocovError(f"{root} is not a git repository, nor inside one.\n{hint}")


def get_project_prefix(root: Path) -> str:
    """Return the path of `root` in its repository with a trailing slash; empty at the top level or outside git."""
    return query_git(root, "rev-parse", "--show-prefix") or ""


def to_project_path(path: str, prefix: str) -> str:
    """Convert a repository-relative `path` to one relative to the project at `prefix`."""
    return posixpath.relpath(f"/{path}", f"/{prefix}")


class GitObjectReader:
    """Reads blobs through one `git cat-file` process."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            [*_COMMAND, "cat-file", "--batch"],
            cwd=root,
            env=_build_git_env(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._process.kill()
        self._process.communicate()

    def _raise_read_error(self, name: str) -> Never:
        """Read `name` in a process of its own to get git's reason, which the batch protocol omits."""
        try:
            run_git(self.root, "cat-file", "blob", name)
        except GitError as error:
            raise GitError(f"cannot read {name}: {error}\nRun `git fetch`, or `git fsck` to find damage.") from None
        raise GitError(f"git cat-file stopped while reading {name}, with exit status {self._process.poll()}")

    def read_blob(self, name: str) -> bytes | None:
        """Return the content of `name`, a blob id or `REVISION:PATH`; None if that revision has no such path."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        with self._lock:
            with suppress(BrokenPipeError):
                requests.write(f"{name}\n".encode())
                requests.flush()
            header = replies.readline().split()
            if not (header and header[-1].isdigit()):
                # git reports an absent path and an unreadable object alike, as "missing".
                if header and resolve_object(self.root, name) is None:
                    return None
                self._raise_read_error(name)
            size = int(header[-1])
            if size <= MAX_FILE_BYTES:
                if len(data := replies.read(size + 1)) <= size:
                    self._raise_read_error(name)
                return data[:-1]
            for start in range(0, size + 1, 2**20):
                replies.read(min(2**20, size + 1 - start))
            raise UnreadableFileError(TOO_LARGE_MESSAGE)

    def require_blob(self, blob_id: str, path: str) -> bytes:
        try:
            data = self.read_blob(blob_id)
        except GitError as error:
            raise GitError(f"git has no content for {path}: {error}") from None
        assert data is not None  # a full id always resolves
        return data

    def list_blob_ids(self, commit: str, prefix: str) -> dict[str, str]:
        """Return the blob ids of the regular files under `prefix`, without symlinks and submodules."""
        listing = run_git(self.root, "ls-tree", "-r", "-z", "--full-tree", commit, "--", prefix or ".")
        entries = (entry.partition("\t") for entry in listing.split("\0") if entry.startswith("100"))
        return {path.removeprefix(prefix): metadata.rpartition(" ")[2] for metadata, _, path in entries}

    def load_tree(
        self, commit: str, should_include: Callable[[str], bool], explicit_paths: tuple[str, ...], prefix: str
    ) -> SourceTree:
        """Return the files that a checkout of `commit` would have under `prefix`."""
        blob_ids = self.list_blob_ids(commit, prefix)
        parts = {path: path.rpartition("/") for path in blob_ids}
        virtualenvs = {directory for directory, _, name in parts.values() if name == "pyvenv.cfg" and directory}

        def is_skipped(path: str) -> bool:
            for directory in iter_path_prefixes(path):
                if directory in explicit_paths or directory == ".":
                    break
                if directory in virtualenvs or (directory != path and is_skipped_directory(directory.split("/")[-1])):
                    return True
            return False

        return SourceTree(
            {path: blob_ids[path] for path in sorted(blob_ids) if should_include(path) and not is_skipped(path)},
            lambda path: self.require_blob(blob_ids[path], path),
            frozenset(directory for directory, _, name in parts.values() if name in PROJECT_MARKERS),
            py_typed_directories=frozenset(directory for directory, _, name in parts.values() if name == "py.typed"),
            cython_files=frozenset(path for path in blob_ids if path.endswith(".pyx") and not is_skipped(path)),
        )


def is_tracked(path: Path, project_root: Path | None = None) -> bool:
    """Return whether git tracks `path`, anything under it, or a symlink among its parents.

    With `project_root`, skip the repositories that neither contain it nor are inside it, such as pyenv's own.
    """
    boundaries = [project_root.resolve(), *list_checkouts(project_root)] if project_root else None
    for full_path in {path.absolute(), path.resolve()}:
        for candidate in (full_path, *(parent for parent in full_path.parents if parent.is_symlink())):
            directory = candidate.parent.resolve()
            is_relevant = boundaries is None or any(map(directory.is_relative_to, boundaries))
            if is_relevant and directory.is_dir() and query_git(directory, "ls-files", "--", candidate.name):
                return True
    return False
