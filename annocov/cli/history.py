"""`annocov history`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from annocov.cli import options
from annocov.cli.formats import HistoryFormat
from annocov.cli.output import exit_command, open_session, write_output
from annocov.cli.output_files import validate_output_path
lazy from annocov.api.history import measure_history


def run_history_command(
    paths: options.Paths = None,
    since: Annotated[
        str | None, Option(metavar="WHEN", help="Start from a date, a duration such as '6 months', or a git ref.")
    ] = None,
    every: Annotated[
        Literal["day", "week", "month", "tag"],
        Option(case_sensitive=False, help="Measure one commit per interval or tag."),
    ] = "month",
    scope: options.Scope = None,
    strict: options.Strict = None,
    output_format: Annotated[HistoryFormat, options.FORMAT_OPTION] = HistoryFormat.table,
    output: Annotated[Path | None, Option(metavar="FILE", help="Write to this file instead of stdout.")] = None,
    no_cache: options.NoCache = False,
) -> None:
    """Show coverage over time, without checking out old commits."""
    with open_session(paths, no_cache, scope=scope, strict=strict) as session:
        validate_output_path(output, session)
        points, warnings = measure_history(session, every=every, since=since)
    write_output(output_format.render(points), output)
    exit_command(warnings=warnings)
