"""Compute the state of each task from the code, on every run."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from msgspec.structs import replace

from annocov.campaign.goals import collect_goal_findings
from annocov.campaign.ownership import TaskOwnership, contains_symbol
from annocov.campaign.registry.ids import get_batch, normalize_task_id
from annocov.campaign.registry.models import MODULE_SYMBOL, Registry, Task, get_utc_date
from annocov.campaign.registry.parser import build_registry_error, parse_registry, read_registry_text
from annocov.config import Scope, Settings
from annocov.coverage.models import Counts, MeasuredFunction, compute_counts
from annocov.findings import ANNOTATIONS_GOAL, VARIABLES_GOAL, Finding, Goal, build_unreadable_finding, pluralize
from annocov.project import Project
lazy from annocov.checker.base_config import BaseRevisionConfig

TaskStatus = Literal["open", "blocked", "claimed", "review", "done", "missing", "dropped"]
TaskSize = Literal["small", "medium", "large"]
_MAX_SMALL_SIZE, _MAX_MEDIUM_SIZE = 15, 60  # unfilled slots plus findings


@dataclass(eq=False)
class TaskState:
    """A task's progress. `functions` are those in scope; `findings` are for goals other than annotations."""

    task: Task
    files: list[str]
    claimant: str | None
    status: TaskStatus = "open"
    functions: list[MeasuredFunction] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    blocked_by: list[str] = field(default_factory=list)

    @cached_property
    def gaps(self) -> list[MeasuredFunction]:
        return [function for function in self.functions if function.is_gap]

    @property
    def variable_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.goal == VARIABLES_GOAL]

    @property
    def other_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.goal != VARIABLES_GOAL]

    def describe_findings(self) -> list[str]:
        """Return the nonzero counts of `findings`, as in `2 variables` and `1 finding`."""
        counts = {"variable": len(self.variable_findings), "finding": len(self.other_findings)}
        return [pluralize(count, noun) for noun, count in counts.items() if count]

    @cached_property
    def counts(self) -> Counts:
        return compute_counts(self.functions)

    @property
    def assignee(self) -> str | None:
        """The claimant or credited user. An expired claim on an open task gives None."""
        if self.is_closed or self.task.is_credited:
            return self.task.assignee
        return self.claimant

    @property
    def remaining_count(self) -> int:
        return self.counts.slots - self.counts.filled + len(self.findings)

    @property
    def size(self) -> TaskSize:
        if self.remaining_count <= _MAX_SMALL_SIZE:
            return "small"
        if self.remaining_count <= _MAX_MEDIUM_SIZE:
            return "medium"
        return "large"

    @property
    def is_closed(self) -> bool:
        return self.status in ("done", "missing", "dropped")


