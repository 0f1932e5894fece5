"""`annocov explain`."""

from typing import Annotated

from typer import Argument

from annocov.cli import options
from annocov.cli.output import write_output
lazy from annocov.render.codes import explain_codes, render_explanations_text
lazy from annocov.render.escaping import format_versioned_json


def run_explain_command(
    code: Annotated[
        str | None, Argument(metavar="CODE", help="A code of annocov or mypy. Default: all of annocov's.")
    ] = None,
    output_format: options.TextOrJson = "text",
) -> None:
    """Show what a finding code means, and how to fix the finding."""
    descriptions = explain_codes(code)
    if output_format == "json":
        write_output(
            format_versioned_json(codes=[{"code": key, **value._asdict()} for key, value in descriptions.items()])
        )
    else:
        write_output(render_explanations_text(descriptions))
