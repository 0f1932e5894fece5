"""Test that a draft does not change what a program does."""

import pytest

from annocov.draft.inference import suggest_annotations
from annocov.draft.results import DraftResult, DraftSummary, DraftVariables, UnfilledSlot
from annocov.draft.writing.writer import AnnotationWriter
from annocov.render.draft import render_draft_text
from annocov.runtime.introspection import IntrospectionAnalyzer

FUTURE_IMPORT = "from __future__ import annotations"
FORWARD_REFERENCE = '''
def moor(boat, tight=True):
    """Args:
        boat (Boat): The boat.
    """
    print(boat, tight)
class Boat: ...
'''
DESCRIBE = "import typing\ndef describe(value):\n    return typing.get_type_hints(value)\n"


@pytest.fixture
def draft(build_project):
    def run(files, minor_version=11):
        """Return the drafted text of m.py, and the reason and consumer of each skipped slot."""
        project = build_project(files)
        inference = suggest_annotations(project, lambda path, symbol: path == "m.py")
        writer = AnnotationWriter(project)
        writer.get_minor_version = lambda path: minor_version
        edits = writer.build_edits(inference.suggestions)
        skipped = {slot.slot_ref.slot: (slot.reason, slot.consumer) for slot in (*inference.skipped, *edits.skipped)}
        return project.with_changes(edits.changes).read_text("m.py"), skipped

    return run


def test_draft_postpones_annotations_that_nothing_reads(draft):
    text, _ = draft({"m.py": "def count(n: int) -> None: ...\n" + FORWARD_REFERENCE})
    assert FUTURE_IMPORT in text
    assert "boat: Boat" in text


@pytest.mark.parametrize(
    "files",
    [
        {"m.py": "import dataclasses\n@dataclasses.dataclass\nclass Berth:\n    depth: int\n"},
        {"m.py": "import absent\n@absent.task\ndef count(n: int) -> None: ...\n"},
        {"m.py": "def count(n: int) -> None: ...\n", "other.py": "def read(f):\n    return f.__annotations__"},
        {"m.py": "DEPTH: int = 1\n", "other.py": "import m\nprint(m.__annotations__)"},
    ],
    ids=["dataclass", "unknown decorator", "unidentified reader", "module variable"],
)
def test_draft_quotes_when_existing_annotations_are_observable(draft, files):
    text, _ = draft(files | {"m.py": files["m.py"] + FORWARD_REFERENCE})
    assert FUTURE_IMPORT not in text
    assert 'boat: "Boat"' in text


@pytest.mark.parametrize(
    ("suffix", "expected"), [("", "boat: Boat"), ("import inspect\ninspect.signature(moor)\n", 'boat: "Boat"')]
)
def test_draft_adds_no_future_import_from_3_14(draft, suffix, expected):
    text, _ = draft({"m.py": FORWARD_REFERENCE + suffix}, minor_version=14)
    assert FUTURE_IMPORT not in text
    assert expected in text


@pytest.mark.parametrize(
    ("reader", "expected_consumer"),
    [
        (DESCRIBE, "typing.get_type_hints"),
        (
            "import importlib\ndef load(module, name):\n"
            "    return getattr(importlib.import_module(module), name).__annotations__",
            "other.load",
        ),
    ],
)
@pytest.mark.parametrize("prefix", ["", FUTURE_IMPORT])
def test_draft_writes_only_resolvable_types_for_unidentified_reader(draft, reader, expected_consumer, prefix):
    source = prefix + FORWARD_REFERENCE.replace("class Boat: ...", "")
    text, skipped = draft({"m.py": source, "boats.py": "class Boat: ...", "other.py": reader})
    assert "def moor(boat, tight: bool = True)" in text
    assert skipped["boat"] == ("its type would not resolve at run time", expected_consumer)


@pytest.mark.parametrize(("prefix", "is_restricted"), [("", False), ("import m\n", True)])
def test_unmeasured_reader_restricts_only_packages_that_it_imports(build_project, prefix, is_restricted):
    project = build_project({"m.py": FORWARD_REFERENCE, "tool.py": prefix + DESCRIBE}, paths=("m.py",))
    assert bool(IntrospectionAnalyzer(project).find_unidentified_reader("m.py")) is is_restricted


def test_draft_names_unknown_consumer(draft):
    source = "import absent\n" + FORWARD_REFERENCE + "absent.serve(moor)\n"
    text, skipped = draft({"m.py": source})
    assert text == source
    assert skipped["tight"] == ("its annotations may be read at run time", "absent.serve")


def test_draft_text_lists_consumers():
    slots = [UnfilledSlot("m.py", 1, "f", name, "a reason", None, consumer="absent.serve") for name in "ab"]
    result = DraftResult(
        DraftSummary(0, 2, {"a reason": 2}, 0, 0), [], slots, DraftVariables([], [], [], {}), [], [], None, [], [], None
    )
    assert render_draft_text(result).splitlines()[1:] == ["       2  a reason", "          read by absent.serve (2)"]


def test_draft_skips_generated_file(draft):
    source = "# @generated\n" + FORWARD_REFERENCE
    text, skipped = draft({"m.py": source})
    assert text == source
    assert skipped["tight"] == ("the file is generated", None)
