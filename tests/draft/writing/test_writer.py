"""Writing suggestions in the project's style, such that each module can still be imported.

A case in `data/` suggests one type for the parameter `x` in its main file. `[out]` is the drafted file, and is absent
if the file is not modified. `[options]` is TOML:

- `type`: the suggested type;
- `minor_version`: the oldest supported Python 3 version (default: 12);
- `path`: the path of the main file (default: lib/m.py).
"""

import pytest

from annocov.draft.models import SlotRef, Suggestion
from annocov.draft.writing.writer import AnnotationWriter
from tests.data_cases import load_cases
from tests.draft.draft_cases import format_outcome, format_skipped_slots, get_expectations, parse_options, parse_type

CASES = {
    f"{topic}-{name}": case
    for topic in ("file_style", "project_style", "target_version", "imports", "skipped")
    for name, case in load_cases(__file__, f"{topic}.test").items()
}
LIBRARY_FILES = {"lib/__init__.py": "", "lib/oven.py": "class Oven:\n    class Door: ...\n"}
UNANNOTATED_FUNCTION = "def f(x): ...\n"
TYPE_CHECKING_IMPORTS = "from __future__ import annotations\nfrom typing import TYPE_CHECKING\n"


def build_suggestions(project, type_text):
    """Return a suggestion of `type_text` for every unannotated slot of `project`."""
    return [
        Suggestion(SlotRef(function, slot), parse_type(type_text), 1.0, ())
        for function in project.functions
        for slot in function.missing
    ]


def get_drafted_source(edits):
    (change,) = edits.changes.values()
    return change.after.decode()


@pytest.fixture
def annotate_parameter(build_project, monkeypatch):
    """A function that suggests `type_text` for the only `x` in `files`, and returns its `SlotRef` and the edits."""

    def annotate(files, type_text, minor_version=12):
        monkeypatch.setattr("annocov.runtime.target_version.read_min_minor_version", lambda root: minor_version)
        project = build_project(LIBRARY_FILES | files)
        suggestions = build_suggestions(project, type_text)
        (suggestion,) = (candidate for candidate in suggestions if candidate.slot_ref.slot == "x")
        return suggestion.slot_ref, AnnotationWriter(project).build_edits([suggestion])

    return annotate


@pytest.mark.parametrize("name", list(CASES))
def test_build_edits_writes_or_skips_annotation(annotate_parameter, name):
    case = CASES[name]
    options = {"minor_version": 12, "path": "lib/m.py"} | parse_options(case)
    path = options["path"]
    slot_ref, edits = annotate_parameter({path: case.source, **case.files}, options["type"], options["minor_version"])
    outcomes = [format_outcome(slot_ref, text) for text in edits.annotation_texts.values()]
    assert outcomes + format_skipped_slots(edits.skipped) == get_expectations(case, path)
    drafted_files = {changed_path: change.after.decode() for changed_path, change in edits.changes.items()}
    assert drafted_files == ({path: case.sections["out"]} if "out" in case.sections else {})


def test_build_edits_targets_python_3_10_when_project_declares_no_version(annotate_parameter):
    _, edits = annotate_parameter({"lib/m.py": UNANNOTATED_FUNCTION}, "typing.TypeIs[int]", minor_version=None)
    assert "    from typing_extensions import TypeIs\n" in get_drafted_source(edits)


@pytest.mark.parametrize(("minor_version", "is_postponed"), [(12, True), (13, False)])
def test_build_edits_evaluates_short_generator_only_from_python_3_13(annotate_parameter, minor_version, is_postponed):
    files = {"lib/m.py": f"from typing import Generator\n{UNANNOTATED_FUNCTION}"}
    _, edits = annotate_parameter(files, "collections.abc.Generator[int]", minor_version)
    assert "x: Generator[int]" in get_drafted_source(edits)
    assert ("__future__" in get_drafted_source(edits)) == is_postponed


def test_build_edits_skips_builtin_that_is_too_new(annotate_parameter):
    _, edits = annotate_parameter({"lib/m.py": UNANNOTATED_FUNCTION}, "builtins.frozendict[str, int]", 14)
    assert [slot.reason for slot in edits.skipped] == ["frozendict is new in Python 3.15"]


def test_build_edits_inserts_sorted_import_when_block_uses_tabs(annotate_parameter):
    prefix = f"{TYPE_CHECKING_IMPORTS}if TYPE_CHECKING:\n\tfrom lib.a import A\n"
    suffix = "\t# Why\n\tfrom lib.z import Z\nelse:\n\tA = 1\n"
    _, edits = annotate_parameter({"lib/m.py": prefix + suffix + UNANNOTATED_FUNCTION}, "lib.oven:Oven")
    assert get_drafted_source(edits) == f"{prefix}\tfrom lib.oven import Oven\n{suffix}def f(x: Oven): ...\n"


