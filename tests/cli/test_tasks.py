"""`annocov tasks` and `annocov next-task`, without GitHub."""

import json
import os
import subprocess
import sys
import time

import pytest

UNTYPED_SOURCE = "def f(x): ...\n"
LIBRARY = {
    "lib/__init__.py": "",
    "lib/a_child.py": "from lib.z_base import Base\nfrom lib.wrap import logged\nclass Child(Base):\n    @logged\n    def run(self, x): ...\n",
    "lib/big.py": "class Big:\n"
    + "".join(f"    def m{index}(self): ...\n" for index in range(5))
    + "def extra(): ...\n",
    "lib/typed.py": "def t() -> None: ...\n",
    "lib/wrap.py": "def logged(f): ...\n",
    "lib/z_base.py": "class Base:\n    def run(self, x): ...\n    def stop(self): ...\n",
}


def get_tasks_by_id(project):
    return {task["id"]: task for task in project.run_json("tasks list")["tasks"]}


def test_plan_assigns_every_gap_and_orders_dependencies(project):
    project.write(LIBRARY).run("tasks plan --max-size 3")
    tasks_by_id = get_tasks_by_id(project)
    tasks_by_path = {task["paths"][0]: task for task in tasks_by_id.values()}
    gaps = project.run_json("report --skip-covered")["functions"]
    assert len(gaps) == 10
    assert {gap["task"] for gap in gaps} == tasks_by_id.keys()
    assert [task["symbols"] for task in tasks_by_id.values() if task["symbols"]] == [
        ["Big.m0", "Big.m1", "Big.m2"],
        ["Big.m3", "Big.m4", "extra"],
    ]
    assert (
        sorted(tasks_by_path["lib/a_child.py"]["after"])
        == sorted(tasks_by_path[f"lib/{name}.py"]["id"] for name in ("wrap", "z_base"))
        == ["A-1", "A-2"]
    )
    assert "lib/typed.py" not in tasks_by_path
    next_tasks = project.run_json("next-task --count 9")
    assert "it unblocks 1 task" in next_tasks["task"]["reasons"]
    assert tasks_by_path["lib/a_child.py"]["id"] not in [task["id"] for task in next_tasks["tasks"]]


def test_plan_avoids_dependency_cycles(project):
    template = "import {0}\nclass Base:\n def f(s): ...\nclass Child({0}.Base):\n def g(s): ...\n"
    project.write({"a.py": template.format("b"), "b.py": template.format("a")}).run("tasks plan")
    assert sorted(task["status"] for task in get_tasks_by_id(project).values()) == ["blocked", "open"]


@pytest.mark.parametrize("in_git", [False, True])
def test_plan_preserves_ids_and_follows_renames_when_rerun(project, in_git):
    project.write(LIBRARY).run("tasks plan --max-size 3")
    before, registry_text = get_tasks_by_id(project), project.read("tasks.yaml")
    assert "up to date" in project.run("tasks plan").stdout
    assert project.read("tasks.yaml") == registry_text
    if in_git:
        project.commit()
    project.write(
        {
            "lib/z_base.py": None,
            "lib/core.py": LIBRARY["lib/z_base.py"],
            "lib/wrap.py": None,
            "lib/new.py": UNTYPED_SOURCE,
        }
    )
    project.write({"lib/big.py": LIBRARY["lib/big.py"].replace("def extra", "    def added(self): ...\ndef extra")})
    assert project.run_json(f"tasks plan {'--no-cache' * in_git}")["renamed"] == {"lib/z_base.py": "lib/core.py"}
    after = get_tasks_by_id(project)
    assert list(after)[: len(before)] == list(before)
    assert sorted((task["paths"], task["symbols"]) for key, task in after.items() if key not in before) == [
        (["lib/big.py"], ["Big.added"]),
        (["lib/new.py"], []),
    ]
    assert [task["paths"] for task in after.values() if task["status"] == "missing"] == [["lib/wrap.py"]]


