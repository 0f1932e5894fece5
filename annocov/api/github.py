"""`tasks sync` and `tasks board --publish`: the commands that use the GitHub API."""

from annocov.api.session import Session
from annocov.campaign.commits import collect_task_commits
from annocov.campaign.github.client import MAX_ISSUE_BODY_LENGTH, GitHubClient
from annocov.campaign.github.snapshot import fetch_github_snapshot
from annocov.campaign.registry.models import Registry
from annocov.campaign.results import SyncResult
from annocov.campaign.sync import RegistrySynchronizer
from annocov.campaign.transaction import open_transaction
from annocov.errors import AnnocovError
from annocov.render.board import insert_board
from annocov.source.git import is_shallow_clone, require_repository


def _resolve_repo_and_issue(registry: Registry, repo: str | None, issue: int | None) -> tuple[str | None, int | None]:
    """Return `repo` and `issue`, defaulting to the values that the last sync stored in `registry`."""
    stored_repo, _, stored_issue = (registry.issue or "").partition("#")
    if issue is None and stored_issue.isdecimal() and repo in (None, stored_repo):
        issue = int(stored_issue)
    if issue and not (repo or stored_repo):
        raise AnnocovError("--issue needs --repo OWNER/NAME")
    return repo or stored_repo or None, issue


def sync_tasks(
    session: Session, *, repo: str | None, issue: int | None, api_url: str | None, dry_run: bool = False
) -> SyncResult:
    """Update the registry from git and GitHub. On failure it is unchanged, and the data fetched so far stays cached."""
    root, campaign = session.root, session.require_campaign()
    repo, issue = _resolve_repo_and_issue(campaign.registry, repo, issue)
    if not repo:
        require_repository(root, "`annocov tasks sync` needs the git history to find merged work.")
    commits = collect_task_commits(root, campaign.registry)
    snapshot = None
    if repo:
        with GitHubClient(repo, api_url) as client:
            snapshot = fetch_github_snapshot(client, campaign, repo, issue, commits)
    with open_transaction(session.project, session.scope_flag, dry_run=dry_run) as transaction:
        synchronizer = RegistrySynchronizer(transaction.before)
        synchronizer.apply_history(commits, snapshot)
        changes = synchronizer.changes
        transaction.edit(changes, settings=synchronizer.settings)
    warnings = synchronizer.warnings
    if is_shallow_clone(root):
        warnings = ["this clone is shallow, so older merges are not credited; run `git fetch --unshallow`", *warnings]
    is_complete = not (snapshot and snapshot.incomplete_reason)
    return SyncResult(transaction.before.registry, transaction.after.registry, changes, warnings, is_complete)


def publish_board(session: Session, *, repo: str | None, issue: int | None, api_url: str | None) -> tuple[str, bool]:
    """Write the board to `issue`. Return the issue's reference (`repo#issue`), and whether its body changed."""
    campaign = session.require_campaign()
    repo, issue = _resolve_repo_and_issue(campaign.registry, repo, issue)
    if not (repo and issue):
        raise AnnocovError("--publish needs --repo OWNER/NAME and --issue NUMBER")
    campaign.compute_states()  # before the fetch, so that a concurrent edit of the issue is not overwritten
    with GitHubClient(repo, api_url) as client:
        old_body = client.fetch_issue_body(issue)
        new_body = insert_board(old_body, campaign, MAX_ISSUE_BODY_LENGTH)
        is_changed = new_body.replace("\r\n", "\n") != old_body.replace("\r\n", "\n")
        if is_changed:
            client.update_issue_body(issue, new_body)
    return f"{repo}#{issue}", is_changed
