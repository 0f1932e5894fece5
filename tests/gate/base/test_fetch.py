"""Fetch enough history into a shallow clone to compute the merge base."""

import pytest

from annocov.errors import AnnocovError
from annocov.gate.base.fetch import fetch_history
from annocov.gate.base.merge_base import find_merge_base

pytestmark = pytest.mark.xdist_group("gate-fetch")


@pytest.fixture(scope="module")
def origin(make_temp_project):
    """`work` and `main` diverge at `fork-point`. Both tips merge its parent `old`, which a shallow fetch gets first."""
    project = make_temp_project()
    for index in range(25):
        project.commit(message=f"early {index}")
    project.run_git("branch old")
    project.commit(message="fork point").run_git("tag fork-point")
    for branch in ("work", "main"):
        project.run_git(f"checkout -q -B {branch} fork-point")
        for index in range(4):
            project.commit(message=f"{branch} {index}")
        merge_commit = project.run_git(f"commit-tree -m merge-{branch} -p HEAD -p old HEAD^{{tree}}")
        project.run_git(f"reset -q {merge_commit}")
    return project


@pytest.fixture
def clone_branch(project, origin):
    def clone(branch, options="--depth=1"):
        project.run_git(f"clone -q --no-tags --single-branch {options} -b {branch} {origin.root.as_uri()} .")
        return project

    return clone


@pytest.mark.parametrize(("clone_options", "is_shallow"), [("--depth=1", "true"), ("", "false")])
def test_fetch_history_reaches_newest_common_commit(origin, clone_branch, set_github_event, clone_options, is_shallow):
    clone = clone_branch("work", clone_options)
    set_github_event(ref="refs/heads/work", repository={"default_branch": "main"})
    fetch_history(clone.root, None)
    assert find_merge_base(clone.root, None)[0] == origin.run_git("rev-parse fork-point")
    assert clone.run_git("rev-parse --is-shallow-repository") == is_shallow


def test_fetch_history_deepens_minimally_for_merge_group(origin, clone_branch, set_github_event):
    clone, base_commit = clone_branch("old"), origin.run_git("rev-parse old~1")
    set_github_event(merge_group={"base_sha": base_commit})
    fetch_history(clone.root, None)
    assert find_merge_base(clone.root, None)[0] == base_commit
    assert clone.run_git("rev-list --count HEAD") == "3"


@pytest.mark.parametrize(
    ("previous_tip", "expected_ref"),
    [pytest.param("main~3", "main~3", id="fast-forward"), pytest.param("work", "fork-point", id="force push")],
)
def test_fetch_history_reaches_base_of_default_branch_push(
    origin, clone_branch, set_github_event, previous_tip, expected_ref
):
    clone = clone_branch("main")
    set_github_event(before=origin.run_git(f"rev-parse {previous_tip}"))
    fetch_history(clone.root, None)
    assert find_merge_base(clone.root, None)[0] == origin.run_git(f"rev-parse {expected_ref}")


def test_fetch_history_needs_no_remote_when_clone_contains_base(origin, clone_branch, set_github_event):
    clone = clone_branch("old", "--depth=5")
    clone.run_git("remote remove origin")
    set_github_event(before=origin.run_git("rev-parse old~2"))
    fetch_history(clone.root, None)
    assert clone.run_git("rev-list --count HEAD") == "5"


def test_fetch_history_rejects_missing_or_invalid_branch(clone_branch):
    clone = clone_branch("work")
    with pytest.raises(AnnocovError, match=r"(?s)cannot fetch.*origin/nowhere.*fetch-depth: 0"):
        fetch_history(clone.root, "nowhere")
    with pytest.raises(AnnocovError, match="not a valid branch name"):
        fetch_history(clone.root, "*")
