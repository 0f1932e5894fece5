"""`annocov tasks ...`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from annocov.cli import options
from annocov.cli.formats import BoardFormat
from annocov.cli.output import exit_command, open_session, print_stderr, write_output
lazy from annocov.api import github, planning, tasks
lazy from annocov.api.github import publish_board
lazy from annocov.api.tasks import claim_tasks, get_task_details, release_tasks
lazy from annocov.campaign.claims import ClaimRejectedError
lazy from annocov.render.escaping import escape_terminal, format_versioned_json
lazy from annocov.render.registry_updates import (
    render_import_json,
    render_import_text,
    render_plan_json,
    render_plan_text,
    render_sync_json,
    render_sync_text,
)
lazy from annocov.render.tasks import (
    render_status_changes,
    render_task_json,
    render_task_list_json,
    render_task_list_text,
    render_task_text,
)

app = Typer(no_args_is_help=True, rich_markup_mode=None, help="Run a campaign: plan, claim, sync and publish tasks.")

Ids = Annotated[list[str], Argument(metavar="ID", help="Task ids, such as B-28.")]
_GOAL_HELP = "The kind of work: annotations, variables, verify, mypy, examples, or a lint rule."
Repo = Annotated[
    str | None, Option(metavar="OWNER/NAME", help="The GitHub repository. Default: that of the last sync.")
]
Issue = Annotated[
    int | None, Option(metavar="NUMBER", min=1, help="The tracking issue. Default: that of the last sync.")
]
ApiUrl = Annotated[
    str | None,
    Option(metavar="URL", help="The base URL of GitHub's API. Default: GITHUB_API_URL, else api.github.com."),
]


@app.command("plan")
def run_plan_command(
    paths: options.Paths = None,
    scope: options.Scope = None,
    goal: Annotated[
        str | None, Option(metavar="NAME", help=f"{_GOAL_HELP} Default: annotations and variables.")
    ] = None,
    max_size: Annotated[
        int,
        Option(min=1, metavar="COUNT", help="Split a file with more than COUNT functions and variables to annotate."),
    ] = 40,
    dry_run: options.DryRun = False,
    output_format: options.TextOrJson = "text",
    no_cache: options.NoCache = False,
) -> None:
    """Create tasks for unannotated functions and variables that no task covers."""
    with open_session(paths, no_cache, scope=scope) as session:
        result = planning.plan_campaign(session, goal=goal, max_size=max_size, dry_run=dry_run)
    write_output(render_plan_json(result) if output_format == "json" else render_plan_text(result, dry_run))
    exit_command(result.errors)


@app.command("list")
def run_list_command(
    paths: options.Paths = None,
    status: Annotated[
        Literal["open", "blocked", "claimed", "review", "done", "missing", "dropped"] | None,
        Option(case_sensitive=False, help="Only tasks with this status."),
    ] = None,
    batch: options.Batch = None,
    user: Annotated[str | None, Option(metavar="NAME", help="Only tasks assigned to this user.")] = None,
    output_format: options.TextOrJson = "text",
    no_cache: options.NoCache = False,
) -> None:
    """List the tasks with their status."""
    with open_session(paths, no_cache) as session:
        states = tasks.list_tasks(session, status=status, batch=batch, user=user)
    write_output(render_task_list_json(states) if output_format == "json" else render_task_list_text(states))
    exit_command(session.project.errors)


@app.command("show")
def run_show_command(
    task: Annotated[str, Argument(metavar="ID", help="A task id, such as B-28.")],
    output_format: options.TextOrJson = "text",
    no_cache: options.NoCache = False,
) -> None:
    """Show a task and its remaining work."""
    with open_session(None, no_cache) as session:
        details = get_task_details(session, task)
    write_output(render_task_json(details) if output_format == "json" else render_task_text(details))


def _update_claims(
    action: Literal["claim", "release"],
    ids: list[str],
    user: str | None,
    output_format: options.TextOrJson,
    no_cache: bool,
) -> None:
    update = claim_tasks if action == "claim" else release_tasks
    try:
        with open_session(None, no_cache) as session:
            states = update(session, ids, user)
    except ClaimRejectedError as error:
        print_stderr(escape_terminal(f"refused: {error}"))
        exit_command(failed=True)
    write_output(render_task_list_json(states) if output_format == "json" else render_status_changes(states))


@app.command("claim")
def run_claim_command(
    ids: Ids, user: options.User = None, output_format: options.TextOrJson = "text", no_cache: options.NoCache = False
) -> None:
    """Claim tasks. Exits 1 if someone else has claimed one."""
    _update_claims("claim", ids, user, output_format, no_cache)


@app.command("release")
def run_release_command(
    ids: Ids,
    user: Annotated[str | None, Option(metavar="NAME", help="Fail unless this user claimed the tasks.")] = None,
    output_format: options.TextOrJson = "text",
    no_cache: options.NoCache = False,
) -> None:
    """Release claimed tasks, so that others can claim them."""
    _update_claims("release", ids, user, output_format, no_cache)


@app.command("import")
def run_import_command(
    file: Annotated[Path, Argument(metavar="FILE", help="A Markdown or CSV tracking table.")],
    goal: Annotated[str, Option(metavar="NAME", help=_GOAL_HELP)] = "annotations",
    encoding: Annotated[str, Option(metavar="NAME", help="The file's encoding, such as gb18030 or utf-16.")] = "utf-8",
    dry_run: options.DryRun = False,
    output_format: options.TextOrJson = "text",
    no_cache: options.NoCache = False,
) -> None:
    """Import tasks from a Markdown or CSV tracking table."""
    with open_session(None, no_cache) as session:
        result = planning.import_table(session, file, goal=goal, encoding=encoding, dry_run=dry_run)
    write_output(render_import_json(result) if output_format == "json" else render_import_text(result, dry_run))


@app.command("sync")
def run_sync_command(
    repo: Repo = None,
    issue: Issue = None,
    api_url: ApiUrl = None,
    dry_run: options.DryRun = False,
    output_format: options.TextOrJson = "text",
    no_cache: options.NoCache = False,
) -> None:
    """Record merged work from git, and claims and open PRs from GitHub."""
    with open_session(None, no_cache) as session:
        result = github.sync_tasks(session, repo=repo, issue=issue, api_url=api_url, dry_run=dry_run)
    write_output(render_sync_json(result) if output_format == "json" else render_sync_text(result, dry_run))


@app.command("board")
def run_board_command(
    publish: Annotated[bool, Option("--publish", help="Write the board to the tracking issue on GitHub.")] = False,
    repo: Repo = None,
    issue: Issue = None,
    api_url: ApiUrl = None,
    output_format: Annotated[BoardFormat, options.FORMAT_OPTION] = BoardFormat.markdown,
    no_cache: options.NoCache = False,
) -> None:
    """Print the task board, or publish it to the tracking issue."""
    with open_session(None, no_cache) as session:
        if publish:
            reference, changed = publish_board(session, repo=repo, issue=issue, api_url=api_url)
            text = f"Published the board to {reference}." if changed else f"The board in {reference} is up to date."
            if output_format is BoardFormat.json:
                text = format_versioned_json(issue=reference, changed=changed)
        else:
            text = output_format.render(session.require_campaign())
    write_output(text)
    exit_command(session.project.errors)
