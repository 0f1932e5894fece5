"""Render the registry changes made by planning, importing and syncing as text or JSON."""

from collections import Counter

from annocov.campaign.credit import UNKNOWN_COMMIT
from annocov.campaign.registry.editor import FieldValue
from annocov.campaign.registry.ids import get_batch
from annocov.campaign.registry.models import RegistryIssue
from annocov.campaign.results import PlanResult, RegistryUpdate, SyncResult, TableImportResult
from annocov.findings import pluralize
from annocov.render.escaping import escape_terminal, format_versioned_json
from annocov.source.diff import format_unified_diff
from annocov.source.edits import FileChange

_FIELD_LABELS = {
    "assignee": "assignee",
    "claimed": "claim date",
    "pr": "PR",
    "merged": "merge commit",
    "busy": "open PRs on its files",
}


def _format_footer(update: RegistryUpdate, dry_run: bool) -> str:
    path, before, after = update.after.path, update.before.text, update.after.text
    if before == after:
        return f"{path} is up to date."
    if not dry_run:
        return f"Wrote {path}."
    patch = format_unified_diff({path: FileChange(before.encode(), after.encode())}).decode()
    return "\n".join([*map(escape_terminal, patch.splitlines()), f"{path} was not written."])


def _format_update(lines: list[str], update: RegistryUpdate, dry_run: bool) -> str:
    return "\n".join([*map(escape_terminal, lines), _format_footer(update, dry_run)])


def render_plan_text(result: PlanResult, dry_run: bool) -> str:
    batches = Counter(get_batch(task.id) for task in result.new_tasks)
    parts = ", ".join(f"{count:,} in {batch}" for batch, count in sorted(batches.items()) if batch)
    lines = [f"Updated tasks for a renamed file: {old} is now {new}." for old, new in result.renamed_paths.items()]
    if result.before.tasks and result.before.scope != result.after.scope:
        lines.append(f"The scope of every task is now {result.after.scope}.")
    if result.dropped_with_gaps:
        lines.append(f"These dropped tasks still have gaps in scope: {', '.join(result.dropped_with_gaps)}.")
    lines.append(f"Planned {pluralize(len(result.new_tasks), 'new task')}" + (f": {parts}." if parts else "."))
    if result.unplanned_variable_count:
        variables = pluralize(result.unplanned_variable_count, "unannotated variable")
        lines.append(f"The files of existing tasks have {variables}. Run `annocov tasks plan --goal variables`.")
    return _format_update(lines, result, dry_run)


def render_plan_json(result: PlanResult) -> str:
    added = [
        {"id": task.id, "paths": task.paths, "symbols": task.symbols, "goal": task.goal, "after": task.after}
        for task in result.new_tasks
    ]
    return format_versioned_json(
        added=added, renamed=result.renamed_paths, dropped_with_gaps=result.dropped_with_gaps, errors=result.errors
    )


def _format_section(heading: str, lines: list[str]) -> list[str]:
    return [heading, *(f"  {line}" for line in lines)] if lines else []


def render_import_text(result: TableImportResult, dry_run: bool) -> str:
    def format_issues(issues: list[RegistryIssue]) -> list[str]:
        return [f"{result.table_path}:{issue.line}: {issue.message}" for issue in issues]

    lines = [
        *_format_section("The table and the code disagree, or a cell is unclear:", format_issues(result.disagreements)),
        *_format_section("Skipped rows:", format_issues(result.skipped_rows)),
        f"Imported {pluralize(result.task_count, 'task')}.",
    ]
    return _format_update(lines, result, dry_run)


def render_import_json(result: TableImportResult) -> str:
    return format_versioned_json(
        imported=result.task_count,
        disagreements=[issue._asdict() for issue in result.disagreements],
        left_out=[issue._asdict() for issue in result.skipped_rows],
    )


def _format_field(name: str, value: FieldValue) -> str:
    if not value:
        return f"{_FIELD_LABELS[name]} cleared"
    if name == "merged":
        return "merged" if value == UNKNOWN_COMMIT else f"merged in {value}"
    return f"{_FIELD_LABELS[name]} set to {', '.join(value) if isinstance(value, tuple) else value}"


def render_sync_text(result: SyncResult, dry_run: bool) -> str:
    lines = []
    for key, fields in result.changes.items():
        changes = "; ".join(_format_field(name, value) for name, value in fields.items())
        lines.append(f"{result.after.tasks[key].id}: {changes}")
    return _format_update(lines + _format_section("Warnings:", result.warnings), result, dry_run)


def render_sync_json(result: SyncResult) -> str:
    changes = [{"id": result.after.tasks[key].id, **fields} for key, fields in result.changes.items()]
    return format_versioned_json(changes=changes, reports=result.warnings, complete=result.is_complete)
