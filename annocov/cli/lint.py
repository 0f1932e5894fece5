"""`annocov lint`."""

from typing import Annotated

from typer import Option

from annocov.cli import options
from annocov.cli.formats import FindingsFormat
from annocov.cli.output import exit_with_findings, open_session
lazy from annocov.api.lint import run_lint


def run_lint_command(
    paths: options.Paths = None,
    select: Annotated[
        list[str] | None, Option(metavar="RULE,...", help="Rules to run, or a group: default, all or unknown-types.")
    ] = None,
    ignore: Annotated[list[str] | None, Option(metavar="RULE,...", help="Rules to skip.")] = None,
    tasks: options.Tasks = None,
    scope: options.Scope = None,
    fix: options.Fix = False,
    diff: options.Diff = False,
    python: options.Python = None,
    output_format: options.Findings = FindingsFormat.text,
    also: options.Also = None,
    exit_zero: options.ExitZero = False,
    no_cache: options.NoCache = False,
) -> None:
    """Find common typing mistakes, such as missing type arguments."""
    # A rule that is selected by flag runs even if the settings ignore it.
    ignored_rules = None
    if ignore or select:
        ignored_rules = tuple(ignore or ())
    with open_session(
        paths,
        no_cache,
        also,
        scope=scope,
        select=tuple(select) if select else None,
        ignore=ignored_rules,
        **options.build_mypy_overrides(None, None, python),
    ) as session:
        result = run_lint(session, tasks=tasks or (), fix=fix, diff=diff)
    exit_with_findings(session, result, output_format, also, exit_zero)
