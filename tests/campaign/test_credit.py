import re

import pytest

from tests.campaign.sync_commands import FILES, TYPED_SOURCE, UNTYPED_SOURCE, list_task_states, run_github_command

AUTHOR_OPTION = "--author='Alice <alice@example.com>'"
# One task per strategy: the subjects of the branch's commits, and the `git merge` options of a merge commit, or None.
MERGE_STRATEGIES = {
    "merge_from_repository": (["work"], "-m 'Merge pull request #{pr} from org/topic' -m '{title}'"),
    "merge_from_fork": (["work"], "-m 'Merge pull request #{pr} from a-team/topic' -m '{title}'"),
    "merge_with_pull_title": (["work"], "-m '{title} (#{pr})'"),
    "squash": (["{title} (#{pr})"], None),
    "rebase": (["{title}", "tidy"], None),
    "rebase_without_task_id": (["work"], None),
}
TASK_INDICES = range(1, len(MERGE_STRATEGIES) + 1)
STRATEGY_FILES = {f"m{index}.py": UNTYPED_SOURCE for index in TASK_INDICES}
STRATEGY_FILES["tasks.yaml"] = "version: 1\ntasks:\n" + "".join(
    f"- {{id: B-{index}, paths: m{index}.py}}\n" for index in TASK_INDICES
)
CREDITED_STATES = [("done", f"user-{index}", 10 + index) for index in TASK_INDICES]


def open_task_pulls(github):
    for index in TASK_INDICES:
        github.open_pull(10 + index, f"user-{index}", f"[Typing][B-{index}] Add", f"m{index}.py")


def merge_task_pulls(project, github, days_ago=0):
    for index, (subjects, merge_options) in enumerate(MERGE_STRATEGIES.values(), 1):
        fields = {"pr": 10 + index, "title": f"[Typing][B-{index}] Add"}
        base_commit = project.run_git("rev-parse HEAD")
        project.run_git(f"checkout -q -b topic-{index}")
        for subject in subjects:
            project.commit({f"m{index}.py": TYPED_SOURCE}, subject.format(**fields), AUTHOR_OPTION)
        project.run_git("checkout -q main")
        project.run_git(
            f"merge -q topic-{index} " + (f"--no-ff {merge_options.format(**fields)}" if merge_options else "")
        )
        github.merge_pull(
            10 + index, *project.run_git(f"rev-list --reverse {base_commit}..").split(), days_ago=days_ago
        )


def collect_mentions(project):
    return set(re.findall(r"@([\w-]+)", project.run("tasks board").stdout))


@pytest.mark.parametrize("first_sync", ["while_open", "before_opening", "never", "git_only"])
def test_sync_credits_pull_author_for_every_merge_strategy(project, github, first_sync):
    project.commit(STRATEGY_FILES)
    github.open_pull(1, "someone", "Unrelated", "README.md")
    if first_sync == "before_opening":
        run_github_command(project, github, "sync")
    open_task_pulls(github)
    if first_sync == "while_open":
        run_github_command(project, github, "sync")
    merge_task_pulls(project.commit(), github)
    if first_sync == "git_only":
        project.run("tasks sync")
        assert [assignee for _, assignee, _ in list_task_states(project)] == ["Alice"] * 5 + [None]
        assert collect_mentions(project) == set()
    run_github_command(project, github, "sync")
    assert list_task_states(project) == CREDITED_STATES
    assert collect_mentions(project) == {f"user-{index}" for index in TASK_INDICES}
    github.requests.clear()
    assert "up to date" in run_github_command(project, github, "sync")
    assert {path for _, path in github.requests} == {"issues/1/comments", "pulls"}


def test_sync_finds_pulls_by_commit_when_older_than_pull_list(project, github):
    open_task_pulls(github)
    merge_task_pulls(project.commit(STRATEGY_FILES), github, days_ago=30)
    for pull_number in (1, 2):
        github.open_pull(pull_number, "someone", "Unrelated", days_ago=10)
    run_github_command(project, github, "sync")
    assert list_task_states(project)[:5] == CREDITED_STATES[:5]


def test_sync_does_not_replace_claimant_with_inferred_author(project, github):
    project.commit(STRATEGY_FILES).run("tasks claim B-1 B-2 B-3 B-4 B-5 --user @user-a")
    open_task_pulls(github)
    merge_task_pulls(project.commit(), github)
    project.run("tasks sync")
    assert [assignee for _, assignee, _ in list_task_states(project)[:5]] == ["user-a"] * 5
    assert collect_mentions(project) == {"user-a"}


def test_sync_corrects_credit_unless_assignee_is_explicit_login(project, github):
    project.commit(FILES).commit({"m1.py": TYPED_SOURCE, "m2.py": TYPED_SOURCE}, "[B-1/2] Add (#12)")
    commit = project.run_git("rev-parse HEAD")
    github.open_pull(12, "user-a", "[B-1/2] Add", "m1.py", "m2.py")
    github.merge_pull(12, commit)
    task_prefixes = [
        f"- {{id: B-{index}, paths: m{index}.py, pr: 12, merged: '{commit[:12]}', assignee: " for index in (1, 2)
    ]
    project.write({"tasks.yaml": f"version: 1\ntasks:\n{task_prefixes[0]}org}}\n{task_prefixes[1]}'@helper'}}\n"})
    assert collect_mentions(project) == {"helper"}
    run_github_command(project, github, "sync")
    assert list_task_states(project) == [("done", "user-a", 12), ("done", "helper", 12)]


def test_sync_gives_no_credit_for_other_branch_or_campaign(project, github):
    github.open_pull(11, "user-a", "[B-1] Add", "m1.py", base="release")
    run_github_command(project.commit(FILES), github, "sync")
    github.open_pull(12, "user-b", "[B-2] Add", "m2.py", base="release")
    github.open_pull(13, "user-c", "[Hackathon][B-3] Another campaign", "other.py")
    for pull_number in (11, 12, 13):
        github.merge_pull(pull_number, f"{pull_number}abcdef")
    run_github_command(project, github, "sync")
    assert list_task_states(project)[:3] == [("claimed", "user-a", None), ("open", None, None), ("open", None, None)]
    assert "merged" not in project.read("tasks.yaml")


def test_sync_clears_github_credit_after_revert(project, github):
    github.open_pull(11, "user-a", "[B-1] Add", "m1.py")
    github.merge_pull(11, "abc")
    run_github_command(project.write(FILES), github, "sync")
    assert list_task_states(project)[0] == ("open", "user-a", 11)
    github.open_pull(12, "user-b", 'Revert "[B-1] Add"', "m1.py")
    github.merge_pull(12, "def")
    run_github_command(project, github, "sync")
    assert list_task_states(project)[0] == ("open", None, None)


def test_board_mentions_only_explicit_logins(project):
    project.commit(FILES).run_git("config user.name Alice")
    project.run("tasks claim B-1")
    project.run("tasks claim B-2 --user Bob")
    project.run_git("config github.user user-a")
    project.run("next-task --claim")
    assert collect_mentions(project) == {"user-a"}
