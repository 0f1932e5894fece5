"""Fit the weights of `draft`, and score its suggestions, from features that are extracted once to files.

    python -m benchmarks.draft_model extract|score|leave-one-out [NAME...] | fit

Run `extract` again after changing a feature. `fit` generates annocov/draft/weights.toml from `TRAINING_DATASETS`.
`leave-one-out` scores each library with weights that are fitted to the others. Scores are of suggestions, before the
model learns from the project's annotations, and before they are written and validated.
"""

import math
import random
import sys
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct, msgpack

from annocov import open_project
from annocov.checker.context import open_mypy_context
from annocov.draft.candidates import TypeCandidate
from annocov.draft.inference import SlotInferrer
from annocov.draft.logistic_model import BIAS_FEATURE, LogisticModel
from annocov.draft.models import DEFAULT_MIN_CONFIDENCE
from annocov.semantic.normalized_types import is_any_or_object
from annocov.trace.reader import load_trace
from benchmarks import corpora
from benchmarks.draft import POOLED_NAMES, Score, pool_scores
from benchmarks.draft_corpora import (
    ANY_LABEL,
    DATASETS,
    MIXES,
    TRAINING_DATASETS,
    Mix,
    NormalizedType,
    SlotKey,
    collect_expected_types,
    ensure_mixed_tree,
    ensure_python,
    get_slot_key,
    normalize_type,
)

_LARGE_DATASETS = ("Paddle", "NetworkX")
_DOCUMENTED_KINDS = ("bool", "int", "float", "str", "container", "own class", "choices")
# Each of these reaches the default confidence on its own, since it states a type explicitly.
_SUFFICIENT_FEATURES = (
    *(f"docstring: {prefix}{kind}" for prefix in ("", "returns ") for kind in _DOCUMENTED_KINDS),
    *(f"body: {kind}" for kind in ("bool", "int", "float", "str", "bytes", "Self", "own class")),
    *("trace: returns bool", "protocol: result", "default: float, undocumented"),
)
# None of these does, since other returned values are unknown.
_INSUFFICIENT_FEATURES = ("body: some values", "body: some instances", "body: of some overrides")
_MAX_WEIGHTS = {"doubt: default is a sentinel": -2.0}  # too rare to be fitted
# A draft lists what rests on a trace for review, so it may be less certain. A narrow parameter does more harm.
_TRACE_BONUSES = {"trace: returns many values": 1.3, "trace: takes many values": 0.9}
_MARGIN = 0.2  # in log odds
_STEP_COUNT = 80_000


class Sample(Struct, array_like=True):
    """A slot's candidates, and the index of the correct one, or None if all are incorrect."""

    key: SlotKey
    label: NormalizedType
    candidates: list[TypeCandidate]
    label_index: int | None


def list_mixes(name: str) -> tuple[Mix, ...]:
    """Return the mixes that have samples. A large library has one, since its extraction takes minutes."""
    return MIXES[:1] if name in _LARGE_DATASETS else MIXES[:2]


def _get_sample_file(name: str, mix: Mix) -> Path:
    return corpora.CORPORA_DIRECTORY / "drafts" / f"samples-{name}-{mix.name}.msgpack"


def extract_samples(name: str, mix: Mix) -> None:
    """Write the samples of the dataset `name`: a list without the trace and, if it has one, a list with it."""
    dataset, groups = DATASETS[name], []
    labels, python = collect_expected_types(dataset, mix), str(ensure_python(dataset))
    with open_project(start=ensure_mixed_tree(dataset, mix), scope=dataset.scope, python=python) as session:
        trace = load_trace(session.project)
        inferrer = SlotInferrer(session.project, session.build_symbol_filter(), trace=trace)
        with open_mypy_context(session.project) as mypy_context:
            inferrer.collect_static_types(mypy_context)
        generator = inferrer.generator
        for uses_trace in (False, True) if trace else (False,):
            samples = {key: Sample(key, label, [], None) for key, label in labels.items()}
            for context in inferrer.targets:
                if sample := samples.get(get_slot_key(context.function, context.slot)):
                    sample.candidates = generator.generate_candidates(context, uses_trace=uses_trace)
                    exprs = (generator.add_implicit_optional(context, expr) for expr, _ in sample.candidates)
                    types = list(map(normalize_type, exprs))
                    sample.label_index = types.index(sample.label) if sample.label in types else None
            groups.append(list(samples.values()))
    _get_sample_file(name, mix).write_bytes(msgpack.encode(groups))


