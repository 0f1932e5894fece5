"""`annocov baseline`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from annocov.cli import options
from annocov.cli.output import exit_command, open_session, write_output
lazy from annocov.api.baseline import write_baseline
lazy from annocov.findings import pluralize
lazy from annocov.render.escaping import format_versioned_json

DEFAULT_BASELINE_FILE = "annocov-baseline.txt"


def run_baseline_command(
    paths: options.Paths = None,
    output: Annotated[
        Path | None,
        Option(metavar="FILE", help=f"The baseline to write. Default: {DEFAULT_BASELINE_FILE} in the project root."),
    ] = None,
    prune: Annotated[bool, Option("--prune", help="Only remove the entries that have been fixed.")] = False,
    scope: options.Scope = None,
    no_verify: options.NoVerify = False,
    no_examples: options.NoExamples = False,
    tests: options.Tests = None,
    standalone: options.Standalone = None,
    mypy_config: options.MypyConfig = None,
    python: options.Python = None,
    output_format: options.TextOrJson = "text",
    no_cache: options.NoCache = False,
) -> None:
    """Record the existing gaps and findings, for `check --baseline`."""
    with open_session(
        paths, no_cache, scope=scope, tests=tests, **options.build_mypy_overrides(standalone, mypy_config, python)
    ) as session:
        snapshot = write_baseline(
            session,
            output or session.root / DEFAULT_BASELINE_FILE,
            verify=not no_verify,
            examples=not no_examples,
            prune=prune,
        )
    path = str(output or DEFAULT_BASELINE_FILE)
    gaps = sum(1 for function in snapshot.functions if function.missing_slots)
    findings = sum(not record.is_mypy_error for record in snapshot.finding_records)
    if output_format == "json":
        write_output(format_versioned_json(path=path, summary={"gaps": gaps, "findings": findings}))
    else:
        write_output(f"Wrote {path}, which accepts {pluralize(gaps, 'gap')} and {pluralize(findings, 'finding')}.")
    exit_command(session.project.errors)
