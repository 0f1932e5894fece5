"""Inferring a type, or a reason to skip, for each unannotated slot."""

import pytest

from annocov.draft import slot_context, training
from annocov.draft.inference import suggest_annotations
from annocov.draft.models import DEFAULT_MIN_CONFIDENCE, Accuracy
from annocov.draft.training import Prediction, calibrate_threshold
from tests.data_cases import load_cases
from tests.draft.draft_cases import format_outcome, format_skipped_slots, format_type, get_expectations, parse_options

CASES = load_cases(__file__, "inference.test")


def select_all(path, symbol):
    return True


def build_annotated_functions(annotation):
    """Return the source of 10 functions with 2 annotated slots each, whose parameter has `annotation`."""
    return "".join(f"def f{index}(a: {annotation}) -> None:\n    print(a)\n" for index in range(10))


@pytest.mark.parametrize("name", list(CASES))
def test_suggest_annotations_infers_or_skips_slots(build_project, name):
    case = CASES[name]
    files, options = {"m.py": case.source, **case.files}, parse_options(case)
    for path, copy_count in options.pop("copy_counts", {}).items():
        files |= {f"copy{index}_{path}": files[path] for index in range(1, copy_count)}
    result = suggest_annotations(build_project(files), lambda path, symbol: path == "m.py", **options)
    outcomes = [format_outcome(suggestion.slot_ref, format_type(suggestion.type)) for suggestion in result.suggestions]
    assert sorted(outcomes + format_skipped_slots(result.skipped)) == get_expectations(case, "m.py") != []


def test_suggest_annotations_uses_source_evidence_for_stub(build_project):
    project = build_project({"m.py": "def f(on=True):\n    print(on)\n", "m.pyi": "def f(on=...): ...\n"})
    suggestions = suggest_annotations(project, select_all).suggestions
    outcomes = [format_outcome(suggestion.slot_ref, format_type(suggestion.type)) for suggestion in suggestions]
    assert outcomes == [("m.pyi", 1, "on: bool"), ("m.pyi", 1, "return: None")]


@pytest.mark.parametrize(
    ("annotation_template", "exact_count"), [("int", 240), ("K{index}", 120)], ids=["shared_type", "type_per_file"]
)
def test_accuracy_holds_out_file_of_predicted_slot(build_project, annotation_template, exact_count):
    files = {
        f"m{index}.py": f"class K{index}: ...\n" + build_annotated_functions(annotation_template.format(index=index))
        for index in range(12)
    }
    accuracy = suggest_annotations(build_project(files), select_all).accuracy
    assert accuracy == Accuracy(slots=240, filled=exact_count, exact=exact_count)


def test_training_samples_files_when_project_is_large(build_project, monkeypatch):
    monkeypatch.setattr(slot_context, "_MAX_TRAINING_FILES", 10)
    source = build_annotated_functions("int") + "def bare(a):\n    print(a)\n"
    result = suggest_annotations(build_project({f"m{index}.py": source for index in range(12)}), select_all)
    assert (result.accuracy.slots, len(result.suggestions)) == (200, 24)


@pytest.mark.parametrize(
    ("wrong_confidences", "expected"),
    [([0.8] * 8, DEFAULT_MIN_CONFIDENCE), ([0.8] * 20, 0.81), ([0.8] * 20 + [0.9] * 20, 0.91), ([0.995] * 20, 1.0)],
)
def test_calibrate_threshold_finds_lowest_accurate_confidence(wrong_confidences, expected):
    predictions = [Prediction(0.999, True)] * 92 + [Prediction(confidence, False) for confidence in wrong_confidences]
    assert calibrate_threshold(predictions) == expected


def test_suggest_annotations_calibrates_only_default_threshold(build_project, monkeypatch):
    monkeypatch.setattr(training, "MIN_ACCURACY", 1.01)  # unreachable, unless nothing is filled
    source = build_annotated_functions("int") + "def bare():\n    print()\n"
    project = build_project({f"m{index}.py": source for index in range(12)})
    calibrated, explicit = suggest_annotations(project, select_all), suggest_annotations(project, select_all, 0.5)
    assert (calibrated.threshold > DEFAULT_MIN_CONFIDENCE, calibrated.accuracy.filled) == (True, 0)
    assert (explicit.threshold, len(explicit.suggestions), len(calibrated.suggestions)) == (0.5, 12, 0)
