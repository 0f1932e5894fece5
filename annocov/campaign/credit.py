"""Determine each task's merged commits and the credited author."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from annocov.campaign.commits import TaskCommit
from annocov.campaign.registry.editor import FieldValues
from annocov.campaign.registry.models import Registry, Task
from annocov.campaign.status import Campaign
from annocov.source.tree import PYTHON_SUFFIXES

UNKNOWN_COMMIT = "true"  # as in `merged: true`


@dataclass
class TaskCommits:
    """The commits of one task, oldest first."""

    applied: list[TaskCommit] = field(default_factory=list)
    reverted: list[TaskCommit] = field(default_factory=list)


def _iter_worked_task_keys(campaign: Campaign, commit: TaskCommit) -> Iterator[str]:
    """Yield the tasks that `commit` works on. Other campaigns reuse ids, and claim commits name tasks too."""
    registry, ownership = campaign.registry, campaign.ownership
    if commit.files == [registry.path]:
        return
    changes_code = any(file.endswith(PYTHON_SUFFIXES) for file in commit.files)
    for key in filter(registry.tasks.__contains__, commit.task_keys):
        if not (changes_code and ownership.files_by_task[key]) or ownership.filter_task_files(
            registry.tasks[key], commit.files
        ):
            yield key


def group_commits_by_task(campaign: Campaign, commits: list[TaskCommit]) -> dict[str, TaskCommits]:
    by_task: dict[str, TaskCommits] = defaultdict(TaskCommits)
    for commit in commits:
        if commit.is_revert:
            for key in by_task.keys() & commit.task_keys:
                by_task[key] = TaskCommits(reverted=by_task[key].reverted + by_task[key].applied)
        else:
            for key in _iter_worked_task_keys(campaign, commit):
                by_task[key].applied.append(commit)
    return dict(by_task)


def build_credit_fields(commit: str, pr: str | None, author: str | None) -> FieldValues:
    return {"assignee": author, "claimed": None, "pr": pr, "merged": commit}


def _is_recorded(task: Task, commit: TaskCommit) -> bool:
    """Return whether `task` records `commit`, or its PR, as its work."""
    return task.merged in (commit.short_sha, UNKNOWN_COMMIT) or (task.pr is not None and task.pr == commit.pr)


def _choose_credited_name(registry: Registry, task: Task, commit: TaskCommit) -> str | None:
    """Return the name to credit. An inferred author never replaces a claimant or a credited assignee."""
    if not commit.author.is_inferred:
        return commit.author.name
    assignee = task.assignee if task.is_credited else registry.get_claimant(task, commit.time.date())
    return assignee or commit.author.name or None


def compute_credit_update(registry: Registry, task: Task, commits: TaskCommits) -> FieldValues:
    """Return the field updates that credit the last applied commit to `task`."""
    commit = commits.applied[-1]
    if task.merged == commit.short_sha:
        # The PR's author overrides a name from git, but not an explicit `@login`.
        if commit.is_confirmed and task.is_credited and task.key not in registry.explicit_login_keys:
            return {"assignee": commit.author.name, "pr": commit.pr}
        return {}
    # A recorded commit that is missing from this history is newer than the checkout; keep its credit.
    if task.merged and not any(_is_recorded(task, other) for other in commits.applied + commits.reverted):
        return {}
    return build_credit_fields(commit.short_sha, commit.pr or task.pr, _choose_credited_name(registry, task, commit))


def compute_revert_update(task: Task, commits: TaskCommits) -> FieldValues:
    """Return the field updates if the recorded commit of `task` was reverted. A later claim is preserved."""
    if commits.applied or not any(_is_recorded(task, commit) for commit in commits.reverted):
        return {}
    if task.merged and not task.is_credited:
        return {"merged": None}
    return {"merged": None, "assignee": None, "claimed": None, "pr": None}
