import pytest

from annocov.campaign.planner import plan_tasks
from annocov.campaign.status import Campaign
from annocov.findings import ANNOTATIONS_GOAL

UNTYPED_SOURCE = "def f(x): ...\n"


@pytest.mark.parametrize(
    ("method_count", "max_size", "expected_sizes"), [(41, 40, [21, 20]), (81, 40, [27, 27, 27]), (7, 3, [3, 2, 2])]
)
def test_plan_splits_large_class_evenly(build_project, method_count, max_size, expected_sizes):
    source = "class C:\n" + "".join(f"    def m{index}(self, x): ...\n" for index in range(method_count))
    tasks = plan_tasks(Campaign(build_project({"m.py": source}), ""), ANNOTATIONS_GOAL, max_size)
    assert [len(task["symbols"]) for task in tasks] == expected_sizes


@pytest.mark.parametrize(
    "other_files", [{}, {"a/b.py": UNTYPED_SOURCE}], ids=["no_collision", "collides_with_posix_path"]
)
def test_plan_creates_one_task_for_path_with_backslash(project, other_files):
    project.write({"a\\b.py": UNTYPED_SOURCE, **other_files})
    assert [len(project.run_json("tasks plan")["added"]) for _ in range(2)] == [1, 0]
    assert [task["functions"] for task in project.run_json("tasks list")["tasks"]] == [1 + len(other_files)]


def test_campaign_accepts_duplicate_tasks_for_path_with_backslash(build_project):
    text = "version: 1\ntasks:\n- {id: 1, paths: 'a\\b.py'}\n- {id: 2, paths: 'a\\b.py'}\n"
    states = Campaign(build_project({"a\\b.py": UNTYPED_SOURCE}), text).states
    assert [state.status for state in states.values()] == ["open", "missing"]
