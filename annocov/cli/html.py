"""`annocov html`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from annocov.cli import options
from annocov.cli.output import exit_command, open_session, write_output
lazy from annocov.api.site import write_site
lazy from annocov.findings import pluralize
lazy from annocov.render.escaping import format_versioned_json

DEFAULT_OUTPUT_DIRECTORY = "annocov-html"


def run_html_command(
    paths: options.Paths = None,
    output: Annotated[
        Path | None,
        Option(metavar="DIR", help=f"The output directory. Default: {DEFAULT_OUTPUT_DIRECTORY} in the project root."),
    ] = None,
    examples: Annotated[bool, Option("--examples", help="Run mypy, and show the findings of `examples`.")] = False,
    verify: Annotated[bool, Option("--verify", help="Run mypy, and show the findings of `verify`.")] = False,
    no_history: Annotated[bool, Option("--no-history", help="Omit the chart of coverage over time.")] = False,
    scope: options.Scope = None,
    strict: options.Strict = None,
    standalone: options.Standalone = None,
    mypy_config: options.MypyConfig = None,
    python: options.Python = None,
    output_format: options.TextOrJson = "text",
    no_cache: options.NoCache = False,
) -> None:
    """Write a static HTML report."""
    overrides = options.build_mypy_overrides(standalone, mypy_config, python)
    with open_session(paths, no_cache, scope=scope, strict=strict, pages=examples, **overrides) as session:
        directory = output or session.root / DEFAULT_OUTPUT_DIRECTORY
        pages, warnings = write_site(
            session, directory, examples=examples, verify=verify, include_history=not no_history
        )
    index_path = directory.absolute() / "index.html"
    if output_format == "json":
        write_output(format_versioned_json(path=str(index_path), pages=pages))
    else:
        write_output(f"Wrote {pluralize(pages, 'page')}. Open {index_path.as_uri()}")
    exit_command([error for error in session.project.errors if session.project.is_selected(error.path)], warnings)
