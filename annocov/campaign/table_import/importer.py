"""Convert the rows of a tracking table to tasks, and compare their status with the code."""

import re
from collections import defaultdict
from collections.abc import Iterator

from annocov.campaign.registry.editor import FieldValues
from annocov.campaign.registry.ids import normalize_task_id
from annocov.campaign.registry.models import RegistryIssue, get_utc_date
from annocov.campaign.status import Campaign
from annocov.campaign.table_import.rows import TrackingRow
from annocov.findings import ANNOTATIONS_GOAL, Goal, pluralize
from annocov.project import Project
from annocov.source.paths import PathSet, is_glob, is_outside_root, iter_path_prefixes, normalize_path, to_source_path


class _TablePathResolver:
    """Finds the project's files and directories by case-insensitive path suffix."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.files_by_prefix: dict[str, list[str]] = defaultdict(list)
        for path in project.included_paths:
            for prefix in {*iter_path_prefixes(path), to_source_path(path), project.get_source_path(path)}:
                self.files_by_prefix[prefix].append(project.get_source_path(path))
        self._by_suffix = defaultdict(list)
        for prefix in self.files_by_prefix:
            parts = prefix.lower().split("/")
            for start in range(len(parts)):
                self._by_suffix["/".join(parts[start:])].append(prefix)

    def resolve_path(self, raw_path: str) -> str | None:
        """Resolve `raw_path`, which may be relative to the repository root or to a package directory."""
        path = normalize_path(raw_path)
        if path in self.files_by_prefix or is_glob(path) or is_outside_root(path):
            return path
        if len(matches := self._by_suffix.get(path.lower(), [])) == 1:
            return matches[0]
        parts = path.split("/")
        for start in range(1, len(parts) - 1):
            if (suffix := "/".join(parts[start:])) in self.files_by_prefix:
                return suffix
        return None

    def resolve_row_paths(self, row: TrackingRow) -> list[str]:
        """Resolve the paths cell of `row`: several files, or one path that may span lines."""
        paths = [path for part in row.path_parts for path in re.split(r"\s*[,;、，；]\s*", part) if path]
        if not all(re.search(r"\.\w+$", path) for path in paths):
            paths = ["".join(row.path_parts)]
        return [self.resolve_path(path) or normalize_path(path) for path in paths]

    def match_files(self, paths: list[str]) -> list[str]:
        matched = []
        if any(map(is_glob, paths)):
            globs = PathSet(filter(is_glob, paths))
            matched = [self._project.get_source_path(path) for path in self._project.included_paths if path in globs]
        return matched + [file for path in paths for file in self.files_by_prefix.get(path, ())]


def _build_task_fields(row: TrackingRow, paths: list[str], goal: Goal) -> FieldValues:
    is_assigned = row.status in ("claimed", "review", "merged")
    return {
        "id": row.id,
        "paths": paths,
        "goal": None if goal == ANNOTATIONS_GOAL else goal,
        "assignee": row.assignee if is_assigned else None,
        "claimed": get_utc_date() if row.assignee and row.status in ("claimed", "review") else None,
        "pr": row.pr if is_assigned else None,
        "merged": row.status == "merged",
        "note": row.note,
        "dropped": row.status == "dropped",
    }


def convert_rows(
    campaign: Campaign, rows: list[TrackingRow], goal: Goal
) -> tuple[dict[TrackingRow, FieldValues], list[RegistryIssue]]:
    """Return the fields of the new tasks by row, and an issue for each skipped row."""
    resolver = _TablePathResolver(campaign.project)
    owners = {
        campaign.project.get_source_path(path): task.id
        for task in campaign.registry.tasks.values()
        if goal in task.goal and not task.dropped
        for path in campaign.ownership.files_by_task[task.key]
    }
    tasks: dict[TrackingRow, FieldValues] = {}
    line_by_key: dict[str, int] = {}
    skipped = []
    for row in rows:
        key, paths = normalize_task_id(row.id), resolver.resolve_row_paths(row)
        files = [] if row.status == "dropped" else resolver.match_files(paths)
        if not row.id:
            skipped.append(RegistryIssue(row.line, "the row has no id such as B-28 or 122"))
        elif not paths or paths == ["-"]:
            skipped.append(RegistryIssue(row.line, f"{row.id} names no file"))
        elif any(map(is_outside_root, paths)):
            skipped.append(RegistryIssue(row.line, f"{row.id} names a path outside the project root"))
        elif key in campaign.registry.tasks:
            skipped.append(RegistryIssue(row.line, f"{row.id} is already in the registry, and was not modified"))
        elif key in line_by_key:
            skipped.append(RegistryIssue(row.line, f"{row.id} repeats the id of line {line_by_key[key]}"))
        elif conflict := next((file for file in files if file in owners), None):
            skipped.append(RegistryIssue(row.line, f"{row.id} names {conflict}, which belongs to {owners[conflict]}"))
        else:
            tasks[row], line_by_key[key] = _build_task_fields(row, paths, goal), row.line
            owners |= dict.fromkeys(files, row.id)
    return tasks, skipped


def iter_disagreements(campaign: Campaign, rows: list[TrackingRow]) -> Iterator[RegistryIssue]:
    """Yield an issue for each unparsable cell in `rows`, and each status that contradicts the code."""
    for row in rows:
        yield from (RegistryIssue(row.line, f"{row.id} {warning}") for warning in row.warnings)
        state = campaign.get_state(row.id)
        if state.status == "missing":
            yield RegistryIssue(row.line, f"{row.id} names {', '.join(state.task.paths)}, which is not in the project")
        elif row.status == "merged" and state.status != "done":
            remaining = pluralize(len(state.gaps), "gap") if state.gaps else pluralize(len(state.findings), "finding")
            yield RegistryIssue(row.line, f"{row.id} is marked as merged, but the code has {remaining} left")
        elif row.status != "merged" and state.status == "done":
            yield RegistryIssue(row.line, f"{row.id} is not marked as merged, but the code has no work left")
        elif state.status == "dropped" and state.gaps:
            yield RegistryIssue(row.line, f"{row.id} is dropped, but the code has {pluralize(len(state.gaps), 'gap')}")
