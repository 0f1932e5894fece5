"""Render a coverage badge as SVG or as JSON for a shields.io endpoint."""

import unicodedata
from html import escape

from annocov.coverage.models import Counts, format_percent
from annocov.render.escaping import escape_terminal, format_json

_COLOR_BY_MIN_PERCENT = {90: "2e7d32", 75: "5f7d12", 50: "946f00", 25: "c05600", 0: "c62828"}


def _get_message_and_color(counts: Counts) -> tuple[str, str]:
    color = next(color for min_percent, color in _COLOR_BY_MIN_PERCENT.items() if counts.meets_threshold(min_percent))
    return format_percent(counts.complete, counts.functions), color


def render_badge_json(counts: Counts, label: str) -> str:
    message, color = _get_message_and_color(counts)
    return format_json({"schemaVersion": 1, "label": label, "message": message, "color": color})


def render_badge_svg(counts: Counts, label: str) -> str:
    message, color = _get_message_and_color(counts)
    left = 12 + sum(12 if unicodedata.east_asian_width(char) in "WF" else 7 for char in label)
    right, text = 14 + 7 * len(message), escape(escape_terminal(label))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img" '
        f'aria-label="{text}: {message}"><title>{text}: {message}</title>'
        f'<rect width="{left + right}" height="20" rx="3" fill="#555"/>'
        f'<path d="M{left} 0h{right - 3}a3 3 0 0 1 3 3v14a3 3 0 0 1-3 3H{left}z" fill="#{color}"/>'
        '<g fill="#fff" text-anchor="middle" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">'
        f'<text x="{left / 2}" y="14">{text}</text>'
        f'<text x="{left + right / 2}" y="14">{message}</text></g></svg>'
    )
