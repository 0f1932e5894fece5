"""Format tables and progress bars for the terminal."""

from collections.abc import Iterable, Sequence

lazy from tabulate import tabulate

from annocov.findings import FileIssue
from annocov.render.escaping import escape_terminal

_BAR_WIDTH = 10
_MAX_WARNING_COUNT = 3


def format_progress_bar(count: int, total: int, width: int = _BAR_WIDTH) -> str:
    """Return a bar that is full only if `count` equals `total`, and empty only if `count` is 0."""
    if not total:
        return ""
    filled = "█" * (count * width // total)
    if count and not filled:
        filled = "▏"
    return filled.ljust(width, "░")


def truncate_left(text: str, width: int) -> str:
    return text if len(text) <= width else f"…{text[1 - width :]}"


def format_table(headers: Sequence[str], rows: Iterable[Sequence[str]], right_aligned: Iterable[str] = ()) -> str:
    """Format a plain-text table. `right_aligned` holds the headers of numeric columns."""
    cells = [[escape_terminal(cell) for cell in row] for row in rows]
    align = ["right" if header in right_aligned else "left" for header in headers] if cells else None
    return tabulate(cells, headers, "simple", colalign=align, disable_numparse=True)


def format_file_issues(errors: Sequence[FileIssue], warnings: Sequence[FileIssue]) -> list[str]:
    """Format all `errors` and the first few `warnings`. The JSON format lists all of both."""
    lines = [f"{issue.path}:{issue.line}: warning: {issue.message}" for issue in warnings[:_MAX_WARNING_COUNT]]
    if len(warnings) > _MAX_WARNING_COUNT:
        lines.append(f"... and {len(warnings) - _MAX_WARNING_COUNT} more warnings, which --format json lists")
    lines += [f"{issue.path}:{issue.line}: error: {issue.message}" for issue in errors]
    return list(map(escape_terminal, lines))
