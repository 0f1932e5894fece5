"""`annocov trace`."""

import signal
from typing import Annotated, NoReturn
lazy import resource

from typer import Argument, Exit, Option

from annocov.cli import options
from annocov.cli.output import print_stderr
lazy from annocov.api.session import open_project
lazy from annocov.api.trace import record_trace
lazy from annocov.render.trace import format_trace_result


def _exit_by_signal(signal_number: int) -> NoReturn:
    """End as the command did, so that a shell sees the signal. A core dump would overwrite the command's."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if signal_number != signal.SIGKILL:
        signal.signal(signal_number, signal.SIG_DFL)
    signal.raise_signal(signal_number)
    raise Exit(128 + signal_number)


def run_trace_command(
    command: Annotated[list[str], Argument(metavar="-- COMMAND...", help="The command to run, such as pytest.")],
    append: Annotated[bool, Option("--append", help="Add to the existing trace.")] = False,
    no_cache: options.NoCache = False,
) -> None:
    """Run a command, such as the tests, and record argument and return types."""
    # `open_session` would draw its progress line over the command's output.
    with open_project(cache=not no_cache, progress=True) as session:
        result = record_trace(session, command, append=append)
    print_stderr(*format_trace_result(result))
    if result.exit_code < 0:
        _exit_by_signal(-result.exit_code)
    raise Exit(result.exit_code)
