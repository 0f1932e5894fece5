"""Checks for `--task` and `--title`: a change must complete its tasks and modify no other source files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from annocov.campaign.ownership import filter_by_task_paths, is_symbol_in_task
from annocov.campaign.registry.ids import get_batch, normalize_task_id, parse_title
from annocov.campaign.registry.models import MISSING_TASK_HINT
from annocov.campaign.status import Campaign, TaskState
from annocov.coverage.default_excludes import is_test_path
from annocov.findings import ANNOTATIONS_GOAL, VARIABLES_GOAL, Finding
from annocov.gate.base.revision_pair import RevisionPair
from annocov.gate.comparison import ExistingIssue, SnapshotComparison
from annocov.gate.regressions import build_symbol_finding
from annocov.results import TaskDelta
from annocov.runtime.equivalence import iter_runtime_changes
from annocov.source.tree import PYTHON_SUFFIXES
from annocov.verify.verifier import VerificationResult

_OUTSIDE_HINT = "Move the edit to another change. A task may add a new module that only defines types."
_OBJECT_ARGUMENT_METHODS = (".__eq__", ".__ne__", ".__contains__")


class ReferencedTask(NamedTuple):
    """A task that a change claims to complete, and the campaign that defines it."""

    campaign: Campaign
    state: TaskState


def resolve_referenced_tasks(
    campaigns: Sequence[Campaign], ids: Sequence[str], title: str | None
) -> list[ReferencedTask]:
    """Look up `ids` and the ids in `title` in the first campaign that has them. A revert title adds none."""
    batches = {get_batch(key) for campaign in campaigns for key in campaign.registry.tasks}
    parsed = parse_title(title or "")
    # Include every id of an existing batch, so that a mistyped id is reported.
    title_ids = [] if parsed.is_revert else [key for key in parsed.task_keys if get_batch(key) in batches]
    tasks = []
    for task_id in (*ids, *title_ids):
        campaign = next(
            (other for other in campaigns if normalize_task_id(task_id) in other.registry.tasks), campaigns[-1]
        )
        tasks.append(ReferencedTask(campaign, campaign.get_state(task_id)))
    return list(dict.fromkeys(tasks))


def check_task_completion(task_ref: ReferencedTask, verification: VerificationResult | None) -> Iterator[Finding]:
    """Yield the remaining work of a task, including wrong annotations that predate the change."""
    campaign, state = task_ref
    task, project = state.task, campaign.project
    if state.status in ("missing", "dropped"):
        message = f"{task.id} is {state.status}"
        hint = MISSING_TASK_HINT if state.status == "missing" else None
        yield Finding(campaign.registry.path, task.line, 1, "task-incomplete", message, task=task.id, hint=hint)
    for gap in state.gaps:
        message = f"{task.id} is not done: {gap.name} lacks types for {', '.join(gap.unfilled_slots)}"
        yield replace(build_symbol_finding(project, gap, "task-incomplete", message), task=task.id)
    for finding in state.findings:
        message = f"{task.id} is not done: {finding.message} [{finding.code}]"
        yield replace(finding, code="task-incomplete", message=message, task=task.id)

    def is_in_task(path: str, symbol: str | None) -> bool:
        return (
            symbol is not None
            and path in state.files
            and is_symbol_in_task(task, symbol)
            and project.is_in_scope(path, symbol, campaign.scope)
        )

    if verification and not {ANNOTATIONS_GOAL, VARIABLES_GOAL}.isdisjoint(task.goal):
        # The gate reports a new error in an example or a test by itself.
        yield from verification.drop_client_findings().select_findings(is_in_task)


def check_files_outside_tasks(pair: RevisionPair, tasks: list[ReferencedTask]) -> Iterator[Finding]:
    """Report changed source files outside `tasks`. Tests, docs and new typing-only modules are allowed."""
    module_files = {
        path: {*pair.base.get_module_files(path), *pair.head.get_module_files(path)} for path in pair.changed_paths
    }
    files = set().union(*module_files.values())
    matched = {path for task_ref in tasks for path in filter_by_task_paths(task_ref.state.task, files)}
    owned = {path for path in pair.changed_paths if module_files[path] & matched}
    outside = [
        path
        for path in pair.changed_paths
        if path.endswith(PYTHON_SUFFIXES)
        and path not in owned
        and pair.head.is_included(path)
        and not is_test_path(path)
    ]
    added = {path for path in outside if path not in pair.base.tree.blob_ids and path in pair.head.facts}
    typing_only = added - {change.path for change in iter_runtime_changes(pair.base, pair.head, added)}
    # A new stub of an existing source file belongs to that module, so it is not exempt.
    typing_only -= {
        path for path in added if path.endswith(".pyi") and pair.head.get_source_path(path) in pair.head.tree.blob_ids
    }
    ids = ", ".join(task_ref.state.task.id for task_ref in tasks)
    for path in outside:
        if path not in typing_only:
            yield Finding(
                path, 1, 1, "outside-task", f"this file was changed, but is not part of {ids}", hint=_OUTSIDE_HINT
            )


def check_vague_slots(task_ref: ReferencedTask) -> Iterator[Finding]:
    """Report the task's slots that count as filled but are annotated `Any` or `object`."""
    for function in task_ref.state.functions:
        pairs = zip(function.facts.slots, function.facts.annotations, strict=True)
        vague_type = "" if function.name.endswith(_OBJECT_ARGUMENT_METHODS) else "object"
        if slots := [f"{slot} ({text})" for slot, text in pairs if slot in function.any_slots or text == vague_type]:
            message = f"{function.name}: {', '.join(slots)}"
            yield replace(
                build_symbol_finding(task_ref.campaign.project, function, "vague", message), task=task_ref.state.task.id
            )


def compute_task_deltas(campaign: Campaign, comparison: SnapshotComparison, findings: list[Finding]) -> list[TaskDelta]:
    ownership = campaign.ownership
    new = Counter(finding.task for finding in findings)
    fixed = Counter(ownership.find_task_id(*issue) for issue in comparison.fixed_issues)
    changed_ids = {task for task in (*new, *fixed) if task}
    if not changed_ids:
        return []
    remaining = Counter(ownership.find_task_id(*issue) for issue in comparison.remaining_issues)
    skipped = [
        ExistingIssue(old.path, old.name, ANNOTATIONS_GOAL)
        for old, _ in comparison.unmeasured_pairs
        if old.missing_slots
    ]
    skipped += [
        ExistingIssue(old.path, old.name, VARIABLES_GOAL)
        for old in comparison.unmeasured_variables
        if old.is_missing_variable
    ]
    unfinished = {
        task.id for issue in (*comparison.remaining_issues, *skipped) if (task := ownership.find_owner(*issue))
    }
    progressed = {task.id for issue in comparison.fixed_issues if (task := ownership.find_owner(*issue))}
    return [
        TaskDelta(
            task.id,
            new[task.id],
            fixed[task.id],
            remaining[task.id],
            finished=task.id in progressed - unfinished and not new[task.id],
        )
        for task in campaign.registry.tasks.values()
        if task.id in changed_ids
    ]
