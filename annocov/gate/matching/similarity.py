"""Match functions that were both renamed and edited, by the similarity of their fingerprints."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from annocov.gate.symbol_records import SymbolRecord

_MIN_GAP_SIMILARITY = 0.6
# Higher, since matching a new function with a deleted typed one would report a false regression.
_MIN_TYPED_SIMILARITY = 0.9
_NAME_WEIGHT = 0.3
_FILE_WEIGHT = 0.1
_PARAMETERS_WEIGHT = 0.1
_MAX_FEATURE_FREQUENCY = 200  # a more common feature is uninformative, and would cost quadratic time
_MAX_CANDIDATE_COUNT = 20


class _SimilarPair(NamedTuple):
    """A candidate match. The indexes break ties."""

    similarity: float
    old_index: int
    new_index: int


def _compute_name_similarity(old_name: str, new_name: str) -> float:
    old_words = set(old_name.lower().split("_"))
    new_words = set(new_name.lower().split("_"))
    return len(old_words & new_words) / len(old_words | new_words)


def _compute_similarity(old: SymbolRecord, new: SymbolRecord, shared_count: int) -> float:
    """Return the Jaccard index of the bodies' features, plus small bonuses for name, file and parameters."""
    union_count = len(old.fingerprint.features) + len(new.fingerprint.features) - shared_count
    bonus = _NAME_WEIGHT * _compute_name_similarity(old.short_name, new.short_name)
    if old.path == new.path:
        bonus += _FILE_WEIGHT
    similarity = shared_count / union_count + bonus
    if old.slots == new.slots and new.has_parameters:
        similarity += _PARAMETERS_WEIGHT
    return similarity


def _iter_candidates(old: list[SymbolRecord], new: list[SymbolRecord]) -> Iterator[_SimilarPair]:
    indexes_by_feature: dict[str, list[int]] = defaultdict(list)
    for index, record in enumerate(old):
        for feature in record.fingerprint.features:
            indexes_by_feature[feature].append(index)
    for new_index, record in enumerate(new):
        shared_counts: Counter[int] = Counter()
        for feature in sorted(record.fingerprint.features):
            if len(indexes_by_feature[feature]) <= _MAX_FEATURE_FREQUENCY:
                shared_counts.update(indexes_by_feature[feature])
        for old_index, shared_count in shared_counts.most_common(_MAX_CANDIDATE_COUNT):
            old_record = old[old_index]
            similarity = _compute_similarity(old_record, record, shared_count)
            if similarity >= (_MIN_GAP_SIMILARITY if old_record.missing_slots else _MIN_TYPED_SIMILARITY):
                yield _SimilarPair(similarity, old_index, new_index)


def match_by_similarity(old: list[SymbolRecord], new: list[SymbolRecord]) -> list[tuple[SymbolRecord, SymbolRecord]]:
    """Pair sufficiently similar functions one-to-one, the most similar first."""
    matches: dict[int, int] = {}
    matched_new = set()
    for pair in sorted(_iter_candidates(old, new), key=lambda pair: (-pair.similarity, pair.old_index, pair.new_index)):
        if pair.old_index not in matches and pair.new_index not in matched_new:
            matches[pair.old_index] = pair.new_index
            matched_new.add(pair.new_index)
    return [(old[old_index], new[new_index]) for old_index, new_index in matches.items()]
