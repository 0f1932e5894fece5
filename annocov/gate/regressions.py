"""Detect removed and weakened annotations of functions, variables and packages."""

from collections.abc import Collection, Iterator

from annocov.coverage.models import MeasuredFunction, MeasuredVariable
from annocov.dotted_names import get_parent_name
from annocov.findings import ANNOTATIONS_GOAL, VARIABLES_GOAL, Finding
from annocov.gate.matching.passes import match_slots
from annocov.gate.snapshot import Snapshot
from annocov.gate.symbol_records import VALUE_SLOT, ClassBases, RecordSymbol, SymbolRecord, compute_slot_positions
from annocov.gate.variables import is_equivalent_final
from annocov.project import Project
from annocov.semantic.any_analysis import AnyAnalyzer
from annocov.semantic.resolver import Symbol

ANNOTATION_REMOVED, ANNOTATION_WEAKENED = "annotation-removed", "annotation-weakened"


def _get_name(symbol: RecordSymbol) -> str:
    return symbol.facts.name if isinstance(symbol, ClassBases) else symbol.name


def build_symbol_finding(project: Project, symbol: RecordSymbol, code: str, message: str) -> Finding:
    lines = project.get_line_index(symbol.path)
    column = (
        lines.get_position(symbol.facts.offset)[1]
        if isinstance(symbol, MeasuredFunction | ClassBases)
        else next(store.column for store in symbol.assignments if store.line == symbol.line)
    )
    source = lines.get_line(symbol.line)
    goal = VARIABLES_GOAL if isinstance(symbol, MeasuredVariable) else ANNOTATIONS_GOAL
    return Finding(symbol.path, symbol.line, column + 1, code, message, _get_name(symbol), source=source, goal=goal)


def _describe_removals(
    old: SymbolRecord, new: SymbolRecord, slot_map: dict[str, str], has_types: bool
) -> Iterator[str]:
    if lost := [slot for slot in new.missing_slots if slot in slot_map and slot_map[slot] not in old.missing_slots]:
        yield ("lost its annotation" if new.slots == (VALUE_SLOT,) else f"lost the annotation of {', '.join(lost)}")
    had_annotations = len(old.missing_slots) < len(old.slots)
    if had_annotations and (gained := [slot for slot in new.missing_slots if slot not in slot_map]):
        yield f"gained the unannotated slot {', '.join(gained)}"
    if has_types and had_annotations and new.is_unchecked and not old.is_unchecked:
        yield "hides its annotations behind @no_type_check"


def _is_any(record: SymbolRecord, slot: str) -> bool:
    return slot in record.any_slots or record.top_types.get(slot) == "Any"


def _build_legacy_analyzer(project: Project) -> AnyAnalyzer:
    """Return the analyzer that wrote baselines of version 1 and 2, by which they must be compared."""
    return AnyAnalyzer(project.resolver)


def _is_newly_any(
    project: Project, old: SymbolRecord, new: SymbolRecord, slot: str, old_slot: str, base: Snapshot
) -> bool:
    # A version 1 baseline did not count `Incomplete` or a union with `Any` as `Any`.
    if not base.has_type_data and any(token in new.annotations.get(slot, "") for token in ("|", "[", "Incomplete")):
        return False
    if not _is_any(new, slot) or old_slot in old.missing_slots or _is_any(old, old_slot):
        return False
    if base.has_expanded_aliases:
        return True
    positions = compute_slot_positions(project, new, slot, project.get_analyzer(_build_legacy_analyzer))
    return slot in new.any_slots and (positions is None or positions.is_any)


def _is_less_precise(
    project: Project, old: SymbolRecord, new: SymbolRecord, slot: str, old_slot: str, base: Snapshot
) -> bool:
    analyzer = None if base.has_expanded_aliases else project.get_analyzer(_build_legacy_analyzer)
    positions = compute_slot_positions(project, new, slot, analyzer)
    if positions is None or old_slot not in old.annotations or slot in new.any_slots or _is_any(old, old_slot):
        return False
    if slot == "return" and "object" in positions.member_names:
        old_text = old.annotations[old_slot]
        if base.has_expanded_aliases:
            return old_slot not in old.top_types
        return new.annotations[slot].removesuffix(" | None") == "object" and not old_text.startswith("object")
    return positions.has_any_at(tuple(set(old.typed_paths.get(old_slot, ())) - set(positions.typed_paths)))


