"""Read one row of a tracking table."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from annocov.campaign.table_import.cells import (
    LINE_BREAK_PATTERN,
    STRIKETHROUGH_PATTERN,
    RowStatus,
    normalize_nfkc,
    parse_claimant,
    parse_pr_number,
    parse_status,
    strip_links,
)

ColumnName = Literal["id", "paths", "claimants", "pr", "status", "note"]
_PATH_MARKUP_PATTERN = re.compile(
    r"""
      [`~]
    | \*\* (?![/.])   # bold, and not a glob
    | </? (?:code|del|s) >
    """,
    re.VERBOSE,
)
_ID_PATTERN = re.compile(
    r"""
    [\W_]* (?: x\]\s* | No\.\s* )?              # signs, and a ticked box or a lead
    ( (?: [A-Za-z]{1,8} [-_ ]? )? \d{1,9} )
    (?: \.0+ )?                                 # as a spreadsheet writes a number
    [\W_]*
    """,
    re.VERBOSE,
)


class TrackingRow(NamedTuple):
    """A parsed table row. `warnings` describe the cells that could not be parsed.

    `path_parts` are the lines of the paths cell: one wrapped path, or several paths.
    """

    line: int
    id: str
    path_parts: tuple[str, ...]
    status: RowStatus
    assignee: str | None
    pr: str | None
    note: str | None
    has_login: bool
    warnings: tuple[str, ...]


def _is_struck_out(cell: str) -> bool:
    return bool(cell) and not STRIKETHROUGH_PATTERN.sub("", cell).strip(" `🔵🟡")


def _parse_explicit_status(cells: dict[ColumnName, str]) -> RowStatus | None:
    """Return the status in `cells`. In the id and claimants cells only symbols count, as a word may be a name."""
    if _is_struck_out(cells.get("id", "")) or _is_struck_out(cells.get("paths", "")):
        return "dropped"
    id_markers = re.sub(r"[A-Za-z]{2,}", "", strip_links(normalize_nfkc(cells.get("id", ""))))
    name_markers = re.sub(r"[\w@-]+", "", cells.get("claimants", ""))
    return parse_status(id_markers) or parse_status(cells.get("status", "")) or parse_status(name_markers)


def _infer_status(assignee: str | None, pr: str | None) -> RowStatus:
    if pr:
        return "review"
    return "claimed" if assignee else "free"


def _parse_id(cell: str) -> str:
    match = _ID_PATTERN.fullmatch(re.sub(r"</?\w+>", "", strip_links(normalize_nfkc(cell))))
    return match[1] if match else ""


def is_task_id(cell: str) -> bool:
    return bool(_parse_id(cell))


def _iter_warnings(cells: dict[ColumnName, str]) -> Iterator[str]:
    status, pr = (STRIKETHROUGH_PATTERN.sub("", cells.get(column, "")).strip() for column in ("status", "pr"))
    if status.strip("-–— ") and not _parse_explicit_status(cells):
        yield f"has the unknown status {status!r}, so its status was inferred from its assignee and PR"
    if re.search(r"\d", pr) and not parse_pr_number(pr):
        yield f"was imported without a PR, because {pr!r} is not a single PR number; write it as #123"


def parse_row(line: int, cells: dict[ColumnName, str]) -> TrackingRow:
    paths = _PATH_MARKUP_PATTERN.sub("", strip_links(cells.get("paths", "")))
    claimant = parse_claimant(cells.get("claimants", ""))
    assignee = claimant.name if claimant else None
    pr = parse_pr_number(cells.get("pr", ""))
    return TrackingRow(
        line=line,
        id=_parse_id(cells.get("id", "")),
        path_parts=tuple(part.strip() for part in LINE_BREAK_PATTERN.split(paths) if part.strip()),
        status=_parse_explicit_status(cells) or _infer_status(assignee, pr),
        assignee=assignee,
        pr=pr,
        note=cells.get("note") or None,
        has_login=bool(claimant and claimant.is_login),
        warnings=tuple(_iter_warnings(cells)),
    )
