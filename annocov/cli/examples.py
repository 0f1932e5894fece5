"""`annocov examples`."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Annotated

from typer import Option
lazy from msgspec.structs import replace

from annocov.cli import options
from annocov.cli.formats import FindingsFormat
from annocov.cli.output import exit_with_findings, open_session
lazy from annocov.api.examples import check_examples


def _format_fix_command(arguments: Sequence[object], option_values: Mapping[str, Sequence[object]]) -> str:
    words = [f"{option}={value}" for option, values in option_values.items() for value in values if value is not None]
    return shlex.join(["annocov", "examples", "--fix", *words, *map(str, arguments)])


def run_examples_command(
    paths: options.Paths = None,
    tasks: options.Tasks = None,
    symbols: Annotated[
        list[str] | None, Option("--symbol", metavar="NAME", help="Only this function or class. Can be repeated.")
    ] = None,
    scope: options.Scope = None,
    fix: options.Fix = False,
    diff: options.Diff = False,
    show_checker: Annotated[
        bool,
        Option("--show-checker", help="List the findings with the cause `checker`, instead of counting them."),
    ] = False,
    standalone: options.Standalone = None,
    mypy_config: options.MypyConfig = None,
    python: options.Python = None,
    output_format: options.Findings = FindingsFormat.text,
    also: options.Also = None,
    exit_zero: options.ExitZero = False,
    no_cache: options.NoCache = False,
) -> None:
    """Type-check the examples in docstrings and documentation with mypy."""
    with open_session(
        paths, no_cache, also, scope=scope, pages=True, **options.build_mypy_overrides(standalone, mypy_config, python)
    ) as session:
        result = check_examples(session, tasks=tasks or (), symbols=symbols or (), fix=fix, diff=diff)
    if not (show_checker or fix or diff):
        flags = [] if standalone is None else ["--standalone" if standalone else "--no-standalone"]
        option_values: dict[str, Sequence[object]] = {
            "--task": tasks or (),
            "--symbol": symbols or (),
            "--scope": [scope],
            "--mypy-config": [mypy_config],
            "--python": [python],
        }
        result = replace(result, fix_command=_format_fix_command([*flags, *(paths or ())], option_values))
    exit_with_findings(session, result, output_format, also, exit_zero)
