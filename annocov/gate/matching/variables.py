"""Match each variable of the old snapshot with its counterpart in the new one."""

from collections import Counter
from collections.abc import Callable, Hashable

from annocov.gate.matching.pairs import RecordMatching
from annocov.gate.symbol_records import SymbolRecord
from annocov.project import Project


def _is_still_bound(project: Project, old: SymbolRecord) -> bool:
    """Return whether the module of the variable `old` still binds its name, as it does by importing it."""
    module = project.resolver.modules_by_path.get(old.path)
    return module is not None and "." not in old.name and old.name in module.bindings


def match_variables(
    project: Project, old: list[SymbolRecord], new: list[SymbolRecord], functions: RecordMatching[SymbolRecord]
) -> RecordMatching[SymbolRecord]:
    """Pair variables by owner and name. A renamed or moved class or module is identified by most of its functions."""
    matching = RecordMatching(old, new)
    matching.pair_by_key(*({record: (record.path, record.name) for record in records} for records in (old, new)))
    if matching.is_exhausted:
        return matching
    owners = {record.owner for record in (*new, *functions.get_new_records())}
    move_counts = Counter((before.owner, after.owner) for before, after in functions.pairs)
    moves = {before: after for (before, after), _ in reversed(move_counts.most_common())}
    matching.pair_by_key(
        {record: (moves.get(record.owner), record.short_name) for record in matching.unmatched_old},
        {record: (record.owner, record.short_name) for record in matching.unmatched_new},
    )
    moved = [old for old in matching.unmatched_old if old.owner not in owners or _is_still_bound(project, old)]
    matching.pair_by_key({old: old.name for old in moved}, {new: new.name for new in matching.unmatched_new})

    def pair_missing(old_key: Callable[[SymbolRecord], Hashable], new_key: Callable[[SymbolRecord], Hashable]) -> None:
        matching.pair_by_key(
            {old: old_key(old) for old in matching.unmatched_old if old.is_missing_variable},
            {new: new_key(new) for new in matching.unmatched_new if new.is_missing_variable},
        )

    # A variable without a type has nothing to lose, so weaker evidence suffices: the same name, or the same owner.
    pair_missing(lambda old: old.short_name, lambda new: new.short_name)
    pair_missing(lambda old: old.owner, lambda new: new.owner)
    pair_missing(lambda old: moves.get(old.owner), lambda new: new.owner)
    return matching