@pytest.mark.parametrize("indent", ["  ", "\t", "    "])
def test_build_edits_indents_new_block_like_the_file(annotate_parameter, indent):
    source = f'"""Usage:\n\n        f(1)\n"""\n{TYPE_CHECKING_IMPORTS}def f(x):\n{indent}pass\n'
    _, edits = annotate_parameter({"lib/m.py": source}, "lib.oven:Oven")
    assert f"if TYPE_CHECKING:\n{indent}from lib.oven import Oven\n" in get_drafted_source(edits)


def test_build_edits_appends_import_when_file_has_no_final_newline(annotate_parameter):
    source = f"{TYPE_CHECKING_IMPORTS}{UNANNOTATED_FUNCTION}if TYPE_CHECKING:\n    from lib.a import A"
    _, edits = annotate_parameter({"lib/m.py": source}, "lib.oven:Oven")
    assert get_drafted_source(edits) == source.replace("(x)", "(x: Oven)") + "\n    from lib.oven import Oven"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        pytest.param(
            b"@d\nasync def f(a, b=1, /, c =lambda e=2: e, *d, k= 3, **w): return a\n",
            b"@d\nasync def f(a: int, b: int = 1, /, c: int = lambda e=2: e, *d: int, k: int = 3, **w: int) -> int:"
            b" return a\n",
            id="all_parameter_kinds",
        ),
        pytest.param(
            b"\xef\xbb\xbfclass A:\r\n\tdef f(self, a=  # (c)\r\n\t\t1,\r\n\t) : ...\r\n\x0c\r\n",
            b"\xef\xbb\xbfclass A:\r\n\tdef f(self, a: int =  # (c)\r\n\t\t1,\r\n\t) -> int : ...\r\n\x0c\r\n",
            id="bom_crlf_tabs_and_comments",
        ),
        pytest.param(
            b"# coding: latin-1\ndef f(\xe9='\xe8', b=1): ...",
            b"# coding: latin-1\ndef f(\xe9: int = '\xe8', b: int = 1) -> int: ...",
            id="latin_1",
        ),
        pytest.param(
            b"def f(a,  # type: str\n      b): ...\n",
            b"def f(a,  # type: str\n      b: int) -> int: ...\n",
            id="type_comment",
        ),
    ],
)
def test_build_edits_preserves_other_bytes(build_project, source, expected):
    project = build_project({"m.py": source})
    assert AnnotationWriter(project).build_edits(build_suggestions(project, "int")).changes["m.py"].after == expected


def test_build_edits_omits_import_when_suggestion_is_withdrawn(build_project):
    project = build_project({**LIBRARY_FILES, "lib/m.py": UNANNOTATED_FUNCTION})
    writer = AnnotationWriter(project)
    parameter_suggestion, _ = build_suggestions(project, "lib.oven:Oven")
    _, return_suggestion = build_suggestions(project, "int")
    assert "import Oven" in get_drafted_source(writer.build_edits([parameter_suggestion, return_suggestion]))
    assert get_drafted_source(writer.build_edits([return_suggestion])) == "def f(x) -> int: ...\n"
    assert writer.build_edits([]) == ({}, {}, [])


def test_build_edits_qualifies_second_type_when_names_collide(build_project):
    project = build_project({**LIBRARY_FILES, "lib/kiln.py": "class Oven: ...\n", "lib/m.py": UNANNOTATED_FUNCTION})
    parameter_suggestion, _ = build_suggestions(project, "lib.oven:Oven")
    _, return_suggestion = build_suggestions(project, "lib.kiln:Oven")
    edits = AnnotationWriter(project).build_edits([parameter_suggestion, return_suggestion])
    assert list(edits.annotation_texts.values()) == ["Oven", "lib.kiln.Oven"]


@pytest.mark.parametrize(("type_text", "expected"), [("lib.oven:Oven", "Oven"), ("numpy.ndarray", None)])
def test_render_annotation_returns_text_only_when_type_is_importable(build_project, type_text, expected):
    project = build_project({**LIBRARY_FILES, "lib/m.py": UNANNOTATED_FUNCTION})
    suggestion, _ = build_suggestions(project, type_text)
    assert AnnotationWriter(project).render_annotation(suggestion) == expected
