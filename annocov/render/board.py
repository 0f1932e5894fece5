"""Render the board for the tracking issue: progress by batch, the task table and the contributors."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from annocov.campaign.registry.ids import get_batch
from annocov.campaign.status import Campaign, TaskState
from annocov.config import Scope
from annocov.coverage.models import Counts, compute_counts, format_percent
from annocov.errors import AnnocovError
from annocov.render.escaping import (
    escape_markdown,
    format_code_span,
    format_markdown_row,
    format_markdown_table,
    format_versioned_json,
)
from annocov.render.table import format_progress_bar
from annocov.render.tasks import format_task_progress, serialize_task

START_MARKER, END_MARKER = "<!-- annocov:board:start -->", "<!-- annocov:board:end -->"
STATUS_ICONS = {
    "open": "🔵",
    "blocked": "⏳",
    "claimed": "🙋",
    "review": "🚧",
    "done": "✅",
    "dropped": "🟡",
    "missing": "❓",
}
_MAX_CONTRIBUTOR_COUNT = 200


class _BatchProgress(NamedTuple):
    name: str
    done_count: int
    task_count: int
    counts: Counts


def _summarize_batch(name: str, states: list[TaskState]) -> _BatchProgress:
    """Return the progress of `states`, excluding dropped tasks."""
    active = [state for state in states if state.status != "dropped"]
    done_count = sum(state.status == "done" for state in active)
    return _BatchProgress(name, done_count, len(active), sum((state.counts for state in active), Counts()))


def _summarize_batches(states: list[TaskState]) -> list[_BatchProgress]:
    """Return the progress of each batch, if there are several, followed by the total."""
    groups: dict[str, list[TaskState]] = defaultdict(list)
    for state in states:
        groups[get_batch(state.task.id)].append(state)
    if len(groups) < 2:
        return [_summarize_batch("All", states)]
    return [*(_summarize_batch(name or "-", groups[name]) for name in sorted(groups)), _summarize_batch("All", states)]


def _rank_contributors(states: list[TaskState]) -> list[tuple[str, int]]:
    counts = Counter(
        state.task.assignee
        for state in states
        if state.task.assignee and (state.status == "done" or state.task.is_credited)
    )
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0].casefold()))


def _format_user(name: str, logins: set[str]) -> str:
    """Mention `name` only if it is in `logins`, since a git author name may be an unrelated user's login."""
    if name.lower() in logins and re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,38}", name):
        return f"@{name}"
    return escape_markdown(name)


def _format_task_row(state: TaskState, logins: set[str]) -> str:
    task = state.task
    files = ", ".join(map(format_code_span, task.paths))
    if task.symbols:
        ellipsis = ", …" if len(task.symbols) > 1 else ""
        files += f" ({format_code_span(task.symbols[0])}{ellipsis})"
    pr = f"#{task.pr}" if task.pr and task.pr.isdecimal() else escape_markdown(task.pr or "")
    name = STATUS_ICONS[state.status] + escape_markdown(task.id)
    return format_markdown_row(
        [name, files, format_task_progress(state), _format_user(state.assignee or "", logins), pr]
    )


def _format_progress(count: int, total: int) -> str:
    return f"{format_progress_bar(count, total)} {count:,}/{total:,} ({format_percent(count, total)})" if total else "-"


def _format_scope_note(campaign: Campaign) -> str:
    """Return a note on what the table counts, with the library total that the report and the badge show."""

    def format_noun(scope: Scope) -> str:
        return "functions" if scope == "all" else f"{scope} functions"

    scope = campaign.report_scope
    total = compute_counts(function for function in campaign.project.functions if function.is_in_scope(scope))
    return (
        f"The table counts the {format_noun(campaign.scope)} that belong to tasks. In the whole library, "
        f"{total.complete:,} of {total.functions:,} {format_noun(scope)} are complete "
        f"({format_percent(total.complete, total.functions)})."
    )


