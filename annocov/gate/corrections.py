"""Recognize the annotations that a change corrected, which may gain `Any` without being weakened."""

import re
from collections.abc import Iterable

from annocov.dotted_names import get_last_name, get_parent_name
from annocov.gate.checks import FindingRecord
from annocov.gate.matching.passes import match_slots
from annocov.gate.symbol_records import VALUE_SLOT, SymbolRecord, compute_slot_positions
from annocov.project import Project
from annocov.scan.facts import TypeExpression
from annocov.verify.models import INVALID_ANNOTATION, WRONG_ANNOTATION

_NAME_PATTERN = re.compile(r"[\w.]+")
_UNINFORMATIVE_NAMES = frozenset({"none", "object"})


def _get_slot_key(record: FindingRecord) -> tuple[str, str, str]:
    """Return the path, symbol and slot of `record`. Its message is the slot, or `self.size` for an attribute."""
    if "." in record.message:
        return record.path, f"{get_parent_name(record.symbol)}.{get_last_name(record.message)}", VALUE_SLOT
    return record.path, record.symbol, record.message


def _is_informative(project: Project, new: SymbolRecord, slot: str, old_text: str) -> bool:
    """Return whether `slot` does more than replace `old_text` with `Any` or `object`, or add `Any` to it."""
    positions = compute_slot_positions(project, new, slot)
    if new.symbol is None or positions is None:
        return False
    names = positions.member_names - _UNINFORMATIVE_NAMES
    if positions.is_any:
        module, analyzer = project.resolver.modules_by_path[new.symbol.path], project.calculator.any_analyzer
        for name in _NAME_PATTERN.findall(old_text):
            names -= analyzer.compute_positions(module, TypeExpression("name", name), f"{new.name}.").member_names
    # The builtin function `any` is a common misspelling of `Any`.
    return bool(names) or "any" in _NAME_PATTERN.findall(old_text)


def find_corrected_slots(
    project: Project, pairs: Iterable[tuple[SymbolRecord, SymbolRecord]], fixed_records: Iterable[FindingRecord]
) -> dict[SymbolRecord, set[str]]:
    """Map each new record in `pairs` to the slots whose old annotation has a finding in `fixed_records`."""
    keys = {_get_slot_key(record) for record in fixed_records if record.code in (INVALID_ANNOTATION, WRONG_ANNOTATION)}
    symbols = {key[:2] for key in keys}
    return {
        new: {
            slot
            for slot, old_slot in match_slots(old, new).items()
            if (old.path, old.name, old_slot) in keys
            and _is_informative(project, new, slot, old.annotations.get(old_slot, ""))
        }
        for old, new in pairs
        if (old.path, old.name) in symbols
    }
