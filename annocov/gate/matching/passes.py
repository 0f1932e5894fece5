"""Match each function and finding of the old snapshot with its counterpart in the new one.

Matching is one-to-one, so a copy stays unmatched. Each pass considers only what the earlier passes left
unmatched, so the more reliable passes come first. Every pass has a test that fails without it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from annocov.dotted_names import get_parent_name
from annocov.gate.checks import FindingRecord
from annocov.gate.matching.pairs import RecordMatching
from annocov.gate.matching.similarity import match_by_similarity
from annocov.gate.symbol_records import SymbolRecord

_KeyFunction = Callable[[SymbolRecord], Hashable]
_Predicate = Callable[[SymbolRecord], bool]
_Pass = Callable[[RecordMatching[SymbolRecord]], None]
_WORD_PATTERN = re.compile(r"\w+")
_SPACE_OR_QUOTE_PATTERN = re.compile(r"""[\s"']""")
# Matches a normalized message, which has no spaces or quotes.
_NONE_VALUE_PATTERN = re.compile(r"Incompatible(?:defaultfor\w+|(?P<assignment>typesinassignment))\(\w+hastypeNone,")


def _get_typing(record: SymbolRecord) -> Hashable:
    """Return, by position, whether each slot is unannotated and whether it is `Any`."""
    return tuple((slot in record.missing_slots, slot in record.any_slots) for slot in record.slots)


def _get_parent(record: SymbolRecord) -> tuple[str, str]:
    """Return the path, and the name of the enclosing class or function."""
    return record.path, get_parent_name(record.name)


def _accept_all(record: SymbolRecord) -> bool:
    return True


def _is_gap(record: SymbolRecord) -> bool:
    """Return whether any slot is unannotated, regardless of `strict`."""
    return bool(record.missing_slots)


def _is_distinctive(record: SymbolRecord) -> bool:
    return record.fingerprint.is_distinctive


# Secondary keys for overloads and other functions that share a key.
TIE_BREAKERS: dict[str, _KeyFunction] = {
    "same typing": _get_typing,
    "same parameters": lambda record: record.slots,
}


def _pair_by_keys(
    matching: RecordMatching[SymbolRecord],
    old_keys: Mapping[SymbolRecord, Hashable],
    new_keys: Mapping[SymbolRecord, Hashable],
) -> None:
    # A key that only two records share needs no tie-breaker.
    key_counts = Counter([*old_keys.values(), *new_keys.values()])
    old_tied = {old: key for old, key in old_keys.items() if key_counts[key] > 2}
    new_tied = {new: key for new, key in new_keys.items() if key_counts[key] > 2}
    for tie_breaker in TIE_BREAKERS.values():
        matching.pair_by_key(
            {old: (old_tied[old], tie_breaker(old)) for old in matching.unmatched_old if old in old_tied},
            {new: (new_tied[new], tie_breaker(new)) for new in matching.unmatched_new if new in new_tied},
        )
    matching.pair_by_key(old_keys, new_keys)


def _build_pass(key: _KeyFunction, where: _Predicate = _accept_all) -> _Pass:
    """Return a pass that pairs functions with equal `key`, if both satisfy `where`."""

    def run_pass(matching: RecordMatching[SymbolRecord]) -> None:
        _pair_by_keys(
            matching,
            {record: key(record) for record in matching.unmatched_old if where(record)},
            {record: key(record) for record in matching.unmatched_new if where(record)},
        )

    return run_pass


def _pair_overloads(matching: RecordMatching[SymbolRecord]) -> None:
    """Among defs that differ only in annotations, pair each old one with the smallest superset of its annotations."""

    def get_key(record: SymbolRecord) -> Hashable:
        return record.path, record.name, record.slots, record.fingerprint.digest

    key_counts = Counter(map(get_key, matching.unmatched_old))
    candidates: dict[Hashable, list[SymbolRecord]] = defaultdict(list)
    for record in matching.unmatched_new:
        if key_counts[get_key(record)] > 1:
            candidates[get_key(record)].append(record)
    annotated = [old for old in matching.unmatched_old if old.annotations and get_key(old) in candidates]
    pairs = []
    for old in sorted(annotated, key=lambda old: -len(old.annotations)):
        if supersets := [new for new in candidates[get_key(old)] if old.annotations.items() <= new.annotations.items()]:
            new = min(supersets, key=lambda new: len(new.annotations))
            candidates[get_key(old)].remove(new)
            pairs.append((old, new))
    matching.add_pairs(pairs)


