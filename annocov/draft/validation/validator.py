"""Find what the gate and `verify` would report for a draft, but not for the unchanged project."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple

from annocov.checker.context import MypyContext
from annocov.checker.diagnostics import Diagnostic
from annocov.checker.shadow_tree import ShadowTree
from annocov.draft.validation.low_confidence import attribute_low_confidence_errors
from annocov.draft.writing.writer import build_draft_version_finder
from annocov.examples.check import extract_example_modules
from annocov.findings import FileIssue, Finding
from annocov.gate.checks import CheckOutput, CheckRun, FindingRecord
from annocov.gate.comparison import compare_snapshots
from annocov.gate.hidden_errors import add_hidden_errors
from annocov.gate.impact.analysis import AffectedFiles, find_affected_files
from annocov.gate.snapshot import Snapshot, build_snapshot
from annocov.gate.snapshot_pair import BaseCheckRun, check_base_and_head
from annocov.gate.symbol_records import MeasurementScope
from annocov.jobs.worker import get_cpu_count
from annocov.project import Project
from annocov.runtime.equivalence import iter_runtime_changes
from annocov.source.edits import FileChange
from annocov.verify.attribution import ErrorAttributor, ErrorsByAnnotation
from annocov.verify.findings import build_attributed_finding
from annocov.verify.models import INVALID_ANNOTATION, WRONG_ANNOTATION, ClassifiedError
from annocov.verify.verifier import VerificationResult

# New annotations in more files than both of these affect nearly all others, and tracing them takes seconds.
_MAX_TRACED_FILES, _MAX_TRACED_RATIO = 50, 0.1


class Regression(NamedTuple):
    """A new finding. One that is based on several mypy errors gives a regression per `error`."""

    finding: Finding
    error: ClassifiedError | None = None


class ValidationResult(NamedTuple):
    """The result for one draft. `checked_paths` are the files that mypy checked."""

    drafted_project: Project
    regressions: list[Regression]
    checked_paths: set[str]
    warnings: list[FileIssue]


class _ValidationRound(NamedTuple):
    """A validated draft. `errors_by_path` has a key for every file that mypy checked."""

    drafted_project: Project
    errors_by_path: dict[str, list[Diagnostic]]


def _group_errors_by_path(verification: VerificationResult) -> dict[str, list[Diagnostic]]:
    errors: dict[str, list[Diagnostic]] = {path: [] for path in verification.checked_paths}
    for error in verification.errors:
        errors[error.path].append(error.diagnostic)
    return errors


def _iter_regressions(project: Project, attributed: ErrorsByAnnotation) -> Iterator[Regression]:
    for annotation, errors in attributed.items():
        for kind, error in errors:
            yield Regression(build_attributed_finding(project, annotation, [(kind, error)]), error)


def _attribute_errors(
    project: Project, verification: VerificationResult, records: list[FindingRecord]
) -> ErrorsByAnnotation:
    """Attribute errors as `verify` would. It sees no diff, so it may choose another annotation than the gate."""
    existing = {
        (record.path, record.symbol, record.source)
        for record in records
        if record.code in (INVALID_ANNOTATION, WRONG_ANNOTATION)
    }
    attributed = ErrorAttributor(project, verification.errors, {}).attribute_errors(verification.errors)
    return {
        ref: errors
        for ref, errors in attributed.items()
        if (project.get_source_path(ref.path), ref.symbol, f"{ref.slot or 'value'}: {ref.located.expression.text}")
        not in existing
    }


def _find_ambiguous_paths(project: Project, paths: Iterable[str]) -> set[str]:
    """Return the sources with duplicate def names. A draft moves no def, so only these need body fingerprints."""
    names = {path: [function.name for function in project.facts[path].functions] for path in paths}
    return {project.get_source_path(path) for path, defs in names.items() if len(set(defs)) < len(defs)}


def _is_mostly_unannotated(project: Project) -> bool:
    return sum(any(function.facts.annotations) for function in project.functions) < len(project.functions) / 4


class DraftValidator:
    """Validates drafts of one project, which is itself checked only once. The `scope` setting hides no finding.

    Each draft must be a subset of the first, so that it affects no other files.
    """

    def __init__(self, project: Project, checks: tuple[str, ...], context: MypyContext) -> None:
        self.project = project
        self._checks = checks
        self.context = context
        self._base_run: BaseCheckRun | None = None
        self._base: CheckOutput | None = None
        self._affected: AffectedFiles | None = None
        self._last_round: _ValidationRound | None = None
        self._inert_contents: set[tuple[str, str]] = set()  # by path and blob id
        self._uses_all_cores = False

    def start_base_checks(self) -> None:
        """Start checking the whole base project, so that the caller can build the draft while mypy runs."""
        self._base_run = BaseCheckRun(self.project, "all", self._checks, self.context, None)
        self._base_run.run_static_checks()
        # If most functions are unannotated, mypy's workers save a quarter of a round.
        self._uses_all_cores = get_cpu_count() > 1 and _is_mostly_unannotated(self.project)

    def finish_base_checks(self) -> None:
        if self._base_run:
            self._base, self._base_run = self._base_run.finish(), None
            self.project.clear_line_indexes()  # the draft's indexes replace them

    def _build_snapshot(self, project: Project, output: CheckOutput, changed: Iterable[str]) -> Snapshot:
        scopes = [MeasurementScope("all", project.is_included)]
        return build_snapshot(project, scopes, self._checks, output, _find_ambiguous_paths(project, changed))

    def _find_affected_files(self, old: Project, new: Project, paths: Collection[str]) -> AffectedFiles | None:
        is_traceable = len(paths) <= max(_MAX_TRACED_FILES, _MAX_TRACED_RATIO * len(old.module_paths))
        return find_affected_files(old, new, self.context, paths) if is_traceable else None

    def _get_cached_errors(self, previous: _ValidationRound, drafted: Project) -> dict[str, list[Diagnostic]]:
        """Return the errors of the `previous` round in files that no withdrawal since then can affect."""
        changed = {path for path, _ in previous.drafted_project.tree.blob_ids.items() ^ drafted.tree.blob_ids.items()}
        affected = self._find_affected_files(previous.drafted_project, drafted, changed)
        return {
            path: errors
            for path, errors in previous.errors_by_path.items()
            if affected and path not in affected.code_paths
        }

    def _start_checks(self, drafted: Project) -> CheckRun:
        cached_errors = self._get_cached_errors(self._last_round, drafted) if self._last_round else None
        self._last_round = None  # so that its memory is free while mypy runs
        context = replace(self.context, prefers_workers=self._uses_all_cores and not cached_errors)
        return CheckRun(drafted, "all", self._checks, context, self._affected, cached_errors)

    def _iter_runtime_changes(self, drafted: Project, paths: Iterable[str]) -> Iterator[Finding]:
        """Yield the run-time changes in those of `paths` whose content has not passed in an earlier round."""
        contents = {(path, drafted.tree.blob_ids[path]) for path in paths} - self._inert_contents
        versions = self.project.get_analyzer(build_draft_version_finder)
        findings = list(iter_runtime_changes(self.project, drafted, dict(contents), versions, is_draft=True))
        failed_paths = {finding.path for finding in findings}
        self._inert_contents |= {(path, blob_id) for path, blob_id in contents if path not in failed_paths}
        yield from findings

    def validate(self, changes: Mapping[str, FileChange]) -> ValidationResult:
        project, drafted = self.project, self.project.with_changes(changes)
        if self._base_run:  # fill the job cache for `drafted` while mypy checks the base
            ShadowTree(drafted)
            extract_example_modules(drafted)
            self.finish_base_checks()
        # This parses each changed file in full and rarely finds anything, so the first round leaves it until last.
        runtime_changes: Iterable[Finding] = self._iter_runtime_changes(drafted, changes)
        if self._base is None:
            self._affected = self._find_affected_files(project, drafted, changes)
            self._base, output = check_base_and_head(
                project, drafted, "all", self._checks, self.context, self._affected
            )
        else:
            is_first_round = self._last_round is None
            check_run = self._start_checks(drafted)
            if not is_first_round:
                runtime_changes = list(runtime_changes)
            output = check_run.finish()
        verification = output.verification
        assert verification
        self._last_round = _ValidationRound(drafted, _group_errors_by_path(verification))
        base, head = self._build_snapshot(project, self._base, changes), self._build_snapshot(drafted, output, changes)
        head = add_hidden_errors(drafted, base, head, lambda: nullcontext(self.context))
        comparison = compare_snapshots(base, head, drafted)
        errors = {record.finding: record.error for record in comparison.finding_matching.unmatched_new}
        attributed = {error for pairs in comparison.errors_by_annotation.values() for _, error in pairs}
        unattributed = [error for error in errors.values() if error and error not in attributed]
        regressions = [
            *_iter_regressions(drafted, comparison.errors_by_annotation),
            *_iter_regressions(drafted, attribute_low_confidence_errors(project, drafted, unattributed)),
            *_iter_regressions(drafted, _attribute_errors(drafted, verification, base.finding_records)),
            *(
                Regression(finding, errors.get(finding))
                for finding in comparison.findings
                if finding.code not in (INVALID_ANNOTATION, WRONG_ANNOTATION)
            ),
        ]
        return ValidationResult(
            drafted,
            regressions or list(map(Regression, runtime_changes)),
            set(verification.checked_paths),
            output.warnings,
        )
