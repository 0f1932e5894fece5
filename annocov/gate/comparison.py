"""Compare the snapshot of the work tree with that of a base revision or a baseline."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from annocov.config import Scope
from annocov.coverage.models import MeasuredFunction, MeasuredVariable
from annocov.findings import ANNOTATIONS_GOAL, MYPY_GOAL, UNREADABLE_FILE_CODE, VARIABLES_GOAL, Finding, Goal
from annocov.gate.attribution import attribute_new_errors, build_attribution_findings
from annocov.gate.checks import INLINE_OPTION_CODE, FindingRecord
from annocov.gate.corrections import find_corrected_slots
from annocov.gate.matching.pairs import RecordMatching
from annocov.gate.matching.passes import match_findings, match_functions
from annocov.gate.matching.variables import match_variables
from annocov.gate.regressions import (
    build_symbol_finding,
    is_only_inherited,
    iter_package_regressions,
    iter_regressions,
)
from annocov.gate.snapshot import Snapshot
from annocov.gate.symbol_records import (
    SymbolRecord,
    build_function_records,
    iter_base_attributes,
    iter_variable_records,
)
from annocov.gate.variables import VariableChanges, compare_variables
from annocov.project import Project
from annocov.semantic.modules import is_private
from annocov.verify.attribution import ErrorsByAnnotation
from annocov.verify.models import BREAKS_IMPORT
from annocov.verify.verifier import deduplicate_by_position


class ExistingIssue(NamedTuple):
    """A gap or a finding of the old snapshot."""

    path: str
    symbol: str
    goal: Goal


@dataclass(frozen=True)
class SnapshotComparison:
    """The differences between two snapshots. `typed_functions` are former gaps that are now complete."""

    function_matching: RecordMatching[SymbolRecord]
    variable_matching: RecordMatching[SymbolRecord]
    variable_changes: VariableChanges
    unmeasured_variables: list[SymbolRecord]
    finding_matching: RecordMatching[FindingRecord]
    errors_by_annotation: ErrorsByAnnotation
    findings: list[Finding]
    fixed_issues: list[ExistingIssue]
    remaining_issues: list[ExistingIssue]
    typed_functions: list[SymbolRecord]
    unmeasured_pairs: list[tuple[SymbolRecord, SymbolRecord]]
    corrected_slots: dict[SymbolRecord, set[str]]


def _match_unmeasured(project: Project, functions: RecordMatching[SymbolRecord]) -> RecordMatching[SymbolRecord]:
    """Pair the unmatched old `functions` with those that still exist outside the measured files or the scope."""
    names = {old.name for old in functions.unmatched_old}
    measured = {(new.function.path, new.function.line) for new in functions.get_new_records() if new.function}
    paths = [
        path
        for path, facts in project.facts.items()
        if names and any(function.name in names for function in facts.functions)
    ]
    unmeasured = [
        function
        for path in paths
        for function in project.calculator.measure_functions(path)
        if function.name in names and (path, function.line) not in measured
    ]
    matching = RecordMatching(
        functions.unmatched_old, build_function_records(project, unmeasured, set(map(project.get_source_path, paths)))
    )
    record_lists = matching.unmatched_old, matching.unmatched_new
    matching.pair_by_key(*({record: (record.path, record.name) for record in records} for records in record_lists))
    body_keys = (
        {record: (record.name, record.fingerprint.digest) for record in records if record.fingerprint.is_distinctive}
        for records in record_lists
    )
    matching.pair_by_key(*body_keys)
    return matching


def _is_hidden_by_stub(project: Project, function: MeasuredFunction) -> bool:
    """Return whether `function` is nested or private in a module with a stub, so that type checkers never see it."""
    is_hidden = any(is_private(part) or part == "<locals>" for part in function.name.split("."))
    return is_hidden and f"{function.path}i" in project.facts


def _iter_new_gaps(records: list[SymbolRecord], scope: Scope, project: Project) -> Iterator[Finding]:
    description = "is new" if scope == "all" else f"is new to the {scope} scope"
    for record in records:
        if record.function is None or _is_hidden_by_stub(project, record.function):
            continue
        if record.is_gap(project.settings.strict):
            message = f"{record.name} {description}, and lacks types for {', '.join(record.function.unfilled_slots)}"
            yield build_symbol_finding(project, record.function, "new-untyped", message)


def _iter_new_missing_variables(records: list[SymbolRecord], project: Project) -> Iterator[Finding]:
    for record in records:
        if record.symbol:
            message = f"{record.name} needs an annotation: type checkers cannot infer one type from its assignments"
            yield build_symbol_finding(project, record.symbol, "new-untyped", message)


def _collect_new_findings(
    project: Project, new: Snapshot, attributions: ErrorsByAnnotation, matching: RecordMatching[FindingRecord]
) -> list[Finding]:
    introduced = [record.finding for record in matching.unmatched_new if record.finding and not record.is_mypy_error]
    import_errors = [finding for finding in introduced if finding.code == BREAKS_IMPORT]
    others = [finding for finding in introduced if finding.code != BREAKS_IMPORT]
    return others + deduplicate_by_position(
        [*build_attribution_findings(project, new, attributions, matching), *import_errors]
    )


def _match_unmeasured_variables(
    project: Project, variables: RecordMatching[SymbolRecord]
) -> list[tuple[SymbolRecord, SymbolRecord]]:
    """Pair the unmatched old `variables` with those that still exist outside the measured files or the scope."""
    paths = {record.path for record in variables.unmatched_old} & project.facts.keys()
    unmeasured = {
        (record.path, record.name): record for path in sorted(paths) for record in iter_variable_records(project, path)
    }
    return [
        (record, unmeasured[record.path, record.name])
        for record in variables.unmatched_old
        if (record.path, record.name) in unmeasured
    ]


def _select_variable_pairs(
    project: Project, old: Snapshot, new: Snapshot, pairs: list[tuple[SymbolRecord, SymbolRecord]]
) -> list[tuple[SymbolRecord, SymbolRecord]]:
    """Return the `pairs` of variables that may have lost something."""
    measured = {(record.path, record.name) for record in new.variables}

    def is_left_to_base(before: SymbolRecord, after: SymbolRecord) -> bool:
        """Return whether any loss is that of a base class, which is compared itself or has deleted the member."""
        if not (isinstance(after.symbol, MeasuredVariable) and is_only_inherited(project, before, after, old)):
            return False
        inherited = iter_base_attributes(project, after.symbol)
        return all((project.get_source_path(base.path), base.name) in measured for base in inherited)

    return [(before, after) for before, after in pairs if not (before.missing_slots or is_left_to_base(before, after))]


def compare_snapshots(
    old: Snapshot, new: Snapshot, project: Project, has_owner: Callable[[ExistingIssue], bool] = lambda _: False
) -> SnapshotComparison:
    """Compare `old` with `new`, the snapshot of `project`. Only the project's selected files are reported.

    `has_owner` tells whether a task has the goal of an issue.
    """
    strict = project.settings.strict
    functions = match_functions(old.functions, new.functions)
    unmeasured = _match_unmeasured(project, functions)
    variables = match_variables(project, old.variables, new.variables, functions)
    unmeasured_variables = _match_unmeasured_variables(project, variables)
    changes = compare_variables(project, variables, functions) if old.has_all_variables else VariableChanges([], [], [])
    finding_matching = match_findings(old.finding_records, new.finding_records, functions)
    # The contents of an unreadable file are unknown, so nothing in it counts as new or as fixed.
    old_unreadable, new_unreadable = old.unreadable_paths, new.unreadable_paths

    pairs = [*functions.pairs, *unmeasured.pairs]
    pairs += _select_variable_pairs(project, old, new, [*variables.pairs, *unmeasured_variables])
    corrected = find_corrected_slots(project, pairs, finding_matching.unmatched_old)
    findings = [
        finding
        for before, after in pairs
        for finding in iter_regressions(project, before, after, old, corrected.get(after, ()))
    ]
    findings += iter_package_regressions(project, old, new)
    attributions = attribute_new_errors(project, new, functions, finding_matching)
    introduced = [
        *_iter_new_gaps(functions.unmatched_new, new.scope, project),
        *_iter_new_missing_variables(changes.introduced, project),
        *_collect_new_findings(project, new, attributions, finding_matching),
    ]
    findings += [
        finding
        for finding in introduced
        if project.get_source_path(finding.path) not in old_unreadable or finding.code == UNREADABLE_FILE_CODE
    ]

    former_gaps = [after for before, after in functions.pairs if before.is_gap(strict)]
    typed = [record for record in former_gaps if not record.is_gap(strict)]
    remaining = [
        ExistingIssue(record.path, record.name, ANNOTATIONS_GOAL) for record in former_gaps if record.is_gap(strict)
    ]
    remaining += [ExistingIssue(record.path, record.name, VARIABLES_GOAL) for record in changes.remaining]
    remaining += [
        ExistingIssue(record.path, record.symbol, record.goal)
        for _, record in finding_matching.pairs
        if record.code != INLINE_OPTION_CODE
    ]
    removed = [
        ExistingIssue(record.path, record.name, ANNOTATIONS_GOAL)
        for record in unmeasured.unmatched_old
        if record.is_gap(strict)
    ]
    removed += [ExistingIssue(record.path, record.name, VARIABLES_GOAL) for record in changes.fixed]
    removed += [
        ExistingIssue(record.path, record.symbol, record.goal)
        for record in finding_matching.unmatched_old
        if not record.is_deferred and record.code != INLINE_OPTION_CODE
    ]
    excluded = {(before.path, before.name) for before, _ in (*unmeasured.pairs, *unmeasured_variables)}
    unchecked = new_unreadable | (
        {project.get_source_path(path) for path in project.tree.blob_ids}
        - set(map(project.get_source_path, project.included_paths))
    )
    fixed = [ExistingIssue(record.path, record.name, ANNOTATIONS_GOAL) for record in typed]
    fixed += [issue for issue in removed if issue.path not in unchecked and (issue.path, issue.symbol) not in excluded]

    def is_counted(issue: ExistingIssue) -> bool:
        """Return whether `issue` is selected. A mypy error counts only with `verify = "all"`, or for its task."""
        if issue.goal == MYPY_GOAL and project.settings.verify != "all" and not has_owner(issue):
            return False
        return project.is_selected(issue.path)

    return SnapshotComparison(
        function_matching=functions,
        variable_matching=variables,
        variable_changes=changes,
        unmeasured_variables=[before for before, _ in unmeasured_variables],
        finding_matching=finding_matching,
        errors_by_annotation=attributions,
        findings=[finding for finding in findings if project.is_selected(finding.path)],
        fixed_issues=list(filter(is_counted, fixed)),
        remaining_issues=list(filter(is_counted, remaining)),
        corrected_slots=corrected,
        typed_functions=[record for record in typed if project.is_selected(record.path)],
        unmeasured_pairs=[(before, after) for before, after in unmeasured.pairs if project.is_selected(before.path)],
    )
