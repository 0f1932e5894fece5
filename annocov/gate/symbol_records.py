"""The functions and variables of a project, as the gate compares them."""

from collections.abc import Callable, Collection, Iterator
from functools import cache
from itertools import chain
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from annocov.config import Scope
from annocov.coverage.models import MeasuredFunction, MeasuredSymbol, MeasuredVariable
from annocov.dotted_names import get_last_name, get_parent_name
from annocov.project import Project
from annocov.scan.facts import ClassFacts, TypeExpression
from annocov.scan.queries.fingerprint import FINGERPRINTS_JOB, BodyFingerprint
from annocov.semantic.any_analysis import AnyAnalyzer, AnyPositions
from annocov.semantic.modules import get_enclosing_scope
from annocov.semantic.resolver import Symbol

VALUE_SLOT = "value"  # the only slot of a variable
BASES_ATTRIBUTE = "__bases__"
_NO_FINGERPRINT = BodyFingerprint()
_SCALAR_TYPES = frozenset({"None", "bool", "bytes", "float", "int", "str"})

TopType = Literal["Any", "object"]


class ClassBases(MeasuredSymbol, frozen=True):
    """The bases of a class, whose type arguments are compared like those of an attribute's annotation."""

    facts: ClassFacts

    def is_in_scope(self, scope: Scope) -> bool:
        return self.public_api.is_in_scope(scope, self.module, self.facts.name)


type RecordSymbol = MeasuredFunction | MeasuredVariable | ClassBases


class MeasurementScope(NamedTuple):
    """The symbols and files that one revision measures."""

    scope: Scope
    includes_path: Callable[[str], bool]


class SymbolOwner(NamedTuple):
    """The class or function `name` in the file `path`, or its module if `name` is empty."""

    path: str
    name: str


# Records compare by identity, since two may be equal in every field.
class SymbolRecord(Struct, frozen=True, eq=False, gc=False):
    """A function or a variable. One defined in a stub has the path of its source file.

    `annotations` maps each annotated slot to its text, and `typed_paths` to the type arguments that are
    not `Any`. A version 1 baseline has neither. `top_types` has the slots outside `any_slots` that are `Any` or
    `object` once every alias is expanded. `symbol` is None in every baseline.
    """

    path: str
    name: str
    slots: tuple[str, ...]
    missing_slots: tuple[str, ...]
    any_slots: tuple[str, ...]
    fingerprint: BodyFingerprint
    annotations: dict[str, str] = {}
    typed_paths: dict[str, tuple[str, ...]] = {}
    is_unchecked: bool = False  # decorated with `@no_type_check`
    top_types: dict[str, TopType] = {}
    is_inherited: bool = False  # an attribute that only a base class annotates
    is_inferred: bool = False  # a variable that has no annotation and needs none; a baseline omits it
    symbol: RecordSymbol | None = None

    @property
    def owner(self) -> SymbolOwner:
        return SymbolOwner(self.path, get_parent_name(self.name))

    @property
    def is_missing_variable(self) -> bool:
        return self.missing_slots == (VALUE_SLOT,) == self.slots and not self.is_inferred

    @property
    def function(self) -> MeasuredFunction | None:
        return self.symbol if isinstance(self.symbol, MeasuredFunction) else None

    @property
    def short_name(self) -> str:
        return get_last_name(self.name)

    @property
    def has_parameters(self) -> bool:
        return self.slots != ("return",)

    def is_gap(self, strict: bool) -> bool:
        return bool(self.missing_slots or (strict and self.any_slots))


def _build_annotation_index(project: Project) -> Callable[[str], dict[str, TypeExpression]]:
    """Return a function that maps a path to the first annotation of each variable in it, by qualified name."""

    @cache
    def index_annotations(path: str) -> dict[str, TypeExpression]:
        facts, annotations = project.facts[path], dict[str, TypeExpression]()
        class_names = {definition.name for definition in facts.classes}
        for variable in facts.variables:
            name = variable.scope + variable.name
            if "." in variable.name:  # `self.size`, in a method
                owner = variable.scope.removesuffix(".")
                while owner and owner not in class_names:
                    owner = get_parent_name(owner)
                name = f"{owner}.{get_last_name(variable.name)}"
            annotations.setdefault(name, variable.annotation.expression)
        return annotations

    return index_annotations


