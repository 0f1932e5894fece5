"""Test tasks whose goals are `variables` and `mypy`."""

from annocov.campaign.planner import plan_tasks
from annocov.campaign.status import Campaign

QUEUE_SOURCE = "class Queue:\n    def __init__(self, limit):\n        self.items = []\n"
TYPED_FUNCTIONS_SOURCE = QUEUE_SOURCE.replace("limit)", "limit: int) -> None")
DECLARED_SOURCE = TYPED_FUNCTIONS_SOURCE.replace("items =", "items: list[int] =")


def list_tasks(project):
    return [(task["goal"], task["status"]) for task in project.run_json("tasks list")["tasks"]]


def test_plan_adds_variables_goal_only_where_variables_are_missing(build_project):
    project = build_project({"a.py": QUEUE_SOURCE, "b.py": "def f(x): ...\n", "c.py": "cache = {}\n"})
    goals = {task["paths"][0]: task["goal"] for task in plan_tasks(Campaign(project, ""), None, 40)}
    assert goals == {"a.py": ["annotations", "variables"], "b.py": None, "c.py": "variables"}


def test_planned_task_is_done_only_with_its_variables(project):
    project.write({"m.py": QUEUE_SOURCE}).run("tasks plan")
    project.commit().write({"m.py": TYPED_FUNCTIONS_SOURCE})
    brief = project.run("next-task").stdout
    assert "Annotate these variables:\n  m.py:3: Queue.items" in brief
    assert "annocov draft --task A-1" in brief
    assert "| 1/1, 1 variable |" in project.run("tasks board").stdout
    check = "check --base main --task A-1 --no-verify --no-examples"
    [finding] = project.run_json(check, 1)["findings"]
    assert (finding["code"], finding["line"]) == ("task-incomplete", 3)
    project.write({"m.py": DECLARED_SOURCE}).run(check)
    assert list_tasks(project) == [(["annotations", "variables"], "done")]


def test_stored_task_keeps_its_goal_and_status(project):
    project.write({"m.py": TYPED_FUNCTIONS_SOURCE, "tasks.yaml": "version: 1\ntasks:\n- {id: A-1, paths: m.py}\n"})
    assert "1 unannotated variable. Run `annocov tasks plan --goal variables`" in project.run("tasks plan").stdout
    assert list_tasks(project) == [(["annotations"], "done")]
    project.run("tasks plan --goal variables")
    assert list_tasks(project) == [(["annotations"], "done"), (["variables"], "open")]
    assert [variable["task"] for variable in project.run_json("report")["variables"]] == ["A-2"]


def test_task_for_single_attributes_is_done_and_not_missing(project):
    source = "class Box:\n    def __init__(self) -> None:\n        self.a = []\n        self.b = []\n"
    project.write({"m.py": source}).run("tasks plan --max-size 1")
    project.write({"m.py": source.replace("a = []", "a: list[int] = []")})
    assert sorted(status for _, status in list_tasks(project)) == ["done", "open"]


def test_mypy_task_is_done_when_its_file_has_no_errors(project):
    source = "def total() -> None:\n    count = 0\n    count = 'many'\n"
    project.write({"m.py": source, "clean.py": "LIMIT = 1\n"}).run("tasks plan --goal mypy")
    project.commit()
    task = project.run_json("next-task")["task"]
    assert (task["paths"], [finding["code"] for finding in task["to_fix"]]) == (["m.py"], ["assignment"])
    assert project.run_json("verify --all", 1)["findings"][0]["task"] == task["id"]
    check = f"check --base main --task {task['id']}"
    project.write({"m.py": "# mypy: ignore-errors\n" + source}).run(check, 1)
    project.write({"m.py": source.replace("'many'", "2")}).run(check)
    assert list_tasks(project) == [(["mypy"], "done")]
