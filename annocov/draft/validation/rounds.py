"""Validate a draft and withdraw suggestions repeatedly, until it causes no finding."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from annocov.checker.context import open_mypy_context
from annocov.draft.models import SkippedSlot, SlotKey, Suggestion
from annocov.draft.validation.locator import RegressionCause, RegressionLocator, RemovalScope
from annocov.draft.validation.other_targets import OTHER_TARGET_REASON, find_other_target_keys
from annocov.draft.validation.suggestion_index import SuggestionIndex
from annocov.draft.validation.validator import DraftValidator, Regression
from annocov.draft.variables.models import Declaration, SkippedVariable
from annocov.draft.writing.writer import AnnotationWriter, DraftEdits, DraftItem, SkippedItem, get_item_path, skip_item
from annocov.findings import FileIssue, Finding
from annocov.gate.impact.analysis import is_full_check_cheaper
from annocov.project import Project
from annocov.source.edits import FileChange

UNCHECKED_FILE_REASON = "mypy does not check its file"
STALE_TYPE_REASON = "its type depends on an annotation that was not written"
# After this many rounds, each further round widens the removal scope.
_NARROW_ROUND_COUNT = 3
_MAX_ROUND_COUNT = 12  # then every suggestion is withdrawn


class WithdrawnSuggestion(NamedTuple):
    """A suggestion that failed validation. `finding` refers to a draft that was not written."""

    suggestion: Suggestion
    annotation_text: str
    finding: Finding


class WithdrawnDeclaration(NamedTuple):
    """A declaration that failed validation. `finding` refers to a draft that was not written."""

    declaration: Declaration
    annotation_text: str
    finding: Finding


class ValidatedVariables(NamedTuple):
    """The outcome of the declarations. `drafted_project` has the draft's changes."""

    declarations: list[Declaration]
    skipped: list[SkippedVariable]
    withdrawn: list[WithdrawnDeclaration]
    drafted_project: Project


class ValidatedDraft(NamedTuple):
    """A draft that passed. `annotation_texts` has the annotation for each suggestion and declaration."""

    changes: dict[str, FileChange]
    suggestions: list[Suggestion]
    annotation_texts: dict[SlotKey, str]
    skipped: list[SkippedSlot]
    withdrawn: list[WithdrawnSuggestion]
    warnings: list[FileIssue]
    round_count: int
    variables: ValidatedVariables


def select_minimal_removals(
    causes: Sequence[tuple[RegressionCause, Finding]], confidence: Mapping[SlotKey, float]
) -> dict[SlotKey, Finding]:
    """Greedily select suggestions that resolve all `causes`, preferring more conflicts, then lower `confidence`."""
    required: dict[SlotKey, Finding] = {}
    conflicts: dict[tuple[SlotKey, ...], Finding] = {}
    for cause, finding in causes:
        if cause.is_conflict and len(cause.slot_keys) > 1:
            conflicts.setdefault(tuple(cause.slot_keys), finding)
        else:
            required |= {key: finding for key in cause.slot_keys if key not in required}
    conflicts = {keys: finding for keys, finding in conflicts.items() if required.keys().isdisjoint(keys)}
    conflict_counts = Counter(key for keys in conflicts for key in keys)
    chosen: dict[SlotKey, Finding] = {}
    for keys, finding in conflicts.items():
        if chosen.keys().isdisjoint(keys):
            chosen[min(keys, key=lambda key: (-conflict_counts[key], confidence[key]))] = finding
    # Keep a suggestion whose conflicts later removals all resolved; otherwise the next draft would write it.
    for key in list(chosen):
        if all(len(chosen.keys() & keys) > 1 for keys in conflicts if key in keys):
            del chosen[key]
    return required | chosen


def _get_identity(regression: Regression) -> Hashable:
    """Return a key for `regression` that is stable across rounds."""
    finding, error = regression
    if error:
        return error.path, error.symbol, error.diagnostic.message
    return finding.path, finding.symbol, finding.source, finding.message


def _select_removals(
    locator: RegressionLocator,
    regressions: list[Regression],
    suggestions: list[DraftItem],
    attempts: Counter[Hashable],
    min_scope: int,
) -> dict[SlotKey, Finding]:
    """Return the suggestions to withdraw. `attempts` counts each regression's earlier traces, which widen its scope."""
    confidence = {item.slot_ref.key: item.confidence for item in suggestions if isinstance(item, Suggestion)}
    declared_keys = {item.slot_ref.key for item in suggestions} - confidence.keys()
    causes, indirect = [], []
    for regression in regressions:
        if min_scope <= RemovalScope.FUNCTION and (cause := locator.find_direct_cause(regression)).slot_keys:
            declarations = [key for key in cause.slot_keys if key in declared_keys]
            causes.append((RegressionCause(declarations) if declarations else cause, regression.finding))
        else:
            indirect.append(regression)
    removals = select_minimal_removals(causes, confidence)
    attempted: set[Hashable] = set()
    traced: dict[SlotKey, Finding] = {}
    for regression in indirect:
        scope = RemovalScope(min(max(attempts[_get_identity(regression)], min_scope), RemovalScope.BISECTION))
        candidates = locator.find_candidates(regression, scope)
        if declarations := [key for key in candidates if key in declared_keys]:
            candidates = declarations  # the others get their turn if the regression remains
        else:
            attempted.add(_get_identity(regression))
        # A candidate that is already being withdrawn is the most likely cause.
        if scope > RemovalScope.SLOT or removals.keys().isdisjoint(candidates):
            traced = dict.fromkeys(candidates, regression.finding) | traced
    attempts.update(attempted)
    return traced | removals


