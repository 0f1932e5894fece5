"""Select past commits, and measure them from git's objects."""

import re
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from annocov.config import Scope
from annocov.coverage.models import Counts
from annocov.errors import AnnocovError
from annocov.jobs.progress import track_progress
from annocov.project import Project, load_config_at_commit
from annocov.source.git import GitObjectReader, get_project_prefix, resolve_commit, run_git, to_project_path
from annocov.source.tree import PYTHON_SUFFIXES

SamplingInterval = Literal["day", "week", "month", "tag"]
_RELATIVE_DATE_PATTERN = re.compile(r"(\d{1,3})[ .]?(day|week|month|year)s?(?:[ .]ago)?")
_DAYS_PER_UNIT = {"day": 1, "week": 7, "month": 30.44, "year": 365.25}


class Commit(NamedTuple):
    """A commit. `time` is the committer date in UTC."""

    id: str
    time: datetime
    tag: str | None = None


class WorkTreeState(NamedTuple):
    commit: str
    has_changes: bool


def get_work_tree_state(root: Path, is_relevant: Callable[[str], bool]) -> WorkTreeState | None:
    """Return HEAD and whether a file accepted by `is_relevant` differs from it; None if there is no commit."""
    commit = resolve_commit(root, "HEAD")
    if commit is None:
        return None
    status = run_git(root, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", ".")
    prefix = get_project_prefix(root)
    changed = (to_project_path(entry[len("XY ") :], prefix) for entry in status.split("\0") if entry)
    return WorkTreeState(commit, any(map(is_relevant, changed)))


def _read_log(root: Path, *arguments: str) -> list[Commit]:
    lines = run_git(root, "log", "--format=%H %ct", *arguments, "--").splitlines()
    return [Commit(commit, datetime.fromtimestamp(int(time), UTC)) for commit, time in map(str.split, lines)]


def _parse_since(root: Path, since: str) -> datetime:
    with suppress(ValueError, TypeError, OverflowError):
        return datetime.combine(date(*map(int, re.split("[-/]", since))), datetime.min.time(), UTC)
    if commit := resolve_commit(root, since):
        return _read_log(root, "-1", commit)[0].time
    if match := _RELATIVE_DATE_PATTERN.fullmatch(since.lower()):
        return datetime.now(UTC) - timedelta(days=int(match[1]) * _DAYS_PER_UNIT[match[2]])
    raise AnnocovError(f"--since: {since!r} is not a date (YYYY-MM-DD), a duration such as '6 months', or a git ref")


def _list_tagged_commits(root: Path) -> list[Commit]:
    listing = run_git(root, "for-each-ref", "--format=%(refname:strip=2) %(objectname) %(*objectname)", "refs/tags")
    # The last id on a line is the commit's, for both annotated and lightweight tags.
    names = {ids[-1]: name for name, *ids in map(str.split, listing.splitlines())}
    if not names:
        return []
    commits = _read_log(root, "--reverse", "--date-order", "--simplify-by-decoration", "--tags")
    return [commit._replace(tag=names[commit.id]) for commit in commits if commit.id in names]


def _get_period(time: datetime, interval: SamplingInterval) -> Hashable:
    if interval == "day":
        return time.date()
    if interval == "week":
        calendar = time.isocalendar()
        return calendar.year, calendar.week
    return time.year, time.month


def _read_first_parents(root: Path) -> list[Commit]:
    return _read_log(root, "--first-parent", "--reverse", "HEAD")


def _select_last_by_period(history: list[Commit], interval: SamplingInterval) -> list[Commit]:
    last_by_period = {_get_period(commit.time, interval): commit for commit in history}
    return sorted(last_by_period.values(), key=lambda commit: commit.time)


def select_commits(root: Path, interval: SamplingInterval, since: str | None) -> list[Commit]:
    """Return every tag, or the last commit of each `interval` in HEAD's first-parent history, oldest first."""
    if interval == "tag":
        commits = _list_tagged_commits(root)
    else:
        commits = _select_last_by_period(_read_first_parents(root), interval)
    start = None if since is None else _parse_since(root, since)
    return [commit for commit in commits if start is None or commit.time >= start]


def sample_recent_commits(root: Path, max_count: int) -> list[Commit]:
    """Return up to `max_count` commits of the year before HEAD, as `select_commits` picks them.

    The interval is the shortest that covers that year's history. Within a single day, every commit is a candidate.
    """
    history = _read_first_parents(root) if resolve_commit(root, "HEAD") else []
    history = [commit for commit in history if history[-1].time - commit.time <= timedelta(days=365)]
    if len(history) < 2:
        return []
    day_count = (history[-1].time - history[0].time).days
    intervals: tuple[SamplingInterval, ...] = ("day", "week")
    interval = next((unit for unit in intervals if day_count < (max_count - 1) * _DAYS_PER_UNIT[unit]), None)
    commits = _select_last_by_period(history, interval or "month")
    return (commits if len(commits) > 1 else history)[-max_count:]


@dataclass(frozen=True)
class HistoryPoint:
    """The coverage of one commit. `unreadable_paths` are the files that could not be measured."""

    commit: Commit
    counts: Counts
    unreadable_paths: list[str]


def measure_commits(project: Project, commits: Sequence[Commit], scope: Scope) -> list[HistoryPoint]:
    """Measure `commits`. Each commit's own settings select the files; `scope` and `strict` are the same for all."""
    runner, points = project.runner, []
    prefix = get_project_prefix(project.config.root)
    with (
        GitObjectReader(project.config.root) as reader,
        runner.suppress_progress() as show_progress,
        track_progress("Measuring commits", len(commits), show_progress) as advance,
    ):
        for commit in commits:
            config = load_config_at_commit(project.config, reader, commit.id)
            config = replace(config, settings=replace(config.settings, strict=project.settings.strict))
            tree = reader.load_tree(
                commit.id, lambda path: path.endswith(PYTHON_SUFFIXES), config.path_arguments, prefix
            )
            coverage = Project(config, tree, runner).measure_coverage(scope)
            if coverage.files or coverage.errors:
                points.append(HistoryPoint(commit, coverage.counts, [issue.path for issue in coverage.errors]))
            runner.evict_other_trees(tree)
            advance()
    return points
