"""Test that the gate and `draft` hold only the annotations that a change wrote to the project's tests."""

import pytest

from annocov.checker.build import MypyBuild

LIBRARY = """\
def pause(seconds{}):
    print(seconds)
def resize(width: {}) -> None:
    print(width)
class Timer:
    def __init__(self, interval{}):
        print(interval)
class Alarm(Timer): ...
"""
TESTS = {
    "tests/test_pause.py": "import lib\ndef test_pause():\n    lib.pause(0.5)\n",
    "tests/test_resize.py": "import lib\ndef test_resize():\n    lib.resize(0.5)\n",
    "tests/test_alarm.py": "from lib import Alarm\ndef test_alarm():\n    Alarm(0.5)\n",
}


@pytest.fixture
def copied_paths(monkeypatch):
    """The test files that mypy was given."""
    paths, add_test_copies = [], MypyBuild.add_test_copies

    def record_paths(build, texts):
        paths.extend(texts)
        add_test_copies(build, texts)

    monkeypatch.setattr(MypyBuild, "add_test_copies", record_paths)
    return paths


@pytest.mark.parametrize("reference", ["--base main", "--baseline annocov-baseline.txt"])
def test_gate_checks_written_annotations_against_tests(project, copied_paths, reference):
    project.write({"lib.py": LIBRARY.format("", "int", ""), **TESTS})
    project.run("baseline --no-examples")
    project.commit()
    project.write({"lib.py": LIBRARY.format(": int", "int", ": int")})
    findings = project.run_json(f"check {reference} --no-examples", 1)["findings"]
    assert [(finding["code"], finding["symbol"]) for finding in findings] == [
        ("wrong-annotation", "pause"),
        ("wrong-annotation", "Timer.__init__"),
    ]
    assert sorted(copied_paths) == ["tests/test_alarm.py", "tests/test_pause.py"]
    project.run(f"check {reference} --no-examples --no-tests")


def test_gate_accepts_new_test_and_widened_annotation(project, copied_paths):
    project.write({"lib.py": LIBRARY.format("", "int", "")}).commit()
    project.write({"lib.py": LIBRARY.format("", "int | None", ""), **TESTS})
    project.run("check --base main --no-examples")
    assert copied_paths == []


def test_draft_withdraws_what_a_test_contradicts(project):
    source = 'def pause(seconds=1, count=1):\n    """:param int seconds: A.\n    :param int count: B."""\n    print(seconds)\n'
    project.write({"lib.py": source, "tests/test_pause.py": "import lib\ndef test_pause():\n    lib.pause(None)\n"})
    project.run("draft")
    assert "seconds: int =" not in project.read("lib.py")
    assert "count: int =" in project.read("lib.py")
