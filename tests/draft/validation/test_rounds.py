"""Validating a draft. The tests provide the suggestions, so that they do not depend on inference."""

import gc
import weakref
from pathlib import Path

import pytest

from annocov import open_project
from annocov.checker import build
from annocov.draft.models import SlotRef, Suggestion
from annocov.draft.validation import other_targets
from annocov.draft.validation.locator import RegressionCause, RegressionLocator
from annocov.draft.validation.rounds import (
    UNCHECKED_FILE_REASON,
    open_validator,
    select_minimal_removals,
    validate_draft,
)
from annocov.findings import EXAMPLES_GOAL, VERIFY_GOAL, Finding
from annocov.gate.impact import analysis
from tests.data_cases import load_cases
from tests.draft.draft_cases import format_outcome, get_expectations, parse_type

CASES = load_cases(__file__, "rounds.test")


def get_slot_name(suggestion):
    return f"{suggestion.slot_ref.function.name}.{suggestion.slot_ref.slot}"


def collect_slot_names(suggestions, path):
    return {get_slot_name(suggestion) for suggestion in suggestions if suggestion.slot_ref.function.path == path}


def validate_suggestions(project, types_by_path, path_arguments=(), file_count=1):
    """Return the `ValidatedDraft` for `types_by_path`, which maps each path to its types by `function.slot`."""
    with (
        open_project([project.root / path for path in path_arguments], start=project.root) as session,
        open_validator(session.project, (VERIFY_GOAL, EXAMPLES_GOAL), file_count) as validator,
    ):
        suggestions = [
            Suggestion(SlotRef(function, slot), parse_type(type_text), 0.9, ("test",))
            for function in session.project.functions
            for slot in function.missing
            if (type_text := types_by_path.get(function.path, {}).get(f"{function.name}.{slot}"))
        ]
        assert len(suggestions) == sum(map(len, types_by_path.values())), "types_by_path names an unknown slot"
        return validate_draft(session.project, validator, suggestions)


def get_target_path(case):
    """Return the file that the suggestions of `case` are written to: its stub if it has one."""
    stub_path = f"{case.name}.pyi"
    return stub_path if stub_path in case.files else f"{case.name}.py"


def parse_suggested_types(case):
    return dict(line.split(": ") for line in case.sections["options"].splitlines())


@pytest.fixture(scope="module")
def cases_project(make_temp_project):
    project = make_temp_project()
    for case in CASES.values():
        project.write({f"{case.name}.py": case.source, **case.files})
    return project.commit()


@pytest.fixture(scope="module")
def cases_draft(cases_project):
    """The validated draft of all `CASES`, which share each mypy run."""
    types_by_path = {get_target_path(case): parse_suggested_types(case) for case in CASES.values()}
    return validate_suggestions(cases_project, types_by_path)


@pytest.mark.xdist_group("draft_validation")
@pytest.mark.parametrize("name", list(CASES))
def test_validate_draft_withdraws_only_causes_of_findings(cases_draft, name):
    case = CASES[name]
    path = get_target_path(case)
    withdrawals = [entry for entry in cases_draft.withdrawn if entry.suggestion.slot_ref.function.path == path]
    outcomes = [format_outcome(entry.suggestion.slot_ref, f"withdrawn ({entry.finding.code})") for entry in withdrawals]
    assert sorted(outcomes) == get_expectations(case, path)
    withdrawn_slots = {get_slot_name(entry.suggestion) for entry in withdrawals}
    assert collect_slot_names(cases_draft.suggestions, path) == parse_suggested_types(case).keys() - withdrawn_slots
    if "out" in case.sections:
        assert cases_draft.changes[path].after.decode() == case.sections["out"]


@pytest.mark.xdist_group("draft_validation")
def test_validate_draft_result_passes_check_and_verify(cases_project, cases_draft):
    assert cases_draft.round_count == 2
    assert cases_project.run_git("status --porcelain") == ""
    cases_project.write({path: change.after for path, change in cases_draft.changes.items()})
    assert cases_project.run_json("check --base main --annotations-only")["findings"] == []
    assert cases_project.run_json("verify")["findings"] == []


def test_validate_draft_checks_outside_path_arguments_and_skips_unchecked_file(project):
    project.write(
        {
            "lib/__init__.py": "",
            "lib/core/maths.py": "def half(n, exact): ...\n",
            "lib/core/quiet.py": "# mypy: ignore-errors\ndef hush(level): ...\n",
            "lib/user.py": "from lib.core.maths import half\ndef go() -> None:\n    half('two', True)\n",
        }
    )
    types_by_path = {
        "lib/core/maths.py": {"half.n": "int", "half.exact": "bool"},
        "lib/core/quiet.py": {"hush.level": "int"},
    }
    draft = validate_suggestions(project, types_by_path, ["lib/core"])
    drafted_files = {path: change.after for path, change in draft.changes.items()}
    assert drafted_files == {"lib/core/maths.py": b"def half(n, exact: bool): ...\n"}
    assert [(slot.slot_ref.slot, slot.reason) for slot in draft.skipped] == [("level", UNCHECKED_FILE_REASON)]
    assert [(entry.annotation_text, entry.finding.code) for entry in draft.withdrawn] == [("int", "wrong-annotation")]


