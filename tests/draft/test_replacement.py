"""Replacing existing annotations: the text that is written, and validation."""

import textwrap

import pytest

from annocov import open_project
from annocov.draft.models import SlotRef, Suggestion
from annocov.draft.replacement import replace_annotations
from annocov.draft.writing.writer import AnnotationWriter
from annocov.findings import VERIFY_GOAL
from annocov.scan.facts import TypeExpression
from annocov.semantic.annotations import FunctionRef
from annocov.semantic.normalized_types import NONE_TYPE, make_union, retain_type
from annocov.source.diff import format_unified_diff


def make_optional(old):
    return make_union([retain_type(old), NONE_TYPE])


def make_sequence(old):
    return TypeExpression("subscript", "collections.abc.Sequence", (retain_type(old.arguments[0]),))


def make_tuple(old):
    return TypeExpression("subscript", "builtins.tuple", tuple(map(retain_type, old.arguments)))


def build_replacement_edits(project, build_type):
    """Return the edits that apply `build_type` to the annotation of each parameter whose name starts with `x`."""
    suggestions = [
        Suggestion(SlotRef(function, slot), build_type(located.expression), 1.0, (), is_replacement=True)
        for function in project.functions
        for slot, located in project.facts[function.path].get_signature(function.facts).annotations_by_slot.items()
        if slot.startswith("x")
    ]
    return AnnotationWriter(project).build_edits(suggestions)


WRITING_CASES = {
    "adds_member": (12, make_optional, "def f(x: int = None): ...\n", "def f(x: int | None = None): ...\n"),
    "follows_file_style": (
        8,
        make_optional,
        "from typing import Optional\ndef f(x: int, y: Optional[str]): ...\n",
        "from typing import Optional\ndef f(x: Optional[int], y: Optional[str]): ...\n",
    ),
    "postpones_operator_on_old_python": (
        8,
        make_optional,
        "import os\ndef f(x: int): ...\n",
        "from __future__ import annotations\n\nimport os\ndef f(x: int | None): ...\n",
    ),
    "keeps_outer_quotes": (
        12,
        make_optional,
        'def f(x: "Later"): ...\nclass Later: ...\n',
        'def f(x: "Later | None"): ...\nclass Later: ...\n',
    ),
    "keeps_inner_quotes_and_removes_unused_import": (
        8,
        make_sequence,
        'from typing import Any, List, Sequence\ndef f(x: List["Later"], y: Sequence[Any]):\n    """List."""\n',
        'from typing import Any, Sequence\ndef f(x: Sequence["Later"], y: Sequence[Any]):\n    """List."""\n',
    ),
    "keeps_import_that_is_still_used": (
        8,
        make_sequence,
        "from typing import List, Sequence\ndef f(x: List[int], y: Sequence[int]) -> List[int]: ...\n",
        "from typing import List, Sequence\ndef f(x: Sequence[int], y: Sequence[int]) -> List[int]: ...\n",
    ),
    "removes_last_member": (
        8,
        make_sequence,
        "from typing import (\n    Sequence,\n    Tuple,\n)\ndef f(x: Tuple[int], y: Sequence[int]): ...\n",
        "from typing import (\n    Sequence,\n)\ndef f(x: Sequence[int], y: Sequence[int]): ...\n",
    ),
    "removes_whole_import": (
        12,
        make_sequence,
        "from collections.abc import Sequence\nfrom typing import List\n\ndef f(x: List[int], y: Sequence[int]): ...\n",
        "from collections.abc import Sequence\n\ndef f(x: Sequence[int], y: Sequence[int]): ...\n",
    ),
    "retains_type_parameter": (
        12,
        make_sequence,
        "from collections.abc import Sequence\ndef f[T](x: list[T]): ...\n",
        "from collections.abc import Sequence\ndef f[T](x: Sequence[T]): ...\n",
    ),
    "replaces_parentheses": (12, make_tuple, "def f(x: (int, str)): ...\n", "def f(x: tuple[int, str]): ...\n"),
    "joins_lines": (
        12,
        make_optional,
        "def f(x1: int, x2: list[\r\n    int\r\n], x3: str): ...\r\n",
        "def f(x1: int | None, x2: list[int] | None, x3: str | None): ...\r\n",
    ),
}


@pytest.mark.parametrize("name", list(WRITING_CASES))
def test_build_edits_replaces_annotation(build_project, monkeypatch, name):
    minor_version, build_type, source, expected = WRITING_CASES[name]
    monkeypatch.setattr("annocov.runtime.target_version.read_min_minor_version", lambda root: minor_version)
    edits = build_replacement_edits(build_project({"m.py": source.encode()}), build_type)
    assert edits.changes["m.py"].after.decode() == expected
    patch_lines = format_unified_diff(edits.changes).decode().splitlines(keepends=True)[3:]
    added_lines = {line[1:] for line in patch_lines if line.startswith("+") and not line.startswith("+++")}
    assert added_lines == set(expected.splitlines(keepends=True)) - set(source.splitlines(keepends=True))


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("def f(x):\n    # type: (int) -> None\n    ...\n", "its annotation is implicit or in a type comment"),
        ("def f(x: list[  # ids\n    int\n]): ...\n", "its annotation contains a comment"),
    ],
)
def test_build_edits_skips_annotation_with_comment(build_project, source, reason):
    edits = build_replacement_edits(build_project({"m.py": source}), make_optional)
    assert (edits.changes, [slot.reason for slot in edits.skipped]) == ({}, [reason])


def test_replace_annotations_rejects_unsafe_replacements(make_temp_project):
    source = textwrap.dedent("""\
        import functools
        def accept(x: int = None) -> None: ...
        def increment(x: int) -> int:
            return x + 1
        def read_default(x: str = 0) -> None: ...
        @functools.singledispatch
        def dispatch(value): ...
        @dispatch.register
        def dispatch_int(x: int): ...
    """)
    files = {"m.py": source, "pyproject.toml": "[project]\nrequires-python = '>=3.12'\n"}
    with open_project(start=make_temp_project().write(files).root) as session:
        facts = session.project.facts["m.py"]
        new_types = {
            annotation: make_optional(annotation.located.expression)
            for function in facts.functions
            for annotation in FunctionRef("m.py", function, facts.get_signature(function)).list_annotations()
            if annotation.slot == "x"
        }
        result = replace_annotations(session.project, new_types, (VERIFY_GOAL,))
    assert result.changes["m.py"].after.decode() == source.replace("x: int = None", "x: int | None = None")
    assert {annotation.symbol: text for annotation, text in result.texts.items()} == {"accept": "int | None"}
    reasons = {annotation.symbol: reason for annotation, reason in result.rejections.items()}
    assert reasons.keys() == {"increment", "read_default", "dispatch_int"}
    assert reasons["increment"].startswith("int | None would cause a finding in m.py: wrong-annotation")
    assert "singledispatch" in reasons["dispatch_int"]
