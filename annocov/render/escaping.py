"""Escape untrusted text for each output format."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

import msgspec

JSON_VERSION = 1
_UNSAFE_RANGES = "\x7f-\x9f\u2028-\u202e\u2066-\u2069"
_CONTROL_PATTERN = re.compile(f"[\0-\x08\n-\x1f{_UNSAFE_RANGES}]")
_UNSAFE_JSON_PATTERN = re.compile(rf"[{_UNSAFE_RANGES}]|#(?=#\[)")
_MARKDOWN_PATTERN = re.compile(
    r"""
      [\\`*\[\]|~$!#]
    | (?<![^\W_]) _ | _ (?![^\W_])   # an underscore within a word means nothing
    """,
    re.VERBOSE,
)
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


def replace_control_chars(text: str) -> str:
    """Replace newlines and characters that could move a terminal's cursor with U+FFFD."""
    return text if text.isprintable() else _CONTROL_PATTERN.sub("\ufffd", text)


def escape_terminal(text: str) -> str:
    """Return `text` as one line that neither a terminal nor the GitHub Actions log interprets.

    Actions parses `##[` anywhere, and `::` after any indent. Lines start with paths, which a `./` prefix keeps valid.
    """
    line = replace_control_chars(text).replace("##[", "## [")
    return line.replace("::", "./::", 1) if line.lstrip().startswith("::") else line


def escape_markdown(text: str) -> str:
    """Escape `text` for a table cell or a sentence. A zero-width space prevents `@name` mentions."""
    escaped = _MARKDOWN_PATTERN.sub(r"\\\g<0>", replace_control_chars(text))
    return (
        escaped.replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace(">", "&gt;")
        .replace("@", "@&#8203;")
        .replace("://", ":&#8203;//")
    )


def format_code_span(text: str) -> str:
    """Format `text` as a code span for a table cell, or escape it if a span would be unsafe."""
    if not text or re.search(r"[`|<]|##\[", text):
        return escape_markdown(text)
    return f"`{replace_control_chars(text)}`"


def format_markdown_row(cells: Iterable[object]) -> str:
    """Format `cells` without padding, since a comment's size is limited."""
    return f"| {' | '.join(map(str, cells))} |"


def format_markdown_table(headers: Sequence[str], rows: Iterable[Iterable[object]]) -> list[str]:
    return [format_markdown_row(headers), format_markdown_row(["---"] * len(headers)), *map(format_markdown_row, rows)]


def format_csv(headers: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Format CSV. Prefix an apostrophe to cells that a spreadsheet would evaluate as formulas."""
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(headers)
    for row in rows:
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_PREFIXES) else cell for cell in row
        )
    return stream.getvalue().removesuffix("\n")


def format_json(value: object) -> str:
    """Encode `value`, using Unicode escapes for characters that a terminal or a CI log would interpret."""
    text = msgspec.json.format(msgspec.json.encode(value), indent=1).decode()
    return _UNSAFE_JSON_PATTERN.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def format_versioned_json(**fields: object) -> str:
    return format_json({"version": JSON_VERSION, **fields})
