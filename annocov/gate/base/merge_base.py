"""Find the commit that a change is compared with."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from annocov.errors import AnnocovError
from annocov.gate.base.ci_providers import detect_ci_base, require_pull_request_checkout
from annocov.source.git import (
    is_in_repository,
    is_shallow_clone,
    query_git,
    require_repository,
    resolve_commit,
    run_git,
)

_SHALLOW_CLONE_HINT = (
    "This clone is shallow. Fetch its history: set `fetch-depth: 0` for actions/checkout or "
    "`GIT_DEPTH: 0` on GitLab, or run\n  git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'"
)


class NoBaseError(AnnocovError):
    """git works, but the repository has no commit to compare with."""


def _list_default_branch_names(root: Path) -> list[str]:
    if head := query_git(root, "symbolic-ref", "--short", "--quiet", "refs/remotes/origin/HEAD"):
        return [head.removeprefix("origin/")]
    return ["main", "master", query_git(root, "config", "init.defaultBranch") or "main", "trunk", "develop"]


def _find_default_branch_refs(root: Path) -> list[str]:
    """Return the remote and local refs of the default branch, so that one stale ref does not affect the base."""
    current_branch = query_git(root, "symbolic-ref", "--short", "--quiet", "HEAD")
    for branch in _list_default_branch_names(root):
        remote_refs = [ref for ref in (f"origin/{branch}", f"upstream/{branch}") if resolve_commit(root, ref)]
        if remote_refs and branch == current_branch:
            return remote_refs  # so that unpushed commits are checked
        if remote_refs or resolve_commit(root, branch):
            return [*remote_refs, branch]
    return []


def _find_base_refs(root: Path, ref: str | None) -> list[str]:
    if ref is None:
        ci_base = detect_ci_base(root)
        return list(ci_base.refs) if ci_base else _find_default_branch_refs(root)
    if not resolve_commit(root, ref) and resolve_commit(root, f"origin/{ref}"):
        return [f"origin/{ref}"]
    return [ref]


def _build_error(root: Path, message: str, hint: str) -> NoBaseError:
    return NoBaseError(f"{message}. {_SHALLOW_CLONE_HINT if is_shallow_clone(root) else hint}")


def resolve_refs(root: Path, refs: Sequence[str]) -> dict[str, str]:
    return {name: commit for name in refs if (commit := resolve_commit(root, name))}


def _list_merge_heads(root: Path) -> list[str]:
    """Return the commits in MERGE_HEAD, or in GITHEAD_* variables before it exists (in a pre-merge-commit hook)."""
    names = [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
    file = root / run_git(root, "rev-parse", "--git-path", "MERGE_HEAD").removesuffix("\n")
    if file.is_file():
        names = file.read_text("ascii").split()
    return list(resolve_refs(root, names).values())


def find_common_ancestor(root: Path, tips: Sequence[str]) -> str | None:
    """Return the latest ancestor that the next commit will share with any of `tips`."""
    parents = ["HEAD", *_list_merge_heads(root)]
    bases = [base for tip in tips if (base := query_git(root, "merge-base", tip, *parents))]
    if len(set(bases)) > 1:
        bases = run_git(root, "merge-base", "--independent", *bases).split()
    return bases[0] if bases else None


def find_merge_base(root: Path, ref: str | None) -> tuple[str, str]:
    """Return the merge base of HEAD and `ref` (default: the CI base or the default branch), and the ref's name."""
    require_repository(root, "Without git history, use `annocov baseline` and `annocov check --baseline FILE`.")
    require_pull_request_checkout(root)
    if not resolve_commit(root, "HEAD"):
        raise NoBaseError("the current branch has no commit yet, so it has no merge base. Check out the change.")
    refs = _find_base_refs(root, ref)
    if not refs:
        raise _build_error(root, "found no default branch to compare with", "Specify the base with --base REF.")
    commits = resolve_refs(root, refs)
    if not commits:
        raise _build_error(root, f"cannot find the base {refs[0]!r}", "Fetch it, or specify another with --base REF.")
    base = find_common_ancestor(root, list(commits.values()))
    if not base:
        raise _build_error(
            root, f"HEAD and {refs[0]} have no commit in common", "Specify another base with --base REF."
        )
    refs_at_base = [name for name, commit in commits.items() if commit == base]
    return base, (refs_at_base or list(commits))[0]


def find_optional_merge_base(root: Path) -> str | None:
    """Return the default merge base, or None if `root` has no repository or no such commit."""
    with suppress(NoBaseError):
        return find_merge_base(root, None)[0] if is_in_repository(root) else None
    return None


def find_base_revision(root: Path, ref: str | None) -> tuple[str, str]:
    """Return the result of `find_merge_base`, or the empty tree and its name before the first commit."""
    if ref in (None, "HEAD") and not resolve_commit(root, "HEAD") and is_in_repository(root):
        require_pull_request_checkout(root)
        if ref or not detect_ci_base(root):
            return run_git(root, "hash-object", "-t", "tree", os.devnull).strip(), "the empty tree"
    return find_merge_base(root, ref)
