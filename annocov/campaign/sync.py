"""Synchronize the registry with git history and GitHub."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from msgspec.structs import asdict, replace

from annocov.campaign import claims
from annocov.campaign.commits import SHORT_SHA_LENGTH, TaskCommit
from annocov.campaign.credit import (
    UNKNOWN_COMMIT,
    TaskCommits,
    build_credit_fields,
    compute_credit_update,
    compute_revert_update,
    group_commits_by_task,
)
from annocov.campaign.github import comments
from annocov.campaign.github.client import PullRequest
from annocov.campaign.github.comments import ClaimCommand
from annocov.campaign.github.conflicts import find_open_pulls_by_task, find_referenced_tasks, iter_pull_warnings
from annocov.campaign.github.snapshot import GitHubSnapshot
from annocov.campaign.registry.editor import FieldValue, FieldValues
from annocov.campaign.registry.models import Task, get_utc_date
from annocov.campaign.status import Campaign

_SYNCED_FIELDS = ("assignee", "claimed", "pr", "merged", "busy")


class _SyncEvent(NamedTuple):
    time: datetime
    apply: Callable[[], None]


def _collect_logins(commits: list[TaskCommit], snapshot: GitHubSnapshot | None) -> set[str]:
    """Return the GitHub logins in `commits` and `snapshot`, in lower case."""
    names: list[str | None] = [commit.author.name for commit in commits if commit.author.is_login]
    if snapshot:
        names += [command.user for command in snapshot.commands]
        names += [pull.author for pull in [*snapshot.open_pull_files, *snapshot.closed_pulls.values()] if pull]
    return {name.lower() for name in names if name}


class RegistrySynchronizer:
    """Applies git and GitHub events to a copy of the tasks, and collects `warnings` for the maintainer."""

    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        self.registry = campaign.registry
        self.tasks = dict(self.registry.tasks)
        self.settings: dict[str, FieldValue] = {}
        self.warnings: list[str] = []
        self._merged_at: dict[str, datetime] = {}
        self._open_pull_numbers: set[str] = set()

    def _update_task(self, key: str, fields: FieldValues) -> None:
        self.tasks[key] = replace(self.tasks[key], **fields)

    @property
    def changes(self) -> dict[str, FieldValues]:
        changes: dict[str, FieldValues] = {}
        for key, task in self.tasks.items():
            old, new = asdict(self.registry.tasks[key]), asdict(task)
            if fields := {name: new[name] for name in _SYNCED_FIELDS if new[name] != old[name]}:
                changes[key] = fields
        return changes

    def apply_history(self, commits: list[TaskCommit], snapshot: GitHubSnapshot | None) -> None:
        """Apply the events in chronological order, so that one late sync is equivalent to many."""
        events: list[_SyncEvent] = []
        if snapshot:
            commits = snapshot.commits
            self._open_pull_numbers = {str(pull.number) for pull in snapshot.open_pull_files}
            self._apply_closed_pulls(snapshot)
            events += self._iter_github_events(snapshot)
        for key, task_commits in group_commits_by_task(self.campaign, commits).items():
            self._update_task(key, compute_revert_update(self.tasks[key], task_commits))
            if task_commits.applied:
                self._merged_at[key] = task_commits.applied[-1].time
                events.append(_SyncEvent(self._merged_at[key], partial(self._apply_credit, key, task_commits)))
        for event in sorted(events, key=lambda event: event.time):
            event.apply()
        if snapshot:
            self._apply_open_pulls(snapshot)
            self.warnings += [*self._iter_double_claims(snapshot), *iter_pull_warnings(self.campaign, snapshot)]
            self._record_progress(snapshot)
        logins = _collect_logins(commits, snapshot)
        assignees = filter(None, (task.assignee for task in self.tasks.values()))
        self.settings |= self.registry.build_logins_update(name for name in assignees if name.lower() in logins)

    def _iter_github_events(self, snapshot: GitHubSnapshot) -> Iterator[_SyncEvent]:
        cursor = self.registry.last_comment if self.registry.issue == snapshot.issue_reference else None
        for time, command in comments.iter_pending_commands(snapshot.commands, cursor):
            yield _SyncEvent(time, partial(self._apply_command, command, time))
        for pull in snapshot.open_pull_files:
            yield _SyncEvent(pull.created_at or datetime.now(UTC), partial(self._link_pull, pull))

    def _apply_credit(self, key: str, commits: TaskCommits) -> None:
        self._update_task(key, compute_credit_update(self.registry, self.tasks[key], commits))

    def _apply_closed_pulls(self, snapshot: GitHubSnapshot) -> None:
        for key, task in list(self.tasks.items()):
            if task.pr in snapshot.closed_pulls and not task.is_credited:
                pull = snapshot.closed_pulls[task.pr]
                if pull and task.pr in snapshot.merged_pull_numbers:
                    sha = (pull.merge_commit_sha or UNKNOWN_COMMIT)[:SHORT_SHA_LENGTH]
                    self._update_task(key, build_credit_fields(sha, task.pr, pull.author or task.assignee))
                elif pull or task.pr in task.busy:
                    self._update_task(key, {"pr": None})

    def _is_done(self, task: Task) -> bool:
        return self.campaign.states[task.key].status == "done"

    def _should_keep_credit(self, task: Task, time: datetime) -> bool:
        """Return whether `task` stays credited: it does unless it has gaps and `time` is after the merge."""
        if not task.is_credited:
            return False
        if task.key in self._merged_at:
            return self._is_done(task) or time <= self._merged_at[task.key]
        return self._is_done(task) or not self.registry.last_comment

    def _apply_command(self, command: ClaimCommand, time: datetime) -> None:
        task = self.tasks.get(command.task_key)
        if task is None:
            self.warnings.append(f"a comment by {command.user} names the unknown task {command.task_key}")
            return
        if self._should_keep_credit(task, time):
            return
        if command.action == "release":
            with suppress(claims.ClaimRejectedError):
                self._update_task(task.key, claims.release_task(task, command.user))
            return
        try:
            self._update_task(task.key, claims.claim_task(self.registry, task, command.user, time.date()))
        except claims.ClaimRejectedError as error:
            if task.dropped or not task.assignee:  # `_iter_double_claims` reports the other cases
                self.warnings.append(f"rejected a claim by {command.user}: {error}")

    def _link_pull(self, pull: PullRequest) -> None:
        """Put the tasks of the open `pull` in review, and claim the unclaimed ones for its author."""
        for referenced in find_referenced_tasks(self.registry, pull):
            task = self.tasks[referenced.key]
            if task.dropped or (task.is_credited and (task.pr == str(pull.number) or self._is_done(task))):
                continue
            opened = pull.created_at.date() if pull.created_at else get_utc_date()
            if not self.registry.get_claimant(task, opened):
                self._update_task(task.key, {"assignee": pull.author, "claimed": opened})
            if task.pr not in self._open_pull_numbers:
                self._update_task(task.key, {"pr": str(pull.number)})

    def _apply_open_pulls(self, snapshot: GitHubSnapshot) -> None:
        for pull in snapshot.open_pull_files:
            self._link_pull(pull)  # again, since a merge or a release may have freed its tasks
        for key, pull_numbers in find_open_pulls_by_task(self.campaign, snapshot).items():
            self._update_task(key, {"busy": pull_numbers})

    def _iter_double_claims(self, snapshot: GitHubSnapshot) -> Iterator[str]:
        """Yield a warning per double claim. Every sync recomputes them, so they repeat until resolved."""
        claimants = {key: self.registry.get_claimant(task, get_utc_date()) for key, task in self.tasks.items()}
        for key, active_claims in comments.collect_active_claims(snapshot.commands).items():
            task = self.tasks.get(key)
            if task and claimants[key] and not self.campaign.states[key].is_closed:
                for user in comments.find_duplicate_claimants(task, active_claims):
                    yield f"double claim by {user}: {claims.format_claim_conflict(task)}"
        for pull in snapshot.open_pull_files:
            for task in find_referenced_tasks(self.registry, pull):
                claimant = claimants[task.key]
                if claimant and not task.dropped and not claims.is_same_user(claimant, pull.author):
                    detail = f"PR #{pull.number} is for {task.id}, which is claimed by {claimant}"
                    yield f"double claim by {pull.author}: {detail}"

    def _record_progress(self, snapshot: GitHubSnapshot) -> None:
        # A sync without --issue preserves the recorded issue of the same repository.
        if not (self.registry.issue or "").startswith(f"{snapshot.issue_reference}#"):
            self.settings["issue"] = snapshot.issue_reference
        if not snapshot.incomplete_reason:
            self.settings["synced"] = get_utc_date()
        if snapshot.commands:
            self.settings["last-comment"] = comments.format_cursor(snapshot.commands)
