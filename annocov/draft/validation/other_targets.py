"""Find the suggestions that only a mypy run for another platform or Python version can validate."""

from collections import defaultdict
from collections.abc import Iterable

from annocov.checker.context import MypyContext
from annocov.draft.models import SlotKey, SlotRef, Suggestion
from annocov.draft.writing.writer import DraftItem
from annocov.gate.impact.analysis import MAX_SMALL_PROJECT_FILES
from annocov.project import Project
from annocov.scan.queries.guarded_blocks import GuardedBlock, find_guarded_blocks, has_target_condition
lazy from annocov.checker.reachability import ReachabilityChecker

OTHER_TARGET_REASON = "its function has code for another platform or Python version"


def _list_unreached_blocks(text: str, context: MypyContext) -> list[GuardedBlock]:
    if not has_target_condition(text):
        return []
    return list(filter(ReachabilityChecker(context).needs_other_target, find_guarded_blocks(text)))


def find_other_target_keys(project: Project, context: MypyContext, items: Iterable[DraftItem]) -> set[SlotKey]:
    """Return the new annotations to omit in a large `project`, where each such run would take as long as a round."""
    if len(project.module_paths) <= MAX_SMALL_PROJECT_FILES:
        return set()
    slots_by_path: dict[str, list[SlotRef]] = defaultdict(list)
    for item in items:
        if isinstance(item, Suggestion) and not item.is_replacement:
            slots_by_path[item.slot_ref.function.path].append(item.slot_ref)
    return {
        slot.key
        for path, slots in slots_by_path.items()
        for block in _list_unreached_blocks(project.read_text(path), context)
        for slot in slots
        if slot.function.facts.offset < block.end
        if block.start < project.get_line_index(path).get_offset(slot.function.facts.last_line + 1)
    }
