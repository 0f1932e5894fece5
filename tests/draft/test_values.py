"""Inferring types from what the code returns and passes, and from a trace."""

import shlex
import sys

import pytest

from annocov import open_project
from annocov.checker.context import open_mypy_context
from annocov.draft.inference import suggest_annotations
from annocov.draft.outlines import build_slot_outlines
from annocov.draft.values import probing
from tests.data_cases import load_cases
from tests.draft.draft_cases import format_outcome, format_type, get_expectations

CASES = load_cases(__file__, "values.test")
TRACED_LIBRARY = """\
class Shape: ...
class Square(Shape): ...
class Circle(Shape): ...
def paint(figure):
    print(figure)
def erase(drawing):
    print(drawing)
def store(target):
    print(target)
def spell(letters):
    return letters.pop()
def check(phrase):
    return phrase.isupper()
def resize(steps=1):
    print(steps)
def flip(twice=False):
    print(twice)
"""
TRACED_SCRIPT = """\
import sys
from unittest import mock
sys.path.insert(0, ".")
import lib
class FakeShape(lib.Shape): ...
class FakeStore: ...
for index in range(20):
    for name, value in [
        ("paint", lib.Square()), ("paint", lib.Circle()), ("paint", FakeShape()), ("erase", mock.Mock()),
        ("store", FakeStore()), ("spell", ["a"]), ("check", "a"), ("check", 1), ("resize", "half"), ("flip", True),
    ]:
        try:
            getattr(lib, name)(value)
        except AttributeError:
            pass
"""


def suggest_with_mypy(project):
    with open_mypy_context(project) as context:
        return suggest_annotations(project, lambda path, symbol: True, mypy_context=context)


@pytest.fixture(scope="module")
def outcomes(build_project):
    files = {
        path: text for name, case in CASES.items() for path, text in {f"{name}.py": case.source, **case.files}.items()
    }
    result = suggest_with_mypy(build_project(files))
    return [
        *(format_outcome(suggestion.slot_ref, format_type(suggestion.type)) for suggestion in result.suggestions),
        *(format_outcome(slot.slot_ref, "skipped") for slot in result.skipped),
    ]


@pytest.mark.xdist_group("draft_values")
@pytest.mark.parametrize("name", list(CASES))
def test_suggest_annotations_uses_returned_and_passed_values(outcomes, name):
    expected = get_expectations(CASES[name], f"{name}.py")
    slots = {(path, line, text.partition(":")[0]) for path, line, text in expected}
    assert sorted(row for row in outcomes if (*row[:2], row[2].partition(":")[0]) in slots) == expected != []


def test_large_library_reveals_shortest_bodies_in_one_pass(build_project, monkeypatch):
    monkeypatch.setattr(probing, "MAX_CODE_LENGTH", 60)
    long_body = "    print(1234567890)\n" * 4
    source = f"def a():\n    return len([])\ndef b():\n{long_body}    return len([])\ndef c():\n    return a()\n"
    suggestions = suggest_with_mypy(build_project({"m.py": source})).suggestions
    assert [(suggestion.slot_ref.function.name, format_type(suggestion.type)) for suggestion in suggestions] == [
        ("a", "int")
    ]


def list_filled_slots(document):
    return {
        (slot["function"], slot["slot"]): (slot["annotation"], slot["trace_only"])
        for slot in document["filled"]
        if slot["annotation"] != "None"
    }


def test_draft_generalizes_and_marks_traced_types(project):
    project.write({"lib.py": TRACED_LIBRARY, "tests/run.py": TRACED_SCRIPT})
    project.run(f"trace -- {shlex.quote(sys.executable)} tests/run.py")
    document = project.run_json("draft --diff --exit-zero")
    assert document["trace"] == {"functions": 7, "outdated": 0}
    assert list_filled_slots(document) == {
        ("paint", "figure"): ("Shape", True),
        ("spell", "return"): ("str", True),
        ("check", "phrase"): ("str", True),
        ("check", "return"): ("bool", True),
        ("flip", "twice"): ("bool", False),
    }
    document = project.run_json("draft --diff --exit-zero --no-trace")
    assert document["trace"] is None
    assert not any(trace_only for _, trace_only in list_filled_slots(document).values())
    with open_project(start=project.root) as session:
        [erase] = [function for function in session.project.functions if function.name == "erase"]
        [[drawing, _]] = build_slot_outlines(session.project, [erase])
    assert (drawing.proposal, drawing.observed) == (None, "<mock> (20)")
    project.write({"lib.py": TRACED_LIBRARY.replace("letters.pop()", "letters.pop(0)")})
    output = project.run("draft").stdout
    assert "  lib.py: paint: figure: Shape\n" in output
    assert "Used .annocov-trace, with records of 6 functions: it decided 3 slots." in output
    assert "Ignored the records of 1 changed function." in output
