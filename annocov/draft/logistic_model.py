"""Score candidate types with a logistic model, which is fine-tuned on the project's own annotations."""

import math
import tomllib
from collections.abc import Sequence
from importlib.resources import files

from annocov.draft.candidates import TypeCandidate

BIAS_FEATURE = "any candidate"  # the feature that every candidate has
_DISAGREEMENT_FEATURES = ("doubt: other types by name", "doubt: other types by manner")
_DISAGREEMENT_PENALTY = 0.7


class LogisticModel:
    def __init__(self, weights: dict[str, float] | None = None) -> None:
        """`weights` defaults to weights.toml, which `benchmarks.draft_model` generates."""
        if weights is None:
            weights = tomllib.loads(files(__package__).joinpath("weights.toml").read_text("utf-8"))
        self.weights = weights

    def predict_probabilities(self, candidates: Sequence[TypeCandidate]) -> list[float]:
        """Return a softmax over `candidates` and an implicit "none of these" class with score 0."""
        weights = self.weights
        odds = [
            math.exp(
                weights.get(BIAS_FEATURE, 0)
                + sum(weights.get(name, 0) * value for name, value in candidate.features.items())
            )
            for candidate in candidates
        ]
        total = 1 + sum(odds)
        return [candidate_odds / total for candidate_odds in odds]

    def select_best_candidate(self, candidates: Sequence[TypeCandidate]) -> tuple[int, float]:
        """Return the index of the most probable candidate, and its confidence.

        The confidence is capped if similar slots are annotated with different types, whatever the other features.
        """
        probabilities = self.predict_probabilities(candidates)
        index = probabilities.index(max(probabilities))
        disagreement = min(candidates[index].features.get(name, 0) for name in _DISAGREEMENT_FEATURES)
        return index, min(probabilities[index], 1 - _DISAGREEMENT_PENALTY * disagreement)

    def update_weights(self, candidates: Sequence[TypeCandidate], label: int | None, learning_rate: float) -> None:
        """Take one gradient step towards the candidate at index `label`, or towards "none of these" if that is None."""
        probabilities = self.predict_probabilities(candidates)
        for index, (candidate, probability) in enumerate(zip(candidates, probabilities, strict=True)):
            step = learning_rate * ((1 if index == label else 0) - probability)
            for name, value in (*candidate.features.items(), (BIAS_FEATURE, 1.0)):
                self.weights[name] = self.weights.get(name, 0) + step * value
