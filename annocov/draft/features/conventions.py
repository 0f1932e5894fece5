"""Extract features from the project's annotations of similar slots, which are indexed on each run."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from functools import cache
from heapq import nlargest
from typing import NamedTuple

from annocov.draft.features.defaults import infer_literal_type
from annocov.draft.features.models import Feature
from annocov.draft.slot_context import SlotContext
from annocov.scan.facts import TypeExpression
from annocov.semantic.normalized_types import get_canonical_key

_MAX_DESCRIPTION_WORDS = 8
_MAX_CANDIDATE_COUNT = 3
_DISAGREEMENT_CRITERIA = ("name", "name and default", "default", "manner", "function", "documented result and body")
_WORD_PATTERN = re.compile(r"[a-z0-9]+")


class _TypeDistribution(NamedTuple):
    """The types of some similar slots, as canonical keys. `most_common` is in descending order."""

    counts: dict[str, float]
    total: float
    most_common: list[str]


type TypeFrequencies = dict[str, _TypeDistribution]  # by similarity criterion


def _build_distribution(counts: dict[str, float]) -> _TypeDistribution:
    return _TypeDistribution(counts, sum(counts.values()), nlargest(_MAX_CANDIDATE_COUNT, counts, counts.__getitem__))


def _build_similarity_keys(context: SlotContext) -> dict[str, Hashable]:
    """Return a key per criterion; slots with an equal key are similar. The documented type need not be parsable."""
    name, method = context.slot, context.function_name
    doc_type = "".join(context.documented_type.lower().split())
    description = tuple(_WORD_PATTERN.findall(context.doc.description.lower())[:_MAX_DESCRIPTION_WORDS])
    if context.is_return:
        body = context.summary and (
            context.summary.return_values,
            context.summary.is_generator,
            context.summary.is_trivial,
        )
        return {
            "function": method,
            "function and body": body and (method, body),
            "body": body,
            "documented result": doc_type,
            "documented result and body": doc_type and (doc_type, body),
            "described result": description,
            "first parameter and result": (context.function.facts.slots[0], doc_type[:12]),
        }
    default = context.default.text if context.default else ""
    return {
        "name": name,
        "name and default": (name, default),
        "name and function": (name, method),
        "name and folder": (name, context.function.path.rpartition("/")[0]),
        "name and documented type": doc_type and (name, doc_type),
        "name and description": description and (name, description),
        "documented type": doc_type,
        "documented type and default": doc_type and (doc_type, infer_literal_type(context.default) or default),
        "documented as optional": doc_type and (doc_type, "optional" in context.doc.type.lower(), bool(default)),
        "manner": (doc_type, infer_literal_type(context.default) or default, context.has_documented_choices),
        "description": description,
        "default": default if default != "None" else "",
        "end of name": name.rpartition("_")[2] if "_" in name.strip("_") else "",
    }


def _adjust_count(count: int) -> float:
    """Scale `count` logarithmically: repeats in one file are weaker evidence than as many files."""
    return 1 + math.log(count) / 2


class ConventionIndex:
    def __init__(self, annotated_types: Mapping[SlotContext, TypeExpression]) -> None:
        self._types: dict[str, TypeExpression] = {}
        # By criterion and similarity key, then by path, then by canonical key.
        self._counts: dict[Hashable, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
        for context, expr in annotated_types.items():
            self._types.setdefault(type_key := get_canonical_key(expr), expr)
            for criterion, key in _build_similarity_keys(context).items():
                if key:
                    self._counts[criterion, key][context.function.path][type_key] += 1
        self._get_distribution = cache(self._compute_distribution)

    def _compute_distribution(self, key: Hashable) -> _TypeDistribution:
        totals: dict[str, float] = defaultdict(float)
        for file_counts in self._counts[key].values():
            for type_key, count in file_counts.items():
                totals[type_key] += _adjust_count(count)
        return _build_distribution(totals)

    def _exclude_file(self, key: Hashable, path: str | None) -> _TypeDistribution:
        distribution = self._get_distribution(key)
        if path not in self._counts[key]:
            return distribution
        totals = distribution.counts.copy()
        for type_key, count in self._counts[key][path].items():
            totals[type_key] -= _adjust_count(count)
        return _build_distribution(totals)

    def compute_frequencies(self, context: SlotContext, held_out: str | None = None) -> TypeFrequencies:
        """Return the type frequencies of slots similar to `context`, ignoring annotations in the file `held_out`."""
        keys = (pair for pair in _build_similarity_keys(context).items() if pair in self._counts)
        return {criterion: self._exclude_file((criterion, key), held_out) for criterion, key in keys}

    def iter_features(self, frequencies: TypeFrequencies) -> Iterator[Feature]:
        for criterion, (counts, total, most_common) in frequencies.items():
            for type_key in most_common:
                if counts[type_key] > 0.5:
                    yield Feature(self._types[type_key], f"conventions: {criterion}", counts[type_key] / (total + 1))


def compute_disagreement_ratios(frequencies: TypeFrequencies, expr: TypeExpression) -> dict[str, float]:
    """Return the ratios of similar slots with a type other than `expr`, candidate or not."""
    key, ratios = get_canonical_key(expr), {}
    for criterion in _DISAGREEMENT_CRITERIA:
        if criterion in frequencies and (total := frequencies[criterion].total):
            other_count = total - frequencies[criterion].counts.get(key, 0)
            ratios[f"doubt: other types by {criterion}"] = other_count / (total + 1)
    return ratios
