"""The results of planning, importing and syncing."""

from dataclasses import dataclass

from annocov.campaign.registry.editor import FieldValues
from annocov.campaign.registry.models import Registry, RegistryIssue, Task
from annocov.findings import FileIssue


@dataclass(frozen=True)
class RegistryUpdate:
    before: Registry
    after: Registry


@dataclass(frozen=True)
class PlanResult(RegistryUpdate):
    new_tasks: list[Task]
    renamed_paths: dict[str, str]
    dropped_with_gaps: list[str]
    unplanned_variable_count: int
    errors: list[FileIssue]


@dataclass(frozen=True)
class TableImportResult(RegistryUpdate):
    """The result of `tasks import`. `disagreements` and `skipped_rows` refer to lines of the table."""

    table_path: str
    task_count: int
    disagreements: list[RegistryIssue]
    skipped_rows: list[RegistryIssue]


@dataclass(frozen=True)
class SyncResult(RegistryUpdate):
    """The result of `tasks sync`. `is_complete` is false if requests were deferred to the next sync."""

    changes: dict[str, FieldValues]
    warnings: list[str]
    is_complete: bool