def test_plan_supports_other_goals_and_scopes(project):
    example = '"""\n.. code-block:: python\n\n    >>> len(1)\n"""\n'
    project.write({"m.py": example + UNTYPED_SOURCE + "__all__ = ['f']", "n.py": UNTYPED_SOURCE})
    for options in ("--scope exported", "--goal pycon-marker", "--goal examples"):
        project.run(f"tasks plan {options}")
    assert [(task["paths"], task["goal"]) for task in get_tasks_by_id(project).values()] == [
        (["m.py"], [goal]) for goal in ("annotations", "pycon-marker", "examples")
    ]
    project.run("lint --fix")
    assert [task["status"] for task in get_tasks_by_id(project).values()] == ["open", "done", "open"]


REGISTRY = """\
version: 1
title: "types({id}): {path}"
tasks:
  - {id: A-1, paths: a.py, busy: [7]}
  - {id: B-28, paths: b.py}
  - {id: C-60, paths: sub}
"""
FILES = {
    "a.py": UNTYPED_SOURCE,
    "b.py": UNTYPED_SOURCE,
    "sub/c.py": f"def g({', '.join('abcdefghijklmnopq')}): ...",
    "tasks.yaml": REGISTRY,
}


def test_next_task_mentions_sync_only_with_github_remote(project):
    assert "GitHub" not in project.commit(FILES).run("next-task").stdout
    project.run_git("remote add origin git@github.com:acme/lib.git")
    assert "never been synced" in project.run("next-task").stdout


def test_brief_lists_only_unannotated_slots(project):
    project.write({"m.py": "def f(typed: int, bare=None) -> None: ...\n"}).run("tasks plan")
    assert "  m.py:1: m.f\n      bare = None\n\n" in project.run("tasks show A-1").stdout


def test_task_without_files_says_to_drop_it(project):
    project.commit({"m.py": "", "tasks.yaml": "version: 1\ntasks:\n- {id: A-1, paths: gone.py}\n"})
    assert "`dropped: true`" in project.run("tasks show A-1").stdout
    assert "`dropped: true`" in project.run("check --base main --task A-1 --no-verify --no-examples", 1).stdout
    assert "`dropped: true`" in project.run_error("draft --task A-1")


def test_next_task_prints_details_and_applies_filters(project):
    output = project.write(FILES).run("next-task").stdout
    for fragment in (
        "B-28: b.py",
        "b.py:1: b.f\n      x\n      return\n",
        "annocov check --task B-28",
        "types(B-28): b.py",
    ):
        assert fragment in output
    for options in ("--size medium", "--batch c", "sub"):
        assert project.run_json(f"next-task {options}")["task"]["id"] == "C-60"
    empty_result = project.run_json("next-task --batch A")
    assert empty_result["task"] is None
    assert "open PR changes" in empty_result["reason"]


def test_claim_and_release_enforce_ownership(project):
    project.write(FILES).commit().run_git("config user.name user-a")
    project.run("tasks claim b28")
    assert "You have already claimed B-28" in project.run("next-task").stdout
    assert "claimed by user-a" in project.run("tasks claim C-60 B-28 --user user-b", 1).stderr
    assert "not by user-b" in project.run("tasks release B-28 --user user-b", 1).stderr
    assert [task["id"] for task in project.run_json("tasks list --user user-a")["tasks"]] == ["B-28"]
    assert project.run_json("tasks show 'b 28'")["task"]["assignee"] == "user-a"
    project.run("tasks release B-28")
    assert project.read("tasks.yaml") == REGISTRY
    assert "has no task Z-9" in project.run_error("tasks claim Z-9")


