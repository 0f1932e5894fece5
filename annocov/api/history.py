"""`history`: measure past commits."""

from annocov.api.session import Session
from annocov.errors import AnnocovError
from annocov.findings import FileIssue
from annocov.history import HistoryPoint, SamplingInterval, measure_commits, select_commits
from annocov.source.git import is_shallow_clone, require_repository, resolve_commit


def measure_history(
    session: Session, *, every: SamplingInterval, since: str | None
) -> tuple[list[HistoryPoint], list[FileIssue]]:
    """Return the history points, oldest first, and warnings about incomplete data."""
    root = session.root
    require_repository(root, "`annocov history` measures the commits of a git repository.")
    commits = select_commits(root, every, since) if resolve_commit(root, "HEAD") else []
    points = measure_commits(session.project, commits, session.scope)
    if not points:
        kind = "tag" if every == "tag" else "commit"
        since_suffix = f" since {since}" if since else ""
        raise AnnocovError(f"found no {kind} with Python files{since_suffix}")
    warnings = []
    if is_shallow_clone(root):
        warnings.append(FileIssue(".", "this clone is shallow; run `git fetch --unshallow` to measure older commits"))
    last_commit_by_path = {path: point.commit.id for point in points for path in point.unreadable_paths}
    for path, commit in last_commit_by_path.items():
        warnings.append(FileIssue(path, f"cannot be read at {commit[:10]}, so that commit's counts omit it"))
    return points, warnings
