"""An incrementally built one-to-one matching between old and new records."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Mapping

from annocov.gate.checks import FindingRecord
from annocov.gate.symbol_records import SymbolRecord


class RecordMatching[T: (SymbolRecord, FindingRecord)]:
    """The pairs found so far, and the records that are still unmatched."""

    def __init__(self, old: Iterable[T], new: Iterable[T]) -> None:
        self.unmatched_old: list[T] = list(old)
        self.unmatched_new: list[T] = list(new)
        self.pairs: list[tuple[T, T]] = []

    @property
    def is_exhausted(self) -> bool:
        return not self.unmatched_old or not self.unmatched_new

    def get_old_records(self) -> list[T]:
        return self.unmatched_old + [old for old, _ in self.pairs]

    def get_new_records(self) -> list[T]:
        return self.unmatched_new + [new for _, new in self.pairs]

    def add_pairs(self, pairs: list[tuple[T, T]]) -> None:
        self.pairs += pairs
        matched_old = {old for old, _ in pairs}
        matched_new = {new for _, new in pairs}
        self.unmatched_old = [record for record in self.unmatched_old if record not in matched_old]
        self.unmatched_new = [record for record in self.unmatched_new if record not in matched_new]

    def pair_by_key(self, old_keys: Mapping[T, Hashable], new_keys: Mapping[T, Hashable]) -> None:
        """Pair unmatched records with equal keys, in order. A record without a key stays unmatched."""
        queues: dict[Hashable, deque[T]] = defaultdict(deque)
        for record in self.unmatched_old:
            if record in old_keys:
                queues[old_keys[record]].append(record)
        pairs = []
        for record in self.unmatched_new:
            if record in new_keys and (queue := queues.get(new_keys[record])):
                pairs.append((queue.popleft(), record))
        self.add_pairs(pairs)
