"""Read a project at a commit, and the work tree as git sees it."""

import os
import posixpath
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from annocov.source.git import GitObjectReader, get_project_prefix, resolve_object, run_git
from annocov.source.paths import is_outside_root, to_relative_path
from annocov.source.tree import SourceTree, UnreadableFileError
from annocov.source.worktree import read_file

_SYMLINK_MODE = "120000"


@dataclass(frozen=True)
class GitRevision:
    """A commit. Paths are relative to the project root, even if that directory was renamed since."""

    object_reader: GitObjectReader
    commit: str

    @cached_property
    def prefix(self) -> str:
        return get_project_prefix(self.object_reader.root)

    @cached_property
    def repository_root(self) -> Path:
        return Path(os.path.normpath(self.object_reader.root / ("../" * self.prefix.count("/"))))

    @cached_property
    def prefix_at_commit(self) -> str:
        """`prefix`, or if the commit lacks it, the directory that most of its files were moved from."""
        root = self.object_reader.root
        if not self.prefix or resolve_object(root, f"{self.commit}:{self.prefix}"):
            return self.prefix
        listing = run_git(
            self.repository_root, "diff", "--name-status", "-M", "--diff-filter=R", "-z", self.commit, "--"
        ).split("\0")
        prefix_counts = Counter(
            old.removesuffix(new.removeprefix(self.prefix))
            for old, new in zip(listing[1::3], listing[2::3], strict=False)
            if new.startswith(self.prefix) and f"/{old}".endswith(f"/{new.removeprefix(self.prefix)}")
        )
        return prefix_counts.most_common(1)[0][0] if prefix_counts else self.prefix

    def read_blob(self, path: str) -> bytes | None:
        git_path = posixpath.normpath(self.prefix_at_commit + path)
        with suppress(UnreadableFileError):
            return None if is_outside_root(git_path) else self.object_reader.read_blob(f"{self.commit}:{git_path}")
        return None

    def load_tree(self, should_include: Callable[[str], bool], explicit_paths: tuple[str, ...]) -> SourceTree:
        return self.object_reader.load_tree(self.commit, should_include, explicit_paths, self.prefix_at_commit)

    def is_external_or_ignored(self, file: Path) -> bool:
        """Return whether `file` is outside the repository or ignored by git, so that no commit can have added it."""
        file = Path(os.path.realpath(file))
        if not file.is_relative_to(self.repository_root):
            return True
        path = file.relative_to(self.repository_root).as_posix()
        return bool(
            run_git(self.repository_root, "ls-files", "--others", "--ignored", "--exclude-standard", "--", path)
        )

    def to_project_path(self, file: Path) -> str:
        return to_relative_path(os.path.realpath(file), self.object_reader.root)


class _GitIndexEntry(NamedTuple):
    status_tag: str  # H for a normal entry, S for one that a sparse checkout omits
    mode: str
    blob_id: str


def _read_git_index(root: Path) -> dict[str, _GitIndexEntry]:
    entries = (entry.partition("\t") for entry in run_git(root, "ls-files", "--stage", "-v", "-z").split("\0") if entry)
    return {path: _GitIndexEntry(*metadata.split()[:3]) for metadata, _, path in entries}


def normalize_work_tree(
    tree: SourceTree, reader: GitObjectReader, base_paths: Collection[str], tracked_only: bool
) -> SourceTree:
    """Return `tree` without checkout effects: line endings, filters, symlinks as text, sparse checkout.

    A file in `base_paths` that git still tracks is included even if its directory is now skipped.
    """
    root, index = reader.root, _read_git_index(reader.root)
    blob_ids = {
        path: blob_id
        for path, blob_id in tree.blob_ids.items()
        if (index[path].mode != _SYMLINK_MODE if path in index else not tracked_only)
    }
    sparse = (path.rpartition("/") for path, entry in index.items() if entry.status_tag == "S")
    tree = replace(
        tree,
        py_typed_directories=tree.py_typed_directories | {parent for parent, _, name in sparse if name == "py.typed"},
    )
    unlisted = [path for path in base_paths if path in index and path not in blob_ids and path not in tree.errors]
    converted = [path for path, blob_id in blob_ids.items() if path in index and index[path].blob_id != blob_id]
    if not (unlisted or converted):
        return replace(tree, blob_ids=blob_ids)
    edited = set(run_git(root, "diff", "--name-only", "--relative", "-z", "--").split("\0"))
    from_index = {path for path in converted if index[path].status_tag == "H" and path not in edited}
    from_index |= {path for path in unlisted if index[path].mode != _SYMLINK_MODE and path not in edited}
    on_disk = {}
    for path in edited.intersection(unlisted):
        with suppress(UnreadableFileError):
            on_disk[path] = read_file(root / path)

    def read_bytes(path: str) -> bytes:
        return reader.require_blob(index[path].blob_id, path) if path in from_index else tree.read_bytes(path)

    normalized = replace(
        tree, blob_ids=blob_ids | {path: index[path].blob_id for path in from_index}, read_bytes=read_bytes
    ).with_contents(on_disk)
    return replace(normalized, blob_ids=dict(sorted(normalized.blob_ids.items())))