# Forking after the imports is cheaper than new interpreters, and the barrier makes all processes contend for the lock.
CONCURRENT_CLAIMS_SCRIPT = """
import contextlib, multiprocessing, sys
from annocov.cli import main

def claim_task(user):
    with open(f"{user}.json", "w") as sys.stdout:
        barrier.wait()
        main(["next-task", "--claim", "--format=json", "--user", user])

with contextlib.suppress(SystemExit):  # resolves the lazy imports; no task is in batch Z
    main(["next-task", "--claim", "--user=nobody", "--batch=Z"])
context, users = multiprocessing.get_context("fork"), sys.argv[1:]
barrier = context.Barrier(len(users))
processes = [context.Process(target=claim_task, args=[user]) for user in users]
for process in processes:
    process.start()
for process in processes:
    process.join()
sys.exit(any(process.exitcode for process in processes))
"""


@pytest.mark.skipif(os.name == "nt", reason="requires fork")
def test_next_task_gives_distinct_tasks_to_concurrent_claims(project):
    users = [f"user-{index}" for index in range(8)]
    project.write({f"m{index}.py": UNTYPED_SOURCE for index in range(10)}).run("tasks plan")
    project.run("next-task")  # warms the cache, so that the forked processes start no workers
    project.command = (sys.executable, "-c", CONCURRENT_CLAIMS_SCRIPT)
    project.run_subprocess(" ".join(users))
    user_by_task = {json.loads(project.read(f"{user}.json"))["task"]["id"]: user for user in users}
    assert len(user_by_task) == len(users)
    assert {key: task["assignee"] for key, task in get_tasks_by_id(project).items() if task["assignee"]} == user_by_task


def test_claim_leaves_registry_intact_and_unlocked_when_killed(project, make_temp_project):
    # The patched fsync blocks after the temporary file is written and before it is renamed.
    hook = make_temp_project().write(
        {"sitecustomize.py": "import os, time\nos.fsync = lambda descriptor: time.sleep(600)"}
    )
    project.write(FILES)
    with subprocess.Popen(
        [*project.command, "tasks", "claim", "B-28", "--user=a"],
        cwd=project.root,
        env=os.environ | {"PYTHONPATH": str(hook.root)},
    ) as process:
        while process.poll() is None and not list(project.root.glob(".tasks.yaml.*")):
            time.sleep(0.01)
        assert process.poll() is None
        process.kill()
    assert project.read("tasks.yaml") == REGISTRY
    project.run("tasks claim B-28 --user b")
    assert get_tasks_by_id(project)["B-28"]["assignee"] == "b"


def test_plan_reports_dropped_task_with_gaps(project):
    project.write({"m.py": UNTYPED_SOURCE, "tasks.yaml": "version: 1\ntasks: [{id: A-1, paths: m.py, dropped: true}]"})
    assert project.run_json("tasks plan").items() >= {"added": [], "dropped_with_gaps": ["A-1"]}.items()


def test_check_attributes_finding_to_task_with_matching_goal(project):
    goals = {"A-1": "annotations", "B-1": "examples", "C-1": "bare-generic"}
    task_entries = "".join(f"- {{id: {task}, paths: a.py, goal: {goal}}}\n" for task, goal in goals.items())
    settings = "[tool.annocov]\nselect = ['bare-generic']\n"
    project.commit({"pyproject.toml": settings, "a.py": "", "tasks.yaml": f"version: 1\ntasks:\n{task_entries}"})
    project.write({"a.py": 'def f(x: list):\n    """\n    >>> 1 + ""\n    """\n'})
    findings = project.run_json("check --base main", 1)["findings"]
    task_by_code = {finding["code"]: finding["task"] for finding in findings}
    assert task_by_code == {"new-untyped": "A-1", "operator": "B-1", "bare-generic": "C-1"}
    assert "goal" not in findings[0]
    project.commit().write({"a.py": ""})
    deltas = project.run_json("check --base main")["tasks"]
    assert {delta["task"]: delta["fixed"] for delta in deltas} == dict.fromkeys(goals, 1)