def _bisect_files(
    writer: AnnotationWriter, validator: DraftValidator, suggestions: list[DraftItem], regression: Regression
) -> dict[SlotKey, Finding]:
    """Return the suggestions of the file with which `regression` first appears, for when tracing names fails."""
    paths = sorted({get_item_path(suggestion) for suggestion in suggestions})

    def has_regression(last_path: str) -> bool:
        edits = writer.build_edits([suggestion for suggestion in suggestions if get_item_path(suggestion) <= last_path])
        return _get_identity(regression) in map(_get_identity, validator.validate(edits.changes).regressions)

    failing_path = paths[bisect_left(paths, True, hi=len(paths) - 1, key=has_regression)]
    return {
        suggestion.slot_ref.key: regression.finding
        for suggestion in suggestions
        if get_item_path(suggestion) == failing_path
    }


def _clear_path_arguments(project: Project) -> Project:
    """Return `project` without the PATH arguments, since a suggestion may cause a finding anywhere."""
    if not project.config.path_arguments:
        return project
    return Project(replace(project.config, path_arguments=()), project.tree, project.runner, project.is_included)


class _DraftState:
    """The items that remain in a draft, and the reasons for removing the others."""

    def __init__(self, project: Project, items: list[DraftItem]) -> None:
        self.items = items
        self.writer = AnnotationWriter(project)
        self._skipped: list[SkippedItem] = []
        self._withdrawn: list[tuple[DraftItem, str, Finding]] = []

    def build_edits(self) -> DraftEdits:
        """Return the edits for `items`, after removing those that cannot be written or have lost a dependency."""
        while True:
            self.skip_items(self._find_stale_keys(), STALE_TYPE_REASON)
            edits = self.writer.build_edits(self.items)
            self._skipped += edits.skipped
            self.items = [item for item in self.items if item.slot_ref.key in edits.annotation_texts]
            if not self._find_stale_keys():
                return edits

    def _find_stale_keys(self) -> set[SlotKey]:
        keys = {item.slot_ref.key for item in self.items}
        declarations = (item for item in self.items if isinstance(item, Declaration))
        return {item.slot_ref.key for item in declarations if not item.dependencies <= keys}

    def skip_items(self, keys: set[SlotKey], reason: str) -> None:
        self._skipped += [skip_item(item, reason) for item in self.items if item.slot_ref.key in keys]
        self.items = [item for item in self.items if item.slot_ref.key not in keys]

    def withdraw_items(self, findings: Mapping[SlotKey, Finding], texts: Mapping[SlotKey, str]) -> None:
        self._withdrawn += [
            (item, texts[key], findings[key]) for item in self.items if (key := item.slot_ref.key) in findings
        ]
        self.items = [item for item in self.items if item.slot_ref.key not in findings]

    def build_result(
        self, edits: DraftEdits, drafted: Project, warnings: list[FileIssue], round_count: int
    ) -> ValidatedDraft:
        items, skipped, withdrawn = self.items, self._skipped, self._withdrawn
        return ValidatedDraft(
            edits.changes,
            [item for item in items if isinstance(item, Suggestion)],
            edits.annotation_texts,
            [item for item in skipped if isinstance(item, SkippedSlot)],
            [
                WithdrawnSuggestion(item, text, finding)
                for item, text, finding in withdrawn
                if isinstance(item, Suggestion)
            ],
            warnings,
            round_count,
            ValidatedVariables(
                [item for item in items if isinstance(item, Declaration)],
                [item for item in skipped if isinstance(item, SkippedVariable)],
                [
                    WithdrawnDeclaration(item, text, finding)
                    for item, text, finding in withdrawn
                    if isinstance(item, Declaration)
                ],
                drafted,
            ),
        )


def validate_draft(project: Project, validator: DraftValidator, suggestions: Sequence[DraftItem]) -> ValidatedDraft:
    """Return the part of `suggestions` that passes `validator`, without writing any file."""
    state = _DraftState(project, list(suggestions))
    state.skip_items(find_other_target_keys(project, validator.context, suggestions), OTHER_TARGET_REASON)
    attempts: Counter[Hashable] = Counter()
    for round_index in count():
        edits = state.build_edits()
        if not state.items:
            break
        result = validator.validate(edits.changes)
        unchecked_paths = edits.changes.keys() - result.checked_paths
        if not (result.regressions or unchecked_paths):
            return state.build_result(edits, result.drafted_project, result.warnings, round_index + 1)
        locator = RegressionLocator(
            SuggestionIndex(validator.project, result.drafted_project, state.items, edits.annotation_texts)
        )
        min_scope = round_index + 1 - _NARROW_ROUND_COUNT
        removals = _select_removals(locator, result.regressions, state.items, attempts, min_scope)
        if result.regressions and round_index >= _MAX_ROUND_COUNT:
            removals = {item.slot_ref.key: result.regressions[0].finding for item in state.items}
        elif result.regressions and not removals:
            removals = _bisect_files(state.writer, validator, state.items, result.regressions[0])
        state.withdraw_items(removals, edits.annotation_texts)
        state.skip_items(
            {item.slot_ref.key for item in state.items if get_item_path(item) in unchecked_paths}, UNCHECKED_FILE_REASON
        )
        del result, locator  # so that the next round can free this one's project
    return state.build_result(edits, project, [], round_index)


@contextmanager
def open_validator(project: Project, checks: tuple[str, ...], file_count: int) -> Iterator[DraftValidator]:
    """Yield a validator for a draft of `file_count` files. If that is most files, mypy starts on the base at once."""
    full_project = _clear_path_arguments(project)
    with open_mypy_context(project) as context:
        validator = DraftValidator(full_project, checks, context)
        if is_full_check_cheaper(file_count, full_project.module_paths):
            validator.start_base_checks()
        yield validator
        validator.finish_base_checks()  # if the draft was empty; stopping mypy would discard its cache