def _pair_typed_by_name(matching: RecordMatching[SymbolRecord]) -> None:
    """Pair each fully annotated old function with the new function of the same path and name."""
    _pair_by_keys(
        matching,
        {record: (record.path, record.name) for record in matching.unmatched_old if not record.missing_slots},
        {record: (record.path, record.name) for record in matching.unmatched_new},
    )


def _pair_by_similarity(matching: RecordMatching[SymbolRecord]) -> None:
    matching.add_pairs(match_by_similarity(matching.unmatched_old, matching.unmatched_new))


def _pair_with_siblings(matching: RecordMatching[SymbolRecord]) -> None:
    """Pair the members of a removed class by name, in the class that most of its matched members moved to."""
    new_parents = set(map(_get_parent, matching.get_new_records()))
    counts = Counter(
        (_get_parent(old), _get_parent(new)) for old, new in matching.pairs if _get_parent(old) not in new_parents
    )
    moves: dict[tuple[str, str], tuple[str, str]] = {}
    for (old_parent, new_parent), _ in counts.most_common():
        moves.setdefault(old_parent, new_parent)
    _pair_by_keys(
        matching,
        {old: (moves[_get_parent(old)], old.short_name) for old in matching.unmatched_old if _get_parent(old) in moves},
        {new: (_get_parent(new), new.short_name) for new in matching.unmatched_new},
    )


def _pair_in_new_class(matching: RecordMatching[SymbolRecord]) -> None:
    """Pair the members of a removed class by name with those of a new class in the same file."""
    common = set(map(_get_parent, matching.get_old_records())) & set(map(_get_parent, matching.get_new_records()))
    run_pass = _build_pass(
        lambda record: (record.path, record.short_name),
        where=lambda record: "." in record.name and _get_parent(record) not in common,
    )
    run_pass(matching)


def _pair_by_unique_name(matching: RecordMatching[SymbolRecord]) -> None:
    """Pair gaps by a short name that no other function has in either snapshot."""
    name_counts = Counter(record.short_name for record in matching.get_old_records() + matching.get_new_records())
    run_pass = _build_pass(
        lambda record: record.short_name, where=lambda record: _is_gap(record) and name_counts[record.short_name] == 2
    )
    run_pass(matching)


FUNCTION_PASSES: dict[str, _Pass] = {
    "overload annotated": _pair_overloads,
    "unchanged": _build_pass(
        lambda record: (
            record.path,
            record.name,
            record.slots,
            record.missing_slots,
            record.any_slots,
            record.fingerprint.digest,
        )
    ),
    "moved unchanged": _build_pass(
        lambda record: (record.name, record.fingerprint.digest, _get_typing(record)), where=_is_distinctive
    ),
    "signature edited": _build_pass(
        lambda record: (record.path, record.name, record.fingerprint.digest), where=_is_distinctive
    ),
    "gap edited": _build_pass(lambda record: (record.path, record.name), where=_is_gap),
    "typed function edited": _pair_typed_by_name,
    # Precedes "gap filled", since a typed wrapper may now have the gap's old name.
    "gap behind a wrapper": _build_pass(
        lambda record: (record.fingerprint.digest, len(record.slots)),
        where=lambda record: _is_gap(record) and _is_distinctive(record),
    ),
    "gap filled": _build_pass(lambda record: (record.path, record.name)),
    "moved, signature edited": _build_pass(lambda record: (record.name, record.fingerprint.digest)),
    "directory renamed": _build_pass(lambda record: (record.path.rpartition("/")[2], record.name), where=_is_gap),
    "renamed": _build_pass(lambda record: (record.fingerprint.digest, len(record.slots)), where=_is_distinctive),
    "moved, body edited": _build_pass(lambda record: (record.name, record.slots)),
    "renamed and edited": _pair_by_similarity,
    "gap moved and rewritten": _build_pass(lambda record: record.name, where=_is_gap),
    "follows its siblings": _pair_with_siblings,
    "class replaced": _pair_in_new_class,
    "rare name": _pair_by_unique_name,
    # The remaining bodies, such as `pass`, are too short to be distinctive, so a second attribute must match.
    "short gap changes class": _build_pass(
        lambda record: (record.short_name, record.fingerprint.digest), where=_is_gap
    ),
    "short gap renamed": _build_pass(
        lambda record: (record.path, record.slots, record.fingerprint.digest), where=_is_gap
    ),
    "short gap moved and renamed": _build_pass(
        lambda record: (record.slots, record.fingerprint.digest),
        where=lambda record: _is_gap(record) and record.has_parameters,
    ),
}


