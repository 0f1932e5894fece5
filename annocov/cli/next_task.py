"""`annocov next-task`."""

from typing import Annotated, Literal

from typer import Option

from annocov.cli import options
from annocov.cli.output import exit_command, open_session, write_output
lazy from annocov.api.tasks import select_next_tasks
lazy from annocov.render.tasks import render_next_tasks_json, render_next_tasks_text


def run_next_task_command(
    paths: options.Paths = None,
    size: Annotated[
        Literal["small", "medium", "large"] | None, Option(case_sensitive=False, help="Only tasks of this size.")
    ] = None,
    batch: options.Batch = None,
    count: Annotated[int, Option(min=1, metavar="NUMBER", help="The number of tasks to show.")] = 1,
    claim: Annotated[bool, Option("--claim", help="Also claim the tasks that are shown.")] = False,
    user: options.User = None,
    output_format: options.TextOrJson = "text",
    no_cache: options.NoCache = False,
) -> None:
    """Show the highest-priority open task and its remaining work."""
    with open_session(paths, no_cache) as session:
        result = select_next_tasks(session, size=size, batch=batch, count=count, claim=claim, user=user)
    write_output(render_next_tasks_json(result) if output_format == "json" else render_next_tasks_text(result))
    exit_command(session.project.errors)