def load_samples(name: str, mix: Mix) -> list[list[Sample]]:
    return msgpack.decode(_get_sample_file(name, mix).read_bytes(), type=list[list[Sample]])


def _apply_constraints(weights: dict[str, float], decay: float) -> dict[str, float]:
    """Return `weights` multiplied by `decay` and clamped. A doubt weighs at most 0, and other evidence at least 0."""
    bias = weights[BIAS_FEATURE]
    sufficient_weight = math.log(DEFAULT_MIN_CONFIDENCE / (1 - DEFAULT_MIN_CONFIDENCE)) - bias
    clamped = {
        name: min(weight * decay, 0) if name.startswith("doubt") else max(weight * decay, 0)
        for name, weight in weights.items()
    }
    clamped |= {name: max(clamped.get(name, 0), sufficient_weight + _MARGIN) for name in _SUFFICIENT_FEATURES}
    clamped |= {name: min(clamped.get(name, 0), sufficient_weight - _MARGIN) for name in _INSUFFICIENT_FEATURES}
    clamped |= {name: min(clamped.get(name, 0), weight) for name, weight in _MAX_WEIGHTS.items()}
    return clamped | {BIAS_FEATURE: bias}


def fit_weights(names: Iterable[str]) -> dict[str, float]:
    """Fit the weights by stochastic gradient descent. Weight decay keeps those of rare features small.

    A list of samples counts less than in proportion to its length, so that a large library does not decide alone.
    """
    groups = [group for name in names for mix in list_mixes(name) for group in load_samples(name, mix)]
    groups = [[sample for sample in group if sample.candidates] for group in groups]
    model, rng = LogisticModel({}), random.Random(0)
    chosen_groups = rng.choices(groups, [len(group) ** 0.75 for group in groups], k=_STEP_COUNT)
    for step, group in enumerate(chosen_groups, 1):
        remaining_ratio, sample = 1 - step / _STEP_COUNT, rng.choice(group)
        model.update_weights(sample.candidates, sample.label_index, 0.1 * remaining_ratio)
        if step % 100 == 0:
            model.weights = _apply_constraints(model.weights, 1 - 0.001 * remaining_ratio)
    return model.weights | {name: model.weights.get(name, 0) + bonus for name, bonus in _TRACE_BONUSES.items()}


def write_weights(weights: dict[str, float]) -> None:
    lines = ["# The weight of each feature, in log odds. Generated by `python -m benchmarks.draft_model fit`."]
    lines += [f'"{name}" = {weight:.2f}' for name, weight in sorted(weights.items())]
    (corpora.REPOSITORY_ROOT / "annocov/draft/weights.toml").write_text("\n".join([*lines, ""]))


def score_samples(model: LogisticModel, samples: list[Sample]) -> Score:
    scored, outcomes = [sample for sample in samples if sample.label != ANY_LABEL], []
    for sample in (sample for sample in scored if sample.candidates):
        index, confidence = model.select_best_candidate(sample.candidates)
        if confidence >= DEFAULT_MIN_CONFIDENCE and not is_any_or_object(sample.candidates[index].type):
            outcomes.append(index == sample.label_index)
    return Score(len(scored), len(outcomes), sum(outcomes))


def print_scores(names: list[str], leaves_out: bool) -> None:
    scores: dict[str, dict[str, Score]] = {}
    for name in names:
        model = LogisticModel(fit_weights(key for key in TRAINING_DATASETS if key != name) if leaves_out else None)
        for mix in list_mixes(name):
            for trace_label, samples in zip(("no trace", "with trace"), load_samples(name, mix), strict=False):
                label = f"mix {mix.name}, {trace_label}"
                scores.setdefault(label, {})[name] = score_samples(model, samples)
                print(f"{name}, {label}: {scores[label][name]}", flush=True)
    for label, by_name in scores.items() if set(names) >= set(POOLED_NAMES) else ():
        print(f"{', '.join(POOLED_NAMES)}, {label}: {pool_scores(by_name[name] for name in POOLED_NAMES)}")


def main(command: str, *names: str) -> None:
    if command == "fit":
        write_weights(fit_weights(TRAINING_DATASETS))
    elif command == "extract":
        for name in names or DATASETS:
            for mix in list_mixes(name):
                extract_samples(name, mix)
    else:
        print_scores([*(names or DATASETS)], {"score": False, "leave-one-out": True}[command])


if __name__ == "__main__":
    main(*sys.argv[1:])
