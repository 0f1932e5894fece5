"""Fine-tune the model on the project's own annotations, measure its accuracy, and calibrate the threshold."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from annocov.draft.candidates import CandidateGenerator, TypeCandidate
from annocov.draft.logistic_model import LogisticModel
from annocov.draft.models import DEFAULT_MIN_CONFIDENCE, MIN_ACCURACY, Accuracy
from annocov.semantic.normalized_types import get_canonical_key, is_any_or_object

_MAX_SAMPLE_COUNT = 3000
_MIN_ACCURACY_SAMPLE_COUNT = 200
_LEARNING_RATE = 0.01


class Prediction(NamedTuple):
    confidence: float
    is_exact: bool


class TrainingResult(NamedTuple):
    """`accuracy` is measured at `threshold`, the minimum confidence to use."""

    weights: dict[str, float]
    threshold: float
    accuracy: Accuracy | None


def find_label_index(candidates: Sequence[TypeCandidate], label: str) -> int | None:
    return next(
        (index for index, candidate in enumerate(candidates) if get_canonical_key(candidate.type) == label), None
    )


def _measure_accuracy(predictions: Sequence[Prediction], sample_count: int, threshold: float) -> Accuracy:
    filled = [is_exact for confidence, is_exact in predictions if confidence >= threshold]
    return Accuracy(sample_count, len(filled), sum(filled))


def calibrate_threshold(predictions: Sequence[Prediction]) -> float:
    """Return the lowest confidence, in hundredths from the default on, at which `predictions` reach `MIN_ACCURACY`."""
    for percent in range(round(DEFAULT_MIN_CONFIDENCE * 100), 100):
        _, filled, exact = _measure_accuracy(predictions, len(predictions), percent / 100)
        if exact >= MIN_ACCURACY * filled:
            return percent / 100
    return 1.0


def train_model(generator: CandidateGenerator, threshold: float | None) -> TrainingResult:
    """Train on annotated slots, holding out each one's file. A sample is scored before it updates the weights."""
    annotated = [
        context
        for context, expr in generator.annotated_types.items()
        if context.in_training_set and not is_any_or_object(expr)
    ]
    samples = random.Random(0).sample(annotated, min(len(annotated), _MAX_SAMPLE_COUNT))
    model, predictions = LogisticModel(), []
    for context in samples:
        candidates = generator.generate_candidates(context, held_out_path=context.function.path)
        label_index = find_label_index(candidates, get_canonical_key(generator.annotated_types[context]))
        if not candidates:
            continue
        best_index, confidence = model.select_best_candidate(candidates)
        if not is_any_or_object(candidates[best_index].type):
            predictions.append(Prediction(confidence, best_index == label_index))
        model.update_weights(candidates, label_index, _LEARNING_RATE)
    if len(samples) < _MIN_ACCURACY_SAMPLE_COUNT:
        return TrainingResult(model.weights, DEFAULT_MIN_CONFIDENCE if threshold is None else threshold, None)
    threshold = calibrate_threshold(predictions) if threshold is None else threshold
    return TrainingResult(model.weights, threshold, _measure_accuracy(predictions, len(samples), threshold))