def _format_header(campaign: Campaign, states: list[TaskState]) -> list[str]:
    rows = [
        [
            batch.name,
            _format_progress(batch.done_count, batch.task_count),
            _format_progress(batch.counts.complete, batch.counts.functions),
        ]
        for batch in _summarize_batches(states)
    ]
    lines = ["## Progress", "", *format_markdown_table(["Batch", "Tasks", "Functions"], rows), ""]
    lines += [_format_scope_note(campaign), "", "## Tasks", ""]
    lines += [" · ".join(f"{icon} {status}" for status, icon in STATUS_ICONS.items()), ""]
    if open_id := next((state.task.id for state in states if state.status == "open"), None):
        lines += [f"To take a task, comment `/claim {open_id}`; to release it, `/release {open_id}`.", ""]
    return lines + format_markdown_table(["Task", "Files", "Progress", "Assignee", "PR"], [])


def _count_bytes(text: str) -> int:
    """Return the UTF-8 length of `text`, an upper bound on GitHub's character count."""
    return len(text.encode())


def render_board_markdown(campaign: Campaign, limit: int | None = None) -> str:
    """Render the board, dropping rows to fit in `limit` bytes: closed tasks first, then from the end."""
    states = list(campaign.states.values())
    header = _format_header(campaign, states)
    logins = campaign.registry.get_known_logins()
    contributors = _rank_contributors(states)[:_MAX_CONTRIBUTOR_COUNT]
    users = [f"{_format_user(name, logins)} ({task_count})" for name, task_count in contributors]
    footer = ["", "## Contributors", "", ", ".join(users)] if users else []
    rows = {state: _format_task_row(state, logins) for state in states}
    if limit is not None and _count_bytes("\n".join([*header, *rows.values(), *footer])) > limit:
        budget = limit - _count_bytes("\n".join([*header, *footer])) - 100
        for state in sorted(states, key=lambda state: state.is_closed):
            budget -= _count_bytes(rows[state]) + 1
            if budget < 0:
                del rows[state]
        footer = [
            "",
            f"{len(states) - len(rows):,} more tasks do not fit here; `annocov tasks list` shows them all.",
            *footer,
        ]
    return "\n".join([*header, *rows.values(), *footer])


def render_board_json(campaign: Campaign) -> str:
    states = list(campaign.states.values())
    return format_versioned_json(
        batches=[
            {
                "batch": batch.name,
                "tasks": batch.task_count,
                "done": batch.done_count,
                "functions": batch.counts.functions,
                "complete": batch.counts.complete,
            }
            for batch in _summarize_batches(states)
        ],
        tasks=list(map(serialize_task, states)),
        contributors=[{"name": name, "tasks": task_count} for name, task_count in _rank_contributors(states)],
    )


def insert_board(body: str, campaign: Campaign, limit: int) -> str:
    """Return the issue `body` with the board between its markers, which are appended if both are absent."""
    if START_MARKER not in body and END_MARKER not in body:
        body = f"{body}\n\n{START_MARKER}{END_MARKER}" if body else START_MARKER + END_MARKER
    before, _, rest = body.partition(START_MARKER)
    if body.count(START_MARKER) != 1 or body.count(END_MARKER) != 1 or END_MARKER not in rest:
        raise AnnocovError(
            f"the issue must contain {START_MARKER} and then {END_MARKER}, once each, or neither. Edit the issue."
        )
    before, after = f"{before}{START_MARKER}\n", f"\n{END_MARKER}{rest.partition(END_MARKER)[2]}"
    budget = limit - len((before + after).encode("utf-16-le", "replace")) // 2  # GitHub counts UTF-16 units
    board = render_board_markdown(campaign, budget)
    if _count_bytes(board) > budget:
        raise AnnocovError(
            f"the issue's own text leaves no room for the board within {limit:,} characters. Shorten it."
        )
    return before + board + after
