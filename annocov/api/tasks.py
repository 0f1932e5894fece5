"""`next-task`, and the `tasks` commands that list, show, claim and release."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from annocov.api.session import Session
from annocov.campaign import claims
from annocov.campaign.ranking import (
    NextTasksResult,
    TaskDetails,
    TaskRanker,
    explain_no_task,
    format_sync_status,
    is_task_available,
)
from annocov.campaign.reference_counts import ReferenceCounter
from annocov.campaign.registry.models import get_utc_date
from annocov.campaign.status import Campaign, TaskSize, TaskState, TaskStatus
from annocov.campaign.transaction import open_transaction
from annocov.errors import AnnocovError
from annocov.source.git import query_git
lazy from annocov.draft.outlines import build_slot_outlines


def get_git_user(session: Session) -> str | None:
    return query_git(session.root, "config", "github.user") or query_git(session.root, "config", "user.name") or None


def _has_github_remote(session: Session) -> bool:
    return "github" in (query_git(session.root, "config", "--get-regexp", r"^remote\..*\.url$") or "").lower()


def _require_user(session: Session, user: str | None) -> str:
    name = get_git_user(session) if user is None else user.strip().removeprefix("@").strip()
    if not name:
        raise AnnocovError("git has no user name configured. Specify yours with --user NAME.")
    return name


def _get_explicit_logins(session: Session, user: str | None, name: str) -> list[str]:
    """Return `[name]` if `--user @NAME` or git's `github.user` identifies it as a GitHub login, else `[]`."""
    if user is None:
        is_login = name == query_git(session.root, "config", "github.user")
    else:
        is_login = user.strip().startswith("@")
    return [name] if is_login else []


def with_slot_outlines(session: Session, details: list[TaskDetails]) -> list[TaskDetails]:
    outlines = iter(build_slot_outlines(session.project, [gap for detail in details for gap in detail.state.gaps]))
    return [replace(detail, slot_outlines=list(islice(outlines, len(detail.state.gaps)))) for detail in details]


def select_next_tasks(
    session: Session,
    *,
    size: TaskSize | None = None,
    batch: str | None = None,
    count: int = 1,
    claim: bool = False,
    user: str | None = None,
) -> NextTasksResult:
    campaign, reference_counter = session.require_campaign(), ReferenceCounter(session.project)
    name = _require_user(session, user) if claim or user else get_git_user(session)
    uses_github = bool(campaign.registry.issue or campaign.registry.synced) or _has_github_remote(session)

    def select_from(campaign: Campaign) -> NextTasksResult:
        states = list(campaign.states.values())
        matching = [state for state in campaign.select_tasks(batch) if size in (None, state.size)]
        ranker = TaskRanker(campaign, reference_counter)
        details = [
            ranker.build_details(state) for state in ranker.rank_tasks(filter(is_task_available, matching))[:count]
        ]
        claimed = [state for state in states if claims.is_same_user(state.claimant, name) and not state.is_closed]
        return NextTasksResult(
            details,
            claimed,
            None if details else explain_no_task(states, matching),
            format_sync_status(campaign.registry),
            uses_github,
        )

    if not (claim and name):
        result = select_from(campaign)
        return replace(result, tasks=with_slot_outlines(session, result.tasks))
    campaign.compute_states()  # before locking, so that the lock is held only briefly
    with open_transaction(session.project, session.scope_flag) as transaction:
        campaign = transaction.before
        result = select_from(campaign)
        tasks = [detail.state.task for detail in result.tasks]
        changes = {task.key: claims.claim_task(campaign.registry, task, name, get_utc_date()) for task in tasks}
        if changes:
            transaction.edit(
                changes, settings=campaign.registry.build_logins_update(_get_explicit_logins(session, user, name))
            )
    for detail in result.tasks:
        detail.state.status, detail.state.claimant = "claimed", name
    return replace(result, tasks=with_slot_outlines(session, result.tasks))


def list_tasks(session: Session, *, status: TaskStatus | None, batch: str | None, user: str | None) -> list[TaskState]:
    return [
        state
        for state in session.require_campaign().select_tasks(batch)
        if status in (None, state.status)
        and (user is None or claims.is_same_user(state.assignee, user.removeprefix("@")))
    ]


def get_task_details(session: Session, task_id: str) -> TaskDetails:
    campaign = session.require_campaign()
    [detail] = with_slot_outlines(
        session, [TaskRanker(campaign, ReferenceCounter(session.project)).build_details(campaign.get_state(task_id))]
    )
    return detail


def claim_tasks(session: Session, task_ids: Sequence[str], user: str | None) -> list[TaskState]:
    """Claim all of `task_ids` for `user`, or claim none and raise `ClaimRejectedError`."""
    session.require_campaign()
    name = _require_user(session, user)
    with open_transaction(session.project, session.scope_flag) as transaction:
        campaign = transaction.before
        changes = {}
        for state in map(campaign.get_state, task_ids):
            if state.status in ("done", "missing"):
                raise claims.ClaimRejectedError(
                    f"{state.task.id} is {state.status}; `annocov next-task` finds an open task"
                )
            changes[state.task.key] = claims.claim_task(campaign.registry, state.task, name, get_utc_date())
        transaction.edit(
            changes, settings=campaign.registry.build_logins_update(_get_explicit_logins(session, user, name))
        )
    return list(map(transaction.after.get_state, task_ids))


def release_tasks(session: Session, task_ids: Sequence[str], user: str | None) -> list[TaskState]:
    """Release `task_ids`. Raise `ClaimRejectedError` if one is unclaimed or, with `user`, claimed by another."""
    session.require_campaign()
    name = None if user is None else _require_user(session, user)
    with open_transaction(session.project, session.scope_flag) as transaction:
        campaign = transaction.before
        changes = {task.key: claims.release_task(task, name) for task in map(campaign.registry.get_task, task_ids)}
        transaction.edit(changes)
    return list(map(transaction.after.get_state, task_ids))
