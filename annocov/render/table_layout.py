"""Reduce a report's table to fit one screen."""

import shutil

from annocov.coverage.models import Counts
from annocov.coverage.report import Report, ReportRow
from annocov.render.table import truncate_left

_MAX_ROW_COUNT = 13
_MIN_PATH_WIDTH = 22
_OPTIONAL_COLUMNS = ("Any", "Slots")


def collapse_rows(report: Report, preserve_order: bool) -> list[ReportRow]:
    """Keep the rows with the most gaps, or the first rows if `preserve_order`, and sum the others into one."""
    rows = [row for row in report.rows if report.by != "task" or row.status]
    without_task = report.rows[len(rows) :]
    if len(rows) <= _MAX_ROW_COUNT + 1:
        return report.rows
    if not preserve_order:
        rows.sort(key=lambda row: (row.status in ("done", "dropped"), -row.counts.gaps))
    visible, hidden = rows[:_MAX_ROW_COUNT], rows[_MAX_ROW_COUNT:]
    remainder = ReportRow(f"{len(hidden):,} more", sum((row.counts for row in hidden), Counts()))
    return [*visible, remainder, *without_task]


def fit_columns(
    headers: list[str], cells: list[list[str]], path_column_index: int
) -> tuple[list[str], list[list[str]]]:
    """Truncate the path column, and then drop optional columns, until the table fits the terminal."""
    screen_width = shutil.get_terminal_size((100, 24)).columns
    widths = [max(len(header) + 2, *(len(row[i]) for row in cells)) + 2 for i, header in enumerate(headers)]
    indices = list(range(len(headers)))
    path_width = screen_width - sum(widths) + widths[path_column_index]
    for optional_index in map(headers.index, _OPTIONAL_COLUMNS):
        if path_width < min(widths[path_column_index], _MIN_PATH_WIDTH):
            indices.remove(optional_index)
            path_width += widths[optional_index]
    max_width = max(path_width, _MIN_PATH_WIDTH // 2)
    rows = [[truncate_left(row[i], max_width) if i == path_column_index else row[i] for i in indices] for row in cells]
    return [headers[i] for i in indices], rows
