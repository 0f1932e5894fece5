"""Partition the unowned gaps into new tasks, and order them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from annocov.campaign.goals import collect_goal_findings
from annocov.campaign.reference_counts import ReferenceCounter
from annocov.campaign.registry.editor import FieldValues
from annocov.campaign.registry.ids import get_batch
from annocov.campaign.registry.models import MODULE_SYMBOL, Registry
from annocov.campaign.status import Campaign
from annocov.dotted_names import get_parent_name, get_root_name
from annocov.findings import ANNOTATIONS_GOAL, UNREADABLE_FILE_CODE, VARIABLES_GOAL, Goal
from annocov.semantic.modules import get_enclosing_scope
from annocov.semantic.resolver import NameResolver, Symbol
from annocov.source.paths import normalize_path

_DEFAULT_GOALS = (ANNOTATIONS_GOAL, VARIABLES_GOAL)
_BATCH_QUANTILES = {"A": 0.25, "B": 0.6, "C": 1.0}  # upper bounds of the rank, most referenced first


class _WorkItem(NamedTuple):
    path: str
    line: int
    symbol: str
    goal: Goal
    decorators: tuple[str, ...] = ()


@dataclass(eq=False)
class _PlannedTask:
    """A new task, or an existing one if it is constructed with an `id`."""

    path: str
    work_items: list[_WorkItem]
    symbols: list[str] = field(default_factory=list)
    id: str = ""
    reference_count: int = 0
    dependencies: list[_PlannedTask] = field(default_factory=list)


def _collect_work_items(campaign: Campaign, goal: Goal) -> list[_WorkItem]:
    project, scope = campaign.project, campaign.scope
    if goal == ANNOTATIONS_GOAL:
        return [
            _WorkItem(function.path, function.line, function.name, goal, function.facts.decorators)
            for function in project.functions
            if function.is_gap and function.is_in_scope(scope)
        ]
    findings = collect_goal_findings(
        project, [goal], scope, lambda _, path, symbol: symbol is None or project.is_in_scope(path, symbol, scope)
    )
    return [
        _WorkItem(finding.path, finding.line, finding.symbol or MODULE_SYMBOL, goal)
        for finding in findings[goal]
        if finding.code != UNREADABLE_FILE_CODE
    ]


def _collect_default_work_items(campaign: Campaign) -> list[_WorkItem]:
    """Return the gaps, and the variables of the files that have no task for either yet, in source order."""

    def has_task(path: str) -> bool:
        return any(goal in _DEFAULT_GOALS for task in campaign.ownership.get_tasks(path) for goal in task.goal)

    variables = (item for item in _collect_work_items(campaign, VARIABLES_GOAL) if not has_task(item.path))
    return sorted([*_collect_work_items(campaign, ANNOTATIONS_GOAL), *variables])


def count_unplanned_variables(campaign: Campaign) -> int:
    return sum(
        campaign.project.is_selected(item.path) and not campaign.ownership.find_owner(item.path, item.symbol, item.goal)
        for item in _collect_work_items(campaign, VARIABLES_GOAL)
    )


def _pack_greedily(sizes: list[int], max_size: int) -> list[int]:
    """Return the lengths of the runs of `sizes`, filling each run up to `max_size`."""
    lengths: list[int] = []
    capacity = 0
    for size in sizes:
        if size > capacity:
            lengths.append(0)
            capacity = max_size
        lengths[-1] += 1
        capacity -= size
    return lengths


def _pack_evenly(sizes: list[int], max_size: int) -> Iterator[int]:
    """Yield as many run lengths as `_pack_greedily`, but balanced: 41 splits into 21 and 20."""
    while sizes:
        run_count = len(_pack_greedily(sizes, max_size))
        limit = math.ceil(sum(min(size, max_size) for size in sizes) / run_count)
        while len(lengths := _pack_greedily(sizes, limit)) > run_count:
            limit += 1
        yield lengths[0]
        sizes = sizes[lengths[0] :]


def _split_file(
    path: str, gaps: list[_WorkItem], max_size: int, owned: list[str], by_member: bool
) -> Iterator[_PlannedTask]:
    """Pack the `gaps` of a file into tasks. `owned` are the symbols of its existing tasks."""
    sizes = Counter(get_root_name(gap.symbol) for gap in gaps)
    shared = {get_root_name(symbol) for symbol in owned}
    groups: dict[str, list[_WorkItem]] = defaultdict(list)
    for gap in gaps:
        outer, *inner = gap.symbol.split(".")
        is_split = inner and inner[0] != "<locals>" and (outer in shared or (by_member and sizes[outer] > max_size))
        groups[f"{outer}.{inner[0]}" if is_split else outer].append(gap)
    symbols = list(groups)
    for length in _pack_evenly([len(group) for group in groups.values()], max_size):
        run, symbols = symbols[:length], symbols[length:]
        yield _PlannedTask(path, [gap for symbol in run for gap in groups[symbol]], run)


def _build_tasks(campaign: Campaign, work_items: list[_WorkItem], max_size: int) -> list[_PlannedTask]:
    existing: dict[str, _PlannedTask] = {}
    by_file: dict[str, list[_WorkItem]] = defaultdict(list)
    for gap in work_items:
        if owner := campaign.ownership.find_owner(gap.path, gap.symbol, gap.goal):
            if not owner.dropped:
                existing.setdefault(owner.key, _PlannedTask(gap.path, [], id=owner.id)).work_items.append(gap)
        elif campaign.project.is_selected(gap.path):
            by_file[normalize_path(campaign.project.get_source_path(gap.path))].append(gap)
    tasks = list(existing.values())
    for gaps in by_file.values():
        path, goal = gaps[0].path, gaps[0].goal
        owned = [symbol for task in campaign.ownership.get_tasks(path) if goal in task.goal for symbol in task.symbols]
        parts = list(_split_file(path, gaps, max_size, owned, by_member=goal in _DEFAULT_GOALS))
        tasks += parts if owned or len(parts) > 1 else [_PlannedTask(path, gaps)]
    return tasks


def _has_dependency_path(start: _PlannedTask, end: _PlannedTask) -> bool:
    visited, stack = {start}, [start]
    while stack:
        unvisited = set(stack.pop().dependencies) - visited
        visited |= unvisited
        stack += unvisited
    return end in visited


def _iter_prerequisites(resolver: NameResolver, gap: _WorkItem) -> Iterator[Symbol]:
    """Yield the base classes of the class that encloses `gap`, then the decorators of `gap`."""
    module = resolver.modules_by_path[gap.path]
    yield from resolver.get_mro(Symbol("class", module.name, get_parent_name(gap.symbol)))[1:]
    for decorator in gap.decorators:
        yield from resolver.resolve(module, decorator.removesuffix("()"), get_enclosing_scope(gap.symbol))


def _add_dependencies(campaign: Campaign, tasks: list[_PlannedTask]) -> None:
    """Make each new task depend on those that annotate its base classes and decorators, avoiding cycles."""
    resolver = campaign.project.resolver
    by_symbol: dict[tuple[str, str], list[_PlannedTask]] = defaultdict(list)
    for task in tasks:
        for gap in task.work_items:
            for name in (gap.symbol, get_parent_name(gap.symbol)):
                by_symbol[resolver.modules_by_path[gap.path].name, name].append(task)
    for task in tasks:
        if task.id:
            continue
        symbols = dict.fromkeys(symbol for gap in task.work_items for symbol in _iter_prerequisites(resolver, gap))
        candidates = (other for symbol in symbols for other in by_symbol.get((symbol.module, symbol.name), ()))
        for other in dict.fromkeys(candidates):
            if not _has_dependency_path(other, task) and not _has_dependency_path(task, other):
                task.dependencies.append(other)


def _sort_tasks(tasks: list[_PlannedTask]) -> list[_PlannedTask]:
    """Sort `tasks` by descending reference count, but each after its dependencies."""
    ordered: dict[_PlannedTask, None] = {}
    stack = sorted(tasks, key=lambda task: task.reference_count, reverse=True)[::-1]
    while stack:
        blockers = [other for other in stack[-1].dependencies if other not in ordered]
        if blockers:
            stack += reversed(blockers)
        else:
            ordered[stack.pop()] = None
    return list(ordered)


def _assign_ids(ranked: list[_PlannedTask], registry: Registry) -> list[_PlannedTask]:
    """Assign ids to the new tasks in `ranked`, continuing each batch's numbering, and return those tasks."""
    last_ids: Counter[str] = Counter()
    for key in registry.tasks:
        if (suffix := key.rpartition("-")[2]).isdecimal():
            last_ids[get_batch(key)] = max(last_ids[get_batch(key)], int(suffix))
    has_numeric_ids = set(last_ids) == {""}
    new_tasks = []
    for rank, task in enumerate(ranked):
        if task.id:
            continue
        batch = ""
        if not has_numeric_ids:
            batch = next(letter for letter, quantile in _BATCH_QUANTILES.items() if rank < quantile * len(ranked))
        last_ids[batch] += 1
        task.id = f"{batch}-{last_ids[batch]}".lstrip("-")
        new_tasks.append(task)
    return new_tasks


