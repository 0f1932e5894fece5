"""Render coverage history as an SVG chart."""

from collections.abc import Iterator, Sequence
from html import escape

from annocov.coverage.models import format_percent
from annocov.history import HistoryPoint
from annocov.render.history import format_unreadable_note

_WIDTH, _HEIGHT = 640, 240
_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 16, 34, 26  # margins
_PLOT_WIDTH = _WIDTH - _LEFT - _RIGHT
_PLOT_HEIGHT = _HEIGHT - _TOP - _BOTTOM
_SLOTS_STYLE = 'stroke="#d97706" stroke-dasharray="6 4"'
_FUNCTIONS_STYLE = 'stroke="#2f81f7"'
_COMPLETE_DOT_STYLE = 'r="3.5" fill="#2f81f7" stroke="transparent" stroke-width="24"'  # a wide touch target
_PARTIAL_DOT_STYLE = 'r="5" fill="transparent" stroke="#888" stroke-width="2"'


def _compute_xs(points: Sequence[HistoryPoint]) -> list[float]:
    """Return the x coordinates of `points`: by commit time, or evenly spaced if all times are equal."""
    times = [point.commit.time for point in points]
    first, last = min(times), max(times)
    if last > first:
        ratios = [(time - first) / (last - first) for time in times]
    else:
        ratios = [index / max(1, len(points) - 1) for index in range(len(points))]
    return [round(_LEFT + ratio * _PLOT_WIDTH, 1) for ratio in ratios]


def _compute_y(count: int, total: int) -> float:
    return round(_TOP + _PLOT_HEIGHT * (1 - count / (total or 1)), 1)


def _render_axes(points: Sequence[HistoryPoint]) -> Iterator[str]:
    for percent in range(0, 101, 25):
        y = _compute_y(percent, 100)
        yield f'<path d="M{_LEFT} {y}h{_PLOT_WIDTH}" stroke="#888" stroke-opacity=".3"/>'
        yield f'<text x="{_LEFT - 8}" y="{y + 4}" text-anchor="end">{percent}%</text>'
    dates = [point.commit.time.date() for point in points]
    yield f'<text x="{_LEFT}" y="{_HEIGHT - 6}">{min(dates)}</text>'
    yield f'<text x="{_LEFT + _PLOT_WIDTH}" y="{_HEIGHT - 6}" text-anchor="end">{max(dates)}</text>'


def _render_line(label: str, style: str, vertices: list[tuple[float, float]], *, legend_x: int) -> str:
    path = " ".join(f"{x},{y}" for x, y in vertices)
    return (
        f'<polyline points="{path}" fill="none" stroke-width="2.5" stroke-linejoin="round" {style}/>'
        f'<path d="M{legend_x} 14h26" stroke-width="2.5" {style}/>'
        f'<text x="{legend_x + 32}" y="18">{label}</text>'
    )


def _render_dot(point: HistoryPoint, x: float) -> str:
    commit, counts = point.commit, point.counts
    percent = format_percent(counts.complete, counts.functions)
    tooltip = (
        f"{commit.time.date()}, {commit.tag or commit.id[:10]}: {percent}, "
        f"{counts.complete:,} of {counts.functions:,} functions {format_unreadable_note(point)}"
    )
    style = _PARTIAL_DOT_STYLE if point.unreadable_paths else _COMPLETE_DOT_STYLE
    return (
        f'<circle cx="{x}" cy="{_compute_y(counts.complete, counts.functions)}" {style} tabindex="0" role="img">'
        f"<title>{escape(tooltip.rstrip())}</title></circle>"
    )


def render_history_svg(points: Sequence[HistoryPoint], standalone: bool = True) -> str:
    """Render function and slot coverage over time. Unless `standalone`, text inherits the page's color.

    A point with unreadable files is drawn as a ring. The lines skip it, unless all points have such files.
    """
    xs = _compute_xs(points)
    positioned = list(zip(xs, points, strict=True))
    connected = [(x, point) for x, point in positioned if not point.unreadable_paths] or positioned
    slots = [(x, _compute_y(point.counts.filled, point.counts.slots)) for x, point in connected]
    functions = [(x, _compute_y(point.counts.complete, point.counts.functions)) for x, point in connected]
    parts = [
        *_render_axes(points),
        _render_line("Slots filled", _SLOTS_STYLE, slots, legend_x=_LEFT + 230),
        _render_line("Functions complete", _FUNCTIONS_STYLE, functions, legend_x=_LEFT),
        *map(_render_dot, points, xs, strict=False),
    ]
    if any(point.unreadable_paths for point in points):
        parts.append(f'<text x="{_LEFT + _PLOT_WIDTH}" y="18" text-anchor="end">○ Files unreadable</text>')
    attributes = ""
    if standalone:
        attributes = ' xmlns="http://www.w3.org/2000/svg" color="#333"'
        parts.insert(0, f'<rect width="{_WIDTH}" height="{_HEIGHT}" rx="6" fill="#fff"/>')
    return (
        f'<svg{attributes} viewBox="0 0 {_WIDTH} {_HEIGHT}" role="group" aria-label="Annotation coverage over time" '
        f'font-family="sans-serif" font-size="13" fill="currentColor">{"".join(parts)}</svg>'
    )
