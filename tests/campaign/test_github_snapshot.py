"""Sync with many PRs, rate limits and failing requests."""

import json

import pytest

from tests.campaign.sync_commands import FILES, TYPED_SOURCE, UNTYPED_SOURCE, list_task_states, run_github_command


def run_sync(project, github):
    """Reset the rate limit, run `tasks sync`, and return its JSON."""
    github.requests.clear()
    return json.loads(run_github_command(project, github, "sync --format json"))


def get_file_list_requests(github):
    return [path for _, path in github.requests if path.endswith("/files")]


def list_available_tasks(project):
    return sorted(task["id"] for task in project.run_json("next-task --count 5")["tasks"])


def test_sync_resumes_after_rate_limit_then_fetches_only_changes(project, github):
    github.max_page_size = 100
    github.add_comment("user-a", "/claim B-1")
    github.open_pull(1, "user-b", "[B-2] Add", "m2.py", days_ago=9)
    github.open_pull(2, "user-c", "Refactor", "m3.py", days_ago=9)
    for pull_number in range(3, 1001):
        github.open_pull(pull_number, "user-c", "Other work", f"src/{pull_number}.c", days_ago=9)
    first_result = run_sync(project.write(FILES), github)
    first_requests = get_file_list_requests(github)
    assert (first_result["complete"], len(github.requests)) == (False, 900)
    assert f"the remaining {1000 - len(first_requests)} open PRs" in first_result["reports"][-1]
    assert list_task_states(project)[:2] == [("claimed", "user-a", None), ("review", "user-b", 1)]
    assert "Published" in run_github_command(project, github, "board --publish")

    assert run_sync(project, github)["complete"]
    assert (
        len(first_requests + get_file_list_requests(github))
        == len({*first_requests, *get_file_list_requests(github)})
        == 1000
    )
    assert list_available_tasks(project) == ["B-4", "B-5"]

    assert (run_sync(project, github)["changes"], len(github.requests)) == ([], 2)
    github.push_files(500, "m4.py")
    github.update_pull(501, title="Only the title changed")
    github.update_pull(2, state="closed")
    run_sync(project, github)
    assert (get_file_list_requests(github), len(github.requests)) == (["pulls/500/files"], 3)
    assert list_available_tasks(project) == ["B-3", "B-5"]


def test_sync_saves_progress_when_limit_header_is_missing(project, github):
    github.max_page_size, github.rate_limit, github.sends_limit_header = 100, 6, False
    for pull_number in range(1, 6):
        github.open_pull(pull_number, "user-a", "Refactor", f"m{pull_number}.py")
    assert "rate limit is exhausted" in run_sync(project.write(FILES), github)["reports"][-1]
    assert "synced" not in project.read("tasks.yaml")
    assert (run_sync(project, github)["complete"], get_file_list_requests(github)) == (
        True,
        ["pulls/2/files", "pulls/1/files"],
    )

    github.rate_limit = 3  # too low to fetch any file list with an empty cache
    github.requests.clear()
    run_github_command(project, github, "sync --no-cache")
    assert list_available_tasks(project) == []


@pytest.mark.parametrize(
    ("status", "expected_report", "expected_retries"),
    [(422, "cannot list the files of PR #2", []), (500, "answered 500", ["pulls/2/files"])],
    ids=["unprocessable", "server_error"],
)
def test_sync_continues_when_one_file_list_fails(project, github, status, expected_report, expected_retries):
    github.open_pull(1, "user-a", "Refactor", "m1.py")
    github.open_pull(2, "user-b", "[B-2] Add", "m2.py")
    github.queued_responses["pulls/2/files"] = [
        (status, {"message": "The diff takes too long"}, {"retry-after": 0})
    ] * 4
    assert expected_report in run_sync(project.write(FILES), github)["reports"][0]
    assert (list_task_states(project)[1], list_available_tasks(project)) == (
        ("review", "user-b", 2),
        ["B-3", "B-4", "B-5"],
    )
    run_sync(project, github)
    assert get_file_list_requests(github) == expected_retries