def get_slot_annotations(project: Project, symbol: RecordSymbol) -> dict[str, TypeExpression]:
    """Map each annotated slot of `symbol` to its annotation. An attribute's inherited annotation is omitted."""
    facts = project.facts[symbol.path]
    if isinstance(symbol, MeasuredFunction):
        annotations = facts.get_signature(symbol.facts).annotations_by_slot
        return {slot: located.expression for slot, located in annotations.items()}
    if isinstance(symbol, ClassBases):
        bases = tuple(base.expression for base in facts.get_bases(symbol.facts))
        return {VALUE_SLOT: TypeExpression("list", "", bases)}
    expression = project.get_analyzer(_build_annotation_index)(symbol.path).get(symbol.name)
    return {VALUE_SLOT: expression} if expression else {}


def _is_unchecked(project: Project, function: MeasuredFunction) -> bool:
    classes = project.resolver.modules_by_path[function.path].classes.get(get_enclosing_scope(function.name)[:-1], ())
    decorators = [*function.facts.decorators, *(name for _, cls in classes for name in cls.decorators)]
    return any(name.endswith("no_type_check") for name in decorators)


def compute_slot_positions(
    project: Project, record: SymbolRecord, slot: str, analyzer: AnyAnalyzer | None = None
) -> AnyPositions | None:
    """Return the positions of `Any` in the annotation of `slot`, or None without a symbol or an annotation."""
    if record.symbol is None or slot not in record.annotations:
        return None
    analyzer = analyzer or project.calculator.any_analyzer
    module, scope = project.resolver.modules_by_path[record.symbol.path], f"{record.name}."
    return analyzer.get_cached_positions(module, record.annotations[slot], scope) or analyzer.compute_positions(
        module, get_slot_annotations(project, record.symbol)[slot], scope
    )


def _get_top_type(positions: AnyPositions) -> TopType | None:
    if positions.is_any:
        return "Any"
    return "object" if "object" in positions.member_names else None


def _add_positions(project: Project, record: SymbolRecord) -> SymbolRecord:
    """Return `record` with its `typed_paths` and `top_types`."""
    if not (record.annotations and record.symbol):
        return record
    bindings = project.resolver.modules_by_path[record.symbol.path].bindings
    typed_paths, top_types = {}, {}
    for slot, text in record.annotations.items():
        if text in _SCALAR_TYPES and text not in bindings:  # a fast path for the most common annotations
            continue
        if positions := compute_slot_positions(project, record, slot):
            if positions.typed_paths:
                typed_paths[slot] = positions.typed_paths
            if slot not in record.any_slots and (top_type := _get_top_type(positions)):
                top_types[slot] = top_type
    return replace(record, typed_paths=typed_paths, top_types=top_types) if typed_paths or top_types else record


def build_function_records(
    project: Project,
    functions: list[MeasuredFunction],
    fingerprint_paths: Collection[str],
    unaffected_paths: Collection[str] = (),
) -> list[SymbolRecord]:
    """Return a record per function, fingerprinted only in `fingerprint_paths`: unchanged files match without one.

    In `unaffected_paths`, whose types cannot have changed, the annotations are not analyzed.
    """
    paths = [
        path
        for path in dict.fromkeys(symbol.path for symbol in functions)
        if project.get_source_path(path) in fingerprint_paths
    ]
    fingerprints, _ = project.runner.run_job(
        FINGERPRINTS_JOB, project.tree, paths, lambda path: project.facts[path].functions
    )
    records = []
    for symbol in functions:
        annotations = {
            slot: text for slot, text in zip(symbol.facts.slots, symbol.facts.annotations, strict=True) if text
        }
        is_analyzed = bool(annotations) and symbol.path not in unaffected_paths
        record = SymbolRecord(
            path=project.get_source_path(symbol.path),
            name=symbol.name,
            slots=symbol.facts.slots,
            missing_slots=symbol.missing,
            any_slots=symbol.any_slots,
            fingerprint=fingerprints[symbol.path][symbol.line] if symbol.path in fingerprints else _NO_FINGERPRINT,
            annotations=annotations,
            is_unchecked=is_analyzed and _is_unchecked(project, symbol),
            symbol=symbol,
        )
        records.append(_add_positions(project, record) if is_analyzed else record)
    return records


