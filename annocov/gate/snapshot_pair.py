"""Check the base and the head of a change, and cache the results for the base."""

from collections.abc import Collection
from dataclasses import replace

from annocov.checker.context import MypyContext, open_mypy_context
from annocov.checker.external_inputs import describe_external_inputs
from annocov.config import Scope
from annocov.findings import EXAMPLES_GOAL, UNREADABLE_FILE_CODE, VERIFY_GOAL
from annocov.gate.base.revision_pair import RevisionPair
from annocov.gate.checks import CheckOutput, CheckRun, FindingRecord
from annocov.gate.declaration_changes import has_same_declarations
from annocov.gate.impact.analysis import MAX_SMALL_PROJECT_FILES, AffectedFiles, find_affected_files
from annocov.gate.snapshot import Snapshot, build_snapshot, collect_scopes, get_widest_scope
from annocov.project import Project
from annocov.scan.facts import SCAN_JOB
from annocov.source.tree import PYTHON_SUFFIXES

_CACHE_NAME = "base findings"
_CachedRecords = list[tuple[str, str, str, str, str, bool]]


class BaseCheckRun:
    """A `CheckRun` whose output is cached, so that each `base` is checked only once."""

    def __init__(
        self,
        base: Project,
        scope: Scope,
        checks: tuple[str, ...],
        context: MypyContext | None,
        affected: AffectedFiles | None,
    ) -> None:
        affected_paths = affected and [sorted(paths) for paths in affected]
        mypy_state = context and describe_external_inputs(base.config, context)
        self._cache = base.settings_cache.with_state((base.included_paths, scope, checks, affected_paths, mypy_state))
        rows = self._cache.load(_CACHE_NAME, _CachedRecords)
        self._rows = rows or []
        self._run = CheckRun(base, scope, checks, context, affected) if rows is None else None

    def run_static_checks(self) -> None:
        if self._run:
            self._run.run_static_checks()

    def finish(self) -> CheckOutput:
        if self._run:
            output, self._run = self._run.finish(), None
            self._rows = [
                (record.path, record.symbol, record.code, record.source, record.message, record.is_deferred)
                for record in (*output.finding_records, *output.deferred_records)
            ]
            self._cache.store(_CACHE_NAME, self._rows)
        return CheckOutput([FindingRecord(*row[:5], is_deferred=row[5]) for row in self._rows], [])


def check_base_and_head(
    base: Project,
    head: Project,
    scope: Scope,
    checks: tuple[str, ...],
    context: MypyContext,
    affected: AffectedFiles | None,
) -> tuple[CheckOutput, CheckOutput]:
    """Check `base` and `head` concurrently, or sequentially if two large mypy builds would double the memory use."""
    if len(affected.code_paths if affected else head.module_paths) > MAX_SMALL_PROJECT_FILES:
        base_output = BaseCheckRun(base, scope, checks, context, affected).finish()
        return base_output, CheckRun(head, scope, checks, context, affected).finish()
    # For a large library, a second cache would cost more time than it saves.
    base_context = context.create_concurrent_copy(is_incremental=len(base.module_paths) <= MAX_SMALL_PROJECT_FILES)
    base_run = BaseCheckRun(base, scope, checks, base_context, affected)
    head_run = CheckRun(head, scope, checks, context, affected)
    base_run.run_static_checks()
    head_run.run_static_checks()
    return base_run.finish(), head_run.finish()


def _find_unaffected_paths(pair: RevisionPair) -> set[str]:
    """Return the files whose records are certain to be the same in both revisions of `pair`."""
    if not has_same_declarations(pair):
        return set()
    head, changed_paths = pair.head, pair.changed_source_paths
    return {
        path
        for path in set(head.module_paths).intersection(pair.base.module_paths)
        if head.get_source_path(path) not in changed_paths
        and collect_scopes(head, [pair.base_scope], path) <= collect_scopes(head, [pair.head_scope], path)
    }


def _get_unreadable_paths(output: CheckOutput) -> set[str]:
    return {record.path for record in output.finding_records if record.code == UNREADABLE_FILE_CODE}


def build_snapshot_pair(
    pair: RevisionPair, checks: tuple[str, ...], requested_paths: Collection[str] | None
) -> tuple[Snapshot, Snapshot]:
    """Return the base and head snapshots. No check runs if no file changed and `requested_paths` is empty.

    mypy checks the files affected by the change or by `requested_paths`; every file if that is None.
    """
    scope = get_widest_scope((pair.head_scope, pair.base_scope))
    affected = None
    edited_paths = [path for path in pair.changed_paths if path.endswith(PYTHON_SUFFIXES)]
    pair.head.runner.prefetch_results([SCAN_JOB], (pair.base.tree, pair.head.tree), edited_paths)
    if not (pair.changed_paths or requested_paths or requested_paths is None):
        old = new = CheckRun(pair.head, scope, (), None).finish()
    elif VERIFY_GOAL in checks or EXAMPLES_GOAL in checks:
        with open_mypy_context(pair.head, pair.trusted_config) as context:
            if requested_paths is not None:
                affected = find_affected_files(
                    pair.base, pair.head, context, pair.changed_paths, requested_paths, EXAMPLES_GOAL in checks
                )
            old, new = check_base_and_head(pair.base, pair.head, scope, checks, context, affected)
            # A file with a blocking error counts as `Any`, so a body edit may change the type of all its names.
            if affected and _get_unreadable_paths(old) != _get_unreadable_paths(new):
                affected = None
                old, new = check_base_and_head(pair.base, pair.head, scope, checks, context, affected)
    else:
        old = BaseCheckRun(pair.base, scope, checks, None, None).finish()
        new = CheckRun(pair.head, scope, checks, None).finish()
    changed_paths, unaffected_paths = pair.changed_source_paths, _find_unaffected_paths(pair)
    head = build_snapshot(pair.head, (pair.head_scope,), checks, new, changed_paths, unaffected_paths)
    return (
        build_snapshot(
            pair.base, (pair.head_scope, pair.base_scope), checks, old, changed_paths, unaffected_paths, head
        ),
        replace(head, checked_file_count=len(affected.code_paths | affected.example_paths) if affected else None),
    )
