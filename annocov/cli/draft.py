"""`annocov draft`."""

from typing import Annotated

from typer import Option

from annocov.cli import options
from annocov.cli.output import exit_command, open_session, print_stderr, write_output
lazy from annocov.api.draft import draft_annotations
lazy from annocov.render.draft import render_draft_json, render_draft_text
lazy from annocov.render.table import format_file_issues


def run_draft_command(
    paths: options.Paths = None,
    tasks: options.Tasks = None,
    scope: options.Scope = None,
    confidence: Annotated[
        float | None,
        Option(metavar="0..1", help="Minimum confidence for an annotation to be written. A higher value writes fewer."),
    ] = None,
    diff: Annotated[bool, Option("--diff", help="Print the draft as a patch instead of writing it.")] = False,
    no_trace: Annotated[bool, Option("--no-trace", help="Ignore the types recorded in .annocov-trace.")] = False,
    tests: options.Tests = None,
    standalone: options.Standalone = None,
    mypy_config: options.MypyConfig = None,
    python: options.Python = None,
    output_format: options.TextOrJson = "text",
    exit_zero: options.ExitZero = False,
    no_cache: options.NoCache = False,
) -> None:
    """Infer missing annotations, validate them with mypy, and write them."""
    overrides = options.build_mypy_overrides(standalone, mypy_config, python)
    with open_session(paths, no_cache, scope=scope, tests=tests, **overrides) as session:
        result = draft_annotations(session, tasks=tasks or (), confidence=confidence, diff=diff, trace=not no_trace)
    if output_format == "json":
        write_output(render_draft_json(result))
    elif result.patch is None:
        write_output(render_draft_text(result))
    else:
        write_output(result.patch)
        print_stderr(render_draft_text(result))
    print_stderr(*format_file_issues(result.errors, result.warnings))
    exit_command(failed=bool(result.errors or result.patch) and not exit_zero)