def _format_goals(task: _PlannedTask) -> str | list[str] | None:
    """Return the value of the `goal` field of `task`, which is omitted for the default."""
    goals: list[str] = sorted({item.goal for item in task.work_items})
    if len(goals) > 1:
        return goals
    return None if goals == [ANNOTATIONS_GOAL] else goals[0]


def plan_tasks(campaign: Campaign, goal: Goal | None, max_size: int) -> list[FieldValues]:
    """Return the fields of the tasks to add for `goal`, or for annotations and variables if it is None."""
    work_items = _collect_work_items(campaign, goal) if goal else _collect_default_work_items(campaign)
    tasks = _build_tasks(campaign, work_items, max_size)
    if goal in (None, ANNOTATIONS_GOAL):
        _add_dependencies(campaign, tasks)
    counter = ReferenceCounter(campaign.project)
    for task in tasks:
        task.reference_count = counter.count_referencing_files((gap.path, gap.symbol) for gap in task.work_items)
    new_tasks = _assign_ids(_sort_tasks(tasks), campaign.registry)
    return [
        {
            "id": task.id,
            "paths": [task.path],
            "symbols": task.symbols,
            "goal": _format_goals(task),
            "after": [dependency.id for dependency in task.dependencies],
        }
        for task in new_tasks
    ]