def match_functions(old: list[SymbolRecord], new: list[SymbolRecord]) -> RecordMatching[SymbolRecord]:
    matching = RecordMatching(old, new)
    for run_pass in FUNCTION_PASSES.values():
        if matching.is_exhausted:
            break
        run_pass(matching)
    return matching


def match_slots(old: SymbolRecord, new: SymbolRecord) -> dict[str, str]:
    """Map each slot of `new` to its slot in `old`: by name, or else by position."""
    old_slots = {slot: slot for slot in new.slots if slot in old.slots}
    removed = [slot for slot in old.slots if slot not in old_slots]
    added = [slot for slot in new.slots if slot not in old_slots]
    if len(removed) == len(added):
        return old_slots | dict(zip(added, removed, strict=True))
    # Positions have shifted, so only match unannotated with unannotated, and `Any` with `Any`.
    for old_group, new_group in ((old.missing_slots, new.missing_slots), (old.any_slots, new.any_slots)):
        removed_in_group = [slot for slot in removed if slot in old_group]
        added_in_group = [slot for slot in added if slot in new_group]
        old_slots.update(zip(added_in_group, removed_in_group, strict=False))
    return old_slots


def _extract_words(record: SymbolRecord) -> set[str]:
    return set(_WORD_PATTERN.findall(" ".join([record.path, record.name, *record.slots])))


def _collect_renamed_words(functions: RecordMatching[SymbolRecord]) -> set[str]:
    """Return the old and new names of the renamed files, classes, functions and parameters."""
    renamed: set[str] = set()
    for old, new in functions.pairs:
        if (old.path, old.name, old.slots) != (new.path, new.name, new.slots):
            renamed |= _extract_words(old) ^ _extract_words(new)
    return renamed


def _normalize_record(record: FindingRecord, renamed: set[str]) -> FindingRecord:
    """Return `record` with the `renamed` words masked, and without the whitespace and quotes that formatters change."""

    def mask(text: str) -> str:
        if renamed:
            text = _WORD_PATTERN.sub(lambda match: "_" if match[0] in renamed else match[0], text)
        return _SPACE_OR_QUOTE_PATTERN.sub("", text)

    return replace(record, symbol=mask(record.symbol), source=mask(record.source), message=mask(record.message))


class _FindingPass(NamedTuple):
    """Pairs findings with equal code and `key`. Unless `is_exact`, `key` receives the normalized record."""

    key: Callable[[FindingRecord], Hashable]
    is_exact: bool = False
    needs_source: bool = False

    def compute_keys(
        self, records: list[FindingRecord], normalize: Callable[[FindingRecord], FindingRecord]
    ) -> dict[FindingRecord, Hashable]:
        return {
            record: (record.code, self.key(record if self.is_exact else normalize(record)))
            for record in records
            if record.source or not self.needs_source
        }


def _get_none_value_key(record: FindingRecord) -> Hashable:
    """Identify an error about a `None` default or initial value without the annotation, which may have changed."""
    match = _NONE_VALUE_PATTERN.match(record.message)
    if match is None:
        return record.symbol, record.source, record.message
    return record.symbol, match[0], record.source.partition(":")[0] if match["assignment"] else ""


FINDING_PASSES = {
    "unchanged": _FindingPass(
        lambda record: (record.path, record.symbol, record.source, record.message), is_exact=True
    ),
    "moved or renamed": _FindingPass(lambda record: (record.symbol, record.source, record.message)),
    "message changed": _FindingPass(lambda record: (record.symbol, record.source), needs_source=True),
    "line edited": _FindingPass(lambda record: (record.symbol, record.message)),
    "slot with None retyped": _FindingPass(_get_none_value_key),
    "under another symbol": _FindingPass(lambda record: (record.source, record.message), needs_source=True),
}


def match_findings(
    old: list[FindingRecord], new: list[FindingRecord], functions: RecordMatching[SymbolRecord]
) -> RecordMatching[FindingRecord]:
    matching = RecordMatching(old, new)
    if matching.is_exhausted:
        return matching
    normalize = cache(partial(_normalize_record, renamed=_collect_renamed_words(functions)))
    for finding_pass in FINDING_PASSES.values():
        matching.pair_by_key(
            finding_pass.compute_keys(matching.unmatched_old, normalize),
            finding_pass.compute_keys(matching.unmatched_new, normalize),
        )
    return matching
