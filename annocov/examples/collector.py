"""Convert the errors of example modules into findings on source lines, and count the examples."""

from collections import Counter
from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from annocov.checker import codes
from annocov.checker.comments import find_type_ignore
from annocov.checker.diagnostics import Diagnostic
from annocov.errors import AnnocovError
from annocov.examples.causes import RuntimeFailureAnalyzer
from annocov.examples.dependencies import MissingDependencies
from annocov.examples.displays import merge_item_errors
from annocov.examples.filters.false_positives import FalsePositiveFilter
from annocov.examples.models import PREAMBLE_INDEX, CheckMode
from annocov.examples.resolver import ExampleResolver
from annocov.examples.units import CheckUnit, ExampleDiagnostic
from annocov.findings import Cause, FileIssue, Finding
from annocov.project import Project
from annocov.results import ExamplesSummary
from annocov.semantic.resolver import Symbol


class _ExampleStatus(Enum):
    PASSED = auto()
    FAILED = auto()
    OPTED_OUT = auto()
    UNCHECKED = auto()


class LocatedError(NamedTuple):
    """The `diagnostic` behind `finding`. Its span is in the source that `unit` renders."""

    unit: CheckUnit
    diagnostic: Diagnostic
    finding: Finding
    trace_value_sources: Callable[[], list[Symbol]]  # the symbols that its statement uses, also indirectly


