"""Render a coverage report as a table, Markdown, JSON or CSV."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import asdict, astuple

from annocov.coverage.models import Counts, MeasuredFunction, MeasuredSymbol, MeasuredVariable, format_percent
from annocov.coverage.report import Report, ReportRow
from annocov.findings import pluralize
from annocov.render.escaping import (
    escape_markdown,
    escape_terminal,
    format_code_span,
    format_csv,
    format_markdown_table,
    format_versioned_json,
)
from annocov.render.report_notes import iter_report_notes
from annocov.render.table import format_progress_bar, format_table
from annocov.render.table_layout import collapse_rows, fit_columns

_COUNT_HEADERS = ("Functions", "Complete", "Slots", "Any", "Variables")
_FUNCTION_HEADERS = ("Location", "Function", "Status", "Bare", "Any", "Task")
_VARIABLE_HEADERS = ("Location", "Variable", "Status", "Task")
_FUNCTION_KEYS = (
    "path",
    "line",
    "name",
    "status",
    "missing",
    "any",
    "public",
    "exported",
    "import_name",
    "task",
)


class ReportViewOptions(NamedTuple):
    """Display options. `preserve_order` keeps the row order when only some rows fit the screen."""

    show_missing: bool
    fit_screen: bool
    preserve_order: bool


def format_display_name(symbol: MeasuredSymbol) -> str:
    """Return the import name of `symbol`. If it is renamed on import or inherited, its own name comes first."""
    name = symbol.import_name or symbol.name
    return name if f".{name}".endswith(f".{symbol.name}") else f"{symbol.name} (as {name})"


def format_open_slots(function: MeasuredFunction) -> str:
    return ", ".join(f"{slot} (Any)" if slot in function.any_slots else slot for slot in function.unfilled_slots)


def format_gap(function: MeasuredFunction) -> str:
    return escape_terminal(
        f"{function.path}:{function.line}: {format_display_name(function)}: {format_open_slots(function)}"
    )


def format_missing_variable(variable: MeasuredVariable) -> str:
    kind = "attribute" if variable.class_name else "variable"
    return escape_terminal(f"{variable.path}:{variable.line}: {format_display_name(variable)}: {kind} without a type")


def _format_counts(counts: Counts) -> list[str]:
    return [
        f"{counts.complete:,}/{counts.functions:,}",
        f"{format_progress_bar(counts.complete, counts.functions)} "
        f"{format_percent(counts.complete, counts.functions):>5}",
        format_percent(counts.filled, counts.slots),
        f"{counts.any:,}",
        f"{counts.variables - counts.missing_variables:,}/{counts.variables:,}",
    ]


def _build_table(
    report: Report, rows: list[ReportRow], escape: Callable[[str], str] = str, quote: Callable[[str], str] = str
) -> tuple[list[str], list[list[str]]]:
    total = ReportRow("Total", report.total)
    if report.by == "task":
        headers = ["Task", "Status", "Files"]
        cells = [[escape(row.name), row.status or "", quote(", ".join(row.paths))] for row in (*rows, total)]
    else:
        headers, cells = [report.by.title()], [*([quote(row.name)] for row in rows), [total.name]]
    count_cells = (_format_counts(row.counts) for row in (*rows, total))
    return [*headers, *_COUNT_HEADERS], [left + right for left, right in zip(cells, count_cells, strict=True)]


def _iter_function_rows(report: Report, functions: Sequence[MeasuredFunction]) -> Iterator[list[str]]:
    for function in functions:
        name = function.import_name or function.name
        yield [
            f"{function.path}:{function.line}",
            name,
            function.status,
            ", ".join(function.missing),
            ", ".join(function.any_slots),
            report.get_task_id(function) or "",
        ]


def _build_variable_row(report: Report, variable: MeasuredVariable) -> list[str]:
    name = variable.import_name or variable.name
    return [f"{variable.path}:{variable.line}", name, variable.status, report.get_task_id(variable) or ""]


def _format_totals(report: Report) -> str:
    total, scope = report.total, "" if report.scope == "all" else f"{report.scope} "
    sentence = (
        f"{total.complete:,} of {pluralize(total.functions, f'{scope}function')} complete "
        f"({format_percent(total.complete, total.functions)}); "
        f"{total.slots - total.filled:,} of {pluralize(total.slots, 'slot')} to fill."
    )
    if total.variables:
        typed_count = total.variables - total.missing_variables
        sentence += (
            f"\n{typed_count:,} of {pluralize(total.variables, f'{scope}variable')} annotated or inferred "
            f"({format_percent(typed_count, total.variables)}); {total.missing_variables:,} to annotate."
        )
    statuses = Counter(row.status for row in report.rows if row.status)
    if not statuses:
        return sentence
    tasks = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    if task_scope := report.notes.task_scope:
        tasks += f". Task rows count {task_scope} functions, which is the registry's scope"
    return f"{sentence}\nTasks: {tasks}."


def _select_functions(report: Report, options: ReportViewOptions) -> Sequence[MeasuredFunction]:
    """Return the functions to list individually."""
    if report.by == "function":
        return report.functions
    return [function for function in report.functions if options.show_missing and function.is_gap]


def _select_variables(report: Report, options: ReportViewOptions) -> list[MeasuredVariable]:
    """Return the variables to list individually, in path and line order."""
    missing = (variable for variable in report.variables if options.show_missing and variable.is_missing)
    return sorted(missing, key=lambda variable: (variable.path, variable.line))


def render_report_table(report: Report, options: ReportViewOptions) -> str:
    lines = []
    if report.by == "function":
        lines += [format_table(_FUNCTION_HEADERS, _iter_function_rows(report, report.functions)), ""]
    elif gaps := _select_functions(report, options):
        lines += [*map(format_gap, gaps), ""]
    if variables := _select_variables(report, options):
        lines += [*map(format_missing_variable, variables), ""]
    if report.by == "function":
        return "\n".join([*lines, _format_totals(report), *iter_report_notes(report.notes, escape_terminal)])
    rows = collapse_rows(report, options.preserve_order) if options.fit_screen else report.rows
    headers, cells = _build_table(report, rows)
    if options.fit_screen:
        headers, cells = fit_columns(headers, cells, path_column_index=len(headers) - len(_COUNT_HEADERS) - 1)
    lines += [format_table(headers, cells, right_aligned=_COUNT_HEADERS), "", _format_totals(report)]
    lines += iter_report_notes(report.notes, escape_terminal)
    if len(rows) < len(report.rows):
        lines.append(f"`--by {report.by}` shows every row.")
    elif options.fit_screen and report.by == "package":
        lines.append("`--by file` shows each file.")
    return "\n".join(lines)


def render_report_markdown(report: Report, options: ReportViewOptions) -> str:
    lines = []
    if report.by != "function":
        headers, cells = _build_table(report, report.rows, escape_markdown, format_code_span)
        lines += [*format_markdown_table(headers, cells), ""]
    if functions := _select_functions(report, options):
        rows = (map(format_code_span, cells) for cells in _iter_function_rows(report, functions))
        lines += [*format_markdown_table(_FUNCTION_HEADERS, rows), ""]
    if variables := _select_variables(report, options):
        rows = (map(format_code_span, _build_variable_row(report, variable)) for variable in variables)
        lines += [*format_markdown_table(_VARIABLE_HEADERS, rows), ""]
    lines.append(_format_totals(report))
    for note in iter_report_notes(report.notes, format_code_span):
        lines += ["", note]
    for error in report.errors:
        lines += ["", f"Not measured: {format_code_span(error.path)}: {escape_markdown(error.message)}"]
    return "\n".join(lines)


def serialize_function(function: MeasuredFunction, task: str | None) -> dict[str, object]:
    return {
        "path": function.path,
        "line": function.line,
        "name": function.name,
        "status": function.status,
        "missing": function.missing,
        "any": function.any_slots,
        "public": function.import_name is not None,
        "exported": function.is_in_scope("exported"),
        "import_name": function.import_name,
        "task": task,
    }


def serialize_variable(variable: MeasuredVariable, task: str | None) -> dict[str, object]:
    is_exported = variable.is_in_scope("exported")
    return {
        "path": variable.path,
        "line": variable.line,
        "name": variable.name,
        "status": variable.status,
        "public": is_exported or variable.is_in_scope("public"),
        "exported": is_exported,
        "task": task,
    }


def render_report_json(report: Report, options: ReportViewOptions) -> str:
    return format_versioned_json(
        scope=report.scope,
        summary=report.total,
        by=report.by,
        rows=[{"name": row.name, "status": row.status, **asdict(row.counts)} for row in report.rows],
        functions=[serialize_function(function, report.get_task_id(function)) for function in report.functions],
        variables=[serialize_variable(variable, report.get_task_id(variable)) for variable in report.variables],
        errors=report.errors,
        warnings=report.warnings,
        **asdict(report.notes),
    )


def _build_csv_row(report: Report, function: MeasuredFunction) -> list[object]:
    fields = serialize_function(function, report.get_task_id(function))
    values = (fields[key] for key in _FUNCTION_KEYS)
    return [" ".join(value) if isinstance(value, tuple) else value for value in values]


def render_report_csv(report: Report, options: ReportViewOptions) -> str:
    if report.by == "function" or options.show_missing:
        return format_csv(
            _FUNCTION_KEYS, (_build_csv_row(report, function) for function in _select_functions(report, options))
        )
    count_keys = list(asdict(report.total))
    if report.by == "task":
        rows = ([row.name, row.status, " ".join(row.paths), *astuple(row.counts)] for row in report.rows)
        return format_csv(["task", "status", "paths", *count_keys], rows)
    return format_csv([report.by, *count_keys], ([row.name, *astuple(row.counts)] for row in report.rows))
