"""`annocov draft`, and the proposals in a task's details."""

import pytest

LAMP_SOURCE = "def switch(on=True) -> None: ...\n"
FILES = {
    "lamp.py": LAMP_SOURCE,
    "door.py": 'def lock(twice=False) -> None:\n    """\n    >>> lock("yes")\n    """\ndef knock(zork, times: int = 3) -> None: ...\n',
    "tasks.yaml": "version: 1\ntasks:\n  - {id: A-1, paths: [lamp.py]}\n  - {id: A-2, paths: [door.py]}\n",
}


def test_draft_previews_writes_and_is_idempotent(project):
    project.write(FILES)
    preview = project.run("draft --diff", status=1)
    assert "+def switch(on: bool = True) -> None: ..." in preview.stdout
    assert "Would fill 1 slot in 1 file, and leave 2:" in preview.stderr
    assert "door.py:1: lock: twice: bool\n    door.py: arg-type" in preview.stderr
    assert "That would finish 1 function: switch.\nThat would finish 1 task: A-1." in preview.stderr
    assert project.read("lamp.py") == LAMP_SOURCE

    result = project.run_json("draft")
    [filled] = result["filled"]
    assert (filled["path"], filled["function"], filled["slot"], filled["annotation"]) == (
        "lamp.py",
        "switch",
        "on",
        "bool",
    )
    assert filled["evidence"]
    assert 0.7 <= filled["confidence"] <= 1
    withdrawn, unknown = result["left"]
    assert (withdrawn["slot"], withdrawn["withdrawn"]["annotation"], withdrawn["withdrawn"]["code"]) == (
        "twice",
        "bool",
        "arg-type",
    )
    assert (unknown["slot"], unknown["withdrawn"]) == ("zork", None)
    assert result["summary"]["left_by_reason"] == {withdrawn["reason"]: 1, unknown["reason"]: 1}
    assert (result["typed"], result["tasks"]) == ([{"path": "lamp.py", "line": 1, "name": "switch"}], ["A-1"])
    assert project.read("lamp.py") == "def switch(on: bool = True) -> None: ...\n"
    assert project.read("door.py") == FILES["door.py"]

    assert project.run("draft --diff").stdout == ""


@pytest.mark.parametrize("selection", ["--task A-2", "door.py", "--scope exported"])
def test_draft_fills_only_selected_slots(project, selection):
    project.write(FILES | {"door.py": "__all__ = ['lock']\ndef lock(twice=False) -> None: ...\n"})
    assert [slot["function"] for slot in project.run_json(f"draft {selection}")["filled"]] == ["lock"]
    assert project.read("lamp.py") == LAMP_SOURCE


def test_draft_applies_and_validates_confidence_threshold(project):
    project.write({"lamp.py": LAMP_SOURCE})
    assert project.run("draft --confidence 1").stdout.startswith("Filled 0 slots, and left 1:")
    for invalid_value in ("70", "nan"):
        assert "from 0 to 1" in project.run_error(f"draft --confidence {invalid_value}")
    assert project.read("lamp.py") == LAMP_SOURCE


def test_draft_writes_nothing_when_mypy_fails(project):
    project.write({"lamp.py": LAMP_SOURCE, "mypy.ini": "[mypy]\nplugins = not_installed_here\n"})
    assert "not_installed_here" in project.run_error("draft")
    assert project.read("lamp.py") == LAMP_SOURCE


def test_draft_reports_unparsable_file_and_continues(project):
    project.write({"lamp.py": LAMP_SOURCE, "broken.py": "def (:\n"})
    assert "broken.py:1: error" in project.run("draft", status=1).stderr
    assert "on: bool" in project.read("lamp.py")


def test_task_details_include_signatures_proposals_and_draft_command(project):
    project.write(FILES)
    output = project.run("tasks show A-2").stdout
    assert "      twice = False  proposed: bool\n" in output
    assert "door.knock\n      zork\n" in output
    assert "Draft it:   annocov draft --task A-2\n" in output
    tasks = {task["id"]: task for task in project.run_json("next-task --count 2 --claim --user ada")["tasks"]}
    assert tasks["A-1"]["draft_command"] == "annocov draft --task A-1"
    expected_slot = {"name": "on", "annotation": None, "default": "True", "documented": None, "proposal": "bool"}
    assert tasks["A-1"]["gaps"][0]["slots"][0] == expected_slot | {"observed": None}
    assert [gap["slots"][0]["name"] for gap in tasks["A-2"]["gaps"]] == ["twice", "zork"]
