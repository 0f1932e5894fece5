"""`annocov check`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from annocov.cli import options
from annocov.cli.formats import FindingsFormat
from annocov.cli.output import exit_with_findings, open_session
lazy from annocov.api.check import check_gate


def run_check_command(
    paths: options.Paths = None,
    base: Annotated[
        str | None,
        Option(
            metavar="REF", help="Compare with the merge base of HEAD and REF. Default: CI's base or the default branch."
        ),
    ] = None,
    baseline: Annotated[
        Path | None, Option(metavar="FILE", help="Compare with a file that `annocov baseline` wrote.")
    ] = None,
    annotations_only: Annotated[
        bool, Option("--annotations-only", help="Also fail on any change of run-time behaviour.")
    ] = False,
    tasks: Annotated[
        list[str] | None,
        Option("--task", metavar="ID", help="Also require that this task is done, and that only its files changed."),
    ] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="Like --task, for each task id in this PR title.")] = None,
    scope: options.Scope = None,
    strict: options.Strict = None,
    fail_under: options.FailUnder = None,
    no_verify: options.NoVerify = False,
    no_examples: options.NoExamples = False,
    tests: options.Tests = None,
    standalone: options.Standalone = None,
    mypy_config: options.MypyConfig = None,
    python: options.Python = None,
    output_format: options.Findings = FindingsFormat.text,
    also: options.Also = None,
    exit_zero: options.ExitZero = False,
    no_cache: options.NoCache = False,
) -> None:
    """Fail if a change makes the typing worse. Existing gaps pass."""
    overrides = options.build_mypy_overrides(standalone, mypy_config, python)
    with open_session(
        paths, no_cache, also, baseline, scope=scope, strict=strict, fail_under=fail_under, tests=tests, **overrides
    ) as session:
        result = check_gate(
            session,
            base=base,
            baseline=baseline,
            verify=not no_verify,
            examples=not no_examples,
            annotations_only=annotations_only,
            tasks=tasks or (),
            title=title,
        )
    exit_with_findings(session, result, output_format, also, exit_zero)
