"""Parse claim commands from the tracking issue's comments, and find conflicting claims."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime

from msgspec import Struct

from annocov.campaign.claims import is_same_user
from annocov.campaign.github.client import IssueComment
from annocov.campaign.registry.ids import ClaimAction, parse_comment
from annocov.campaign.registry.models import Task


class ClaimCommand(Struct, frozen=True):
    """A claim or release of one task. `created_at` is when it first appeared in the comment."""

    comment_id: int
    user: str
    action: ClaimAction
    task_key: str
    created_at: datetime
    updated_at: datetime


def parse_commands(comments: list[IssueComment], previous: list[ClaimCommand], last_id: int) -> list[ClaimCommand]:
    """Return the commands, oldest first. One added to a comment with an id up to `last_id` is dated by the edit."""
    created_times = {(old.comment_id, old.action, old.task_key): old.created_at for old in previous}
    commands = []
    for comment in comments:
        if comment.user is None or comment.user.type == "Bot":
            continue
        updated_at = comment.updated_at or comment.created_at
        default_time = updated_at if comment.id <= last_id else comment.created_at
        for action, key in parse_comment(comment.body or ""):
            created_at = created_times.get((comment.id, action, key), default_time)
            commands.append(ClaimCommand(comment.id, comment.user.login, action, key, created_at, updated_at))
    return sorted(commands, key=lambda command: command.created_at)


def format_cursor(commands: list[ClaimCommand]) -> str:
    """Return the value of `last-comment` after `commands` are applied."""
    return f"{max(cmd.comment_id for cmd in commands)} {max(cmd.updated_at for cmd in commands).isoformat()}"


def iter_pending_commands(commands: list[ClaimCommand], cursor: str | None) -> Iterator[tuple[datetime, ClaimCommand]]:
    """Yield the `commands` created or edited after `cursor`. Applying each only once preserves manual releases."""
    last_id, _, last_edit = (cursor or "0").partition(" ")
    for command in commands:
        if not last_id.isdecimal() or command.comment_id > int(last_id):
            yield command.created_at, command
        elif command.updated_at.isoformat() > last_edit:
            yield command.updated_at, command


def collect_active_claims(commands: list[ClaimCommand]) -> Mapping[str, list[ClaimCommand]]:
    """Return the unreleased claims by task key, oldest first."""
    claims: dict[str, list[ClaimCommand]] = defaultdict(list)
    for command in commands:
        if command.action == "claim":
            claims[command.task_key].append(command)
        else:
            claims[command.task_key] = [
                old for old in claims[command.task_key] if not is_same_user(old.user, command.user)
            ]
    return claims


def find_duplicate_claimants(task: Task, claims: list[ClaimCommand]) -> list[str]:
    """Return the users who claimed `task` after its assignee did."""
    indices = [index for index, claim in enumerate(claims) if is_same_user(claim.user, task.assignee)]
    if indices:
        later = claims[indices[0] :]
    else:
        later = [claim for claim in claims if task.claimed is None or claim.created_at.date() >= task.claimed]
    return list(dict.fromkeys(claim.user for claim in later if not is_same_user(claim.user, task.assignee)))
