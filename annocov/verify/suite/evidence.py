"""Have mypy check the project's tests, and attribute what they contradict to the library's annotations."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from annocov.checker.build import MypyBuild
from annocov.checker.diagnostics import Diagnostic, ErrorKind
from annocov.checker.messages import parse_mismatch
from annocov.dotted_names import get_last_name
from annocov.project import Project
from annocov.verify.annotation_finder import AnnotationFinder
from annocov.verify.attribution import ErrorAttributor, ErrorsByAnnotation
from annocov.verify.client_errors import classify_client_errors
from annocov.verify.suite.assertions import AssertionChecker
from annocov.verify.suite.calls import attribute_test_call
from annocov.verify.suite.index import SuiteIndex
from annocov.verify.suite.instrumentation import SuiteFile

_WORD_PATTERN = re.compile(r"\w+")
_CALL_ERROR_KINDS = (ErrorKind.INCOMPATIBLE_VALUE, ErrorKind.UNSUPPORTED_OPERAND)


class SuiteChecker:
    """Adds the test files `paths` to `build`, which has not started."""

    def __init__(self, build: MypyBuild, project: Project, paths: list[str]) -> None:
        self._build, self._project = build, project
        self._index = index = project.get_analyzer(SuiteIndex)
        index.load_graphs(paths)
        annotated_names = {
            get_last_name(function.name)
            for path in project.module_paths
            for function in project.facts[path].functions
            if function.annotations[-1]
        }
        self._files = {
            path: SuiteFile(project, path, graph, annotated_names) for path in paths if (graph := index.get_graph(path))
        }
        build.add_test_copies({path: file.source.text for path, file in self._files.items()})

    def _iter_call_errors(self, file: SuiteFile, diagnostics: list[Diagnostic]) -> Iterator[Diagnostic]:
        lines = self._project.get_line_index(file.path)
        relevant = [error for error in diagnostics if parse_mismatch(error).kind in _CALL_ERROR_KINDS]
        errors = dict.fromkeys(file.source.map_diagnostics(relevant))
        # A call on a union has an error for each member that rejects it, but runs on only one member.
        callee_counts = Counter(span for span, _ in {(error.span, error.callee) for error in errors})
        for error in errors:
            offset = lines.get_offset(error.span.line) + error.span.column
            if callee_counts[error.span] == 1 and not file.is_expected_to_fail(offset):
                yield error

    def collect_evidence(self) -> ErrorsByAnnotation:
        """Return the calls and assertions that contradict each measured annotation. Call this after `wait_for`."""
        project, outputs, files = self._project, self._build.test_outputs, self._files
        diagnostics = {path: list(self._iter_call_errors(files[path], outputs[path].diagnostics)) for path in outputs}
        errors = classify_client_errors(
            project, diagnostics, lambda finder, error: attribute_test_call(finder, files[error.path], error)
        )
        finder = AnnotationFinder(project)
        for path, output in outputs.items():
            errors += AssertionChecker(finder, files[path], output.notes).iter_errors()
        return {
            annotation: conflicts
            for annotation, conflicts in ErrorAttributor(project, errors, {}).attribute_errors(errors).items()
            if project.is_included(annotation.path) and not self._index.is_test(annotation.path)
        }

    def add_evidence(self, errors_by_annotation: ErrorsByAnnotation) -> None:
        """Extend `errors_by_annotation`, which already has some of the errors of tests that are measured."""
        for annotation, conflicts in self.collect_evidence().items():
            existing = errors_by_annotation.setdefault(annotation, [])
            known = {(error.path, error.diagnostic.span.line) for _, error in existing}
            existing += [
                (kind, error) for kind, error in conflicts if (error.path, error.diagnostic.span.line) not in known
            ]


def list_evidence_paths(project: Project, names: Collection[str] | None = None) -> list[str]:
    """Return the readable test files that mention one of `names`, whether or not they are measured."""
    if not project.settings.tests:
        return []
    index = project.get_analyzer(SuiteIndex)
    paths = [path for path in project.facts if path.endswith(".py") and index.is_test(path)]
    if names is None:
        return paths
    return [path for path in paths if not set(_WORD_PATTERN.findall(index.read_text(path))).isdisjoint(names)]
