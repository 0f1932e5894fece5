"""`draft`: infer annotations, and write those that pass the gate."""

from collections import Counter
from collections.abc import Iterable, Sequence

from annocov.api.check import select_checks
from annocov.api.session import Session
from annocov.coverage.models import MeasuredFunction, MeasuredSymbol, MeasuredVariable
from annocov.draft.inference import suggest_annotations
from annocov.draft.models import DEFAULT_MIN_CONFIDENCE, SkippedSlot, SlotRef, Suggestion
from annocov.draft.results import (
    WITHDRAWN_REASON,
    DraftResult,
    DraftSummary,
    DraftVariables,
    FilledSlot,
    TraceUsage,
    UnfilledSlot,
    Withdrawal,
)
from annocov.draft.slot_context import prefetch_target_files
from annocov.draft.validation.rounds import WithdrawnSuggestion, open_validator, validate_draft
from annocov.draft.variables.drafter import VariableDrafter
from annocov.draft.variables.report import build_variable_report
from annocov.draft.writing.writer import build_draft_version_finder
from annocov.errors import AnnocovError
from annocov.findings import ANNOTATIONS_GOAL, VARIABLES_GOAL, Definition, FileIssue, Goal
from annocov.project import Project
from annocov.scan.execution.facts import RUNTIME_SUMMARY_JOB
from annocov.source.diff import format_unified_diff
from annocov.trace.reader import load_trace


def _locate_slot(ref: SlotRef) -> tuple[str, int, str, str]:
    return ref.function.path, ref.function.line, ref.function.name, ref.slot


def _get_sort_key(ref: SlotRef) -> tuple[str, int, int]:
    return ref.function.path, ref.function.line, ref.function.facts.slots.index(ref.slot)


def _build_filled_slot(suggestion: Suggestion, text: str) -> FilledSlot:
    return FilledSlot(
        *_locate_slot(suggestion.slot_ref),
        text,
        round(suggestion.confidence, 3),
        suggestion.evidence,
        suggestion.documented_type or None,
        suggestion.needs_trace,
    )


def _build_unfilled_slots(skipped: list[SkippedSlot], withdrawn: list[WithdrawnSuggestion]) -> list[UnfilledSlot]:
    slots = {
        _get_sort_key(slot.slot_ref): UnfilledSlot(
            *_locate_slot(slot.slot_ref), slot.reason, slot.documented_type or None, consumer=slot.consumer
        )
        for slot in skipped
    }
    for suggestion, text, finding in withdrawn:
        withdrawal = Withdrawal(
            text, finding.code, finding.message, finding.path, finding.symbol, finding.source.strip(), finding.hint
        )
        slots[_get_sort_key(suggestion.slot_ref)] = UnfilledSlot(
            *_locate_slot(suggestion.slot_ref), WITHDRAWN_REASON, suggestion.documented_type or None, withdrawal
        )
    return [slots[key] for key in sorted(slots)]


def _to_definition(function: MeasuredFunction) -> Definition:
    return Definition(function.path, function.line, function.name)


def _find_completed_functions(suggestions: list[Suggestion]) -> set[Definition]:
    filled = {suggestion.slot_ref.key for suggestion in suggestions}
    return {
        _to_definition(function)
        for function in (suggestion.slot_ref.function for suggestion in suggestions)
        if all((function.path, function.line, slot) in filled for slot in function.unfilled_slots)
    }


def _find_completed_tasks(session: Session, functions: set[Definition], variables: DraftVariables) -> list[str]:
    """Return the ids of the tasks whose last gaps are in `functions` and `variables`, and that have no other goal."""
    campaign, project = session.campaign, session.project
    typed_variables = {(declared.path, declared.name) for declared in variables.declared}
    typed_variables |= {(resolved.path, resolved.name) for resolved in variables.resolved}
    if campaign is None or not (functions or typed_variables):
        return []
    gaps: list[tuple[MeasuredSymbol, Goal, bool]] = [
        *((gap, ANNOTATIONS_GOAL, _to_definition(gap) in functions) for gap in project.functions if gap.is_gap),
        *(
            (gap, VARIABLES_GOAL, (gap.path, gap.name) in typed_variables)
            for gap in project.variables
            if gap.is_missing
        ),
    ]
    progressed: set[str] = set()
    unfinished = {task.key for error in project.errors for task in campaign.ownership.get_tasks(error.path)}
    for symbol, goal, is_filled in gaps:
        task = campaign.ownership.find_owner(symbol.path, symbol.name, goal)
        if task and symbol.is_in_scope(campaign.scope):
            (progressed if is_filled else unfinished).add(task.key)
    return [
        task.id
        for task in campaign.registry.tasks.values()
        if task.key in progressed - unfinished
        and set(task.goal) <= {ANNOTATIONS_GOAL, VARIABLES_GOAL}
        and not task.dropped
    ]


