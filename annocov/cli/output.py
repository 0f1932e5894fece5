"""Open the project for a command, print its results, and choose the exit code."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import typer

from annocov.cli.color import highlight_findings
from annocov.cli.formats import FindingsFormat
from annocov.cli.output_files import OutputFile, validate_output_files
lazy from annocov.api.session import Session, open_project
lazy from annocov.findings import FileIssue
lazy from annocov.jobs.progress import track_progress
lazy from annocov.render.table import format_file_issues
lazy from annocov.results import CheckResult, Summary
lazy from annocov.source.edits import write_file
lazy from annocov.source.git import get_project_prefix


@contextmanager
def open_session(
    paths: list[Path] | None,
    no_cache: bool,
    also: list[OutputFile] | None = None,
    baseline: Path | None = None,
    **overrides: Any,
) -> Iterator[Session]:
    """Open the project, and show progress on a terminal until the block ends. Print only after the block."""
    with (
        track_progress("Analyzing the project", None, is_enabled=True),
        open_project(paths or (), cache=not no_cache, progress=True, **overrides) as session,
    ):
        if also:
            validate_output_files(also, session, baseline)
        yield session


def write_output(content: str | bytes, file: Path | None = None) -> None:
    """Write `content` to `file`, or to stdout. A broken pipe does not change the exit code."""
    is_file_output = file is not None and str(file) != "-"
    if isinstance(content, str) and not is_file_output:
        content = highlight_findings(content, sys.stdout)
    data = content if isinstance(content, bytes) else f"{content}\n".encode(errors="backslashreplace")
    if file and is_file_output:
        write_file(file, data)
        return
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # prevents another flush error at exit
        if not isinstance(error, BrokenPipeError):
            raise


def print_stderr(*lines: str) -> None:
    for line in lines:
        print(highlight_findings(line, sys.stderr), file=sys.stderr)


def exit_command(
    errors: Sequence[FileIssue] = (), warnings: Sequence[FileIssue] = (), failed: bool = False
) -> NoReturn:
    print_stderr(*format_file_issues(errors, warnings))
    raise typer.Exit(1 if failed or errors else 0)


def _render_result(session: Session, result: CheckResult[Summary], output_format: FindingsFormat) -> str:
    if output_format.is_for_ci:
        return output_format.render(result, get_project_prefix(session.root))
    return output_format.render(result)


def exit_with_findings(
    session: Session,
    result: CheckResult[Summary],
    output_format: FindingsFormat,
    also: list[OutputFile] | None,
    exit_zero: bool,
) -> NoReturn:
    text = _render_result(session, result, output_format)
    if output_format is FindingsFormat.text and result.patch is not None:
        write_output(result.patch)
        print_stderr(text)
    else:
        write_output(text)
    for output in also or ():
        write_output(_render_result(session, result, output.output_format), output.path.absolute())
    exit_command(warnings=result.warnings, failed=bool(result.findings or result.patch) and not exit_zero)
