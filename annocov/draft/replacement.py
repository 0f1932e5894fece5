"""Replace existing annotations. The new ones are written and validated like those of a draft."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from annocov.coverage.models import MeasuredFunction, MeasuredVariable
from annocov.draft.models import SlotRef, Suggestion
from annocov.draft.validation.rounds import open_validator, validate_draft
from annocov.draft.validation.suggestion_index import get_variable_name
from annocov.draft.variables.models import Declaration, DeclarationSite, SkippedVariable, VariableRef
from annocov.draft.writing.preconditions import check_suggestion, describe_consumer
from annocov.draft.writing.writer import DraftItem, SkippedItem
from annocov.findings import Finding
from annocov.project import Project
from annocov.runtime.introspection import IntrospectionAnalyzer
from annocov.runtime.known_consumers import IntrospectedPart
from annocov.runtime.modules import LOCALS_SEPARATOR
from annocov.scan.facts import TypeExpression
from annocov.semantic.annotations import AnnotationRef, get_variable_annotation
from annocov.source.edits import FileChange
from annocov.source.generated import GENERATED_REASON

_UNSUPPORTED_REASON = "it is not the only annotation of a parameter, a return, an attribute or a module variable"
_NAME_ONLY_PARTS = (IntrospectedPart.FIELD_NAMES, IntrospectedPart.AUTO_ATTRIBS)

type _NewTypes = Mapping[AnnotationRef, TypeExpression]


class ReplacementResult(NamedTuple):
    """Each requested annotation has either its new source text in `texts`, or the reason in `rejections`."""

    changes: dict[str, FileChange]
    texts: dict[AnnotationRef, str]
    rejections: dict[AnnotationRef, str]


def _iter_suggestions(project: Project, path: str, new_types: _NewTypes) -> Iterator[tuple[AnnotationRef, DraftItem]]:
    """Yield the items for the signatures in `path`, including those that do not count, such as nested ones."""
    facts, module_name = project.facts[path], project.resolver.modules_by_path[path].name
    for definition in facts.functions:
        line, name, public_api = definition.line, definition.name, project.calculator.public_api
        for slot, located in facts.get_signature(definition).annotations_by_slot.items():
            if (annotation := AnnotationRef(path, name, slot, located)) in new_types:
                function = MeasuredFunction(path, line, name, module_name, public_api, "partial", (), (), 0, definition)
                yield (
                    annotation,
                    Suggestion(SlotRef(function, slot), new_types[annotation], 1.0, (), is_replacement=True),
                )


def _iter_declarations(project: Project, path: str, new_types: _NewTypes) -> Iterator[tuple[AnnotationRef, DraftItem]]:
    """Yield the items for the variables in `path`. A draft identifies a variable by its name, which must be unique."""
    variables, module_name = project.facts[path].variables, project.resolver.modules_by_path[path].name
    name_counts = Counter(map(get_variable_name, variables))
    for facts in variables:
        annotation, name = get_variable_annotation(path, facts), get_variable_name(facts)
        if annotation and annotation in new_types and name_counts[name] == 1:
            public_api = project.calculator.public_api
            variable = MeasuredVariable(path, facts.line, name, module_name, public_api, "annotated", True, False, ())
            site = DeclarationSite("inline", facts.annotation.start, facts.scope)
            yield annotation, Declaration(VariableRef(variable), new_types[annotation], (), (site,), frozenset(), False)


def _check_declaration(
    project: Project, declaration: Declaration, is_generated: Callable[[str], bool]
) -> SkippedVariable | None:
    """Return why `declaration` must not be written. A consumer of only the names, like `dataclass`, is no obstacle."""
    variable, (site,) = declaration.slot_ref.variable, declaration.sites
    if is_generated(variable.path):
        return SkippedVariable(declaration.slot_ref, GENERATED_REASON)
    if site.scope.endswith(LOCALS_SEPARATOR):
        return None
    introspection = project.get_analyzer(IntrospectionAnalyzer)
    if not variable.class_name:
        consumer = introspection.find_module_consumer(variable.path)
        return SkippedVariable(declaration.slot_ref, describe_consumer(False), consumer) if consumer else None
    usage = introspection.analyze_definition(variable.path, variable.class_name)
    consumer = introspection.find_consumer(variable.path, variable.class_name)
    if consumer is None or (usage.is_introspected and usage.part in _NAME_ONLY_PARTS):
        return None
    return SkippedVariable(declaration.slot_ref, describe_consumer(usage.is_introspected), consumer)


def replace_annotations(project: Project, new_types: _NewTypes, checks: tuple[str, ...]) -> ReplacementResult:
    """Return the changes for those of `new_types` that cause no finding in `checks`. No file is written.

    The types are normalized, and may retain parts of the old annotation; see `semantic/normalized_types.py`.
    """
    items = {
        annotation: item
        for path in sorted({annotation.path for annotation in new_types})
        for iter_items in (_iter_suggestions, _iter_declarations)
        for annotation, item in iter_items(project, path, new_types)
    }
    is_generated = cache(project.is_generated)
    rejections = {annotation: _UNSUPPORTED_REASON for annotation in new_types if annotation not in items}
    annotations = {item.slot_ref.key: annotation for annotation, item in items.items()}
    writable: list[DraftItem] = []
    skipped: list[SkippedItem] = []
    for item in items.values():
        if skipped_item := (
            check_suggestion(project, item, is_generated)
            if isinstance(item, Suggestion)
            else _check_declaration(project, item, is_generated)
        ):
            skipped.append(skipped_item)
        else:
            writable.append(item)
    with open_validator(project, checks, file_count=0) as validator:
        validated = validate_draft(project, validator, writable)
    skipped += [*validated.skipped, *validated.variables.skipped]
    for slot in skipped:
        rejections[annotations[slot.slot_ref.key]] = slot.reason + (f" ({slot.consumer})" if slot.consumer else "")
    withdrawn: list[tuple[DraftItem, str, Finding]] = [*validated.withdrawn, *validated.variables.withdrawn]
    for item, text, finding in withdrawn:
        reason = f"{text} would cause a finding in {finding.path}: {finding.code} {finding.message}"
        rejections[annotations[item.slot_ref.key]] = reason
    texts = {annotations[key]: text for key, text in validated.annotation_texts.items()}
    return ReplacementResult(validated.changes, texts, rejections)
