"""Edit the ignore comments of examples to list exactly the codes that mypy reports."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from annocov.checker import codes
from annocov.checker.context import BuildTarget, MypyContext
from annocov.checker.messages import is_placeholder_error
from annocov.examples.check import ExamplesResult, check_example_modules
from annocov.examples.generate.placeholders import find_placeholder_indexes
from annocov.examples.ignores import IgnoreEditError, IgnoreEditor
from annocov.examples.tool_config import find_max_line_length, may_use_xdoctest
from annocov.examples.units import CheckUnit, ExampleDiagnostic
from annocov.findings import FileIssue, Finding
from annocov.project import Project, SymbolFilter
from annocov.runtime.target_version import read_min_minor_version
from annocov.source.edits import FileChange, TextEdit, is_read_only, merge_edits
from annocov.source.generated import GENERATED_REASON

_MAX_PASS_COUNT = 3  # adding an ignore can expose another error
_IMPORT_LINE = re.compile(r"\s*(?:from|import)\s")
_CANNOT_RUN_REASON = "the example cannot run"


@dataclass
class ExampleFixResult:
    """The result of `--fix`. `silenced` holds the findings that got an ignore. Lines are (path, line) pairs."""

    check_result: ExamplesResult
    changes: dict[str, FileChange] = field(default_factory=dict)
    silenced: list[Finding] = field(default_factory=list)
    edited_lines: set[tuple[str, int]] = field(default_factory=set)
    unfixed_reasons: dict[tuple[str, int], str] = field(default_factory=dict)
    long_line_warnings: list[FileIssue] = field(default_factory=list)


class _IgnoreFixPass:
    """One pass of edits, computed from one check result."""

    def __init__(self, check_result: ExamplesResult, unfixed_reasons: dict[tuple[str, int], str]) -> None:
        self.check_result = check_result
        self.unfixed_reasons = unfixed_reasons
        self.editors = {
            unit: IgnoreEditor(unit)
            for unit, errors in check_result.errors.items()
            if errors or unit.example_module.syntax_errors or "ignore" in unit.example_module.code
        }
        self.required_codes: dict[CheckUnit, dict[int, set[str]]] = defaultdict(dict)  # by line index

    def compute_edits(self, project: Project, uses_xdoctest: bool, other_targets: list[BuildTarget]) -> list[TextEdit]:
        blankets = {}
        for unit in self.editors:
            broken = self._find_broken_examples(unit)
            self._process_errors(unit, broken)
            blankets[unit] = self._find_blanket_ignores(unit, broken)
        self._add_blanket_codes(blankets)
        self._cancel_unsafe_edits(other_targets)

        edits = []
        for unit, codes_by_index in self.required_codes.items():
            for index, required in codes_by_index.items():
                if required and required == self.editors[unit].get_codes(index):
                    continue
                if project.is_generated(unit.path):
                    self._mark_unfixed(unit, index, GENERATED_REASON)
                    continue
                if is_read_only(project.config.root / unit.path):
                    self._mark_unfixed(unit, index, "the file is read-only")
                    continue
                try:
                    edits.append(self.editors[unit].build_edit(index, required, uses_xdoctest))
                except IgnoreEditError as error:
                    self._mark_unfixed(unit, index, str(error))
        return edits

    def _mark_unfixed(self, unit: CheckUnit, index: int, reason: str) -> None:
        if origin := unit.example_module.lines[index].origin:
            for line in origin.source_lines:
                self.unfixed_reasons.setdefault((unit.path, line), reason)

    def _find_broken_examples(self, unit: CheckUnit) -> set[int]:
        lines, errors = unit.example_module.lines, self.check_result.errors[unit]
        broken = {
            lines[error.line_index].example_index for error in errors if error.code in codes.RUNTIME_FAILURE_CODES
        }
        return broken | {issue.example_index for issue in unit.example_module.syntax_errors}

    def _is_failed_import(self, unit: CheckUnit, error: ExampleDiagnostic) -> bool:
        if error.diagnostic.is_missing_module_attribute:
            return bool(_IMPORT_LINE.match(self.editors[unit].lines[error.line_index]))
        return error.code in codes.IMPORT_CODES

    def _process_errors(self, unit: CheckUnit, broken: set[int]) -> None:
        for issue in unit.example_module.syntax_errors:
            self.unfixed_reasons[unit.path, issue.line] = _CANNOT_RUN_REASON
        placeholders = find_placeholder_indexes(unit.example_module.code)
        for error in self.check_result.errors[unit]:
            is_placeholder = error.line_index in placeholders or is_placeholder_error(error.diagnostic.message)
            if self._is_failed_import(unit, error):
                self._mark_unfixed(unit, error.line_index, "an import is not found")
            elif unit.example_module.lines[error.line_index].example_index in broken:
                self._mark_unfixed(unit, error.line_index, _CANNOT_RUN_REASON)
            elif is_placeholder and error.code not in codes.IGNORE_COMMENT_CODES:
                self._mark_unfixed(unit, error.line_index, "`...` is a placeholder that the reader fills in")
            elif error.code != codes.IGNORE_WITHOUT_CODE:
                self._update_codes(unit, error)

    def _update_codes(self, unit: CheckUnit, error: ExampleDiagnostic) -> None:
        current = self.editors[unit].get_codes(error.line_index)
        required = self.required_codes[unit].setdefault(error.line_index, set(current))
        if error.code == codes.UNUSED_IGNORE:
            required -= error.diagnostic.unused_codes or current
            required |= error.diagnostic.narrower_codes
        else:
            required.add(error.code)

    def _find_blanket_ignores(self, unit: CheckUnit, broken: set[int]) -> set[int]:
        """Return the line indexes of the ignores that have no codes and suppress an error."""
        return {
            index
            for index, ignore in self.editors[unit].ignores_by_index.items()
            if not (
                ignore.codes
                or index in self.required_codes[unit]
                or unit.example_module.lines[index].example_index in broken
            )
        }

    def _check_without_ignores(
        self, disabled: dict[CheckUnit, set[int]], target: BuildTarget | None = None
    ) -> dict[CheckUnit, list[ExampleDiagnostic]]:
        """Return the errors that mypy reports without the ignores at the line indexes in `disabled`."""
        sources = {
            unit: self.editors[unit].render_without_ignores(indexes) for unit, indexes in disabled.items() if indexes
        }
        build = self.check_result.build
        diagnostics = build.wait_for(build.start(sources.values(), target))
        return {unit: unit.map_diagnostics(diagnostics[source]) for unit, source in sources.items()}

    def _add_blanket_codes(self, blankets: dict[CheckUnit, set[int]]) -> None:
        """Require, for each ignore in `blankets`, the codes of the errors that it suppresses."""
        for unit, errors in self._check_without_ignores(blankets).items():
            for error in set(errors) - set(self.check_result.unfiltered_errors[unit]):
                if error.code != codes.UNUSED_IGNORE:
                    # An ignore may cover an error on another line of its statement.
                    index = min(blankets[unit], key=lambda index: abs(index - error.line_index))
                    self.required_codes[unit].setdefault(index, set()).add(error.code)

    def _find_reduced_ignores(self, unit: CheckUnit) -> set[int]:
        """Return the line indexes of the existing ignores that are not just gaining codes."""
        ignores = self.editors[unit].ignores_by_index
        return {
            index
            for index, required in self.required_codes[unit].items()
            if index in ignores and not (ignores[index].codes and required > ignores[index].codes)
        }

    def _cancel_unsafe_edits(self, other_targets: list[BuildTarget]) -> None:
        """Cancel each edit that would expose an error on one of `other_targets`."""
        reduced = {unit: self._find_reduced_ignores(unit) for unit in self.required_codes}
        for target in other_targets:
            reason = f"it is needed on {target}; add {codes.UNUSED_IGNORE} to its codes"
            for unit, errors in self._check_without_ignores(reduced, target).items():
                for error in errors:
                    required = self.required_codes[unit].get(error.line_index)
                    if error.line_index in reduced[unit] and required is not None and error.code not in required:
                        del self.required_codes[unit][error.line_index]
                        self._mark_unfixed(unit, error.line_index, reason)


def _find_long_lines(project: Project, result: ExampleFixResult) -> Iterator[FileIssue]:
    """Yield a warning for each line that the fixes extend past the project's line length."""
    limit = find_max_line_length(project.config.root)
    if limit is None or not result.changes:
        return
    edited = project.with_changes(result.changes)
    for path, line in sorted(result.edited_lines):
        before, after = (len(version.get_line_index(path).get_line(line).rstrip()) for version in (project, edited))
        if before <= limit < after:
            message = f"the ignore extends line {line} to {after} characters; the project's limit is {limit}"
            yield FileIssue(path, message, line)


def fix_examples(
    context: MypyContext, project: Project, selection: SymbolFilter | None, check_result: ExamplesResult
) -> ExampleFixResult:
    """Compute the fixes for `check_result` and check them, without writing any file."""
    result, min_minor_version = ExampleFixResult(check_result), read_min_minor_version(project.config.root)
    uses_xdoctest, other_targets = may_use_xdoctest(project.config), context.list_other_targets(min_minor_version)
    for _ in range(_MAX_PASS_COUNT):
        previous = result.check_result
        edits = _IgnoreFixPass(previous, result.unfixed_reasons).compute_edits(project, uses_xdoctest, other_targets)
        if not edits:
            break
        result.edited_lines.update((edit.path, edit.line) for edit in edits)
        result.changes = merge_edits(project.tree, edits, result.changes)
        edited = project.with_changes(result.changes)
        result.check_result = check_example_modules(context, edited, selection)
        remaining = {(finding.path, finding.line, finding.code) for finding in result.check_result.findings}
        result.silenced += [
            finding
            for finding in previous.findings
            if finding.code not in codes.IGNORE_COMMENT_CODES
            and (finding.path, finding.line, finding.code) not in remaining
        ]
    result.long_line_warnings = list(_find_long_lines(project, result))
    return result
