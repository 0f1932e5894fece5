"""`tasks plan` and `tasks import`: add tasks to the registry."""

from pathlib import Path

from annocov.api.session import Session
from annocov.campaign.planner import count_unplanned_variables, plan_tasks
from annocov.campaign.registry.editor import FieldValues
from annocov.campaign.registry.models import GOALS
from annocov.campaign.renames import cache_definition_names, detect_renames
from annocov.campaign.results import PlanResult, TableImportResult
from annocov.campaign.status import Campaign
from annocov.campaign.table_import import importer, tables
from annocov.campaign.transaction import open_transaction
from annocov.errors import AnnocovError, suggest_closest_match
from annocov.findings import Goal
from annocov.source.text import read_text_file


def _parse_goal(text: str) -> Goal:
    if text.lower() not in GOALS:
        raise AnnocovError(f"--goal: {text!r} is not a goal; {suggest_closest_match(text, GOALS)}")
    return Goal(text.lower())


def _list_dropped_tasks_with_gaps(campaign: Campaign) -> list[str]:
    gaps = (symbol for symbol in campaign.project.functions if symbol.is_gap and symbol.is_in_scope(campaign.scope))
    owners = (campaign.ownership.find_owner(symbol.path, symbol.name) for symbol in gaps)
    return list(dict.fromkeys(task.id for task in owners if task and task.dropped))


def plan_campaign(session: Session, *, goal: str | None, max_size: int, dry_run: bool = False) -> PlanResult:
    parsed_goal = None if goal is None else _parse_goal(goal)
    with open_transaction(session.project, session.scope_flag, dry_run=dry_run) as transaction:
        before = transaction.before
        renames = detect_renames(before)
        moves: dict[str, FieldValues] = {
            key: {"paths": tuple(renames.get(path, path) for path in task.paths)}
            for key, task in before.registry.tasks.items()
            if not renames.keys().isdisjoint(task.paths)
        }
        default_scope = before.registry.scope or session.project.settings.scope or "all"
        is_new_scope = session.scope_flag not in (None, default_scope)
        moved = transaction.edit(moves, settings={"scope": session.scope_flag} if is_new_scope else None)
        after = transaction.edit(new_tasks=plan_tasks(moved, parsed_goal, max_size))
    if not dry_run:
        cache_definition_names(session.project)
    new_tasks = [task for key, task in after.registry.tasks.items() if key not in before.registry.tasks]
    dropped = _list_dropped_tasks_with_gaps(after)
    variable_count = count_unplanned_variables(after) if goal is None else 0
    return PlanResult(
        before.registry, after.registry, new_tasks, renames, dropped, variable_count, session.project.errors
    )


def import_table(session: Session, file: Path, *, goal: str, encoding: str, dry_run: bool = False) -> TableImportResult:
    text = read_text_file(file, str(file), tables.MAX_TABLE_BYTES, encoding, "Specify its encoding with --encoding.")
    rows = tables.parse_table(text, str(file))
    with open_transaction(session.project, session.scope_flag, dry_run=dry_run) as transaction:
        before = transaction.before
        tasks, skipped_rows = importer.convert_rows(before, rows, _parse_goal(goal))
        if not tasks and not before.registry.tasks:
            raise AnnocovError("\n".join(f"{file}:{line}: {reason}" for line, reason in skipped_rows[:20]))
        logins = [row.assignee for row in tasks if row.assignee and row.has_login]
        after = transaction.edit(new_tasks=list(tasks.values()), settings=before.registry.build_logins_update(logins))
        disagreements = list(importer.iter_disagreements(after, list(tasks)))
    return TableImportResult(before.registry, after.registry, str(file), len(tasks), disagreements, skipped_rows)
