"""Fetch the GitHub data for a sync in priority order, as far as the rate limit allows."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import partial

from annocov.campaign.commits import CommitAuthor, TaskCommit, find_first_commit_time
from annocov.campaign.credit import UNKNOWN_COMMIT, group_commits_by_task
from annocov.campaign.github.cache import GitHubCache, open_github_cache
from annocov.campaign.github.client import GitHubClient, PullRequest, RateLimitError, RetriesExhaustedError
from annocov.campaign.github.comments import ClaimCommand
from annocov.campaign.registry.ids import parse_title
from annocov.campaign.registry.models import get_utc_date
from annocov.campaign.status import Campaign
from annocov.source.git import get_project_prefix, is_ancestor_of_head, to_project_path

_MAX_FAILURE_COUNT = 3  # per sync; after that, GitHub is assumed to be down
_Request = Callable[[GitHubClient], None]


@dataclass(frozen=True)
class GitHubSnapshot:
    """The GitHub data that one sync fetched.

    `open_pull_files` has None for an unavailable file list. `closed_pulls` has the closed PRs of tasks in review,
    with None for one not found; `merged_pull_numbers` are those that earn credit. `commits` is the git history
    with GitHub's authors and merges. `incomplete_reason` says why requests were deferred to the next sync.
    """

    issue_reference: str
    commands: list[ClaimCommand]
    open_pull_files: dict[PullRequest, list[str] | None]
    unlistable_pull_numbers: list[int]
    closed_pulls: dict[str, PullRequest | None]
    merged_pull_numbers: set[str]
    commits: list[TaskCommit]
    incomplete_reason: str | None


def _run_requests(client: GitHubClient, requests: Iterator[_Request]) -> str | None:
    """Run `requests`, continuing after a failure. Return why some did not complete, or None."""
    failures = []
    try:
        for request in requests:
            client.check_rate_limit()
            try:
                request(client)
            except RetriesExhaustedError as error:
                failures.append(f"{error}.")
            if len(failures) == _MAX_FAILURE_COUNT:
                break
    except RateLimitError as error:
        return str(error)
    return failures[0] if failures else None


class _GitHubSnapshotBuilder:
    def __init__(self, cache: GitHubCache, campaign: Campaign, commits: list[TaskCommit]) -> None:
        self._cache = cache
        self._campaign = campaign
        self._commits = commits
        self._root = campaign.project.config.root
        self._prefix = get_project_prefix(self._root)
        self._in_review = {
            int(task.pr)
            for task in campaign.registry.tasks.values()
            if task.pr and task.pr.isdecimal() and not task.is_credited
        }

    def _get_task_keys(self, pull: PullRequest) -> list[str]:
        return [key for key in parse_title(pull.title).task_keys if key in self._campaign.registry.tasks]

    def _is_merged(self, pull: PullRequest) -> bool:
        """Return whether `pull` was merged into the default branch or into the checkout's history."""
        if not pull.merged_at:
            return False
        return pull.is_for_default_branch or is_ancestor_of_head(self._root, pull.merge_commit_sha or "")

    def _link_cached_pulls(self) -> None:
        """Link commits to cached merged PRs, which saves a request for most commits."""
        merged = [pull for pull in self._cache.pulls.values() if pull.merged_at]
        by_commit = {pull.merge_commit_sha: pull for pull in merged}
        by_number: dict[str | None, PullRequest] = {str(pull.number): pull for pull in merged}
        for commit in self._commits:
            if pull := by_commit.get(commit.sha) or by_number.get(commit.pr):
                self._cache.pull_number_by_commit[commit.sha] = pull.number

    def _get_merging_pull(self, commit: TaskCommit) -> PullRequest | None:
        return self._cache.pulls.get(self._cache.pull_number_by_commit.get(commit.sha) or 0)

    def _find_remote_merges(self) -> dict[PullRequest, tuple[str, ...]]:
        """Map merged PRs to the task keys that are in their titles but in none of their local commits."""
        git_keys: dict[PullRequest | None, set[str]] = defaultdict(set)
        for commit in self._commits:
            git_keys[self._get_merging_pull(commit)].update(commit.task_keys)
        merges = {}
        for pull in self._cache.pulls.values():
            keys = tuple(key for key in self._get_task_keys(pull) if key not in git_keys[pull])
            if keys and self._is_merged(pull):
                merges[pull] = keys
        return merges

    def _get_open_pulls(self) -> list[PullRequest]:
        return [pull for _, pull in sorted(self._cache.pulls.items()) if pull.is_open]

    def iter_requests(self) -> Iterator[_Request]:
        """Yield the requests by priority: credit, then the files of task PRs, then those of the newest PRs."""
        cache = self._cache
        for pull_number in sorted(self._in_review - cache.pulls.keys() - cache.missing_pull_numbers):
            yield partial(cache.fetch_pull, pull_number=pull_number)
        self._link_cached_pulls()
        for commits in group_commits_by_task(self._campaign, self._commits).values():
            if commits.applied and commits.applied[-1].sha not in cache.pull_number_by_commit:
                last = commits.applied[-1]
                yield partial(cache.fetch_merging_pull, commit=last.sha, pull_number=int(last.pr) if last.pr else None)
        pending = [
            pull for pull in [*self._find_remote_merges(), *self._get_open_pulls()] if not cache.get_file_list(pull)
        ]
        pending.sort(
            key=lambda pull: (pull.number in cache.failed_pull_numbers, not self._get_task_keys(pull), -pull.number)
        )
        for pull in pending:
            yield partial(cache.fetch_files, pull=pull)

    def _get_files(self, pull: PullRequest) -> list[str] | None:
        file_list = self._cache.get_file_list(pull)
        if file_list is None or file_list.files is None:
            return None
        return [to_project_path(name, self._prefix) for name in file_list.files]

    def _attribute_commit(self, commit: TaskCommit) -> TaskCommit:
        pull = self._get_merging_pull(commit)
        if pull is None or pull.author is None:
            return commit
        author = CommitAuthor(pull.author, is_login=True, is_inferred=False)
        return commit._replace(author=author, pr=str(pull.number), is_confirmed=True)

    def _iter_remote_commits(self) -> Iterator[TaskCommit]:
        for pull, keys in self._find_remote_merges().items():
            if pull.merged_at and pull.author and self._cache.get_file_list(pull):
                yield TaskCommit(
                    sha=pull.merge_commit_sha or UNKNOWN_COMMIT,
                    time=pull.merged_at,
                    task_keys=keys,
                    is_revert=parse_title(pull.title).is_revert,
                    author=CommitAuthor(pull.author, is_login=True, is_inferred=False),
                    pr=str(pull.number),
                    files=self._get_files(pull) or [],
                    is_confirmed=True,
                )

    def _build_history(self) -> list[TaskCommit]:
        merges = sorted(self._iter_remote_commits(), key=lambda commit: commit.time)
        return list(heapq.merge(map(self._attribute_commit, self._commits), merges, key=lambda commit: commit.time))

    def _collect_closed_pulls(self) -> dict[str, PullRequest | None]:
        closed: dict[str, PullRequest | None] = {}
        for pull_number in self._in_review:
            pull = self._cache.pulls.get(pull_number)
            if pull and pull.is_open:
                continue
            if pull or pull_number in self._cache.missing_pull_numbers:
                closed[str(pull_number)] = pull
        return closed

    def prune_cache(self) -> None:
        """Evict the closed PRs that are unrelated to the campaign."""
        retained = self._in_review | set(filter(None, self._cache.pull_number_by_commit.values()))
        for pull in self._cache.pulls.values():
            if pull.is_open or (pull.merged_at and parse_title(pull.title).task_keys):
                retained.add(pull.number)
        self._cache.prune_pulls(retained)

    def build_snapshot(self, reference: str, incomplete_reason: str | None) -> GitHubSnapshot:
        pulls = {pull: self._get_files(pull) for pull in self._get_open_pulls()}
        unlistable = [pull.number for pull, files in pulls.items() if files is None and self._cache.get_file_list(pull)]
        closed = self._collect_closed_pulls()
        merged = {pull_number for pull_number, pull in closed.items() if pull and self._is_merged(pull)}
        return GitHubSnapshot(
            reference, self._cache.commands, pulls, unlistable, closed, merged, self._build_history(), incomplete_reason
        )


def _get_start_time(campaign: Campaign, reference: str) -> datetime:
    """Return the earliest time to search for merges when the cache is empty."""
    registry = campaign.registry
    if registry.synced and registry.issue == reference:
        day = registry.synced
    else:
        created_at = find_first_commit_time(campaign.project.config.root, registry.path)
        day = created_at.date() if created_at else get_utc_date()
    return datetime.combine(day, time(), UTC) - timedelta(days=1)  # a sync may have run over midnight


def fetch_github_snapshot(
    client: GitHubClient, campaign: Campaign, repo: str, issue: int | None, commits: list[TaskCommit]
) -> GitHubSnapshot:
    """Fetch a snapshot. The comments and PR list are required; other requests may be deferred to the next sync."""
    reference = f"{repo}#{issue}" if issue else repo
    with open_github_cache(campaign.project.runner.cache, f"{client.base_url}#{issue}") as cache:
        if issue:
            cache.fetch_comments(client, issue)
        cache.fetch_pulls(client, _get_start_time(campaign, reference))
        builder = _GitHubSnapshotBuilder(cache, campaign, commits)
        incomplete_reason = _run_requests(client, builder.iter_requests())
        builder.prune_cache()
        return builder.build_snapshot(reference, incomplete_reason)
