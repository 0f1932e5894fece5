"""Fetch enough history to determine the merge base."""

from pathlib import Path

from annocov.errors import AnnocovError
from annocov.gate.base.ci_providers import BaseRef, build_branch_ref, detect_ci_base
from annocov.gate.base.merge_base import find_common_ancestor, resolve_refs
from annocov.source.git import GitError, is_shallow_clone, query_git, run_git

_EXTRA_DEPTHS = (1, 16, 128, 1024)


def _has_reliable_merge_base(root: Path, base_ref: BaseRef) -> bool:
    """Return whether a merge base exists, and no shallow boundary after it can hide a later one."""
    tips = list(resolve_refs(root, base_ref.refs).values())
    merge_base = find_common_ancestor(root, tips)
    if merge_base is None:
        return False
    if tips == [merge_base] or not is_shallow_clone(root):
        return True
    return not run_git(root, "rev-list", "--max-parents=0", "HEAD", *tips, f"^{merge_base}", "--")


def _fetch_base(root: Path, base_ref: BaseRef, *options: str) -> None:
    # git does not deepen an up-to-date branch unless its commit is requested too.
    refspecs = list(resolve_refs(root, ("HEAD", base_ref.refs[0])).values())
    if base_ref.refspec:
        refspecs.append(base_ref.refspec)
    try:
        run_git(root, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *options, "--", "origin", *refspecs)
    except GitError as error:
        raise GitError(
            f"cannot fetch the history of the base {base_ref.refs[0]!r}: {error}\n"
            "Set `fetch-depth: 0` for actions/checkout, or let it keep its credentials."
        ) from None


def fetch_history(root: Path, branch: str | None) -> None:
    """Fetch the history of origin's `branch`, or else of the CI base. Never shorten the existing history."""
    if branch and query_git(root, "check-ref-format", f"refs/heads/{branch}") is None:
        raise AnnocovError(f"the base {branch!r} is not a valid branch name")
    base_ref = build_branch_ref(branch) if branch else detect_ci_base(root)
    if base_ref is None or _has_reliable_merge_base(root, base_ref):
        return
    if not is_shallow_clone(root):
        _fetch_base(root, base_ref)
        return
    depth = int(run_git(root, "rev-list", "--count", "HEAD", "--"))
    for option in (*(f"--depth={depth + extra}" for extra in _EXTRA_DEPTHS), "--unshallow"):
        _fetch_base(root, base_ref, option)
        if _has_reliable_merge_base(root, base_ref) or not is_shallow_clone(root):
            return