def test_sync_reports_overlapping_pulls_once_per_file(project, github):
    for pull_number in range(1, 8):
        github.open_pull(pull_number, "user-a", "Refactor", "m1.py")
    assert run_sync(project.write(FILES), github)["reports"] == [
        "PRs #1, #2, #3, #4, #5 and 2 more overlap: all change m1.py"
    ]


def test_sync_reports_double_claim_until_resolved(project, github):
    def list_double_claims():
        return [report.split()[4] for report in run_sync(project, github)["reports"]]

    github.add_comment("user-a", "/claim B-1, B-2, B-3, B-4")
    github.add_comment("user-b", "/claim B-1, B-2, B-3, B-4")
    project.write(FILES)
    assert list_double_claims() == list_double_claims() == ["B-1", "B-2", "B-3", "B-4"]
    github.add_comment("user-b", "/release B-1")
    github.add_comment("user-a", "/release B-2")
    project.write({"m3.py": TYPED_SOURCE})
    assert list_double_claims() == ["B-4"]
    project.run("tasks release B-4")
    project.run("tasks claim B-4 --user user-b")
    assert list_double_claims() == []


def test_sync_restores_claims_when_registry_is_never_committed(project, github):
    def run_workflow():
        run_github_command(project.write(FILES), github, "sync")
        run_github_command(project, github, "board --publish")
        return list_task_states(project)[:3]

    github.add_comment("user-c", "Hello", days_ago=40)
    github.add_comment("user-a", "/claim B-1", days_ago=30)
    github.open_pull(11, "user-a", "[B-1] Add", "m1.py", days_ago=25)
    github.add_comment("user-b", "/claim B-1, B-2", days_ago=1)  # the PR prevents the first claim from expiring
    assert run_workflow() == [("review", "user-a", 11), ("claimed", "user-b", None), ("open", None, None)]
    github.edit_comment(0, "/claim B-2, B-3")  # an edited comment is ordered by its edit time
    assert run_workflow() == [("review", "user-a", 11), ("claimed", "user-b", None), ("claimed", "user-c", None)]
    assert "| 🙋B-3 | `m3.py` | 0/1 | @user-c |" in github.issue_body


def test_sync_attributes_external_stub_to_task_of_its_module(project, github):
    files = {
        "lib/__init__.py": "",
        "lib/m.py": UNTYPED_SOURCE,
        "lib-stubs/__init__.pyi": "",
        "lib-stubs/m.pyi": UNTYPED_SOURCE,
    }
    project.commit(files | {"tasks.yaml": "version: 1\ntasks:\n- {id: B-1, paths: lib/m.py}\n"})
    github.open_pull(11, "user-a", "[B-1] Add", "lib-stubs/m.pyi")
    assert run_sync(project, github)["reports"] == []
    project.commit({"lib-stubs/m.pyi": TYPED_SOURCE}, "[B-1] Add")
    assert [list(change) for change in run_sync(project, github)["changes"]] == [["id", "claimed", "merged"]]


def test_sync_requests_missing_pull_number_once(project, github):
    registry = FILES["tasks.yaml"] + "    pr: 70\n"
    project.commit(FILES | {"tasks.yaml": registry}).commit({"m1.py": TYPED_SOURCE}, "[B-1] Add (#71)")
    run_sync(project, github)
    assert {("GET", "pulls/70"), ("GET", "pulls/71")} < set(github.requests)
    run_sync(project, github)
    assert {path for _, path in github.requests} == {"issues/1/comments", "pulls"}


def test_sync_continues_when_commit_lookup_conflicts(project, github):
    project.commit(FILES).commit({"m1.py": TYPED_SOURCE}, "[B-1] Annotate")
    path = f"commits/{project.run_git('rev-parse HEAD')}/pulls"
    github.queued_responses[path] = [(409, {"message": "Git Repository is empty."})]
    github.open_pull(2, "user-b", "[B-2] Add", "m2.py")
    run_sync(project, github)
    assert [state[0] for state in list_task_states(project)[:2]] == ["done", "review"]
    run_sync(project, github)
    assert ("GET", path) in github.requests
