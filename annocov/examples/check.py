"""Check a project's examples in one mypy run."""

import ast
import re
import textwrap
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache

from annocov.checker.build import DiagnosticsByText, MypyBuild
from annocov.checker.context import MypyContext
from annocov.docstrings.models import ExtractionInput
from annocov.errors import AnnocovError
from annocov.examples.collector import FindingCollector, LocatedError
from annocov.examples.doctest_globals import load_doctest_globals
from annocov.examples.filters.dynamic_attributes import DynamicAttributeAnalyzer
from annocov.examples.filters.false_positives import FalsePositiveFilter
from annocov.examples.implicit_imports import ImplicitNames, infer_implicit_names
from annocov.examples.models import EXAMPLE_MODULES_JOB, ExampleModule
from annocov.examples.resolver import ExampleResolver
from annocov.examples.units import CheckUnit, ExampleDiagnostic, build_check_unit
from annocov.findings import FileIssue, Finding, build_unreadable_finding, sort_findings
from annocov.project import Project, SymbolFilter
from annocov.results import ExamplesSummary


@dataclass(frozen=True)
class ExamplesResult:
    """The result of checking examples. `errors` holds the filtered mypy errors of each unit.

    A finding's cause is `example` or `checker`, until `verify` attributes one of `located_errors` to an annotation.
    """

    findings: list[Finding]
    summary: ExamplesSummary
    warnings: list[FileIssue]
    errors: dict[CheckUnit, list[ExampleDiagnostic]]
    unfiltered_errors: dict[CheckUnit, list[ExampleDiagnostic]]  # including false positives
    missing_package_uses: list[list[Finding]]
    untyped_package_warnings: list[FileIssue]
    build: MypyBuild
    deferred_findings: list[Finding]  # suppressed only while the code involved is untyped
    located_errors: list[LocatedError]
    unchecked_examples: list[FileIssue]

    @property
    def all_findings(self) -> list[Finding]:
        """The findings with every use of a missing package; `findings` has only the first."""
        return [*self.findings, *(use for uses in self.missing_package_uses for use in uses[1:])]


def _load_preamble(project: Project) -> str:
    setting = project.settings.preamble
    preamble = textwrap.dedent(setting if isinstance(setting, str) else "\n".join(setting))
    try:
        ast.parse(preamble)
    except (SyntaxError, ValueError) as error:
        raise AnnocovError(f"the preamble is not valid Python: {error}") from None
    return preamble


def extract_example_modules(project: Project) -> tuple[dict[str, tuple[ExampleModule, ...]], dict[str, FileIssue]]:
    """Return the example modules of every Python and documentation file, and the read errors, both by path."""
    preamble, standalone = _load_preamble(project), project.settings.standalone
    paths = [path for path in project.module_paths if project.facts[path].has_examples]
    pages = [path for path in project.included_paths if path not in project.resolver.modules_by_path]

    def build_input(path: str) -> ExtractionInput:
        docstrings = project.facts[path].docstrings if path in project.facts else None
        return ExtractionInput(docstrings, preamble, standalone)

    def get_cache_key(path: str) -> str:
        return f"{path in project.facts} {standalone} {preamble}"

    return project.runner.run_job(EXAMPLE_MODULES_JOB, project.tree, [*paths, *pages], build_input, get_cache_key)


class ExampleChecker:
    """Generates the modules for the examples in `selection`, and turns their diagnostics into findings.

    With `required_names`, it omits the modules that use none of those names.
    """

    def __init__(
        self,
        build: MypyBuild,
        project: Project,
        selection: SymbolFilter | None,
        required_names: set[str] | None = None,
    ) -> None:
        self._build = build
        self._is_narrowed = selection is not None or required_names is not None
        is_selected = selection or (lambda path, symbol: True)
        extracted, issues = extract_example_modules(project)
        failed_files = [*project.errors, *(issue for issue in issues.values() if project.is_included(issue.path))]
        self._failed_files = [issue for issue in failed_files if is_selected(issue.path, None)]
        self._globals = doctest_globals = load_doctest_globals(project)
        standalone = project.settings.standalone
        self._implicit = implicit = (
            ImplicitNames([], frozenset()) if standalone else infer_implicit_names(project, extracted, doctest_globals)
        )
        get_globals = cache(doctest_globals.get_injected_globals)
        units = [
            build_check_unit(project.resolver, path, module, standalone, get_globals(path), implicit.assumed_imports)
            for path in project.included_paths
            if path in extracted
            for module in extracted[path]
            if is_selected(path, module.symbol)
            and (required_names is None or not required_names.isdisjoint(re.findall(r"\w+", module.code)))
        ]
        self._sources = {unit: unit.render_source() for unit in units}
        resolver = ExampleResolver(project.resolver, build.environment)
        error_filter = FalsePositiveFilter(
            resolver, DynamicAttributeAnalyzer(project), doctest_globals.dynamic_modules, implicit.allowed_undefined
        )
        self._collector = FindingCollector(project, resolver, error_filter)

    def start_mypy(self) -> Future[DiagnosticsByText]:
        return self._build.start(self._sources.values(), keep_previous_modules=self._is_narrowed)

    def prefetch_units(self) -> None:
        """Do the part of `build_result` that needs no diagnostics."""
        self._collector.prefetch_units(list(self._sources))

    def build_result(self, diagnostics: DiagnosticsByText) -> ExamplesResult:
        build, collector = self._build, self._collector
        unfiltered = {unit: unit.map_diagnostics(diagnostics[source]) for unit, source in self._sources.items()}
        errors = {unit: collector.record_errors(unit, unit_errors) for unit, unit_errors in unfiltered.items()}
        failed_files = self._failed_files + (build.blocked_files if self._sources else [])
        missing, untyped = (
            collector.dependencies.build_missing_findings(),
            collector.dependencies.build_untyped_warnings(),
        )
        findings = sort_findings(
            [*collector.findings, *(uses[0] for uses in missing), *map(build_unreadable_finding, failed_files)]
        )
        warnings = [*build.warnings, *self._globals.warnings, *untyped]
        summary = collector.build_summary([injected.name for injected in self._implicit.assumed_imports])
        return ExamplesResult(
            findings,
            summary,
            warnings,
            errors,
            unfiltered,
            missing,
            untyped,
            build,
            collector.deferred_findings,
            collector.located_errors,
            collector.unchecked_examples,
        )


def check_example_modules(context: MypyContext, project: Project, selection: SymbolFilter | None) -> ExamplesResult:
    build = MypyBuild(context, project)
    checker = ExampleChecker(build, project, selection)
    mypy_future = checker.start_mypy()
    checker.prefetch_units()
    return checker.build_result(build.wait_for(mypy_future))
