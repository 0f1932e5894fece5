"""Detect the base revision from the environment of GitHub Actions or GitLab CI."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from annocov.errors import AnnocovError
from annocov.source.git import is_ancestor_of_head, resolve_commit, run_git


class BaseRef(NamedTuple):
    """A base revision: its local `refs`, and the `refspec` that fetches it, unless HEAD's history includes it."""

    refs: tuple[str, ...]
    refspec: str | None = None


def build_branch_ref(branch: str) -> BaseRef:
    return BaseRef((f"origin/{branch}", branch), f"+refs/heads/{branch}:refs/remotes/origin/{branch}")


def _build_commit_ref(commit: str | None) -> BaseRef | None:
    """Return None if `commit` is empty or all zeros, as on the first push of a branch."""
    return BaseRef((commit,), commit) if commit and commit.strip("0") else None


def _read_parents(root: Path) -> list[str]:
    """Parse the parents of HEAD from its object, since a shallow clone hides them from other commands."""
    header, _, _ = run_git(root, "cat-file", "commit", "HEAD").partition("\n\n")
    return [line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")]


def _read_github_event() -> dict[str, Any]:
    event: dict[str, Any] = {}
    with suppress(OSError, ValueError, KeyError):
        event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    return event


def _is_default_checkout(root: Path) -> bool:
    return resolve_commit(root, "HEAD") == os.environ.get("GITHUB_SHA")


def _is_github_test_merge(root: Path) -> bool:
    """Return whether HEAD is GitHub's test merge of a pull request, whose first parent is the base."""
    return (
        os.environ.get("GITHUB_REF", "").endswith("/merge")
        and _is_default_checkout(root)
        and len(_read_parents(root)) > 1
    )


def _contains_pull_request(root: Path) -> bool:
    head = _read_github_event().get("pull_request", {}).get("head", {}).get("sha")
    if head is None:
        return not _is_default_checkout(root)
    return head in _read_parents(root) or is_ancestor_of_head(root, head)


def require_pull_request_checkout(root: Path) -> None:
    """Raise if the checkout lacks the pull request, since the gate would then pass without checking it."""
    if os.environ.get("GITHUB_EVENT_NAME") == "pull_request_target" and not _contains_pull_request(root):
        raise AnnocovError(
            "this checkout does not contain the pull request: under pull_request_target, GitHub checks out "
            "the base. Run the gate `on: pull_request`. Or, if no step of this job builds or runs the pull "
            "request's code, give actions/checkout\n"
            "  ref: ${{ github.event.pull_request.head.sha }}\n"
            "  allow-unsafe-pr-checkout: true"
        )


def _detect_pull_request_base(root: Path, branch: str) -> BaseRef | None:
    if _is_github_test_merge(root):
        return BaseRef(("HEAD^1",))
    pull_request = _read_github_event().get("pull_request", {})
    head, base = pull_request.get("head", {}), pull_request.get("base", {})
    if head.get("repo") != base.get("repo") and base.get("sha"):
        # In a checkout of a fork, `branch` names the fork's branch, which may be the change itself.
        return _build_commit_ref(base["sha"])
    return build_branch_ref(branch)


def _detect_github_base(root: Path) -> BaseRef | None:
    if branch := os.environ.get("GITHUB_BASE_REF"):
        return _detect_pull_request_base(root, branch)
    event = _read_github_event()
    if merge_queue_base := event.get("merge_group", {}).get("base_sha"):
        return _build_commit_ref(merge_queue_base)
    default_branch = event.get("repository", {}).get("default_branch")
    if default_branch and event.get("ref") not in (None, f"refs/heads/{default_branch}"):
        return build_branch_ref(default_branch)
    return _build_commit_ref(event.get("before"))


def _detect_gitlab_base() -> BaseRef | None:
    variables = os.environ
    for name in ("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "CI_MERGE_REQUEST_DIFF_BASE_SHA"):
        if commit := variables.get(name):
            return _build_commit_ref(commit)
    branch = variables.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME") or variables.get("CI_DEFAULT_BRANCH")
    if branch and branch != variables.get("CI_COMMIT_BRANCH"):
        return build_branch_ref(branch)
    return _build_commit_ref(variables.get("CI_COMMIT_BEFORE_SHA"))


def detect_ci_base(root: Path) -> BaseRef | None:
    return _detect_github_base(root) or _detect_gitlab_base()
