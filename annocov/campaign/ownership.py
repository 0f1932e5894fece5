"""Map files, functions and findings to the tasks that own them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from annocov.campaign.registry.models import MODULE_SYMBOL, Registry, RegistryIssue, Task
from annocov.dotted_names import get_parent_name
from annocov.findings import ANNOTATIONS_GOAL, Goal
from annocov.project import Project
from annocov.source.paths import PathSet, is_glob, iter_path_prefixes, normalize_path, to_source_path

_FILE_SCOPE = ""  # the symbol key of a task without `symbols`


def _iter_scopes(name: str) -> Iterator[str]:
    """Yield `name` and its enclosing scopes: `A.f`, `A`, `_FILE_SCOPE`."""
    while name:
        yield name
        name = get_parent_name(name)
    yield _FILE_SCOPE


def contains_symbol(symbols: Collection[str], name: str) -> bool:
    """Return whether `name` is one of `symbols` or is nested in one."""
    return any(scope in symbols for scope in _iter_scopes(name) if scope)


def is_symbol_in_task(task: Task, symbol: str | None) -> bool:
    return not task.symbols or contains_symbol(task.symbols, symbol or MODULE_SYMBOL)


def filter_by_task_paths(task: Task, files: Iterable[str]) -> list[str]:
    """Return the `files` that match `task.paths`, whether or not they exist."""
    patterns = PathSet([*task.paths, *map(to_source_path, task.paths)])
    return [file for file in files if file in patterns or to_source_path(file) in patterns]


def _iter_conflicts(owners: list[Task]) -> Iterator[tuple[Task, Task, Goal]]:
    """Yield (first task, later task, goal) for non-dropped `owners` that share a goal."""
    first_by_goal: dict[Goal, Task] = {}
    for task in sorted((owner for owner in owners if not owner.dropped), key=lambda owner: owner.line):
        for goal in task.goal:
            first = first_by_goal.setdefault(goal, task)
            if first is not task:
                yield first, task, goal


class TaskOwnership:
    """An index of tasks by file and symbol. A module's source and stub belong to the same tasks."""

    def __init__(self, project: Project, registry: Registry) -> None:
        self.project = project
        by_prefix: dict[str, list[str]] = defaultdict(list)
        for path in sorted({*project.included_paths, *(error.path for error in project.errors)}):
            for prefix in iter_path_prefixes(to_source_path(path)):
                by_prefix[prefix].append(path)
        self.files_by_task: dict[str, list[str]] = {}
        self._by_path: dict[str, list[Task]] = defaultdict(list)
        self._by_symbol: dict[str, dict[str, list[Task]]] = {}
        for task in registry.tasks.values():
            paths = [path for pattern in task.paths for path in self._match_paths(pattern, by_prefix)]
            self.files_by_task[task.key] = list(dict.fromkeys(paths))
        self._add_backslash_paths(registry, by_prefix.get(".", []))
        if project.external_stubs:
            self._add_external_stubs(registry, set(by_prefix.get(".", ())))
        for task in registry.tasks.values():
            for path in self.files_by_task[task.key]:
                self._by_path[path].append(task)
                for symbol in task.symbols or (_FILE_SCOPE,):
                    self._by_symbol.setdefault(path, {}).setdefault(symbol, []).append(task)

    def _add_backslash_paths(self, registry: Registry, measured: list[str]) -> None:
        """Assign each path with a backslash, which the registry reads as a slash, to the first task that names it."""
        tasks = registry.tasks.values()
        for path in measured:
            if normalize_path(path) == path:
                continue
            assigned = {(task.goal, task.symbols) for task in tasks if path in self.files_by_task[task.key]}
            for task in tasks:
                is_named = to_source_path(normalize_path(path)) in map(to_source_path, task.paths)
                if is_named and (task.goal, task.symbols) not in assigned:
                    self.files_by_task[task.key].append(path)
                    assigned.add((task.goal, task.symbols))

    def _add_external_stubs(self, registry: Registry, measured: set[str]) -> None:
        """Assign a source and its external stub together, unless a task with the same goal names the other."""
        tasks = registry.tasks.values()
        assigned = {(path, goal) for task in tasks for path in self.files_by_task[task.key] for goal in task.goal}
        for task in tasks:
            module_files = dict.fromkeys(
                file for path in self.files_by_task[task.key] for file in self.project.get_module_files(path)
            )
            self.files_by_task[task.key] += [
                path
                for path in module_files
                if path in measured and not any((path, goal) in assigned for goal in task.goal)
            ]

    @staticmethod
    def _match_paths(pattern: str, by_prefix: dict[str, list[str]]) -> list[str]:
        if to_source_path(pattern) in by_prefix or not is_glob(pattern):
            return by_prefix.get(to_source_path(pattern), [])
        glob, directory = PathSet([pattern]), re.split(r"[*?\[]", pattern)[0].rpartition("/")[0]
        return [path for path in by_prefix.get(directory or ".", ()) if path in glob or to_source_path(path) in glob]

    def get_tasks(self, path: str) -> list[Task]:
        return self._by_path.get(path, [])

    def get_affected_tasks(self, file: str) -> list[Task]:
        """Return the tasks that own `file` or, as it may be a new stub, its source."""
        return self.get_tasks(file) or self.get_tasks(self.project.get_source_path(file))

    def filter_task_files(self, task: Task, files: list[str]) -> list[str]:
        """Return the `files` that belong to `task`, including its modules' stubs in any directory."""
        matched = set(filter_by_task_paths(task, files))
        return [file for file in files if file in matched or task in self.get_affected_tasks(file)]

    def _get_owners(self, path: str, symbol: str | None) -> list[Task]:
        tasks = self._by_symbol.get(path, {})
        if tasks.keys() <= {_FILE_SCOPE}:  # fast path for the common case
            return tasks.get(_FILE_SCOPE, [])
        return [task for name in _iter_scopes(symbol or MODULE_SYMBOL) for task in tasks.get(name, ())]

    def find_owner(self, path: str, symbol: str | None, goal: Goal = ANNOTATIONS_GOAL) -> Task | None:
        """Return the task that owns `symbol` for `goal`; a dropped task only if no other does."""
        dropped_owner = None
        for task in self._get_owners(path, symbol):
            if goal in task.goal:
                if not task.dropped:
                    return task
                dropped_owner = dropped_owner or task
        return dropped_owner

    def find_task(self, path: str, symbol: str | None, goal: Goal) -> Task | None:
        """Return the task to show beside `symbol`: its owner for `goal`, else its owner for annotations."""
        return self.find_owner(path, symbol, goal) or self.find_owner(path, symbol)

    def find_task_id(self, path: str, symbol: str | None, goal: Goal) -> str | None:
        task = self.find_task(path, symbol, goal)
        return task.id if task else None

    def iter_overlaps(self) -> Iterator[RegistryIssue]:
        """Yield an issue for each pair of non-dropped tasks that own a function for the same goal."""
        seen = set()
        for path, tasks in self._by_path.items():
            facts = self.project.facts.get(path)
            if facts is None or len(tasks) < 2:
                continue
            for definition in facts.functions:
                for first, later, goal in _iter_conflicts(self._get_owners(path, definition.name)):
                    if (first.key, later.key) in seen:
                        continue
                    seen.add((first.key, later.key))
                    overlap = f"{later.id} and {first.id} (line {first.line}) both own {definition.name}"
                    yield RegistryIssue(
                        later.line,
                        f"{overlap} in {path} for the goal {goal}; edit the `paths` or `symbols` of one of them",
                    )
