"""`report`: coverage by package, file, task or function."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import asdict

from annocov.api.session import Session
from annocov.config import Scope
from annocov.coverage.models import Counts, Coverage, MeasuredSymbol, MeasuredVariable, compute_counts
from annocov.coverage.report import (
    GroupBy,
    Report,
    ReportData,
    ReportNotes,
    ReportRow,
    SortOrder,
    count_by_directory,
    count_by_file,
    get_sort_key,
    group_by_main_package,
)
from annocov.findings import ANNOTATIONS_GOAL, VARIABLES_GOAL, Goal
from annocov.lint.py_typed import find_missing_py_typed, is_package_selected
from annocov.project import Project
from annocov.runtime.extension_modules import find_unstubbed_extensions

NO_TASK_LABEL = "(no task)"


def _get_goal(symbol: MeasuredSymbol) -> Goal:
    return VARIABLES_GOAL if isinstance(symbol, MeasuredVariable) else ANNOTATIONS_GOAL


def _build_empty_coverage() -> Coverage:
    return Coverage(files=[], functions=[], all_variables=[], errors=[], warnings=[])


def _build_task_rows(session: Session, coverage: Coverage, tasks: Sequence[str]) -> list[ReportRow]:
    campaign = session.require_campaign()
    states = [campaign.get_state(task_id) for task_id in tasks] or campaign.select_tasks()
    groups = {key: _build_empty_coverage() for key in (*campaign.states, NO_TASK_LABEL)}
    # A task's row uses the campaign's scope, as its status does.
    task_coverage = (
        coverage if tasks or campaign.scope == session.scope else session.project.measure_coverage(campaign.scope)
    )
    for function in task_coverage.functions:
        if task := campaign.ownership.find_owner(function.path, function.name):
            groups[task.key].functions.append(function)
    for variable in task_coverage.all_variables:
        if task := campaign.ownership.find_task(variable.path, variable.name, VARIABLES_GOAL):
            groups[task.key].all_variables.append(variable)

    def is_in_no_task(symbol: MeasuredSymbol) -> bool:
        task = campaign.ownership.find_task(symbol.path, symbol.name, _get_goal(symbol))
        return not (task and symbol.is_in_scope(campaign.scope))

    groups[NO_TASK_LABEL].functions.extend(filter(is_in_no_task, coverage.functions))
    groups[NO_TASK_LABEL].all_variables.extend(filter(is_in_no_task, coverage.all_variables))
    rows = [
        ReportRow(state.task.id, groups[state.task.key].counts, state.status, state.task.paths)
        for state in dict.fromkeys(states)
    ]
    no_task_counts = groups[NO_TASK_LABEL].counts
    if no_task_counts != Counts():
        rows.append(ReportRow(NO_TASK_LABEL, no_task_counts))
    return rows


def _measure_tasks(session: Session, tasks: Sequence[str]) -> Coverage:
    campaign = session.require_campaign()
    existing = [task for task in tasks if campaign.ownership.files_by_task[campaign.registry.get_task(task).key]]
    if not existing:
        return _build_empty_coverage()
    is_selected = session.build_symbol_filter(existing)
    coverage = session.project.measure_coverage(campaign.scope)
    files = {path for path in coverage.files if is_selected(path, None)}
    return Coverage(
        sorted(files),
        [symbol for symbol in coverage.functions if symbol.path in files and is_selected(symbol.path, symbol.name)],
        [symbol for symbol in coverage.all_variables if symbol.path in files and is_selected(symbol.path, symbol.name)],
        [error for error in coverage.errors if is_selected(error.path, None)],
        [warning for warning in coverage.warnings if warning.path in files],
    )


def _get_default_grouping(session: Session, coverage: Coverage) -> GroupBy:
    campaign = session.campaign
    if campaign is None:
        return "package"
    if session.project.config.path_arguments:
        has_tasks = any(map(campaign.ownership.get_tasks, coverage.files))
    else:
        has_tasks = bool(campaign.registry.tasks)
    return "task" if has_tasks else "package"


def _build_path_rows(coverage: Coverage, by: GroupBy | None) -> list[ReportRow]:
    """Return a row per file, per directory, or, if `by` is None, per non-empty main package."""
    groups = count_by_file(coverage)
    if by == "package":
        groups = count_by_directory(groups)
    elif by is None:
        packages = group_by_main_package(count_by_directory(groups))
        groups = {name: counts for name, counts in packages.items() if counts != Counts()}
    return [ReportRow(name, counts) for name, counts in groups.items()]


def _build_notes(project: Project, task_scope: Scope | None) -> ReportNotes:
    excluded = Counter(prefix for path, prefix in project.excluded_paths.items() if project.is_selected(path))
    without_py_typed = [
        project.resolver.modules_by_path[init_path].name
        for init_path in find_missing_py_typed(project)
        if is_package_selected(project, init_path)
    ]
    return ReportNotes(dict(sorted(excluded.items())), without_py_typed, find_unstubbed_extensions(project), task_scope)


def _has_open_work(row: ReportRow) -> bool:
    """Return whether `row` has a gap, or else an unfinished task or, if it is not a task, a missing variable."""
    return bool(row.counts.gaps or (row.status != "done" if row.status else row.counts.missing_variables))


def measure(
    session: Session,
    *,
    by: GroupBy | None = None,
    tasks: Sequence[str] = (),
    skip_covered: bool = False,
    sort: SortOrder | None = None,
) -> Report:
    """Measure coverage. `by` defaults to tasks if the registry has any for the selected files, else main packages."""
    campaign, project = session.campaign, session.project
    coverage = _measure_tasks(session, tasks) if tasks else project.measure_coverage(session.scope)
    grouping = by or _get_default_grouping(session, coverage)
    rows = []
    if grouping == "task":
        rows = _build_task_rows(session, coverage, tasks)
    elif grouping != "function":
        rows = _build_path_rows(coverage, by)
    functions, variables, all_rows = coverage.functions, coverage.variables, rows
    if skip_covered:
        rows = list(filter(_has_open_work, rows))
        functions = [function for function in functions if function.is_gap]
        variables = [variable for variable in variables if variable.is_missing]
    if sort:
        key = get_sort_key(sort)
        rows.sort(key=lambda row: (row.name == NO_TASK_LABEL, key(_normalize_numeric_suffix(row.name), row.counts)))
        if grouping == "function":
            functions = sorted(functions, key=lambda function: key(function.name, compute_counts([function])))

    def find_task_id(symbol: MeasuredSymbol) -> str | None:
        return session.find_task_id(symbol.path, symbol.name, _get_goal(symbol))

    scope = campaign.scope if campaign and tasks else session.scope
    task_scope = campaign.scope if campaign and grouping == "task" and campaign.scope != scope else None
    rows_add_up = all_rows and not (tasks or task_scope)  # avoids counting twice
    total = sum((row.counts for row in all_rows), Counts()) if rows_add_up else coverage.counts
    notes = _build_notes(project, task_scope)
    return Report(
        grouping, scope, rows, total, notes, coverage.errors, coverage.warnings, functions, variables, find_task_id
    )


def measure_summary(session: Session, *, by: GroupBy | None, skip_covered: bool, sort: SortOrder | None) -> Report:
    """Return a report that need not list functions. It is cached if it depends only on the files and settings."""

    def build_report() -> Report:
        return measure(session, by=by, skip_covered=skip_covered, sort=sort)

    def to_report_data(report: Report) -> ReportData:
        return ReportData(**{field: getattr(report, field) for field in ReportData.__struct_fields__})

    if session.campaign:
        return build_report()
    cache_key = f"figures {by} {skip_covered} {sort} {session.scope}"
    data = session.project.settings_cache.get_or_compute(cache_key, ReportData, lambda: to_report_data(build_report()))
    # A file that could not be read may be readable now.
    return build_report() if data.errors else Report(**asdict(data))


def _normalize_numeric_suffix(name: str) -> str:
    """Zero-pad the trailing digits of `name`, so that A-2 sorts before A-10."""
    stem = name.rstrip("0123456789")
    return stem + name[len(stem) :].zfill(9) if stem != name else name
