"""Find the errors that the gate's mypy run cannot report: under a new inline option, in unreachable code or in tests.

mypy runs again only if the change has such an option, or an annotation that such code may contradict.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from annocov.checker.build import MypyBuild
from annocov.checker.comments import format_inline_options, iter_inline_options
from annocov.checker.context import BuildTarget, MypyContext
from annocov.findings import FileIssue
from annocov.gate.attribution import collect_annotation_edits
from annocov.gate.checks import INLINE_OPTION_CODE, build_error_record
from annocov.gate.matching.passes import match_functions
from annocov.gate.snapshot import Snapshot
from annocov.gate.suite_errors import find_suite_errors
from annocov.gate.symbol_records import SymbolRecord
from annocov.project import Project
from annocov.scan.queries.guarded_blocks import Condition, GuardedBlock, find_guarded_blocks, negate_conditions
from annocov.semantic.annotations import AnnotationRef
from annocov.source.edits import TextEdit, merge_edits
from annocov.verify.classification import classify_errors
from annocov.verify.models import ClassifiedError, Confidence
lazy from annocov.checker.reachability import ReachabilityChecker, iter_forcing_edits

_DEFAULT_TARGET = BuildTarget()


class _GuardedFunction(NamedTuple):
    """A function with edited `annotations`, and a `block` that contains its def or is in its body."""

    path: str
    record: SymbolRecord
    block: GuardedBlock
    contains_def: bool
    annotations: Collection[AnnotationRef] = ()


@dataclass
class _ExtraRun:
    """A mypy run that reaches `functions`. No target satisfies the `forced` conditions, so they are rewritten."""

    target: BuildTarget
    conditions: set[tuple[str, Condition]] = field(default_factory=set)  # of all `functions`, with their paths
    forced: set[tuple[str, Condition]] = field(default_factory=set)
    functions: list[_GuardedFunction] = field(default_factory=list)


def _find_option_edits(project: Project, old: Snapshot, new: Snapshot) -> list[TextEdit]:
    """Return the edits that remove each inline option that is new in `new`."""
    old_options, new_options = (
        {(record.path, record.source) for record in snapshot.finding_records if record.code == INLINE_OPTION_CODE}
        for snapshot in (old, new)
    )
    if not (new.verification and old.version >= 3 and new_options - old_options):
        return []
    # A renamed file keeps its options.
    removed_paths = {path for path, _ in old_options} - set(map(project.get_source_path, project.module_paths))
    if removed_paths:
        pairs = match_functions(old.functions, new.functions).pairs
        new_paths = {before.path: after.path for before, after in pairs if before.path in removed_paths}
        old_options = {(new_paths.get(path, path), option) for path, option in old_options}
    edits = []
    for path in new.verification.inline_options:
        source = project.get_line_index(path)
        for line, options in iter_inline_options(source.text):
            kept = [option for option in options if (project.get_source_path(path), option) in old_options]
            if kept != options:
                edits.append(TextEdit(path, line, 0, len(source.get_line(line)), format_inline_options(kept)))
    return edits


def _iter_guarded_functions(project: Project, path: str, records: list[SymbolRecord]) -> Iterator[_GuardedFunction]:
    source = project.get_line_index(path)
    blocks = find_guarded_blocks(source.text)
    records = sorted(records, key=_get_def_offset)
    offsets = list(map(_get_def_offset, records))
    innermost: dict[SymbolRecord, GuardedBlock] = {}
    for block in blocks:
        innermost |= dict.fromkeys(records[bisect_left(offsets, block.start) : bisect_left(offsets, block.end)], block)
    starts = [block.start for block in blocks]
    for record, offset in zip(records, offsets, strict=True):
        assert record.function
        if record in innermost:
            yield _GuardedFunction(path, record, innermost[record], True)
        end = source.get_offset(record.function.facts.last_line + 1)
        for block in blocks[bisect_right(starts, offset) : bisect_left(starts, end)]:
            yield _GuardedFunction(path, record, block, False)


def _find_guarded_functions(project: Project, old: Snapshot, new: Snapshot) -> list[_GuardedFunction]:
    """Return the functions with edited annotations that mypy may not have checked in full."""
    checked_paths = set(new.verification.checked_paths if new.verification else ())
    old_signatures = {(record.path, record.name, *record.annotations.items()) for record in old.functions}
    name_counts = Counter((record.path, record.name) for record in new.functions)
    # Matching is slower than this filter. A def with a variant in another branch may have taken its signature.
    records_by_path = defaultdict(list)
    for record in new.functions:
        key = record.path, record.name
        may_be_edited = name_counts[key] > 1 or (*key, *record.annotations.items()) not in old_signatures
        if may_be_edited and record.annotations and record.function and record.function.path in checked_paths:
            records_by_path[record.function.path].append(record)
    guarded = [
        function
        for path, records in records_by_path.items()
        for function in _iter_guarded_functions(project, path, records)
    ]
    if not guarded:
        return []
    edits = collect_annotation_edits(project, match_functions(old.functions, new.functions))
    return [function._replace(annotations=edits[function.record]) for function in guarded if function.record in edits]


def _get_def_offset(record: SymbolRecord) -> int:
    assert record.function
    return record.function.facts.offset


def _plan_runs(context: MypyContext, functions: list[_GuardedFunction]) -> tuple[list[_ExtraRun], list[FileIssue]]:
    """Return few runs that together reach `functions`, and a warning for each def that no run can reach."""
    checker = ReachabilityChecker(context)
    runs: list[_ExtraRun] = []
    warnings = []
    for function in functions:
        path, conditions = function.path, function.block.conditions
        if function.contains_def and checker.is_never_checked(function.block):
            warnings.append(_build_warning(function, "type checkers never reach it"))
        if not checker.needs_other_target(function.block):
            continue
        targets = [*(run.target for run in runs), *checker.list_targets(conditions)]
        target = min(targets, key=lambda target: len(checker.list_failing(conditions, target)))
        forced = {(path, condition) for condition in checker.list_failing(conditions, target)}
        if not (function.contains_def or all("sys" in condition.code for _, condition in forced)):
            continue  # `if False: yield` is no evidence
        opposites = {(path, condition) for condition in negate_conditions(conditions)}
        run = next((run for run in runs if run.target == target and run.conditions.isdisjoint(opposites)), None)
        if run is None:
            runs.append(run := _ExtraRun(target))
        run.conditions |= {(path, condition) for condition in conditions}
        run.forced |= forced
        run.functions.append(function)
    return runs, warnings


def _build_warning(function: _GuardedFunction, reason: str) -> FileIssue:
    assert function.record.function
    message = f"the annotations of {function.record.name} changed, but are not verified: {reason}"
    return FileIssue(function.path, message, function.record.function.line)


def _run_mypy(
    context: MypyContext, project: Project, edits: list[TextEdit], paths: Collection[str], target: BuildTarget
) -> tuple[list[ClassifiedError], list[str]]:
    """Return the errors in `paths` after `edits`, which move no code, and the paths that mypy could check."""
    edited = project.with_changes(merge_edits(project.tree, edits, {})) if edits else project
    build = MypyBuild(context, edited, paths)
    build.wait_for(build.start(target=None if target == _DEFAULT_TARGET else target))
    errors = build.collect_library_errors()
    return classify_errors(project, errors), errors.checked_paths


def _select_evidence(project: Project, run: _ExtraRun, errors: list[ClassifiedError]) -> Iterator[ClassifiedError]:
    """Yield the `errors` against an edited annotation. The base has no such run, so weak evidence may not be new."""
    functions_by_annotation = defaultdict(list)
    for function in run.functions:
        for annotation in function.annotations:
            functions_by_annotation[annotation].append(function)
    for error in errors:
        offset = project.get_line_index(error.path).get_offset(max(error.diagnostic.span.line, 1))
        offset += max(error.diagnostic.span.column, 0)
        candidates = [
            candidate
            for candidate in error.attribution.candidates
            if any(
                function.contains_def
                or (error.path == function.path and function.block.start <= offset < function.block.end)
                for function in functions_by_annotation.get(candidate.annotation, ())
            )
        ]
        if candidates and error.attribution.confidence >= Confidence.MEDIUM:
            yield replace(error, attribution=replace(error.attribution, candidates=candidates))


def _find_library_errors(
    project: Project, old: Snapshot, new: Snapshot, open_context: Callable[[], AbstractContextManager[MypyContext]]
) -> tuple[list[ClassifiedError], list[FileIssue]]:
    option_edits, functions = _find_option_edits(project, old, new), _find_guarded_functions(project, old, new)
    if not (new.verification and (option_edits or functions)):
        return [], []
    errors: list[ClassifiedError] = []
    with open_context() as context:
        if option_edits:
            errors, _ = _run_mypy(context, project, option_edits, {edit.path for edit in option_edits}, _DEFAULT_TARGET)
        runs, warnings = _plan_runs(context, functions) if functions else ([], [])
        for run in runs:
            edits = [
                edit
                for path, condition in run.forced
                for edit in iter_forcing_edits(path, project.get_line_index(path), condition)
            ]
            paths = {function.path for function in run.functions}
            if any(function.contains_def for function in run.functions):  # any file may call it
                paths.update(new.verification.checked_paths)
            run_errors, checked_paths = _run_mypy(context, project, [*option_edits, *edits], paths, run.target)
            errors += _select_evidence(project, run, run_errors)
            warnings += [
                _build_warning(function, f"mypy cannot read the file for {run.target}")
                for function in run.functions
                if function.path not in checked_paths
            ]
    return errors, warnings


def add_hidden_errors(
    project: Project, old: Snapshot, new: Snapshot, open_context: Callable[[], AbstractContextManager[MypyContext]]
) -> Snapshot:
    """Return `new`, the snapshot of `project`, with the hidden errors that the change from `old` may have caused."""
    if new.verification is None:
        return new
    errors, warnings = _find_library_errors(project, old, new, open_context)
    suite_errors, suite_warnings = find_suite_errors(project, old, new, open_context)
    errors, warnings = (
        errors + suite_errors,
        warnings + [issue for issue in suite_warnings if issue not in new.warnings],
    )
    reported = {(error.path, error.diagnostic) for error in new.verification.errors}
    distinct = {(error.path, error.diagnostic): error for error in errors}
    hidden = [error for key, error in distinct.items() if key not in reported]
    return replace(
        new,
        finding_records=[*new.finding_records, *(build_error_record(project, error) for error in hidden)],
        warnings=[*new.warnings, *dict.fromkeys(warnings)],
        verification=replace(new.verification, errors=[*new.verification.errors, *hidden]),
    )
