"""Highlight a file's source and mark its unannotated and `Any` slots. This runs in worker processes."""

from html import escape

from annocov.jobs.runner import Job
from annocov.scan.facts import CachedStruct, Slot
from annocov.scan.queries.highlighting import HighlightKind, iter_highlights
from annocov.source.text import LineIndex

_TAGS: dict[HighlightKind, str] = {
    "comment": '<i class="c">',
    "string": '<i class="s">',
    "keyword": '<i class="k">',
    "name": '<i class="n">',
}


class HighlightedFunction(CachedStruct, frozen=True):
    """A function's offset and its unannotated or `Any` slots."""

    offset: int
    slots: tuple[Slot, ...]


class HighlightInput(CachedStruct, frozen=True):
    """What to mark in a file. `notes` pairs a line number with escaped HTML to show below that line."""

    is_python: bool
    functions: tuple[HighlightedFunction, ...]
    notes: tuple[tuple[int, str], ...]


HIGHLIGHT_JOB = Job("Highlighting", "annocov.render.site.highlighter:render_source_html", str, cached=False)


def _collect_marks(highlight_input: HighlightInput) -> list[tuple[int, int, str]]:
    """Return the start, end and opening tag of each unannotated slot and each `Any` annotation."""
    marks = []
    for function in highlight_input.functions:
        for slot in function.slots:
            annotation = slot.annotation
            if annotation is None:
                kind = "bare return" if slot.name == "return" else "bare"
                marks.append((slot.start, slot.end, f'<mark class="{kind}" title="No annotation">'))
            else:
                span = annotation if annotation.start < annotation.end else slot
                marks.append((span.start, span.end, '<mark class="any" title="Any">'))
    return sorted(marks)


def _highlight_range(text: str, start: int, end: int) -> str:
    parts = []
    for kind, span_start, span_end in iter_highlights(text, start, end):
        parts += [
            escape(text[start:span_start], quote=False),
            _wrap_lines(text[span_start:span_end], _TAGS[kind], "</i>"),
        ]
        start = span_end
    return "".join(parts) + escape(text[start:end], quote=False)


def _wrap_lines(code: str, open_tag: str, close_tag: str) -> str:
    """Escape `code` and wrap each line in the tags, since each line is a separate HTML element."""
    return open_tag + escape(code, quote=False).replace("\n", f"{close_tag}\n{open_tag}") + close_tag


def render_source_html(text: str, argument: HighlightInput) -> str:
    parts, position = [], 0
    for start, end, open_tag in _collect_marks(argument):
        if start >= position:
            parts += [_highlight_range(text, position, start), _wrap_lines(text[start:end], open_tag, "</mark>")]
            position = end
    parts.append(_highlight_range(text, position, len(text)) if argument.is_python else escape(text, quote=False))
    line_index = LineIndex(text)
    gap_lines = {line_index.get_position(function.offset)[0] for function in argument.functions}
    notes: dict[int, str] = {}
    for line, note in argument.notes:
        notes[line] = notes.get(line, "") + note
    rows = []
    for line, code in enumerate("".join(parts).removesuffix("\n").split("\n"), 1):
        attributes = ' class="stop" tabindex="-1"' if line in gap_lines or line in notes else ""
        rows.append(f'<div id="L{line}"{attributes}><b>{line}</b>{code}</div>{notes.get(line, "")}')
    return "".join(rows)
