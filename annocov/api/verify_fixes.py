"""`verify --fix`: write the corrections of findings, if they pass the validation of a draft."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from annocov.api.check import select_checks
from annocov.checker.context import open_mypy_context
from annocov.checker.reveal import reveal_types
from annocov.draft.replacement import replace_annotations
from annocov.findings import Finding
from annocov.project import Project
from annocov.scan.facts import TypeExpression
from annocov.semantic.annotations import AnnotationRef, iter_annotations
from annocov.semantic.normalized_types import retain_quoted
from annocov.source.edits import FileChange
from annocov.verify.corrections.context import CorrectionContext
from annocov.verify.corrections.corrector import find_correction
from annocov.verify.models import BREAKS_IMPORT, INVALID_ANNOTATION
from annocov.verify.verifier import VerificationResult

type _FindingKey = tuple[str, str | None, str]  # the path, symbol and message, which other corrections do not change


class VerifyFixes(NamedTuple):
    changes: dict[str, FileChange]
    fixed_count: int
    rejections: dict[_FindingKey, str]

    def add_rejection_hint(self, finding: Finding) -> Finding:
        reason = self.rejections.get((finding.path, finding.symbol, finding.message))
        return replace(finding, hint=f"{finding.hint}\nIt was not fixed: {reason}") if reason else finding


def _index_annotations(project: Project, findings: Sequence[Finding]) -> dict[AnnotationRef, Finding]:
    """Return `findings` by the annotation at which each starts."""
    by_offset = {
        (finding.path, project.get_line_index(finding.path).get_offset(finding.line) + finding.column - 1): finding
        for finding in findings
    }
    return {
        annotation: by_offset[path, annotation.located.start]
        for path in sorted({finding.path for finding in findings})
        for annotation in iter_annotations(path, project.facts[path])
        if (path, annotation.located.start) in by_offset
    }


def _find_new_types(
    project: Project, verification: VerificationResult, annotations: Mapping[AnnotationRef, Finding]
) -> dict[AnnotationRef, TypeExpression]:
    new_types = {}
    for annotation, finding in annotations.items():
        attributed = verification.findings_by_annotation.get(annotation)
        if finding.code == BREAKS_IMPORT and not (attributed and attributed.code == INVALID_ANNOTATION):
            if finding.correction:
                new_types[annotation] = retain_quoted(annotation.located.expression)
        elif attributed and (
            correction := find_correction(project, annotation, verification.errors_by_annotation[annotation])
        ):
            new_types[annotation] = correction.type
    return new_types


def compute_fixes(project: Project, verification: VerificationResult, findings: Sequence[Finding]) -> VerifyFixes:
    """Return the changes that apply the corrections of `findings`. No file is written."""
    annotations = _index_annotations(project, [finding for finding in findings if finding.path in project.facts])
    corrections = project.get_analyzer(CorrectionContext)
    corrections.unnamed_values.clear()  # those of findings that are not selected
    new_types = _find_new_types(project, verification, annotations)
    if corrections.unnamed_values:
        with open_mypy_context(project) as context:
            corrections.revealed_types = reveal_types(context, project, corrections.unnamed_values)
        new_types = _find_new_types(project, verification, annotations)
    if not new_types:
        return VerifyFixes({}, 0, {})
    result = replace_annotations(project, new_types, select_checks(project, verify=True, examples=True))
    rejections = {
        (finding.path, finding.symbol, finding.message): result.rejections[annotation]
        for annotation, finding in annotations.items()
        if annotation in result.rejections
    }
    return VerifyFixes(result.changes, len(result.texts), rejections)