class FindingCollector:
    def __init__(self, project: Project, resolver: ExampleResolver, error_filter: FalsePositiveFilter) -> None:
        self._error_filter = error_filter
        self.project = project
        self.resolver = resolver
        self.findings: list[Finding] = []
        self.located_errors: list[LocatedError] = []
        self.deferred_findings: list[Finding] = []
        self.unchecked_examples: list[FileIssue] = []
        self._failure_analyzer = RuntimeFailureAnalyzer(resolver)
        self.dependencies = MissingDependencies(resolver, project.settings.standalone)
        self._status_counts: Counter[_ExampleStatus] = Counter()
        self._passed_untyped_count = 0

    def prefetch_units(self, units: Iterable[CheckUnit]) -> None:
        """Precompute the data that `record_errors` needs and that does not depend on the errors."""
        for unit in units:
            self.project.get_line_index(unit.path)
            self._is_symbol_untyped(unit)
            if "ignore" in unit.example_module.code:
                self.dependencies.find_uninstalled_packages(unit)

    def record_errors(self, unit: CheckUnit, errors: list[ExampleDiagnostic]) -> list[ExampleDiagnostic]:
        """Record findings for the `errors` of `unit`, and return the errors that are not false positives."""
        failed, missing = set(), set()
        for issue in unit.example_module.syntax_errors:
            self.findings.append(
                self._build_finding(unit, issue.line, issue.column, issue.code, issue.message, "example")
            )
            failed.add(issue.example_index)
        incomplete = set(unit.example_module.elided_examples)
        if not self.project.settings.standalone:
            errors, unchecked, deferred = self._error_filter.filter_errors(unit, errors)
            self.deferred_findings += [self._locate_error(unit, error) for error in deferred]
            incomplete |= unchecked
        errors = self._filter_unused_ignores(unit, errors)
        for error in merge_item_errors(unit, errors):
            example_index = unit.example_module.lines[error.line_index].example_index
            if package := self.dependencies.get_package(error.diagnostic):
                self.dependencies.add_use(package, self._locate_error(unit, error), error.diagnostic)
                missing.add(package)
            elif example_index == PREAMBLE_INDEX:
                raise AnnocovError(f"the preamble does not pass mypy: {error.diagnostic.message}")
            else:
                finding = self._locate_error(unit, error)
                self.findings.append(finding)
                trace_sources = partial(self.resolver.trace_value_sources, unit, error.line_index)
                self.located_errors.append(LocatedError(unit, error.diagnostic, finding, trace_sources))
                failed.add(example_index)
        self._count_examples(unit, failed, missing, incomplete)
        return [error for error in errors if not self.dependencies.is_installed_untyped(error.diagnostic)]

    def _filter_unused_ignores(self, unit: CheckUnit, errors: list[ExampleDiagnostic]) -> list[ExampleDiagnostic]:
        """Report missing packages instead of unused ignores, since a package typed as `Any` hides errors."""
        unused = [error for error in errors if error.code == codes.UNUSED_IGNORE]
        if not unused:
            return errors
        uninstalled = self.dependencies.find_uninstalled_packages(unit)
        if not uninstalled and not any(error.code in codes.IMPORT_CODES for error in errors):
            return errors
        reported = {self.dependencies.get_package(error.diagnostic) for error in errors}
        filtered = [error for error in errors if error.code != codes.UNUSED_IGNORE]
        for package in uninstalled:
            if package not in reported:
                message = f'Cannot tell whether this ignore is needed without the package "{package}"'
                diagnostic = Diagnostic(codes.IMPORT_NOT_FOUND, message, missing_module=package)
                filtered.append(ExampleDiagnostic(unused[0].line_index, None, diagnostic))
        return filtered

    def _count_examples(self, unit: CheckUnit, failed: set[int], missing: set[str], incomplete: set[int]) -> None:
        for index, mode in enumerate(unit.example_module.check_modes):
            if mode is CheckMode.NOT_PYTHON:
                continue
            self.dependencies.count_example(missing)
            if index in failed:
                self._status_counts[_ExampleStatus.FAILED] += 1
            elif mode is CheckMode.OPTED_OUT:
                self._status_counts[_ExampleStatus.OPTED_OUT] += 1
                self._add_unchecked_example(unit, index, "it is opted out")
            elif mode in (CheckMode.TEMPLATE, CheckMode.INCOMPLETE) or missing or index in incomplete:
                self._status_counts[_ExampleStatus.UNCHECKED] += 1
                reason = f"it needs {', '.join(sorted(missing))}" if missing else "it has placeholders or omitted code"
                self._add_unchecked_example(unit, index, reason)
            else:
                self._status_counts[_ExampleStatus.PASSED] += 1
                if self._is_symbol_untyped(unit):
                    self._passed_untyped_count += 1

    def _add_unchecked_example(self, unit: CheckUnit, index: int, reason: str) -> None:
        origins = (line.origin for line in unit.example_module.lines if line.example_index == index)
        line_number = next((origin.get_position(0)[0] for origin in origins if origin), 1)
        self.unchecked_examples.append(FileIssue(unit.path, reason, line_number))

    def _is_symbol_untyped(self, unit: CheckUnit) -> bool:
        if unit.module is None:
            return False
        statuses = self.project.calculator.get_function_statuses(unit.module)
        symbol = unit.example_module.symbol
        return "untyped" in (statuses.get(symbol), statuses.get(f"{symbol}.__init__"))

    def _build_finding(self, unit: CheckUnit, line: int, column: int, code: str, message: str, cause: Cause) -> Finding:
        source = self.project.get_line_index(unit.path).get_line(line)
        return Finding(
            unit.path, line, column + 1, code, message, unit.example_module.symbol or None, source=source, cause=cause
        )

    def _locate_error(self, unit: CheckUnit, error: ExampleDiagnostic) -> Finding:
        """Return the finding for `error`. An error on a generated line is reported on the next source line."""
        line = next(line for line in unit.example_module.lines[error.line_index :] if line.origin)
        assert line.origin
        text, diagnostic = line.origin.text, error.diagnostic
        if line is unit.example_module.lines[error.line_index] and error.column is not None:
            column = min(line.to_original_column(error.column), len(text))
        elif error.code == codes.UNUSED_IGNORE and (ignore := find_type_ignore(text, 0)):
            column = ignore.start
        else:
            column = len(text) - len(text.lstrip())
        cause: Cause = "example" if self._failure_analyzer.would_raise(unit, error) else "checker"
        finding = self._build_finding(unit, *line.origin.get_position(column), error.code, diagnostic.message, cause)
        definition = self.resolver.find_callee_definition(unit, diagnostic.callee) if diagnostic.callee else None
        return replace(finding, hint=diagnostic.hint, definition=definition)

    def build_summary(self, assumed_imports: list[str]) -> ExamplesSummary:
        return ExamplesSummary(
            examples=self._status_counts.total(),
            passed=self._status_counts[_ExampleStatus.PASSED],
            failed=self._status_counts[_ExampleStatus.FAILED],
            opted_out=self._status_counts[_ExampleStatus.OPTED_OUT],
            unchecked=self._status_counts[_ExampleStatus.UNCHECKED],
            passed_untyped=self._passed_untyped_count,
            assumed=tuple(assumed_imports),
        )
