"""Find the tests that contradict an annotation that a change wrote. No other annotation is held to the tests."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import replace

from annocov.checker.build import MypyBuild
from annocov.checker.context import MypyContext
from annocov.findings import FileIssue
from annocov.gate.attribution import collect_annotation_edits
from annocov.gate.matching.passes import match_functions
from annocov.gate.snapshot import Snapshot
from annocov.gate.widening import includes_type, parse_annotations
from annocov.project import Project
from annocov.semantic.annotations import AnnotationRef
from annocov.semantic.modules import is_dunder
from annocov.verify.client_errors import add_dependent_names
from annocov.verify.models import AnnotationCandidate, Attribution, ClassifiedError, Confidence
from annocov.verify.suite.evidence import SuiteChecker, list_evidence_paths


def _find_written_annotations(project: Project, old: Snapshot, new: Snapshot) -> set[AnnotationRef]:
    """Return the edited annotations, except those that accept all that they did: no test newly contradicts these."""
    edits_by_function = collect_annotation_edits(project, match_functions(old.functions, new.functions))
    old_texts = {ref: edit.old_text for edits in edits_by_function.values() for ref, edit in edits.items()}
    old_types = parse_annotations(project.runner, filter(None, old_texts.values()))
    return {
        annotation
        for annotation, text in old_texts.items()
        if text not in old_types or not includes_type(annotation.located.expression, old_types[text])
    }


def _collect_callee_names(project: Project, annotations: Collection[AnnotationRef]) -> set[str] | None:
    """Return the names by which a test may call the functions of `annotations`, or None if it needs no name."""
    names = set()
    for annotation in annotations:
        *owners, name = annotation.symbol.split(".")
        is_constructor = owners and name in ("__init__", "__new__")
        if is_dunder(name) and not is_constructor:
            return None
        names.add(owners[-1] if is_constructor else name)
    return add_dependent_names(project, names)


def find_suite_errors(
    project: Project, old: Snapshot, new: Snapshot, open_context: Callable[[], AbstractContextManager[MypyContext]]
) -> tuple[list[ClassifiedError], list[FileIssue]]:
    """Return the evidence against the annotations that the change from `old` to `new` wrote, and any warnings."""
    annotations = _find_written_annotations(project, old, new) if list_evidence_paths(project) else set()
    paths = list_evidence_paths(project, _collect_callee_names(project, annotations)) if annotations else []
    if not paths:
        return [], []
    with open_context() as context:
        build = MypyBuild(context, project)
        checker = SuiteChecker(build, project, paths)
        build.wait_for(build.start())
    errors = [
        replace(error, attribution=Attribution([AnnotationCandidate(annotation, kind)], Confidence.HIGH, True))
        for annotation, conflicts in checker.collect_evidence().items()
        if annotation in annotations
        for kind, error in conflicts
    ]
    return errors, build.warnings