def test_validate_draft_withdraws_annotation_when_read_at_runtime(project):
    # cyclopts is not installed. With an installed consumer such as typer, mypy spends seconds on its source.
    source = """
        import cyclopts

        app = cyclopts.App()

        @app.command()
        def serve(port): ...
        def stop(now): ...
    """
    draft = validate_suggestions(project.write({"m.py": source}), {"m.py": {"serve.port": "int", "stop.now": "bool"}})
    assert collect_slot_names(draft.suggestions, "m.py") == {"stop.now"}
    assert [entry.finding.code for entry in draft.withdrawn] == ["runtime-change"]


def test_validate_draft_widens_removal_scope_when_regression_persists(project, monkeypatch):
    def find_first_slot_in_file(locator, finding, site):
        return locator._index.keys_by_path[site.path][:1]

    monkeypatch.setattr(RegressionLocator, "_find_likeliest_candidates", find_first_slot_in_file)
    source = '''
        def a(x): ...
        def b(x): ...
        def c(x):
            """
            >>> c("one")
            """
    '''
    draft = validate_suggestions(project.write({"m.py": source}), {"m.py": {"a.x": "int", "b.x": "int", "c.x": "int"}})
    assert (collect_slot_names(draft.suggestions, "m.py"), draft.round_count) == ({"b.x"}, 3)


def test_validate_draft_bisects_files_when_regression_has_no_candidates(project, monkeypatch):
    monkeypatch.setattr(RegressionLocator, "find_candidates", lambda *_: [])
    files = {
        "a.py": "def f(x): ...",
        "b.py": 'def f(x):\n    """\n    >>> f("one")\n    """',
        "c.py": "def f(x): ...",
    }
    draft = validate_suggestions(project.write(files), {path: {"f.x": "int"} for path in files})
    assert list(draft.changes) == ["a.py", "c.py"]


@pytest.fixture
def files_by_mypy_run(monkeypatch):
    """A list that receives, for each mypy run, the names of the Python files on its command line."""
    file_sets, run_mypy = [], build.run_mypy

    def record_and_run(invocation, executor):
        file_sets.append({Path(argument).name for argument in invocation.arguments if argument.endswith(".py")})
        return run_mypy(invocation, executor)

    monkeypatch.setattr(build, "run_mypy", record_and_run)
    return file_sets


def test_validate_draft_rechecks_only_files_affected_by_withdrawal(project, monkeypatch, files_by_mypy_run):
    monkeypatch.setattr(analysis, "MAX_SMALL_PROJECT_FILES", 3)
    files = {
        "a.py": "def shout(word):\n    return word.upper()\n",
        "b.py": "from a import shout\ndef call(loud):\n    shout(loud)\n",
        "c.py": "def old(n: int, m) -> str:\n    return n\n",
        "d.py": "def calm(x): ...\n",
    }
    types_by_path = {"a.py": {"shout.word": "int"}, "c.py": {"old.m": "int"}, "d.py": {"calm.x": "int"}}
    draft = validate_suggestions(project.write(files), types_by_path, file_count=4)
    assert (list(draft.changes), draft.round_count) == (["c.py", "d.py"], 2)
    assert files_by_mypy_run == [set(files), set(files), {"a.py", "b.py"}]


@pytest.mark.parametrize(
    ("required_keys", "conflicts", "expected_keys"),
    [
        pytest.param("", ["ab"], "a", id="lowest_confidence"),
        pytest.param("b", ["ab"], "b", id="required_removal_resolves_conflict"),
        pytest.param("", ["ac", "bc"], "c", id="most_conflicts"),
        pytest.param("", ["ab", "ac", "bd", "ce"], "bc", id="redundant_removal"),
    ],
)
def test_select_minimal_removals_resolves_all_causes(required_keys, conflicts, expected_keys):
    """Each letter is a slot key."""
    finding = Finding("m.py", 1, 1, "code", "message")
    causes = [RegressionCause(list(required_keys))]
    causes += [RegressionCause(list(keys), is_conflict=True) for keys in conflicts]
    confidence = {"a": 0.7, "b": 0.8, "c": 0.85, "d": 0.9, "e": 0.9}
    assert set(select_minimal_removals([(cause, finding) for cause in causes], confidence)) == set(expected_keys)


def test_drafted_project_is_garbage_collected(build_project):
    drafted_project = build_project({"m.py": "class A:\n    n = 1\n    def f(self, x): ..."}).with_changes({})
    assert drafted_project.measure_coverage("public").functions
    reference = weakref.ref(drafted_project)
    del drafted_project
    gc.collect()
    assert reference() is None


def test_draft_skips_code_for_other_platform_only_in_large_project(project, monkeypatch):
    source = """\
        import sys
        def beep():
            if sys.platform == "win32":
                print("beep")
        def greet():
            print("hello")
    """
    project.write({"m.py": source})
    assert [slot["function"] for slot in project.run_json("draft --diff", 1)["filled"]] == ["beep", "greet"]
    monkeypatch.setattr(other_targets, "MAX_SMALL_PROJECT_FILES", 0)
    result = project.run_json("draft --diff", 1)
    assert [slot["function"] for slot in result["filled"]] == ["greet"]
    assert result["summary"]["left_by_reason"] == {other_targets.OTHER_TARGET_REASON: 1}
