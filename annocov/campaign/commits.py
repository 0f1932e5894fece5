"""Find the commits whose subjects reference tasks."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from annocov.campaign.registry.ids import parse_title
from annocov.campaign.registry.models import Registry
from annocov.source.git import resolve_commit, run_git

SHORT_SHA_LENGTH = 12  # as stored in the registry
_LOG_FORMAT = "%H%n%P%n%ct%n%aN%n%aE%n%s%n%<(200,trunc)%b"  # id, parents, time, author, email, subject, body
_MERGE_PATTERN = re.compile(r"Merge pull request #(?P<pr>\d+) from ")
_SQUASH_PATTERN = re.compile(r"\(#(?P<pr>\d+)\)\s*$")
_NOREPLY_PATTERN = re.compile(r"(?:\d+\+)?(?P<login>[\w-]+)@users\.noreply\.github\.com")


class CommitAuthor(NamedTuple):
    """A commit's author. If `is_inferred`, someone else may have done the work."""

    name: str
    is_login: bool = False
    is_inferred: bool = True


class TaskCommit(NamedTuple):
    """A commit that references tasks. `files` are root-relative. If `is_confirmed`, GitHub gave `pr` and `author`."""

    sha: str
    time: datetime
    task_keys: tuple[str, ...]
    is_revert: bool
    author: CommitAuthor
    pr: str | None
    files: list[str]
    is_confirmed: bool = False

    @property
    def short_sha(self) -> str:
        return self.sha[:SHORT_SHA_LENGTH]


def _list_changed_files(root: Path, *revisions: str) -> list[str]:
    options = ("-r", "-z", "--root", "--relative", "--name-only", "--no-commit-id")
    return run_git(root, "diff-tree", *options, *revisions).split("\0")[:-1]


def _parse_author(name: str, email: str) -> CommitAuthor:
    noreply = _NOREPLY_PATTERN.fullmatch(email)
    return CommitAuthor(noreply["login"], is_login=True, is_inferred=False) if noreply else CommitAuthor(name)


def _infer_branch_author(root: Path, sha: str) -> CommitAuthor:
    """Return the merged branch's first author. Merge `sha` names only the merger and a repository owner."""
    log = run_git(root, "log", "--reverse", "--format=%aN%x00%aE", f"{sha}^1..{sha}^2", "--")
    name, _, email = log.partition("\n")[0].partition("\0")
    return _parse_author(name, email)._replace(is_inferred=True)


def _parse_task_commit(root: Path, registry: Registry, entry: str) -> TaskCommit | None:
    """Parse a log `entry`. For a GitHub merge commit, task ids come from the PR title in its body."""
    sha, parents, time, name, email, message = entry.split("\n", 5)
    subject, _, body = message.partition("\n")
    merge = _MERGE_PATTERN.match(subject)
    title = parse_title(body.partition("\n")[0] if merge else subject)
    keys = tuple(key for key in title.task_keys if key in registry.tasks)
    if not keys or (subject.startswith("Merge ") and not merge):
        return None
    if len(parents.split()) > 1:
        author, files = _infer_branch_author(root, sha), _list_changed_files(root, f"{sha}^", sha)
    else:
        author, files = _parse_author(name, email), _list_changed_files(root, sha)
    pr_match = merge or _SQUASH_PATTERN.search(subject)
    pr = pr_match["pr"] if pr_match else None
    return TaskCommit(sha, datetime.fromtimestamp(int(time), UTC), keys, title.is_revert, author, pr, files)


def collect_task_commits(root: Path, registry: Registry) -> list[TaskCommit]:
    """Return the task commits, oldest first; empty outside a git repository."""
    if not resolve_commit(root, "HEAD"):
        return []
    log = run_git(root, "log", "--reverse", "--topo-order", "-z", f"--format={_LOG_FORMAT}", "HEAD", "--")
    commits = (_parse_task_commit(root, registry, entry) for entry in log.split("\0") if entry)
    return [commit for commit in commits if commit]


def find_first_commit_time(root: Path, file: str) -> datetime | None:
    if not resolve_commit(root, "HEAD"):
        return None
    times = run_git(root, "log", "--diff-filter=A", "--format=%ct", "HEAD", "--", file)
    return datetime.fromtimestamp(int(times.split()[-1]), UTC) if times else None
