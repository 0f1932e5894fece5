import time
from types import SimpleNamespace

import pytest

from annocov.campaign.github import client
from annocov.render.board import END_MARKER, START_MARKER
from tests.campaign.github_server import serve_github
from tests.campaign.sync_commands import FILES, TYPED_SOURCE, UNTYPED_SOURCE, list_task_states, run_github_command


def test_sync_applies_merges_and_reverts_from_git(project):
    project.commit(FILES)
    project.commit(
        {"m1.py": TYPED_SOURCE, "m2.py": TYPED_SOURCE},
        "[Typing][B-1/2] Add (#11)",
        "--author='A <1+user-a@users.noreply.github.com>'",
    )
    project.commit({"m3.py": "def f(x: int): ..."}, "[Typing][B-3] Add some (#12)")
    project.commit({"other.py": UNTYPED_SOURCE}, "[Hackathon][B-4] Something else")
    project.run_git("checkout -q -b topic")
    project.commit({"m5.py": TYPED_SOURCE}, "work", "--author='B <user-b@users.noreply.github.com>'").run_git(
        "checkout -q main"
    )
    project.run_git("merge -q --no-ff topic -m 'Merge pull request #13 from org/topic' -m '[Typing][B-5] Add'")
    project.run("tasks sync")
    assert list_task_states(project) == [
        ("done", "user-a", 11),
        ("done", "user-a", 11),
        ("open", "Tester", 12),
        ("open", None, None),
        ("done", "user-b", 13),
    ]
    project.run("tasks claim B-3 --user user-c")
    project.commit({"m1.py": UNTYPED_SOURCE}, 'Revert "[Typing][B-1] Add (#11)" (#14)').run("tasks sync")
    assert list_task_states(project)[:3] == [("open", None, None), ("done", "user-a", 11), ("claimed", "user-c", None)]
    assert "up to date" in project.run("tasks sync").stdout
    assert "@user-a (1), @user-b (1)" in project.run("tasks board").stdout


def test_sync_applies_claims_and_pull_requests(project, github):
    project.write(FILES)
    github.add_comment("late", "/claim B-1", days_ago=100)
    github.add_comment("user-a", "【报名】：B-1、B-2")
    github.add_comment("user-b", "/claim B-1, B-3")
    github.add_comment("user-c", "/release B-1")
    github.add_comment("user-a", "B-2 放弃")
    github.open_pull(21, "user-b", "[Typing][B-3] Add", "m3.py", "README.md", "m4.py")
    github.open_pull(22, "user-c", "Refactor", "m4.py")
    github.open_pull(23, "user-d", "[Typing][B-5] Add", "m5.py")
    assert "+    assignee: user-a" in run_github_command(project, github, "sync --dry-run")
    assert project.read("tasks.yaml") == FILES["tasks.yaml"]
    output = run_github_command(project, github, "sync")
    for expected_report in (
        "double claim by user-b: B-1 is already claimed by user-a",
        "#21 changes files outside B-3: README.md, m4.py",
        "#21 and #22 overlap",
    ):
        assert expected_report in output
    assert list_task_states(project) == [
        ("claimed", "user-a", None),
        ("open", None, None),
        ("review", "user-b", 21),
        ("open", None, None),
        ("review", "user-d", 23),
    ]
    next_tasks = project.run_json("next-task --count 5")
    assert ([task["id"] for task in next_tasks["tasks"]], "today" in next_tasks["sync"]) == (["B-2"], True)

    project.run("tasks release B-1")
    registry_text = project.read("tasks.yaml")
    assert "up to date" in run_github_command(project, github, "sync")
    assert project.read("tasks.yaml") == registry_text
    assert registry_text.startswith("# Kept\n")

    github.update_pull(21, state="closed")
    github.update_pull(22, state="closed")
    github.merge_pull(23, "abc123")
    run_github_command(project.write({"m5.py": TYPED_SOURCE}), github, "sync")
    assert list_task_states(project)[2:] == [("claimed", "user-b", None), ("open", None, None), ("done", "user-d", 23)]
    assert sorted(task["id"] for task in project.run_json("next-task --count 5")["tasks"]) == ["B-1", "B-2", "B-4"]


def test_sync_retries_after_delay_from_response_headers(project, github, monkeypatch):
    delays = []
    monkeypatch.setattr(client, "time", SimpleNamespace(time=time.time, sleep=delays.append))
    github.add_comment("user-a", "/claim B-1")
    exhausted_headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 1}
    github.queued_responses["issues/1/comments"] = [
        (429, {}, {"retry-after": 0}),
        (403, {}, exhausted_headers),
        (502, {}, {"retry-after": 0}),
    ]
    run_github_command(project.write(FILES), github, "sync")
    assert list_task_states(project)[0] == ("claimed", "user-a", None)
    assert github.requests.count(("GET", "issues/1/comments")) == 4
    assert delays == [0, 1, 0]


@pytest.mark.parametrize(
    ("response", "expected_message"),
    [
        ((500, {}, {"retry-after": 0}), "tried 4 times"),
        ((403, {}, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 3000}), "rate limit"),
        ((403, {"message": "Resource not accessible"}), "lacks a permission"),
        ((200, {"not": "a list"}), "unexpected response"),
    ],
    ids=["server_error", "rate_limit", "permission", "invalid_schema"],
)
def test_sync_leaves_registry_unchanged_when_request_fails(project, github, response, expected_message):
    github.add_comment("user-a", "/claim B-1")
    github.queued_responses["pulls"] = [response] * 4
    assert expected_message in run_github_command(project.write(FILES), github, "sync", 2)
    assert project.read("tasks.yaml") == FILES["tasks.yaml"]


def test_sync_never_prints_token_or_sends_it_to_another_origin(project, github):
    assert "valid token" in run_github_command(project.write(FILES), github, "sync", 2, token="wrong-secret")
    with serve_github() as other_server:
        github.queued_responses["pulls"] = [
            (200, [], {"Link": f'<{other_server.origin}/x>; rel="next"'}),
            (301, {}, {"Location": f"{other_server.origin}/x"}),
        ]
        assert "another host" in run_github_command(project, github, "sync", 2)
        assert "another host" in run_github_command(project, github, "sync", 2)
        assert other_server.requests == []


def test_publish_replaces_only_board_section(project, github):
    github.issue_body = "Welcome.\r\n"
    run_github_command(project.write(FILES), github, "board --publish")
    github.issue_body += "\nThanks."
    run_github_command(project.write({"m1.py": TYPED_SOURCE}), github, "board --publish")
    assert github.issue_body.startswith(f"Welcome.\r\n\n\n{START_MARKER}")
    assert github.issue_body.endswith(f"{END_MARKER}\nThanks.")
    assert "| ✅B-1 | `m1.py` | 1/1 |" in github.issue_body
    assert "up to date" in run_github_command(project, github, "board --publish")
    assert github.requests.count(("PATCH", "issues/1")) == 2
    github.issue_body = f"{START_MARKER} only"
    assert "Edit the issue" in run_github_command(project, github, "board --publish", 2)


def test_publish_truncates_board_to_issue_body_limit(project, github):
    rows = "".join(f"- {{id: {index}, paths: a/long/path/to/module_{index}.py}}\n" for index in range(1300))
    run_github_command(
        project.write({"m.py": UNTYPED_SOURCE, "tasks.yaml": f"version: 1\ntasks:\n{rows}- {{id: B-1, paths: m.py}}"}),
        github,
        "board --publish",
    )
    assert "more tasks do not fit" in github.issue_body
    assert "🔵B-1" in github.issue_body
