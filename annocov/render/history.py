"""Render coverage history as a table, JSON or CSV."""

from collections.abc import Sequence

from msgspec.structs import asdict

from annocov.coverage.models import format_percent
from annocov.findings import pluralize
from annocov.history import HistoryPoint
from annocov.render.escaping import format_csv, format_versioned_json
from annocov.render.table import format_progress_bar, format_table


def _serialize_point(point: HistoryPoint) -> dict[str, object]:
    commit = point.commit
    return {
        "date": commit.time.date(),
        "commit": commit.id,
        "tag": commit.tag,
        **asdict(point.counts),
        "unreadable": len(point.unreadable_paths),
    }


def format_unreadable_note(point: HistoryPoint) -> str:
    """Return a note on the unreadable files that `point` excludes, or "" if there are none."""
    return f"without {pluralize(len(point.unreadable_paths), 'unreadable file')}" if point.unreadable_paths else ""


def _format_row(point: HistoryPoint) -> list[str]:
    commit, counts = point.commit, point.counts
    complete = (
        f"{format_progress_bar(counts.complete, counts.functions, 30)} "
        f"{format_percent(counts.complete, counts.functions):>5}"
    )
    return [
        str(commit.time.date()),
        commit.tag or commit.id[:10],
        f"{counts.complete:,}/{counts.functions:,}",
        f"{counts.gaps:,}",
        format_percent(counts.filled, counts.slots),
        f"{complete} {format_unreadable_note(point)}".rstrip(),
    ]


def render_history_table(points: Sequence[HistoryPoint]) -> str:
    headers = ["Date", "Commit", "Functions", "Gaps", "Slots", "Complete"]
    return format_table(headers, map(_format_row, points), right_aligned=["Functions", "Gaps", "Slots"])


def render_history_json(points: Sequence[HistoryPoint]) -> str:
    return format_versioned_json(points=list(map(_serialize_point, points)))


def render_history_csv(points: Sequence[HistoryPoint]) -> str:
    return format_csv(list(_serialize_point(points[0])), (_serialize_point(point).values() for point in points))
