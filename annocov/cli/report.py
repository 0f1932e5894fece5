"""`annocov report`."""

from typing import Annotated, Literal

from typer import Option

from annocov.cli import options
from annocov.cli.formats import ReportFormat
from annocov.cli.output import exit_command, open_session, print_stderr, write_output
lazy from annocov.api.next_step import suggest_report_step
lazy from annocov.api.report import measure, measure_summary
lazy from annocov.coverage.models import check_threshold
lazy from annocov.render.report import ReportViewOptions


def run_report_command(
    paths: options.Paths = None,
    by: Annotated[
        Literal["package", "file", "task", "function"] | None,
        Option(case_sensitive=False, help="What each row represents. Default: an overview that fits the screen."),
    ] = None,
    tasks: options.Tasks = None,
    scope: options.Scope = None,
    show_missing: Annotated[bool, Option("--show-missing", help="List the unannotated slots and variables.")] = False,
    skip_covered: Annotated[bool, Option("--skip-covered", help="Omit rows that are complete.")] = False,
    sort: Annotated[
        Literal["name", "coverage", "gaps", "size"] | None, Option(case_sensitive=False, help="The order of the rows.")
    ] = None,
    fail_under: options.FailUnder = None,
    strict: options.Strict = None,
    output_format: Annotated[ReportFormat, options.FORMAT_OPTION] = ReportFormat.table,
    no_cache: options.NoCache = False,
) -> None:
    """Show coverage by package, file, task or function."""
    with open_session(paths, no_cache, scope=scope, strict=strict, fail_under=fail_under) as session:
        if tasks or show_missing or by == "function" or output_format is ReportFormat.json:
            result = measure(session, by=by, tasks=tasks or (), skip_covered=skip_covered, sort=sort)
        else:
            result = measure_summary(session, by=by, skip_covered=skip_covered, sort=sort)
    threshold_error = None
    if result.total.functions or not result.errors:
        threshold_error = check_threshold(result.total, session.project.settings.fail_under)
    write_output(
        output_format.render(
            result, ReportViewOptions(show_missing, fit_screen=not (by or tasks), preserve_order=bool(sort))
        )
    )
    is_overview = not (paths or by or tasks or show_missing) and output_format is ReportFormat.table
    if is_overview and (step := suggest_report_step(session, result.total)):
        write_output(f"Next: {step}")
    if threshold_error:
        print_stderr(f"fail-under: {threshold_error}")
    exit_command(result.errors, result.warnings, failed=bool(threshold_error))
