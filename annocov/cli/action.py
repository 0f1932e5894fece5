"""`annocov action`."""

import shlex
import tempfile
import textwrap
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from annocov.errors import AnnocovError
lazy from annocov.api.action import prepare_job


def _split_arguments(arguments: str) -> list[str]:
    try:
        return shlex.split(arguments)
    except ValueError as error:
        raise AnnocovError(f"cannot split the input `args`: {error}") from None


def run_action_command(
    context: Context,
    summary: Annotated[
        Path, Option(metavar="FILE", envvar="GITHUB_STEP_SUMMARY", help="Append the summary to this file.")
    ],
    base: Annotated[
        str, Option(metavar="BRANCH", help="Compare with this branch of origin. Default: the event's base.")
    ] = "",
    title: Annotated[str, Option(metavar="TEXT", help="The PR's title. The tasks that it names must be done.")] = "",
    args: Annotated[str, Option(metavar="TEXT", help="Additional arguments for `annocov check`.")] = "",
) -> None:
    """Run the GitHub action: fetch the base, run `check` and write a summary."""
    with tempfile.TemporaryDirectory(prefix="annocov-") as directory, summary.open("ab") as stream:
        markdown_path = Path(directory, "summary.md")
        try:
            options = ["--format=github", f"--also=markdown={markdown_path}", *prepare_job(base or None, title)]
            context.find_root().command.main(["check", *options, *_split_arguments(args)], prog_name="annocov")
        except AnnocovError as error:
            text = f"**annocov could not check this change.**\n\n{textwrap.indent(str(error), '    ')}\n"
            stream.write(text.encode(errors="backslashreplace"))
            raise
        finally:  # `check` always raises SystemExit
            if markdown_path.exists():
                stream.write(markdown_path.read_bytes())
