"""`annocov verify`."""

from typing import Annotated

from typer import Option

from annocov.cli import options
from annocov.cli.formats import FindingsFormat
from annocov.cli.output import exit_with_findings, open_session
lazy from annocov.api.verify import verify_annotations


def run_verify_command(
    paths: options.Paths = None,
    list_all: Annotated[
        bool | None,
        Option("--all/--no-all", help="Also list the mypy errors that no annotation causes.", show_default=False),
    ] = None,
    trace: Annotated[
        bool, Option("--trace", help="Also list the annotations that the types in .annocov-trace contradict.")
    ] = False,
    tasks: options.Tasks = None,
    scope: options.Scope = None,
    tests: options.Tests = None,
    fix: options.Fix = False,
    diff: options.Diff = False,
    mypy_config: options.MypyConfig = None,
    python: options.Python = None,
    output_format: options.Findings = FindingsFormat.text,
    also: options.Also = None,
    exit_zero: options.ExitZero = False,
    no_cache: options.NoCache = False,
) -> None:
    """Find annotations that are wrong, or break the import."""
    overrides = options.build_mypy_overrides(None, mypy_config, python)
    if list_all is not None:
        overrides["verify"] = "all" if list_all else "annotations"
    with open_session(paths, no_cache, also, scope=scope, tests=tests, **overrides) as session:
        result = verify_annotations(session, tasks=tasks or (), fix=fix, diff=diff, trace=trace)
    exit_with_findings(session, result, output_format, also, exit_zero)
