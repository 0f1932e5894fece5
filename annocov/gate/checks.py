"""Run the gate's checks on one revision, and record their findings without line numbers."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from annocov.checker.build import MypyBuild
from annocov.checker.context import MypyContext
from annocov.checker.diagnostics import Diagnostic
from annocov.config import Scope
from annocov.examples.check import ExampleChecker
from annocov.findings import (
    EXAMPLES_GOAL,
    MYPY_GOAL,
    UNREADABLE_FILE_CODE,
    VERIFY_GOAL,
    FileIssue,
    Finding,
    Goal,
    build_unreadable_finding,
    sort_findings,
)
from annocov.gate.impact.analysis import AffectedFiles
from annocov.lint.engine import run_lint_rules
from annocov.lint.rule_registry import LINT_RULES
from annocov.project import Project, SymbolFilter
from annocov.semantic.annotations import AnnotationRef
from annocov.source.tree import UnreadableFileError, compute_blob_id
from annocov.verify.example_evidence import ExampleEvidence, assign_annotation_causes, collect_example_evidence
from annocov.verify.findings import build_error_finding, build_suppressed_file_finding
from annocov.verify.models import BREAKS_IMPORT, INVALID_ANNOTATION, NOT_VERIFIED, WRONG_ANNOTATION, ClassifiedError
from annocov.verify.rules.breaks_import import find_import_errors
from annocov.verify.suite.evidence import SuiteChecker, list_evidence_paths
from annocov.verify.verifier import VerificationResult, build_verification

_IGNORE_COMMENT_PATTERN = re.compile(r"\s*#\s*(?:type|annocov):\s*ignore\[.*")
# The location of a decorator's definition changes with every edit above it.
_LOCATION_SUFFIX_PATTERN = re.compile(r" at \S+:\d+$")
_MYPY_CODE_PREFIX = "mypy-"
INLINE_OPTION_CODE = f"{_MYPY_CODE_PREFIX}inline-option"  # no finding; it tells a new `# mypy:` option from an old one


# Records compare by identity, since two may be equal in every field.
class FindingRecord(Struct, frozen=True, eq=False):
    """A finding without its line number. A baseline stores only the fields up to `message`.

    Each mypy error in the library also has a record, to distinguish new errors from existing ones.
    """

    path: str
    symbol: str
    code: str
    source: str
    message: str
    finding: Finding | None = None
    error: ClassifiedError | None = None
    annotation: AnnotationRef | None = None  # the invalid or wrong annotation
    is_deferred: bool = False  # not reported yet, and not new if an added annotation exposes it

    @property
    def is_mypy_error(self) -> bool:
        return self.code.startswith(_MYPY_CODE_PREFIX)

    @property
    def goal(self) -> Goal:
        """The goal, derived from `code` because a baseline does not store it."""
        if self.is_mypy_error:
            return MYPY_GOAL
        if self.code in (INVALID_ANNOTATION, WRONG_ANNOTATION, BREAKS_IMPORT, NOT_VERIFIED):
            return VERIFY_GOAL
        return Goal(self.code) if self.code in LINT_RULES else EXAMPLES_GOAL


class CheckOutput(NamedTuple):
    finding_records: list[FindingRecord]
    warnings: list[FileIssue]
    verification: VerificationResult | None = None
    deferred_records: Sequence[FindingRecord] = ()
    example_findings: Sequence[Finding] = ()  # as `annocov examples` lists them


def _compute_file_digest(project: Project, path: str) -> str:
    """Return a hash of the file that ignores newline style, or "" if its bytes cannot be read."""
    with suppress(KeyError, UnreadableFileError):
        return compute_blob_id(b"\n".join(project.tree.read_bytes(path).splitlines()))[:12]
    return ""


def _build_record(project: Project, finding: Finding) -> FindingRecord:
    path = project.get_source_path(finding.path)
    if finding.code == UNREADABLE_FILE_CODE:
        # An edit to an unparsable file cannot be checked, so the finding matches only while the digest does.
        digest = _compute_file_digest(project, finding.path)
        return FindingRecord(path, "", UNREADABLE_FILE_CODE, digest, digest, finding)
    source = " ".join(_IGNORE_COMMENT_PATTERN.sub("", finding.source).split())
    message = _LOCATION_SUFFIX_PATTERN.sub("", finding.message)
    return FindingRecord(path, finding.symbol or "", finding.code, source, message, finding)


def build_error_record(project: Project, error: ClassifiedError) -> FindingRecord:
    record = _build_record(project, build_error_finding(project, error))
    return replace(record, code=_MYPY_CODE_PREFIX + record.code, error=error)


def _iter_verification_records(
    project: Project, verification: VerificationResult, is_selected: SymbolFilter
) -> Iterator[FindingRecord]:
    yield from (build_error_record(project, error) for error in verification.errors)
    for path, options in verification.inline_options.items():
        yield from (
            FindingRecord(project.get_source_path(path), "", INLINE_OPTION_CODE, option, option) for option in options
        )
    for annotation, finding in verification.findings_by_annotation.items():
        if is_selected(annotation.path, annotation.symbol):
            slot = annotation.slot or "value"
            source = f"{slot}: {annotation.located.expression.text}"
            path = project.get_source_path(finding.path)
            yield FindingRecord(path, annotation.symbol, finding.code, source, slot, annotation=annotation)
    yield from (
        _build_record(project, build_suppressed_file_finding(project, file)) for file in verification.suppressed_files
    )


class CheckRun:
    """One run of `checks` on `project`. The constructor starts mypy, and `finish` waits for it.

    With `affected`, mypy checks only those files. It skips the files whose errors are in `cached_diagnostics`.
    With `uses_tests`, the tests count against every annotation, as in `verify`.
    """

    def __init__(
        self,
        project: Project,
        scope: Scope,
        checks: tuple[str, ...],
        context: MypyContext | None,
        affected: AffectedFiles | None = None,
        cached_diagnostics: Mapping[str, list[Diagnostic]] | None = None,
        uses_tests: bool = False,
    ) -> None:
        self._project, self._scope, self._checks = project, scope, checks
        self._build = self._examples = self._tests = None
        self._lint_findings: list[Finding] | None = None
        self._import_findings: list[Finding] = []
        if context is None:
            return

        def has_examples_to_check(path: str, symbol: str | None) -> bool:
            return (affected is None or path in affected.example_paths) and self._is_selected(path, symbol)

        code_paths = [path for path in project.module_paths if affected is None or path in affected.code_paths]
        self._build = MypyBuild(context, project, code_paths if VERIFY_GOAL in checks else (), cached_diagnostics)
        if EXAMPLES_GOAL in checks:
            selection = None if scope == "all" and not affected else has_examples_to_check
            self._examples = ExampleChecker(self._build, project, selection)
        if uses_tests:
            self._tests = SuiteChecker(self._build, project, list_evidence_paths(project))
        self._mypy_future = self._examples.start_mypy() if self._examples else self._build.start()

    def _is_selected(self, path: str, symbol: str | None) -> bool:
        return symbol is None or self._project.is_in_scope(path, symbol, self._scope)

    def run_static_checks(self) -> list[Finding]:
        """Do, once, the work that needs no result from mypy. Return the lint findings."""
        if self._lint_findings is None:
            if self._build and VERIFY_GOAL in self._checks:
                self._import_findings = find_import_errors(self._project, self._build.environment)
            rules = [check for check in self._checks if check in LINT_RULES]
            # The gate reports suppression comments as waivers, so it needs the suppressed findings.
            self._lint_findings = run_lint_rules(self._project, rules, self._is_selected, apply_suppressions=False)
            if self._examples:
                self._examples.prefetch_units()
        return self._lint_findings

    def finish(self) -> CheckOutput:
        project, build = self._project, self._build
        lint_findings = self.run_static_checks()
        warnings = list(project.warnings)
        diagnostics = build.wait_for(self._mypy_future) if build else {}
        findings: list[Finding] = []
        records: list[FindingRecord] = []
        deferred: list[FindingRecord] = []
        example_findings: list[Finding] = []
        evidence: list[ExampleEvidence] = []
        verification = None
        if self._examples:
            result = self._examples.build_result(diagnostics)
            evidence = collect_example_evidence(project, result.located_errors)
            example_findings = assign_annotation_causes(project, result.findings, evidence)
            findings += assign_annotation_causes(project, result.all_findings, evidence)
            deferred = [
                replace(_build_record(project, finding), is_deferred=True) for finding in result.deferred_findings
            ]
            missing_packages = sort_findings([uses[0] for uses in result.missing_package_uses])
            warnings += [FileIssue(use.path, use.hint or "", use.line) for use in missing_packages]
            warnings += result.untyped_package_warnings
        if build and VERIFY_GOAL in self._checks:
            verification = build_verification(project, build, self._import_findings, evidence, self._tests)
            findings += [*verification.import_findings, *map(build_unreadable_finding, verification.unreadable_files)]
            records += _iter_verification_records(project, verification, self._is_selected)
            warnings += verification.unverified_files
        findings += lint_findings
        # Every check reports the same unreadable files.
        unreadable = dict.fromkeys(finding for finding in findings if finding.code == UNREADABLE_FILE_CODE)
        other_findings = (finding for finding in findings if finding.code != UNREADABLE_FILE_CODE)
        records += [_build_record(project, finding) for finding in (*unreadable, *other_findings)]
        return CheckOutput(
            records, warnings + (build.warnings if build else []), verification, deferred, example_findings
        )