class Campaign:
    """A validated registry and the project that it tracks."""

    def __init__(
        self,
        project: Project,
        text: str,
        scope: Scope | None = None,
        settings: Settings | None = None,
        base_config: BaseRevisionConfig | None = None,
    ) -> None:
        """Parse and validate `text`. `settings`, if set, override those of `project`."""
        settings = settings or project.settings
        self._base_config = base_config
        self.project = project
        self.registry: Registry
        self.registry, issues = parse_registry(text, settings.registry)
        self.ownership = TaskOwnership(project, self.registry)
        if issues := [*issues, *self.ownership.iter_overlaps()]:
            raise build_registry_error(self.registry.path, issues)
        self.scope: Scope = scope or self.registry.scope or settings.scope or "all"
        # The scope of the report, badge and gate, which may differ from that of tasks.
        self.report_scope: Scope = scope or settings.scope or self.scope

    def select_tasks(self, batch: str | None = None) -> list[TaskState]:
        """Return the tasks that have a file within the PATH arguments, restricted to `batch` if set."""
        return [
            state
            for state in self.states.values()
            if any(map(self.project.is_selected, state.files or state.task.paths))
            and (batch is None or get_batch(state.task.id) == batch.upper())
        ]

    def get_state(self, task_id: str) -> TaskState:
        return self.states[self.registry.get_task(task_id).key]

    def assign_task_ids(self, findings: list[Finding]) -> list[Finding]:
        """Return `findings` with `task` set to the owning task's id."""
        find_id = self.ownership.find_task_id
        return [
            replace(finding, task=finding.task or find_id(finding.path, finding.symbol, finding.goal))
            for finding in findings
        ]

    def compute_states(self) -> dict[str, TaskState]:
        """Compute `states` eagerly, before a time-critical step."""
        return self.states

    @cached_property
    def states(self) -> dict[str, TaskState]:
        """The state of each task by key, in registry order."""
        day, ownership = get_utc_date(), self.ownership
        states = {
            key: TaskState(task, ownership.files_by_task[key], self.registry.get_claimant(task, day))
            for key, task in self.registry.tasks.items()
        }
        for function in self.project.functions:
            if (task := ownership.find_owner(function.path, function.name)) and function.is_in_scope(self.scope):
                states[task.key].functions.append(function)
        for error in self.project.errors:
            for task in ownership.get_tasks(error.path):
                states[task.key].findings.append(build_unreadable_finding(error))
        for key, findings in self._collect_findings().items():
            states[key].findings = list(dict.fromkeys([*states[key].findings, *findings]))
        for state in states.values():
            state.status = self._compute_status(state)
        for state in states.values():
            dependencies = (states[normalize_task_id(task_id)] for task_id in state.task.after)
            state.blocked_by = [other.task.id for other in dependencies if not other.is_closed]
            if state.status == "open" and state.blocked_by:
                state.status = "blocked"
        return states

    def _is_owned(self, goal: Goal, path: str, symbol: str | None) -> bool:
        """Return whether a task has `goal` for the in-scope `symbol` or, if that is None, for any part of `path`."""
        if symbol is None:
            return any(goal in task.goal for task in self.ownership.get_tasks(path))
        owner = self.ownership.find_owner(path, symbol, goal)
        return owner is not None and self.project.is_in_scope(path, symbol, self.scope)

    def _collect_findings(self) -> dict[str, list[Finding]]:
        by_task = defaultdict(list)
        goals = {goal for task in self.registry.tasks.values() if not task.dropped for goal in task.goal}
        findings = collect_goal_findings(
            self.project, goals - {ANNOTATIONS_GOAL}, self.scope, self._is_owned, self._base_config
        )
        for goal in sorted(findings):
            for finding in findings[goal]:
                if task := self.ownership.find_owner(finding.path, finding.symbol, goal):
                    by_task[task.key].append(finding)
        return by_task

    def _compute_status(self, state: TaskState) -> TaskStatus:
        task = state.task
        if task.dropped:
            return "dropped"
        if not state.files or not (state.functions or state.findings or self._has_symbols(state)):
            return "missing"
        if not (state.gaps or state.findings):
            return "done"
        if task.pr and not task.is_credited:
            return "review"
        return "claimed" if state.claimant else "open"

    def _has_symbols(self, state: TaskState) -> bool:
        symbols = state.task.symbols
        if not symbols or MODULE_SYMBOL in symbols:
            return True
        for facts in filter(None, map(self.project.facts.get, state.files)):
            names = [function.name for function in facts.functions] + [binding.name for binding in facts.bindings]
            names += [f"{owner.name}.{attribute.name}" for owner in facts.classes for attribute in owner.attributes]
            if any(contains_symbol(symbols, name) for name in [*names, *(doc.symbol for doc in facts.docstrings)]):
                return True
        return False


def load_campaign(project: Project, scope: Scope | None) -> Campaign:
    """Load the registry from disk. A missing file gives an empty registry."""
    return Campaign(project, read_registry_text(project.config.root, project.settings.registry), scope)