def _describe_precision_loss(old_text: str, new: SymbolRecord, slot: str) -> str:
    text, slot_suffix = new.annotations[slot], "" if slot == VALUE_SLOT else f" for {slot}"
    if isinstance(new.symbol, ClassBases):
        text, old_text, slot_suffix = text[1:-1], old_text[1:-1], " as its bases"
    if text == old_text:
        return f"has {text}{slot_suffix}, which is now less precise because a definition that it uses has changed"
    return f"now has {text}{slot_suffix}, which is less precise than {old_text}"


def _describe_weakenings(
    project: Project, old: SymbolRecord, new: SymbolRecord, slot_map: dict[str, str], base: Snapshot
) -> Iterator[str]:
    if slots := [slot for slot, old_slot in slot_map.items() if _is_newly_any(project, old, new, slot, old_slot, base)]:
        yield "is now Any" if new.slots == (VALUE_SLOT,) else f"now has Any for {', '.join(slots)}"
    for slot, old_slot in slot_map.items():
        if slot not in slots and _is_less_precise(project, old, new, slot, old_slot, base):
            yield _describe_precision_loss(old.annotations[old_slot], new, slot)


def _get_typing_state(record: SymbolRecord) -> tuple[object, ...]:
    return (
        record.slots,
        record.missing_slots,
        record.any_slots,
        record.annotations,
        record.typed_paths,
        record.top_types,
        record.is_unchecked,
    )


def iter_regressions(
    project: Project, old: SymbolRecord, new: SymbolRecord, base: Snapshot, corrected_slots: Collection[str]
) -> Iterator[Finding]:
    """Yield what `new` lost since `old`, a record of `base`. None of `corrected_slots` counts as weakened."""
    if new.symbol is None or _get_typing_state(old) == _get_typing_state(new):
        return
    if is_equivalent_final(project, old, new):
        return
    slot_map = match_slots(old, new)
    uncorrected = {slot: old_slot for slot, old_slot in slot_map.items() if slot not in corrected_slots}
    for code, messages in (
        (ANNOTATION_REMOVED, list(_describe_removals(old, new, slot_map, base.has_type_data))),
        (ANNOTATION_WEAKENED, list(_describe_weakenings(project, old, new, uncorrected, base))),
    ):
        if messages:
            yield build_symbol_finding(project, new.symbol, code, f"{_get_name(new.symbol)} {' and '.join(messages)}")


def is_only_inherited(project: Project, old: SymbolRecord, new: SymbolRecord, base: Snapshot) -> bool:
    """Return whether the class of an attribute annotates it on neither side."""
    if new.symbol is None or not new.owner.name or not (new.is_inherited or new.missing_slots):
        return False
    if base.has_expanded_aliases:
        return old.is_inherited
    # An older baseline does not distinguish an inherited annotation from a type comment.
    owner = Symbol("class", new.symbol.module, get_parent_name(new.name))
    return not old.annotations and bool(project.resolver.resolve_bases(owner))


def iter_package_regressions(project: Project, old: Snapshot, new: Snapshot) -> Iterator[Finding]:
    """Yield a finding for a deleted `py.typed`, and for the deleted stub of a compiled module that is imported."""
    modules = project.resolver.modules
    for name in sorted(set(old.typed_packages) - set(new.typed_packages)):
        if name in modules and modules[name].facts_by_path:
            message = f"{name} lost its py.typed, so its users' type checkers ignore its annotations"
            yield Finding(
                next(iter(modules[name].facts_by_path)), 1, 1, ANNOTATION_REMOVED, message, goal=ANNOTATIONS_GOAL
            )
    removed = {name for name in old.stub_only_modules if name not in modules or not modules[name].facts_by_path}
    for path in project.module_paths if removed else []:
        module = project.resolver.modules_by_path[path]
        for binding in project.facts[path].bindings:
            source = module.resolve_import(binding.target)
            if binding.kind == "import" and (
                imported := removed & {source, binding.fullname, f"{source}.{binding.member}"}
            ):
                removed -= imported
                message = f"the stub of {min(imported)} was removed, but the module is still imported"
                line = project.get_line_index(path).get_line(binding.line)
                yield Finding(path, binding.line, 1, ANNOTATION_REMOVED, message, source=line, goal=ANNOTATIONS_GOAL)
