"""Rank the available tasks and explain the ranking."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import NamedTuple

from annocov.campaign.reference_counts import ReferenceCounter
from annocov.campaign.registry.ids import normalize_task_id
from annocov.campaign.registry.models import Registry, Task, get_utc_date
from annocov.campaign.status import Campaign, TaskState
from annocov.coverage.models import MeasuredFunction
from annocov.findings import ANNOTATIONS_GOAL, EXAMPLES_GOAL, MYPY_GOAL, VARIABLES_GOAL, VERIFY_GOAL, pluralize
from annocov.results import SlotOutline

_DEFAULT_TITLES = {
    ANNOTATIONS_GOAL: "[Typing][{id}] Add type annotations for `{path}`",
    VARIABLES_GOAL: "[Typing][{id}] Annotate the variables of `{path}`",
    MYPY_GOAL: "[Typing][{id}] Fix the mypy errors in `{path}`",
    VERIFY_GOAL: "[Typing][{id}] Correct the annotations of `{path}`",
    EXAMPLES_GOAL: "[Typing][{id}] Fix the type errors in the examples of `{path}`",
}


@dataclass(frozen=True)
class TaskDetails:
    """What a contributor needs to do a task. `slot_outlines` is parallel to `state.gaps`."""

    state: TaskState
    reasons: list[str]
    check_command: str
    pr_title: str
    draft_command: str | None
    slot_outlines: list[list[SlotOutline]] = field(default_factory=list)

    @property
    def claim_command(self) -> str:
        return f"annocov tasks claim {shlex.quote(self.state.task.id)}"

    def iter_unfilled_slots(self) -> Iterator[tuple[MeasuredFunction, list[SlotOutline]]]:
        """Yield each gap with the outlines of the slots that still need a type."""
        for function, slots in zip(self.state.gaps, self.slot_outlines, strict=True):
            yield function, [slot for slot in slots if slot.name in function.unfilled_slots]


@dataclass(frozen=True)
class NextTasksResult:
    """The result of `next-task`. `claimed_tasks` are those that the user has already claimed."""

    tasks: list[TaskDetails]
    claimed_tasks: list[TaskState]
    no_task_reason: str | None
    sync_status: str
    uses_github: bool


def format_pr_title(registry: Registry, task: Task) -> str:
    default = _DEFAULT_TITLES.get(task.goal[0], f"[Typing][{{id}}] Fix {task.goal[0]} in `{{path}}`")
    fields = {"id": task.id, "path": ", ".join(task.paths)}
    return re.sub(r"\{(\w+)\}", lambda match: fields[match[1].lower()], registry.title or default)


class _Priority(NamedTuple):
    dependent_count: int  # tasks that depend on this one
    reference_count: int  # files that reference its symbols


def _describe_remaining(state: TaskState) -> Iterator[str]:
    if slot_count := state.remaining_count - len(state.findings):
        yield f"{pluralize(slot_count, 'slot')} in {pluralize(len(state.gaps), 'function')}"
    yield from state.describe_findings()


class TaskRanker:
    def __init__(self, campaign: Campaign, counter: ReferenceCounter) -> None:
        self.campaign = campaign
        self._counter = counter
        states = campaign.states
        graph = {key: [normalize_task_id(task_id) for task_id in state.task.after] for key, state in states.items()}
        self._dependents = dict.fromkeys(states, 0)  # bit sets of transitive dependents
        for bit, key in enumerate(reversed(list(TopologicalSorter(graph).static_order()))):
            if states[key].is_closed:
                continue
            for dependency in graph[key]:
                self._dependents[dependency] |= self._dependents[key] | 1 << bit

    def _compute_priority(self, state: TaskState) -> _Priority:
        symbols = [(gap.path, gap.name) for gap in state.gaps]
        symbols += [(finding.path, finding.symbol or "") for finding in state.findings]
        return _Priority(self._dependents[state.task.key].bit_count(), self._counter.count_referencing_files(symbols))

    def rank_tasks(self, states: Iterable[TaskState]) -> list[TaskState]:
        def compute_score(state: TaskState) -> float:
            dependents, files = self._compute_priority(state)
            return 4 * math.log2(1 + dependents) + 2 * math.log2(1 + files) - math.log2(1 + state.remaining_count) / 2

        return sorted(states, key=compute_score, reverse=True)

    def build_details(self, state: TaskState) -> TaskDetails:
        dependent_count, file_count = self._compute_priority(state)
        reasons = []
        if dependent_count:
            reasons.append(f"it unblocks {pluralize(dependent_count, 'task')}")
        if file_count:
            reasons.append(f"its code is used in {pluralize(file_count, 'other file')}")
        if remaining := " and ".join(_describe_remaining(state)):
            reasons.append(f"it is {state.size}: {remaining}")
        option = f"--task {shlex.quote(state.task.id)}"
        can_draft = state.variable_findings or any(gap.missing for gap in state.gaps)
        draft_command = f"annocov draft {option}" if can_draft else None
        return TaskDetails(
            state,
            reasons,
            f"annocov check {option}",
            format_pr_title(self.campaign.registry, state.task),
            draft_command,
        )


def is_task_available(state: TaskState) -> bool:
    return state.status == "open" and not state.task.busy


def explain_no_task(states: list[TaskState], matching: list[TaskState]) -> str:
    if not states:
        return "The registry has no tasks. Run `annocov tasks plan` to create them."
    if not matching:
        return f"None of the {pluralize(len(states), 'task')} matches the PATH, --batch and --size filters."
    labels = {
        "open": "in files that an open PR changes",
        "review": "in review",
        "blocked": "blocked by another task",
    }
    counts = Counter(labels.get(state.status, state.status) for state in matching)
    reason = f"No task is available: {', '.join(f'{count} {status}' for status, count in counts.most_common())}."
    if all(state.is_closed for state in matching):
        return f"{reason} Run `annocov tasks plan` to create tasks for any new gaps."
    return reason


def format_sync_status(registry: Registry) -> str:
    if registry.synced is None:
        return "Open PRs were not considered: the registry has never been synced with GitHub."
    days = (get_utc_date() - registry.synced).days
    age = f"{pluralize(days, 'day')} ago" if days > 0 else "today"
    return f"Open PRs were last synced on {registry.synced} ({age})."
