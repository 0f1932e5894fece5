"""Verify the annotations in one revision of a project."""

import dataclasses
from collections.abc import Iterable

from msgspec.structs import replace

from annocov.checker.build import MypyBuild, is_cache_cold
from annocov.checker.context import MypyContext
from annocov.examples.check import ExampleChecker
from annocov.findings import FileIssue, Finding, build_unreadable_finding, sort_findings
from annocov.project import Project, SymbolFilter
from annocov.semantic.annotations import AnnotationRef, iter_annotations
from annocov.verify.attribution import ErrorAttributor, ErrorsByAnnotation
from annocov.verify.classification import classify_errors
from annocov.verify.example_evidence import ExampleEvidence, collect_annotated_names, collect_example_evidence
from annocov.verify.findings import build_attributed_finding
from annocov.verify.models import INVALID_ANNOTATION, ClassifiedError
from annocov.verify.rules.breaks_import import find_import_errors
from annocov.verify.suite.evidence import SuiteChecker, list_evidence_paths


@dataclasses.dataclass(frozen=True)
class VerificationResult:
    """The errors and high-confidence findings of one revision. `unverified_files` includes `suppressed_files`."""

    errors: list[ClassifiedError]
    errors_by_annotation: ErrorsByAnnotation
    findings_by_annotation: dict[AnnotationRef, Finding]
    import_findings: list[Finding]
    checked_paths: list[str]
    suppressed_files: list[FileIssue]
    unverified_files: list[FileIssue]
    unreadable_files: list[FileIssue]
    warnings: list[FileIssue]
    inline_options: dict[str, list[str]]

    def select_findings(self, is_selected: SymbolFilter) -> list[Finding]:
        findings = [
            finding
            for finding in (*self.findings_by_annotation.values(), *self.import_findings)
            if is_selected(finding.path, finding.symbol or "")
        ]
        return sort_findings(deduplicate_by_position(findings) + self.select_unreadable_findings(is_selected))

    def drop_client_findings(self) -> VerificationResult:
        """Return the result without the findings whose only evidence is in examples or tests."""
        library_errors = set(self.errors)
        findings = {
            annotation: finding
            for annotation, finding in self.findings_by_annotation.items()
            if any(error in library_errors for _, error in self.errors_by_annotation[annotation])
        }
        return dataclasses.replace(self, findings_by_annotation=findings)

    def select_unreadable_findings(self, is_selected: SymbolFilter) -> list[Finding]:
        return [build_unreadable_finding(issue) for issue in self.unreadable_files if is_selected(issue.path, None)]


def deduplicate_by_position(findings: list[Finding]) -> list[Finding]:
    """Return `findings` with only the last one at each position.

    It has the correction of an invalid annotation that it hides, since quotes do not make that a valid type.
    """
    by_position: dict[tuple[str, int, int], Finding] = {}
    for finding in findings:
        hidden = by_position.get(position := (finding.path, finding.line, finding.column))
        is_invalid = hidden and hidden.code == INVALID_ANNOTATION
        by_position[position] = replace(finding, correction=hidden.correction) if hidden and is_invalid else finding
    return list(by_position.values())


def build_verification(
    project: Project,
    build: MypyBuild,
    import_findings: list[Finding],
    example_evidence: Iterable[ExampleEvidence],
    tests: SuiteChecker | None,
) -> VerificationResult:
    """Attribute the errors of the finished `build` to annotations, and add the evidence of examples and `tests`."""
    errors = build.collect_library_errors()
    classified_errors = classify_errors(project, errors)
    errors_by_annotation = ErrorAttributor(project, classified_errors, {}).attribute_errors(classified_errors)
    for _, annotation, conflict_kind, error in example_evidence:
        errors_by_annotation.setdefault(annotation, []).append((conflict_kind, error))
    if tests:
        tests.add_evidence(errors_by_annotation)
    processed_paths = {
        *errors.checked_paths,
        *(issue.path for issue in (*errors.suppressed_files, *errors.blocked_files)),
    }
    non_module_files = [
        FileIssue(path, "mypy cannot load this file as a module of the project, so it is not verified")
        for path in build.verified_paths
        if path not in processed_paths
        and not project.resolver.modules_by_path[path].get_overriding_stubs(path)
        and any(iter_annotations(path, project.facts[path]))
    ]
    return VerificationResult(
        classified_errors,
        errors_by_annotation,
        findings_by_annotation={
            annotation: build_attributed_finding(project, annotation, conflicts)
            for annotation, conflicts in errors_by_annotation.items()
        },
        import_findings=import_findings,
        checked_paths=errors.checked_paths,
        suppressed_files=errors.suppressed_files,
        unverified_files=sorted([*errors.suppressed_files, *non_module_files]),
        unreadable_files=[
            *project.errors,
            *(issue for issue in errors.blocked_files if project.is_included(issue.path)),
        ],
        warnings=build.warnings,
        inline_options=errors.inline_options,
    )


def verify_project(context: MypyContext, project: Project) -> VerificationResult:
    context = dataclasses.replace(context, prefers_workers=is_cache_cold(context))
    build = MypyBuild(context, project, project.module_paths)
    names = collect_annotated_names(project)
    has_examples = project.settings.docs or any(project.facts[path].has_examples for path in project.module_paths)
    examples = ExampleChecker(build, project, None, names) if names and has_examples else None
    tests = SuiteChecker(build, project, list_evidence_paths(project)) if names else None
    mypy_future = examples.start_mypy() if examples else build.start()
    import_findings = find_import_errors(project, context.environment)
    diagnostics = build.wait_for(mypy_future)
    evidence = collect_example_evidence(project, examples.build_result(diagnostics).located_errors) if examples else []
    return build_verification(project, build, import_findings, evidence, tests)
