"""The command-line entry point. Commands import their dependencies lazily."""

import io
import sys
from typing import Annotated, NoReturn

import typer

from annocov.cli import (
    action,
    badge,
    baseline,
    check,
    draft,
    examples,
    explain,
    history,
    html,
    lint,
    next_task,
    report,
    status,
    tasks,
    trace,
    verify,
)
from annocov.cli.help import AnnocovCommand, AnnocovGroup
from annocov.errors import AnnocovError
from annocov.version import __version__
lazy from annocov.render.escaping import escape_terminal

app = typer.Typer(
    cls=AnnocovGroup,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command("status")(status.run_status_command)
app.command("report")(report.run_report_command)
app.command("next-task")(next_task.run_next_task_command)
app.command("draft")(draft.run_draft_command)
app.command("trace", context_settings={"allow_interspersed_args": False})(trace.run_trace_command)
app.command("verify")(verify.run_verify_command)
app.command("examples")(examples.run_examples_command)
app.command("lint")(lint.run_lint_command)
app.command("explain")(explain.run_explain_command)
app.command("check")(check.run_check_command)
app.command("action")(action.run_action_command)
app.command("baseline")(baseline.run_baseline_command)
app.command("html")(html.run_html_command)
app.command("history")(history.run_history_command)
app.command("badge")(badge.run_badge_command)
app.add_typer(tasks.app, name="tasks", cls=AnnocovGroup)
for _command in (*app.registered_commands, *tasks.app.registered_commands):
    _command.cls = AnnocovCommand


def _show_version(requested: bool) -> None:
    if requested:
        print(f"annocov {__version__}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Take a Python library from untyped to typed, and keep it there.

    A slot is a parameter or a return type. A gap is a function with an unannotated slot.

    Exit codes: 0 for success; 1 for findings, a missed threshold or an unreadable file; 2 for a usage,
    configuration or internal error.
    """


def _exit_with_error(message: str) -> NoReturn:
    for line in f"error: {message}".split("\n"):
        print(escape_terminal(line), file=sys.stderr)
    sys.exit(2)


def main(arguments: list[str]) -> None:
    sys.setrecursionlimit(10_000)  # `__all__` may be derived through a long chain of modules
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(arguments, prog_name="annocov")
    except AnnocovError as error:
        _exit_with_error(str(error))
    except OSError as error:
        prefix = f"{error.filename}: " if error.filename else ""
        _exit_with_error(f"{prefix}{error.strerror or error}")
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(2)  # Python's default of 1 would mean findings
