"""Select the base revision from `--base`, the CI environment or the default branch."""

import pytest

from annocov.errors import AnnocovError
from annocov.gate.base.merge_base import find_merge_base
from tests.gate.commands import NO_MYPY, start_branch

pytestmark = pytest.mark.xdist_group("gate-merge-base")

PUSH_EVENT = {"repository": {"default_branch": "main"}, "before": "work~1"}
# Each value is the environment variables, the GitHub event, and the expected base ref.
ENVIRONMENT_CASES = {
    "newest ref of the default branch": ({}, None, "main"),
    "GitHub pull request": ({"GITHUB_BASE_REF": "release"}, None, "origin/release"),
    "GitHub pull request from a fork with the same branch name": (
        {"GITHUB_BASE_REF": "work"},
        {"pull_request": {"head": {"repo": {"id": 2}}, "base": {"repo": {"id": 1}, "sha": "work~1"}}},
        "work~1",
    ),
    "GitHub merge queue": ({}, {"merge_group": {"base_sha": "work~1"}}, "work~1"),
    "GitHub push to a branch": ({}, PUSH_EVENT | {"ref": "refs/heads/work"}, "main"),
    "GitHub push to the default branch": ({}, PUSH_EVENT | {"ref": "refs/heads/main"}, "work~1"),
    "GitHub first push": ({}, {"before": "0" * 40}, "main"),
    "GitLab merge request": ({"CI_MERGE_REQUEST_DIFF_BASE_SHA": "work~1"}, None, "work~1"),
    "GitLab merged results": (
        {"CI_MERGE_REQUEST_TARGET_BRANCH_SHA": "work~1", "CI_MERGE_REQUEST_DIFF_BASE_SHA": "main"},
        None,
        "work~1",
    ),
    "GitLab target branch": ({"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "release"}, None, "origin/release"),
    "GitLab branch": ({"CI_DEFAULT_BRANCH": "release"}, None, "origin/release"),
    "GitLab default branch": (
        {"CI_DEFAULT_BRANCH": "main", "CI_COMMIT_BRANCH": "main", "CI_COMMIT_BEFORE_SHA": "work~1"},
        None,
        "work~1",
    ),
}


@pytest.fixture(scope="module")
def linear_repository(make_temp_project):
    """Four consecutive commits: `origin/main`, `main`, `origin/release` and `work`."""
    project = make_temp_project().commit(message="first").commit(message="second")
    project.run_git("update-ref refs/remotes/origin/main main~1")
    project.run_git("checkout -q -b work")
    project.commit(message="third").commit(message="fourth")
    project.run_git("update-ref refs/remotes/origin/release work~1")
    return project


@pytest.fixture
def diverged_repository(project):
    """`main`, `work` and `other` are each one commit ahead of `origin/main`. The commit on `main` adds a gap."""
    project.commit({"m.py": ""}).run_git("update-ref refs/remotes/origin/main HEAD")
    for branch in ("other", "work"):
        project.run_git(f"checkout -q -b {branch} main")
        project.commit({f"{branch}.py": ""})
    project.run_git("checkout -q main")
    project.commit({"m.py": "def theirs(x): ..."}).run_git("checkout -q work")
    return project


@pytest.mark.parametrize("case_name", list(ENVIRONMENT_CASES))
def test_merge_base_is_detected_from_environment(linear_repository, monkeypatch, set_github_event, case_name):
    variables, event, expected_ref = ENVIRONMENT_CASES[case_name]
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    if event:
        set_github_event(**event)
    expected_commit = linear_repository.run_git(f"rev-parse {expected_ref}")
    assert find_merge_base(linear_repository.root, None) == (expected_commit, expected_ref)


@pytest.mark.parametrize(("ref", "expected_ref"), [("main", "main"), ("release", "origin/release")])
def test_merge_base_resolves_local_or_remote_branch(linear_repository, ref, expected_ref):
    assert find_merge_base(linear_repository.root, ref)[1] == expected_ref


def test_merge_base_is_first_parent_of_github_test_merge(project, monkeypatch):
    start_branch(project, {}).commit(message="work").run_git("checkout -q --detach main")
    project.run_git("merge -q --no-ff --no-edit work")
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    monkeypatch.setenv("GITHUB_REF", "refs/pull/1/merge")
    assert find_merge_base(project.root, None)[1] == "main"
    monkeypatch.setenv("GITHUB_SHA", project.run_git("rev-parse HEAD"))
    assert find_merge_base(project.root, None)[1] == "HEAD^1"


def test_merge_base_is_last_pushed_commit_when_on_default_branch(project):
    project.commit().commit().run_git("branch -m stable")
    with pytest.raises(AnnocovError, match=r"no default branch.*--base REF"):
        find_merge_base(project.root, None)
    project.run_git("update-ref refs/remotes/origin/stable HEAD~1")
    project.run_git("symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/stable")
    assert find_merge_base(project.root, None) == (project.run_git("rev-parse HEAD~1"), "origin/stable")


@pytest.mark.parametrize("branch", ["master", "trunk", "develop"])
def test_merge_base_recognizes_conventional_default_branch(project, branch):
    project.commit().run_git(f"branch -m {branch}")
    assert find_merge_base(project.root, None)[1] == branch


def test_merge_base_uses_configured_default_branch_when_it_is_ahead(project):
    project.commit().run_git("branch -m stable")
    project.run_git("config init.defaultBranch stable")
    project.commit(message="later").run_git("checkout -q -b work stable~1")
    assert find_merge_base(project.root, None) == (project.run_git("rev-parse work"), "stable")


def test_merge_base_rejects_unrelated_or_unknown_ref(project):
    project.commit().run_git("checkout -q --orphan unrelated")
    project.commit(message="unrelated")
    with pytest.raises(AnnocovError, match=r"HEAD and main have no commit in common\. Specify another"):
        find_merge_base(project.root, "main")
    with pytest.raises(AnnocovError, match=r"cannot find the base 'nowhere'\. Fetch it"):
        find_merge_base(project.root, "nowhere")


@pytest.mark.parametrize("ref", [None, "main"])
@pytest.mark.parametrize("has_event", [True, False])
def test_merge_base_requires_pull_request_checkout(project, monkeypatch, set_github_event, ref, has_event):
    head_commit = start_branch(project, {}).commit(message="work").run_git("rev-parse HEAD")
    base_commit = project.run_git("rev-parse main")
    if has_event:
        set_github_event(pull_request={"head": {"sha": head_commit}})
    monkeypatch.setenv("GITHUB_EVENT_NAME", "pull_request_target")
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    monkeypatch.setenv("GITHUB_SHA", base_commit)
    assert find_merge_base(project.root, ref) == (base_commit, "main")
    project.run_git("checkout -q --detach main")
    with pytest.raises(AnnocovError, match=r"(?s)pull_request_target.*pull_request\.head\.sha"):
        find_merge_base(project.root, ref)
    project.run_git("merge -q --no-ff --no-edit work")
    assert find_merge_base(project.root, ref) == (base_commit, "main")


@pytest.mark.parametrize(
    ("merged_branches", "expected_ref"), [("main", "main"), ("other main", "main"), ("other", "main~1")]
)
def test_merge_base_includes_merge_heads_when_merge_is_in_progress(diverged_repository, merged_branches, expected_ref):
    diverged_repository.run_git(f"merge -q --no-commit {merged_branches}")
    expected_commit = diverged_repository.run_git(f"rev-parse {expected_ref}")
    assert find_merge_base(diverged_repository.root, None)[0] == expected_commit


def test_merge_base_includes_merged_branch_when_run_from_pre_merge_commit_hook(diverged_repository):
    project, hook_path = diverged_repository, ".git/hooks/pre-merge-commit"
    project.write({hook_path: f"#!/bin/sh\n'{project.command[0]}' check {NO_MYPY} > .git/hook-output"})
    (project.root / hook_path).chmod(0o755)
    project.run_git("merge -q --no-edit main")
    assert project.run_git("rev-parse main")[:10] in project.read(".git/hook-output")