def _has_own_annotation(project: Project, attribute: MeasuredVariable) -> bool:
    definitions = project.resolver.get_class_definitions(
        Symbol("class", attribute.module, get_parent_name(attribute.name))
    )
    name = get_last_name(attribute.name)
    return any(facts.name == name and facts.is_annotated for _, cls in definitions for facts in cls.attributes)


def iter_base_attributes(project: Project, attribute: MeasuredVariable) -> Iterator[MeasuredVariable]:
    """Yield `attribute` as each base class that declares or assigns it has it, nearest first."""
    class_name, _, name = attribute.name.rpartition(".")
    for base in project.resolver.get_mro(Symbol("class", attribute.module, class_name))[1:] if class_name else ():
        for path, facts in reversed(project.resolver.get_class_definitions(base)):
            if any(other.name == name for other in facts.attributes):
                yield replace(attribute, path=path, module=base.module, name=f"{base.name}.{name}")


def _build_variable_record(project: Project, variable: MeasuredVariable, with_types: bool) -> SymbolRecord:
    """Return the record of `variable`. An inherited annotation determines only `any_slots` and `top_types`."""
    is_annotated = variable.is_annotated
    record = SymbolRecord(
        path=project.get_source_path(variable.path),
        name=variable.name,
        slots=(VALUE_SLOT,),
        missing_slots=() if is_annotated else (VALUE_SLOT,),
        any_slots=(),
        fingerprint=_NO_FINGERPRINT,
        is_inherited=is_annotated and variable.is_attribute and not _has_own_annotation(project, variable),
        is_inferred=not is_annotated and (not variable.is_missing or _is_script_variable(variable)),
        symbol=variable,
    )
    for declaration in (
        chain([variable], iter_base_attributes(project, variable)) if is_annotated and with_types else ()
    ):
        if expression := get_slot_annotations(project, declaration).get(VALUE_SLOT):
            module = project.resolver.modules_by_path[declaration.path]
            is_any = project.calculator.any_analyzer.compute_positions(
                module, expression, f"{declaration.name}."
            ).is_any
            record = replace(record, any_slots=(VALUE_SLOT,) if is_any else ())
            declared = _add_positions(
                project,
                replace(record, name=declaration.name, annotations={VALUE_SLOT: expression.text}, symbol=declaration),
            )
            return declared if declaration is variable else replace(record, top_types=declared.top_types)
    return record


def _is_script_variable(variable: MeasuredVariable) -> bool:
    return variable.assignments[0].guard == "main"


def iter_variable_records(project: Project, path: str, with_types: bool = True) -> Iterator[SymbolRecord]:
    """Yield a record for each variable in `path`, and for the bases of each class, as its attribute `__bases__`.

    Without `with_types`, the records only tell which variables have a type, and bases are omitted.
    """
    for variable in project.calculator.variable_analyzer.measure_all(path):
        if variable.is_attribute or not (variable.class_name or _is_script_variable(variable)):
            yield _build_variable_record(project, variable, with_types)
    module = project.resolver.modules_by_path[path]
    for facts in project.facts[path].classes if with_types else ():
        if facts.bases and module.classes[facts.name][-1] == (path, facts):
            name = f"{facts.name}.{BASES_ATTRIBUTE}"
            symbol = ClassBases(path, facts.line, name, module.name, project.calculator.public_api, facts)
            annotations = {VALUE_SLOT: get_slot_annotations(project, symbol)[VALUE_SLOT].text}
            record = SymbolRecord(
                project.get_source_path(path), name, (VALUE_SLOT,), (), (), _NO_FINGERPRINT, annotations, symbol=symbol
            )
            yield replace(_add_positions(project, record), top_types={})
