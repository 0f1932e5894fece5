"""Rules for claiming and releasing tasks, shared by the CLI and GitHub comments."""

from datetime import date

from annocov.campaign.registry.editor import FieldValues
from annocov.campaign.registry.models import Registry, Task


class ClaimRejectedError(Exception):
    """A claim or a release that the rules do not allow."""


def is_same_user(first: str | None, second: str | None) -> bool:
    return bool(first and second and first.casefold() == second.casefold())


def format_claim_conflict(task: Task) -> str:
    since = f", since {task.claimed}" if task.claimed else ""
    return f"{task.id} is already claimed by {task.assignee}{since}"


def claim_task(registry: Registry, task: Task, user: str, day: date) -> FieldValues:
    """Return the field updates that claim `task` for `user`, or renew the claim."""
    claimant = registry.get_claimant(task, day)
    if task.dropped:
        raise ClaimRejectedError(f"{task.id} was dropped")
    if claimant and not is_same_user(claimant, user):
        raise ClaimRejectedError(format_claim_conflict(task))
    if task.pr and not task.is_credited and not claimant:
        raise ClaimRejectedError(f"{task.id} is already in review, in PR {task.pr}")
    return {"assignee": user, "claimed": day, "pr": None if task.is_credited else task.pr}


def release_task(task: Task, user: str | None) -> FieldValues:
    """Return the field updates that release `task`. `user`, if set, must be its assignee."""
    if not task.assignee or task.is_credited:
        raise ClaimRejectedError(f"{task.id} is not claimed")
    if user and not is_same_user(task.assignee, user):
        raise ClaimRejectedError(f"{task.id} is claimed by {task.assignee}, not by {user}")
    return {"assignee": None, "claimed": None, "pr": None}
