"""Find the rows of a tracking table, in Markdown or CSV, in English or Chinese."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import pairwise

from annocov.campaign.table_import.cells import normalize_nfkc
from annocov.campaign.table_import.rows import ColumnName, TrackingRow, is_task_id, parse_row
from annocov.errors import AnnocovError

MAX_TABLE_BYTES = 8 * 2**20
_MAX_CELL_LENGTH = 2000
_HEADER_PATTERNS: dict[ColumnName, str] = {
    "claimants": r"认领|负责人|贡献者|assign|claim|owner|contributor|\bwho\b|author|\buser|github id",
    "pr": r"(?<![a-z])prs?(?![a-z])|pull request",
    "status": r"状态|进度|status|state",
    "paths": r"文件|路径|\bfiles?(?:name)?\b|path|module",
    "id": r"序号|编号|\bid\b|^(?:tasks?|任务|no\.?|number|#|index)$",
    "note": r"备注|\bnotes?\b|comment|remark",
}
_SHORTCODES = {
    ":white_check_mark:": "✅",
    ":construction:": "🚧",
    ":raising_hand:": "🙋",
    ":yellow_circle:": "🟡",
}
_SEPARATOR_PATTERN = re.compile(r"[\s|:]*[=-][\s|:=-]*")
_LINE_BREAK_PATTERN = re.compile(r"\r\n|\r|\n")


def _classify_header(cell: str) -> ColumnName | None:
    """Return the column that `cell` names, if it is a header cell."""
    title = normalize_nfkc(cell).strip(" *`_").lower().replace("_", " ")
    # A header is short, and is not an id, a path or a count.
    if len(title) > 40 or is_task_id(cell) or re.search(r"\.py|数量|count|number of", title):
        return None
    return next((name for name, pattern in _HEADER_PATTERNS.items() if re.search(pattern, title)), None)


def _parse_header(cells: list[str]) -> dict[ColumnName, int]:
    """Return the index of each column if `cells` are the header of a task table, else an empty dict."""
    columns: dict[ColumnName, int] = {}
    for index, cell in enumerate(cells):
        if name := _classify_header(cell):
            columns.setdefault(name, index)
    return columns if "id" in columns and "paths" in columns else {}


def _detect_header(cells: list[str], columns: dict[ColumnName, int]) -> dict[ColumnName, int]:
    """Parse `cells` as a header. After a first header, their id cell must also be a header cell."""
    if columns and not _classify_header(_get_id_cell(cells, columns)):
        return {}
    return _parse_header(cells)


def _get_id_cell(cells: list[str], columns: dict[ColumnName, int]) -> str:
    return cells[columns["id"]] if columns["id"] < len(cells) else ""


def _parse_cells(line: int, cells: list[str], columns: dict[ColumnName, int]) -> TrackingRow:
    return parse_row(line, {name: cells[i][:_MAX_CELL_LENGTH] for name, i in columns.items() if i < len(cells)})


def _split_markdown_row(line: str) -> list[str]:
    cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|"))
    return [re.sub(r"\\([|_*])", r"\1", cell).strip() for cell in cells]


def _iter_markdown_rows(text: str) -> Iterator[TrackingRow]:
    columns: dict[ColumnName, int] = {}
    width = 0
    is_in_table = False
    for line_number, (line, next_line) in enumerate(pairwise([*_LINE_BREAK_PATTERN.split(text), ""]), 1):
        if "|" not in line:
            is_in_table = False
            continue
        cells = _split_markdown_row(line)
        if _SEPARATOR_PATTERN.fullmatch(line) or not any(cells):
            continue
        header = _detect_header(cells, columns)
        if header or (not is_in_table and "|" in next_line and _SEPARATOR_PATTERN.fullmatch(next_line)):
            columns, width = _parse_header(cells), len(cells)  # no columns if this is not a task table
            is_in_table = True
        elif columns and (is_in_table or abs(len(cells) - width) <= 1 or is_task_id(_get_id_cell(cells, columns))):
            is_in_table = True
            yield _parse_cells(line_number, cells, columns)


def _contains_row(cell: str, delimiter: str, columns: dict[ColumnName, int]) -> bool:
    """Return whether `cell` includes later rows, as happens after an unclosed quote."""
    lines = (line.split(delimiter) for line in _LINE_BREAK_PATTERN.split(cell)[1:])
    return any(len(cells) >= len(columns) and is_task_id(_get_id_cell(cells, columns)) for cells in lines)


def _iter_csv_rows(text: str, name: str, delimiter: str) -> Iterator[TrackingRow]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    columns: dict[ColumnName, int] = {}
    line = 0
    try:
        for record in reader:
            if columns and any(_contains_row(cell, delimiter, columns) for cell in record):
                raise csv.Error("a cell contains the rows below it")
            line, cells = reader.line_num, [cell.strip() for cell in record]
            if header := _detect_header(cells, columns):
                columns = header
            elif columns and any(cells):
                yield _parse_cells(line, cells, columns)
    except csv.Error as error:
        if columns:  # otherwise `delimiter` may be wrong
            raise AnnocovError(f"{name}:{line + 1}: not valid CSV ({error}); is a quote left open?") from None


def parse_table(text: str, name: str) -> list[TrackingRow]:
    """Return the rows below each header that has an id column and a file column."""
    text = text.removeprefix("\ufeff")
    for shortcode, emoji in _SHORTCODES.items():
        text = text.replace(shortcode, emoji)
    if rows := list(_iter_markdown_rows(text)):
        return rows
    for delimiter in ",;\t":
        if rows := list(_iter_csv_rows(text, name, delimiter)):
            return rows
    raise AnnocovError(
        f"{name} has no table of tasks. It needs a header row with an id column (id, task, 序号) "
        "and a file column (file, path, 文件), and rows below it."
    )
