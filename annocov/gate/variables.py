"""Compare the variables of two snapshots: which ones lack a type, and which keep theirs as a bare `Final`."""

from collections.abc import Iterable
from typing import NamedTuple

from annocov.coverage.models import MeasuredVariable
from annocov.dotted_names import get_last_name
from annocov.gate.matching.pairs import RecordMatching
from annocov.gate.symbol_records import VALUE_SLOT, SymbolOwner, SymbolRecord
from annocov.project import Project
from annocov.source.paths import iter_path_prefixes


class VariableChanges(NamedTuple):
    """The variables without a type. `fixed` has records of either snapshot, and the others of the new one.

    `remaining` includes those that an incomplete class or module gained, which pass. `introduced` fail.
    """

    introduced: list[SymbolRecord]
    fixed: list[SymbolRecord]
    remaining: list[SymbolRecord]


def _find_inferred_type(project: Project, variable: MeasuredVariable) -> str | None:
    """Return the type of every value of `variable`, if all are literals, parameters or instances of one class."""
    module = project.resolver.modules_by_path[variable.path]
    values = {assignment.value for assignment in variable.assignments}
    for value in values:
        symbols = project.resolver.resolve(module, value.text, "") if value.kind == "call" else ()
        is_instance = bool(symbols) and all(symbol.kind in ("class", "external") for symbol in symbols)
        if not (is_instance or value.kind in ("literal", "parameter")):
            return None
    return values.pop().text if len({value.text for value in values}) == 1 else None


def is_equivalent_final(project: Project, old: SymbolRecord, new: SymbolRecord) -> bool:
    """Return whether the variable `new` is a bare `Final` whose inferred type is the one that `old` declared."""
    variable, new_text = new.symbol, new.annotations.get(VALUE_SLOT, "")
    if not isinstance(variable, MeasuredVariable) or get_last_name(new_text) != "Final":
        return False
    inferred = _find_inferred_type(project, variable)
    return inferred is not None and old.annotations.get(VALUE_SLOT) in (inferred, f"{new_text}[{inferred}]")


def _collect_incomplete_owners(gaps: Iterable[SymbolRecord]) -> set[SymbolOwner]:
    """Return the classes and modules that contain `gaps`."""
    return {owner for gap in gaps for owner in (gap.owner, SymbolOwner(gap.path, ""))}


def compare_variables(
    project: Project, variables: RecordMatching[SymbolRecord], functions: RecordMatching[SymbolRecord]
) -> VariableChanges:
    """Classify the variables that lack a type on either side. Those that lost an annotation are in no list."""
    strict = project.settings.strict
    fixed = [old for old in variables.unmatched_old if old.is_missing_variable]
    remaining: list[SymbolRecord] = []
    added = [new for new in variables.unmatched_new if new.is_missing_variable]
    for old, new in variables.pairs:
        if old.is_missing_variable:
            (remaining if new.is_missing_variable else fixed).append(new)
        elif old.is_inferred and new.is_missing_variable:
            added.append(new)
    if not added:
        return VariableChanges([], fixed, remaining)

    old_functions, old_variables = functions.get_old_records(), variables.get_old_records()
    incomplete = _collect_incomplete_owners(
        [
            *(old for old in old_functions if old.is_gap(strict)),
            *(old for old in old_variables if old.is_missing_variable),
        ]
    )
    # A renamed or moved class or module stays incomplete.
    old_paths = {old.path for old in (*old_functions, *old_variables)}
    old_owners = {old.owner for old in (*old_functions, *old_variables)} | {SymbolOwner(path, "") for path in old_paths}
    moved_gaps = [new for old, new in functions.pairs if old.is_gap(strict)] + remaining
    incomplete |= _collect_incomplete_owners(moved_gaps) - old_owners
    old_prefixes = {prefix for path in old_paths for prefix in iter_path_prefixes(path)}
    incomplete_prefixes = {prefix for owner in incomplete for prefix in iter_path_prefixes(owner.path)}

    def was_incomplete(owner: SymbolOwner) -> bool:
        """Judge a new class by its module, and a new module by the nearest directory that existed."""
        if owner in old_owners:
            return owner in incomplete
        existing = next((prefix for prefix in iter_path_prefixes(owner.path) if prefix in old_prefixes), ".")
        return owner in incomplete or existing in incomplete_prefixes

    gap_lines = {
        (new.function.path, new.function.line)
        for new in functions.get_new_records()
        if new.function and new.missing_slots
    }
    introduced = []
    for new in added:
        assert isinstance(new.symbol, MeasuredVariable)
        if was_incomplete(new.owner):
            remaining.append(new)
        # The function's own finding comes first, since annotating a parameter often gives the variable its type.
        elif not any((new.symbol.path, store.method_line) in gap_lines for store in new.symbol.assignments):
            introduced.append(new)
    return VariableChanges(introduced, fixed, remaining)
