"""Attribute the errors that a change introduced to the annotations that it edited."""

from collections.abc import Iterator

from annocov.checker.messages import extract_type_names
from annocov.dotted_names import get_last_name
from annocov.findings import Finding
from annocov.gate.checks import FindingRecord
from annocov.gate.matching.pairs import RecordMatching
from annocov.gate.matching.passes import match_slots
from annocov.gate.snapshot import Snapshot
from annocov.gate.symbol_records import SymbolRecord
from annocov.gate.widening import is_wider, parse_annotations
from annocov.project import Project
from annocov.scan.facts import TypeExpression
from annocov.semantic.annotations import AnnotationRef
from annocov.verify.annotation_finder import AnnotationFinder
from annocov.verify.attribution import ErrorAttributor, ErrorsByAnnotation
from annocov.verify.findings import build_attributed_finding
from annocov.verify.models import AnnotationEdit


def _iter_annotation_edits(
    finder: AnnotationFinder, old: SymbolRecord | None, new: SymbolRecord, old_types: dict[str, TypeExpression]
) -> Iterator[tuple[AnnotationRef, AnnotationEdit]]:
    if new.function is None or (old and old.annotations == new.annotations):
        return
    old_slots = match_slots(old, new) if old else {}
    for annotation in finder.make_function_ref(new.function.path, new.function.facts).list_annotations():
        old_text = old.annotations.get(old_slots.get(annotation.slot, "")) if old else None
        if annotation.slot in new.annotations and old_text != new.annotations[annotation.slot]:
            old_type = old_types.get(old_text or "")
            is_widened = old_type is not None and is_wider(annotation.located.expression, old_type)
            yield annotation, AnnotationEdit(old_text, is_widened)


def collect_annotation_edits(
    project: Project, functions: RecordMatching[SymbolRecord]
) -> dict[SymbolRecord, dict[AnnotationRef, AnnotationEdit]]:
    """Return the annotations that the change wrote, by the new record of their function."""
    finder = AnnotationFinder(project)
    pairs = [*functions.pairs, *((None, record) for record in functions.unmatched_new)]
    old_texts = (text for old, new in functions.pairs for _, text in old.annotations.items() - new.annotations.items())
    old_types = parse_annotations(project.runner, old_texts)
    return {new: edits for old, new in pairs if (edits := dict(_iter_annotation_edits(finder, old, new, old_types)))}


def _is_correction(annotation: AnnotationRef, edit: AnnotationEdit, removed_errors: list[FindingRecord]) -> bool:
    """Return whether one of `removed_errors` named the type that `edit` replaced, in the def or in a call to it."""
    old_names = extract_type_names(edit.old_text or "")
    callee = f'"{get_last_name(annotation.symbol)}"'
    for error in removed_errors:
        is_inside = error.path == annotation.path and f"{error.symbol}.".startswith(f"{annotation.symbol}.")
        if old_names and old_names <= extract_type_names(error.message) and (is_inside or callee in error.message):
            return True
    return False


def attribute_new_errors(
    project: Project, head: Snapshot, functions: RecordMatching[SymbolRecord], records: RecordMatching[FindingRecord]
) -> ErrorsByAnnotation:
    """Group the new errors by annotation, omitting unedited annotations that already had a finding."""
    new_errors = [record.error for record in records.unmatched_new if record.error]
    if not (new_errors and head.verification):
        return {}
    edits = dict(edit for edits in collect_annotation_edits(project, functions).values() for edit in edits.items())
    already_reported = {new.annotation for _, new in records.pairs} - edits.keys()
    # A correction exposes errors that the wrong type hid, so only high-confidence errors count against it.
    removed_errors = [record for record in records.unmatched_old if record.is_mypy_error]
    candidate_edits = {ref: edit for ref, edit in edits.items() if not _is_correction(ref, edit, removed_errors)}
    newly_checked = {(new.path, new.name) for old, new in functions.pairs if new.annotations and not old.annotations}
    attributions = ErrorAttributor(
        project, head.verification.errors, candidate_edits, already_reported, newly_checked
    ).attribute_errors(new_errors)
    return {ref: errors for ref, errors in attributions.items() if ref not in already_reported}


def build_attribution_findings(
    project: Project, head: Snapshot, attributions: ErrorsByAnnotation, records: RecordMatching[FindingRecord]
) -> list[Finding]:
    findings = [build_attributed_finding(project, annotation, errors) for annotation, errors in attributions.items()]
    findings = [finding for finding in findings if project.is_in_scope(finding.path, finding.symbol, head.scope)]
    if project.settings.verify == "all":
        attributed = {error for errors in attributions.values() for _, error in errors}
        findings += [
            record.finding
            for record in records.unmatched_new
            if record.finding and record.error and record.error not in attributed
        ]
    return findings
