"""Highlight findings in terminal output."""

import os
import re
from typing import TextIO

from typer import style

_HEADER_PATTERN = re.compile(r"^(?P<indent> *)(?P<place>\S+:\d+(?::\d+)?:) (?P<code>[a-z][a-z-]*:?)(?= )", re.MULTILINE)
_GUTTER_PATTERN = re.compile(r"^(?P<gutter> +\d* [|=])(?P<caret> +\^$)?", re.MULTILINE)


def _highlight_header(match: re.Match[str]) -> str:
    location, code = match["place"], match["code"]
    is_finding = location.count(":") > 2 and not code.endswith(":")
    if not (is_finding or code in ("error:", "warning:")):
        return match[0]
    color = "yellow" if code == "warning:" else "red"
    return f"{match['indent']}{style(location, bold=True)} {style(code, fg=color, bold=True)}"


def _highlight_gutter(match: re.Match[str]) -> str:
    caret = style(match["caret"], fg="red", bold=True) if match["caret"] else ""
    return style(match["gutter"], fg="blue") + caret


def highlight_findings(text: str, stream: TextIO) -> str:
    if not stream.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return _GUTTER_PATTERN.sub(_highlight_gutter, _HEADER_PATTERN.sub(_highlight_header, text))