def _select_variables(session: Session, tasks: Sequence[str]) -> list[MeasuredVariable]:
    """Return the missing variables in the PATH arguments and the scope, narrowed to those of `tasks` if any."""
    campaign = session.require_campaign() if tasks else None
    coverage = session.project.measure_coverage(campaign.scope if campaign else session.scope)
    variables = [variable for variable in coverage.variables if variable.is_missing]
    if campaign is None:
        return variables
    selected_tasks = [campaign.registry.get_task(task_id) for task_id in tasks]
    find_task = campaign.ownership.find_task
    return [
        variable for variable in variables if find_task(variable.path, variable.name, VARIABLES_GOAL) in selected_tasks
    ]


def _list_version_warnings(project: Project, paths: Iterable[str]) -> list[FileIssue]:
    """Return a warning for the first of `paths` whose project allows a Python that cannot run the draft."""
    for path in paths:
        if (version := project.get_analyzer(build_draft_version_finder).find_version(path)).is_raised:
            message = f"the draft needs Python 3.{version.minor}, but the project allows older versions"
            return [FileIssue(path, f"{message}. Raise its `requires-python` or `python_requires` before you release")]
    return []


def draft_annotations(
    session: Session,
    *,
    tasks: Sequence[str] = (),
    confidence: float | None = None,
    diff: bool = False,
    trace: bool = True,
) -> DraftResult:
    """Write the suggestions of at least `confidence` (0 to 1). With `diff`, return a patch and write nothing.

    With `trace`, use the project's `.annocov-trace` if it has one.
    """
    if confidence is not None and not 0 <= confidence <= 1:
        raise AnnocovError(f"the confidence must be a number from 0 to 1, not {confidence:g}")
    project, is_selected = session.project, session.build_symbol_filter(tasks)
    target_paths = prefetch_target_files(project, is_selected, RUNTIME_SUMMARY_JOB)
    loaded_trace = load_trace(project) if trace else None
    variables = _select_variables(session, tasks)
    drafter = VariableDrafter(project, variables, loaded_trace)
    checks = select_checks(project, verify=True, examples=True)
    with open_validator(project, checks, len(target_paths)) as validator:
        inference = suggest_annotations(project, is_selected, confidence, loaded_trace, validator.context, drafter)
        validated = validate_draft(project, validator, [*inference.suggestions, *drafter.declarations])
    variable_report = build_variable_report(variables, drafter.skipped, validated)
    suggestions = sorted(validated.suggestions, key=lambda suggestion: _get_sort_key(suggestion.slot_ref))
    unfilled = _build_unfilled_slots([*inference.skipped, *validated.skipped], validated.withdrawn)
    completed = _find_completed_functions(suggestions)
    reasons = dict(Counter(slot.reason for slot in unfilled).most_common())
    assumed_python = project.get_analyzer(build_draft_version_finder).describe_assumptions(validated.changes)
    draft = DraftResult(
        summary=DraftSummary(
            len(suggestions),
            len(unfilled),
            reasons,
            len(validated.changes),
            validated.round_count,
            assumed_python,
            inference.threshold,
            is_calibrated=confidence is None and inference.threshold > DEFAULT_MIN_CONFIDENCE,
        ),
        filled=[
            _build_filled_slot(suggestion, validated.annotation_texts[suggestion.slot_ref.key])
            for suggestion in suggestions
        ],
        left=unfilled,
        variables=variable_report,
        typed=sorted(completed),
        tasks=_find_completed_tasks(session, completed, variable_report),
        accuracy=inference.accuracy,
        errors=[error for error in project.errors if is_selected(error.path, None)],
        warnings=[*_list_version_warnings(project, validated.changes), *validated.warnings],
        patch=format_unified_diff(validated.changes) if diff else None,
        trace=TraceUsage(len(loaded_trace.functions), loaded_trace.outdated_count) if loaded_trace else None,
    )
    if not diff:
        project.write_changes(validated.changes)
    return draft
