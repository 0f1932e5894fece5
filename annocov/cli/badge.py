"""`annocov badge`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from annocov.cli import options
from annocov.cli.formats import BadgeFormat
from annocov.cli.output import exit_command, open_session, write_output
from annocov.cli.output_files import validate_output_path
from annocov.errors import AnnocovError


def run_badge_command(
    paths: options.Paths = None,
    output: Annotated[Path | None, Option(metavar="FILE", help="Write to this file instead of stdout.")] = None,
    label: Annotated[str, Option(metavar="TEXT", help="The text on the badge's left side.")] = "typed",
    scope: options.Scope = None,
    strict: options.Strict = None,
    output_format: Annotated[
        BadgeFormat | None,
        Option(
            "--format",
            case_sensitive=False,
            help="The output format; json is for shields.io. Default: json for a .json file, else svg.",
        ),
    ] = None,
    no_cache: options.NoCache = False,
) -> None:
    """Write a badge with the percentage of complete functions."""
    with open_session(paths, no_cache, scope=scope, strict=strict) as session:
        validate_output_path(output, session)
        coverage = session.project.measure_coverage(session.scope)
    if not (coverage.functions or coverage.errors):
        raise AnnocovError("there are no functions in scope, so no badge was written. Check --scope and the paths.")
    if output_format is None:
        output_format = BadgeFormat.json if output and output.suffix.lower() == ".json" else BadgeFormat.svg
    write_output(output_format.render(coverage.counts, label), output)
    exit_command(coverage.errors)
