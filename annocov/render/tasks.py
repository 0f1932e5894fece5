"""Render task details, the next tasks and the task list as text or JSON."""

from collections.abc import Iterator

from annocov.campaign.ranking import NextTasksResult, TaskDetails
from annocov.campaign.registry.models import MISSING_TASK_HINT
from annocov.campaign.status import TaskState
from annocov.findings import ANNOTATIONS_GOAL
from annocov.render.escaping import escape_terminal, format_versioned_json
from annocov.render.findings import format_finding_header, serialize_finding
from annocov.render.report import format_display_name, serialize_function
from annocov.render.table import format_table
from annocov.results import SlotOutline

_MAX_VALUE_LENGTH = 60  # characters of a default or a documented type


def serialize_task(state: TaskState) -> dict[str, object]:
    task = state.task
    return {
        "id": task.id,
        "paths": task.paths,
        "status": state.status,
        "assignee": state.assignee,
        "symbols": task.symbols,
        "goal": task.goal,
        "after": task.after,
        "claimed": task.claimed,
        "pr": int(task.pr) if task.pr and task.pr.isdecimal() else task.pr,
        "note": task.note,
        "size": state.size,
        "functions": state.counts.functions,
        "complete": state.counts.complete,
        "findings": len(state.findings),
        "variables": len(state.variable_findings),
    }


def serialize_task_details(details: TaskDetails) -> dict[str, object]:
    state = details.state
    return serialize_task(state) | {
        "reasons": details.reasons,
        "gaps": [
            serialize_function(function, state.task.id) | {"slots": slots}
            for function, slots in zip(state.gaps, details.slot_outlines, strict=True)
        ],
        "to_fix": list(map(serialize_finding, state.findings)),
        "command": details.check_command,
        "draft_command": details.draft_command,
        "title": details.pr_title,
    }


def _iter_status_parts(state: TaskState) -> Iterator[str]:
    task = state.task
    yield f"claimed by {state.claimant}" if state.status == "claimed" else state.status
    if state.status in ("open", "blocked") and task.assignee:
        if task.is_credited:
            yield f"work by {task.assignee} was merged, and gaps remain"
        else:
            yield f"the claim of {task.assignee} has expired"
    if state.status in ("review", "done"):
        if task.pr:
            yield f"PR {task.pr}"
        if task.assignee:
            yield f"by {task.assignee}"
    if not state.is_closed:
        if state.blocked_by:
            yield f"depends on {', '.join(state.blocked_by)}"
        yield from (f"open PR {pr} changes its files" for pr in task.busy if pr != task.pr)
    if isinstance(task.dropped, str):
        yield task.dropped


def format_status(state: TaskState) -> str:
    return ", ".join(_iter_status_parts(state))


def render_status_changes(states: list[TaskState]) -> str:
    return "\n".join(escape_terminal(f"{state.task.id} is now {format_status(state)}.") for state in states)


def _truncate_value(text: str) -> str:
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[: _MAX_VALUE_LENGTH - 1]}…"


def format_slot(slot: SlotOutline) -> str:
    text = slot.name
    if slot.annotation:
        text += f": {slot.annotation}"
    if slot.default:
        text += f" = {_truncate_value(slot.default)}"
    return text


def format_slot_notes(slot: SlotOutline) -> str:
    """Return what is known about the type of `slot`, as in `documented: int; proposed: int`."""
    notes = {
        "documented": slot.documented and _truncate_value(slot.documented),
        "proposed": slot.proposal,
        "observed": None if slot.proposal else slot.observed,
    }
    return "; ".join(f"{label}: {text}" for label, text in notes.items() if text)


def _iter_gap_lines(details: TaskDetails) -> Iterator[str]:
    for function, slots in details.iter_unfilled_slots():
        yield f"  {function.path}:{function.line}: {format_display_name(function)}"
        width = max((len(format_slot(slot)) for slot in slots if format_slot_notes(slot)), default=0)
        yield from (f"      {format_slot(slot):<{width}}  {format_slot_notes(slot)}".rstrip() for slot in slots)


def _iter_command_lines(details: TaskDetails) -> Iterator[str]:
    if details.state.status == "open":
        yield f"Claim it:   {details.claim_command}"
    if details.draft_command:
        yield f"Draft it:   {details.draft_command}"
    yield from (f"Check it:   {details.check_command}", f"PR title:   {details.pr_title}")


def _iter_detail_lines(details: TaskDetails) -> Iterator[str]:
    state, task = details.state, details.state.task
    yield f"{task.id}: {', '.join(task.paths)} ({format_status(state)})"
    if state.status == "missing":
        yield MISSING_TASK_HINT
    if task.symbols:
        yield f"Symbols: {', '.join(task.symbols)}"
    if details.reasons:
        yield f"Why: {'; '.join(details.reasons)}."
    if task.note:
        yield f"Note: {' '.join(task.note.split())}"
    if state.gaps:
        yield from ("", "Annotate these slots:", *_iter_gap_lines(details))
    if variables := state.variable_findings:
        yield from ("", "Annotate these variables:")
        yield from (f"  {finding.path}:{finding.line}: {finding.symbol}" for finding in variables)
    if findings := state.other_findings:
        yield from ("", "Fix these findings:", *(f"  {format_finding_header(finding)}" for finding in findings))
    if not state.is_closed:
        yield from ("", *_iter_command_lines(details))


def render_task_text(details: TaskDetails) -> str:
    return "\n".join(map(escape_terminal, _iter_detail_lines(details)))


def render_task_json(details: TaskDetails) -> str:
    return format_versioned_json(task=serialize_task_details(details))


def render_next_tasks_text(result: NextTasksResult) -> str:
    claimed = ", ".join(f"{state.task.id} ({state.status})" for state in result.claimed_tasks)
    parts = [
        f"You have already claimed {claimed}." if claimed else None,
        *map(render_task_text, result.tasks),
        result.no_task_reason,
        result.sync_status if result.uses_github else None,
    ]
    return "\n\n".join(filter(None, parts))


def render_next_tasks_json(result: NextTasksResult) -> str:
    tasks = list(map(serialize_task_details, result.tasks))
    claimed = [state.task.id for state in result.claimed_tasks]
    return format_versioned_json(
        task=tasks[0] if tasks else None,
        tasks=tasks,
        held=claimed,
        reason=result.no_task_reason,
        sync=result.sync_status,
    )


def format_task_progress(state: TaskState) -> str:
    """Return the complete functions and the remaining variables and findings, as in `3/5, 2 variables`."""
    parts = state.describe_findings()
    if ANNOTATIONS_GOAL in state.task.goal:
        parts.insert(0, f"{state.counts.complete:,}/{state.counts.functions:,}")
    return ", ".join(parts) or "0 findings"


def _format_task_row(state: TaskState) -> list[str]:
    task = state.task
    files = ", ".join(task.paths)
    if task.symbols:
        ellipsis = ", ..." if len(task.symbols) > 1 else ""
        files += f" ({task.symbols[0]}{ellipsis})"
    return [task.id, state.status, format_task_progress(state), state.assignee or "", task.pr or "", files]


def render_task_list_text(states: list[TaskState]) -> str:
    headers = ["Task", "Status", "Progress", "Assignee", "PR", "Files"]
    return format_table(headers, map(_format_task_row, states), right_aligned=["Progress"])


def render_task_list_json(states: list[TaskState]) -> str:
    return format_versioned_json(tasks=list(map(serialize_task, states)))
