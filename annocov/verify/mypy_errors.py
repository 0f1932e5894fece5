"""Report mypy's errors in the library as they are, whether or not an annotation causes them."""

from collections.abc import Iterable

from annocov.findings import Finding, sort_findings
from annocov.project import Project, SymbolFilter
from annocov.verify.findings import build_error_finding
from annocov.verify.models import ClassifiedError
from annocov.verify.verifier import VerificationResult


def list_mypy_errors(project: Project, errors: Iterable[ClassifiedError], is_selected: SymbolFilter) -> list[Finding]:
    findings = (build_error_finding(project, error) for error in errors if is_selected(error.path, error.symbol))
    return sort_findings(list(dict.fromkeys(findings)))


def list_other_mypy_errors(
    project: Project, verification: VerificationResult, is_selected: SymbolFilter
) -> list[Finding]:
    """Return the selected errors, except the evidence for a selected finding about an annotation."""
    reported_errors = {
        error
        for annotation, conflicts in verification.errors_by_annotation.items()
        if is_selected(annotation.path, annotation.symbol)
        for _, error in conflicts
    }
    other_errors = (error for error in verification.errors if error not in reported_errors)
    return list_mypy_errors(project, other_errors, is_selected)
