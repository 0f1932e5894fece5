"""Attribute the errors in examples to the project's annotations, as for errors in the library."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from annocov.checker.diagnostics import DiagnosticSpan, ErrorKind
from annocov.checker.messages import parse_mismatch
from annocov.examples.collector import LocatedError
from annocov.findings import Definition, Finding
from annocov.project import Project
from annocov.semantic.annotations import AnnotationRef, get_variable_annotation
from annocov.verify.annotation_finder import AnnotationFinder
from annocov.verify.attribution import ErrorAttributor
from annocov.verify.client_errors import add_dependent_names, classify_client_errors
from annocov.verify.findings import build_annotation_finding
from annocov.verify.models import WRONG_ANNOTATION, ClassifiedError, ConflictKind
from annocov.verify.rules.example_usage import adjust_attribution


class ExampleEvidence(NamedTuple):
    """An example's `finding` that contradicts `annotation`. `error` has the position of the finding."""

    finding: Finding
    annotation: AnnotationRef
    conflict_kind: ConflictKind
    error: ClassifiedError


def collect_annotated_names(project: Project) -> set[str]:
    """Return the unqualified names through which an example may use an annotation. Other examples are no evidence."""
    all_facts = [project.facts[path] for path in project.module_paths]
    qualified_names = [
        function.name for facts in all_facts for function in facts.functions if any(function.annotations)
    ]
    qualified_names += [
        variable.scope + variable.name
        for path in project.module_paths
        for variable in project.facts[path].variables
        if get_variable_annotation(path, variable)
    ]
    # A class counts if a member does, since a constructor or an operator is not called by its name.
    names = {part for name in qualified_names for part in name.split(".")} - {"self"}
    return add_dependent_names(project, names)


def _relocate_error(error: ClassifiedError, finding: Finding) -> ClassifiedError:
    diagnostic = structs.replace(error.diagnostic, span=DiagnosticSpan(finding.line, finding.column - 1))
    return replace(error, path=finding.path, symbol=finding.symbol or "", diagnostic=diagnostic)


def collect_example_evidence(project: Project, errors: Iterable[LocatedError]) -> list[ExampleEvidence]:
    """Return those of `errors` that are attributed to an annotation. Code that would raise is no evidence."""
    errors_by_unit = defaultdict(list)
    for located in errors:
        if located.finding.cause == "checker" and parse_mismatch(located.diagnostic).kind is not ErrorKind.OTHER:
            errors_by_unit[located.unit].append(located)
    if not errors_by_unit:
        return []
    # The attribution reads the code around an error, so each generated module joins a copy of the project.
    units = {f"_annocov_example_{index}.py": unit for index, unit in enumerate(errors_by_unit)}
    tree = project.tree.with_contents({path: unit.render_source().encode() for path, unit in units.items()})
    extended = Project(project.config, tree, project.runner, project.is_included)
    located_errors = {
        (path, located.diagnostic): located
        for path, unit in units.items()
        if path in extended.facts
        for located in errors_by_unit[unit]
    }
    diagnostics = defaultdict(list)
    for path, diagnostic in located_errors:
        diagnostics[path].append(diagnostic)
    classified = classify_client_errors(
        extended,
        diagnostics,
        lambda finder, error: adjust_attribution(finder, located_errors[error.path, error.diagnostic], error),
    )
    evidence = []
    for annotation, conflicts in ErrorAttributor(extended, classified, {}).attribute_errors(classified).items():
        if annotation.path not in units and project.is_included(annotation.path):
            for kind, error in conflicts:
                finding = located_errors[error.path, error.diagnostic].finding
                evidence.append(ExampleEvidence(finding, annotation, kind, _relocate_error(error, finding)))
    return evidence


def _with_annotation_cause(project: Project, finding: Finding, evidence: ExampleEvidence) -> Finding:
    annotation = evidence.annotation
    target = build_annotation_finding(project, annotation, WRONG_ANNOTATION, evidence.conflict_kind.value, "")
    functions = AnnotationFinder(project).find_enclosing_functions(target.path, target.line)
    return structs.replace(
        finding,
        cause="annotation",
        definition=Definition(
            target.path, functions[0].definition.line if functions else target.line, annotation.symbol
        ),
        hint="\n".join(filter(None, [target.message, finding.hint])),
    )


def _get_finding_key(finding: Finding) -> tuple[str, int, int, str]:
    return finding.path, finding.line, finding.column, finding.message


def assign_annotation_causes(
    project: Project, findings: list[Finding], evidence: Iterable[ExampleEvidence]
) -> list[Finding]:
    """Return `findings`, in which each one that is `evidence` has the cause `annotation` and names the annotation."""
    evidence_by_key = {_get_finding_key(item.finding): item for item in evidence}
    return [
        _with_annotation_cause(project, finding, item)
        if (item := evidence_by_key.get(_get_finding_key(finding)))
        else finding
        for finding in findings
    ]
