"""Open a project: its settings, files, cache and registry."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from annocov.checker.settings_file import with_stub_roots
from annocov.config import Scope, load_config
from annocov.errors import AnnocovError
from annocov.findings import ANNOTATIONS_GOAL, Finding, Goal
from annocov.jobs.cache import Cache, create_cache_directory
from annocov.jobs.runner import JobRunner
from annocov.project import Project, SymbolFilter, build_read_filter
from annocov.source.paths import PathSet, iter_path_prefixes
from annocov.source.recording_path import ReadLog, RecordingPath
from annocov.source.worktree import load_work_tree
lazy from annocov.campaign.ownership import contains_symbol, is_symbol_in_task
lazy from annocov.campaign.registry.models import MISSING_TASK_HINT
lazy from annocov.campaign.registry.parser import read_registry_text, with_task_paths
lazy from annocov.campaign.status import Campaign, load_campaign


def _list_aliases(project: Project, path: str, symbol: str) -> list[str]:
    """Return the names by which a user may select `symbol`: qualified name, full name and import name."""
    module = project.resolver.modules_by_path.get(path)
    if module is None:
        return []
    import_name = project.calculator.public_api.get_import_name(module.name, symbol)
    return [symbol, f"{module.name}.{symbol}", import_name or ""]


class Session:
    """An open project: the work tree as it was at the time of opening."""

    def __init__(self, project: Project, scope: Scope | None) -> None:
        self.project = project
        self.root = project.config.root
        self.scope_flag = scope

    def read_campaign(self) -> Campaign:
        """Read the registry from disk again. A missing file gives an empty campaign."""
        return load_campaign(self.project, self.scope_flag)

    @cached_property
    def campaign(self) -> Campaign | None:
        return self.read_campaign() if (self.root / self.project.settings.registry).exists() else None

    def require_campaign(self) -> Campaign:
        if self.campaign is None:
            name = self.project.settings.registry
            ancestor = next((directory for directory in self.root.parents if (directory / name).is_file()), None)
            hint = (
                f"Run annocov in {ancestor}, which has one." if ancestor else "Run `annocov tasks plan` to create one."
            )
            raise AnnocovError(f"there is no {name} in {self.root}. {hint}")
        return self.campaign

    @cached_property
    def scope(self) -> Scope:
        if self.campaign:
            return self.campaign.report_scope
        return self.scope_flag or self.project.settings.scope or "all"

    def build_symbol_filter(self, tasks: Sequence[str] = (), symbols: Sequence[str] = ()) -> SymbolFilter:
        """Return a filter for the PATH arguments and the scope, narrowed to `tasks` and `symbols` if there are any."""
        project, scope = self.project, self.scope
        selected_tasks = []
        files: dict[str, set[str]] = {}
        if tasks:
            campaign = self.require_campaign()
            scope = campaign.scope
            selected_tasks = [campaign.registry.get_task(task_id) for task_id in tasks]
            files = {task.key: set(campaign.ownership.files_by_task[task.key]) for task in selected_tasks}
        for task in selected_tasks:
            if not files[task.key]:
                raise AnnocovError(
                    f"{task.id} is missing: the project has no {', '.join(task.paths)}. {MISSING_TASK_HINT}"
                )

        def is_selected(path: str, symbol: str | None) -> bool:
            owners = [task for task in selected_tasks if path in files[task.key]]
            if not project.is_selected(path) or (selected_tasks and not owners):
                return False
            if symbol is None:
                return True
            if selected_tasks and not any(is_symbol_in_task(task, symbol) for task in owners):
                return False
            if symbols and not any(contains_symbol(symbols, name) for name in _list_aliases(project, path, symbol)):
                return False
            return project.is_in_scope(path, symbol, scope)

        return is_selected

    def find_task_id(self, path: str, symbol: str | None, goal: Goal = ANNOTATIONS_GOAL) -> str | None:
        """Return the id of the task to show beside a gap, or beside a finding with `goal`."""
        return self.campaign.ownership.find_task_id(path, symbol, goal) if self.campaign else None

    def attach_task_ids(self, findings: list[Finding]) -> list[Finding]:
        return self.campaign.assign_task_ids(findings) if self.campaign else findings


@contextmanager
def open_project(
    paths: Sequence[str | Path] = (),
    *,
    start: Path | None = None,
    scope: Scope | None = None,
    cache: bool = True,
    progress: bool = False,
    pages: bool = False,
    **settings: Any,
) -> Iterator[Session]:
    """Open the project that contains `start`, narrowed to `paths`. `settings` override `[tool.annocov]`.

    With `pages`, also read the Markdown and reST files of each directory in `paths`.
    """
    config = with_stub_roots(load_config(paths, start, **settings))
    if (config.root / config.settings.registry).is_file() and not config.settings.paths:
        config = with_task_paths(config, read_registry_text(config.root, config.settings.registry))
    tree = load_work_tree(config.root, build_read_filter(config, pages), config.path_arguments)
    read_log = ReadLog(config.root)
    runner = JobRunner(Cache(create_cache_directory() if cache and tree.blob_ids else None, read_log), progress)
    project = Project(replace(config, root=RecordingPath(config.root, log=read_log)), tree, runner)
    with closing(runner):
        _require_files(project)
        yield Session(project, scope)


def _require_files(project: Project) -> None:
    """Raise if a configured path or a PATH argument matches no file, since every check would then pass."""
    settings, paths = project.settings, [*project.tree.blob_ids, *project.tree.errors]
    for key, patterns in (("paths", settings.paths), ("docs", settings.docs)):
        for pattern in patterns:
            path_set = PathSet([pattern])
            if not any(path in path_set for path in paths):
                raise AnnocovError(f"[tool.annocov] {key}: {pattern!r} matches no file that annocov reads")
    for path_argument in project.config.path_arguments or (".",):
        if not any(path_argument in iter_path_prefixes(path) and project.is_included(path) for path in paths):
            location = project.config.root if path_argument == "." else path_argument
            raise AnnocovError(f"no Python files in {location}. Check .gitignore, `paths` and `exclude`.")
