"""`check`: the CI gate."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from annocov.api.gate_result import GateInput, build_gate_result, needs_full_check
from annocov.api.revision_pair import build_revision_pair
from annocov.api.session import Session
from annocov.campaign import task_checks
from annocov.campaign.goals import MYPY_CHECKED_GOALS
from annocov.campaign.status import Campaign
from annocov.checker.base_config import BaseRevisionConfig
from annocov.checker.context import open_mypy_context
from annocov.checker.external_inputs import open_result_cache
from annocov.errors import AnnocovError
from annocov.findings import EXAMPLES_GOAL, UNREADABLE_FILE_CODE, VERIFY_GOAL, FileIssue
from annocov.gate import baseline as baselines
from annocov.gate.base.ci_providers import require_pull_request_checkout
from annocov.gate.base.merge_base import find_base_revision, find_optional_merge_base
from annocov.gate.base.revision_pair import RevisionPair
from annocov.gate.checks import CheckRun
from annocov.gate.hidden_errors import add_hidden_errors
from annocov.gate.snapshot import Snapshot, build_snapshot
from annocov.gate.snapshot_pair import build_snapshot_pair
from annocov.gate.symbol_records import MeasurementScope
from annocov.jobs.cache import ProjectCache
from annocov.lint.rule_registry import LINT_RULES, select_rules
from annocov.project import Project
from annocov.results import CheckResult, CheckSummary
from annocov.runtime.equivalence import iter_runtime_changes
from annocov.source.git import GitError, GitObjectReader
from annocov.source.revision import GitRevision

_RESULT_CACHE_NAME = "gate result"
_OMISSIONS_BY_BASELINE_VERSION = {
    1: "`verify`, attributes, module variables or type arguments",
    2: (
        "module variables, new attributes without a type, `type` statements, generic aliases, bounds, "
        "the type arguments of base classes or `# mypy:` comments"
    ),
}


class _GateRequest(NamedTuple):
    base_label: str
    checks: tuple[str, ...]
    annotations_only: bool
    tasks: tuple[str, ...]
    title: str | None


def select_checks(project: Project, *, verify: bool, examples: bool) -> tuple[str, ...]:
    """Return `verify` and `examples` if enabled, the lint rules that the settings select, and `blanket-ignore`."""
    enabled = {VERIFY_GOAL: verify, EXAMPLES_GOAL: examples}
    selected = [rule for rule in select_rules(project.settings, default_rules=()) if LINT_RULES[rule].is_gated]
    rules = dict.fromkeys([*selected, "blanket-ignore"])
    return (*(check for check, is_enabled in enabled.items() if is_enabled), *rules)


def build_full_snapshot(
    session: Session, checks: tuple[str, ...], base_config: BaseRevisionConfig | None = None
) -> Snapshot:
    project = session.project
    with ExitStack() as stack:
        needs_mypy = VERIFY_GOAL in checks or EXAMPLES_GOAL in checks
        context = stack.enter_context(open_mypy_context(project, base_config)) if needs_mypy else None
        output = CheckRun(project, session.scope, checks, context).finish()
    scope = MeasurementScope(session.scope, project.is_included)
    return build_snapshot(project, [scope], checks, output, set(map(project.get_source_path, project.included_paths)))


@contextmanager
def _open_revision_pair(session: Session, commit: str) -> Iterator[RevisionPair]:
    with GitObjectReader(session.root) as reader:
        yield build_revision_pair(session.project, session.scope, session.scope_flag, GitRevision(reader, commit))


def _build_baseline_input(session: Session, file: Path, verify: bool, examples: bool) -> GateInput:
    require_pull_request_checkout(session.root)
    old, name = baselines.read_baseline(file, str(file)), file.as_posix()
    checks = select_checks(session.project, verify=verify and old.has_type_data, examples=examples)
    baselines.require_comparable(old, session.scope, checks, name)
    commit = find_optional_merge_base(session.root)  # it still decides which code mypy may run
    with ExitStack() as stack:
        base_config = stack.enter_context(_open_revision_pair(session, commit)).trusted_config if commit else None
        new = build_full_snapshot(session, checks, base_config)
        new = add_hidden_errors(session.project, old, new, partial(open_mypy_context, session.project, base_config))
    old = replace(
        old,
        finding_records=[record for record in old.finding_records if baselines.is_covered_by_checks(record, checks)],
    )
    warnings = []
    if omissions := _OMISSIONS_BY_BASELINE_VERSION.get(old.version):
        message = f"a baseline of version {old.version} does not cover {omissions}, so those were not checked"
        warnings.append(FileIssue(name, f"{message}. Run `annocov baseline` to upgrade it"))
    return GateInput(session.project, old, new, session.campaign, warnings=warnings, baseline_path=name)


def _load_campaigns(session: Session, pair: RevisionPair) -> list[Campaign]:
    """Return the campaign of the base, then that of the work tree, for tasks that the base lacks."""
    campaigns = []
    build_campaign = partial(Campaign, pair.head, scope=session.scope_flag, base_config=pair.trusted_config)
    if pair.base_registry_text:
        try:
            campaigns.append(build_campaign(pair.base_registry_text, settings=pair.base_config.settings))
        except GitError:
            raise
        except AnnocovError:
            pass  # the change may fix an invalid registry
    if session.campaign and not (campaigns and session.campaign.registry.text == pair.base_registry_text):
        campaigns.append(build_campaign(session.campaign.registry.text))
    return campaigns


def _add_task_findings(inputs: GateInput, pair: RevisionPair, task_refs: list[task_checks.ReferencedTask]) -> None:
    if not task_refs:
        inputs.warnings.append(
            FileIssue(pair.head.settings.registry, "the title names no task, so no task was checked")
        )
        return
    for task in task_refs:
        inputs.findings += task_checks.check_task_completion(task, inputs.head_snapshot.verification)
        inputs.vague_findings += task_checks.check_vague_slots(task)
    inputs.findings += task_checks.check_files_outside_tasks(pair, task_refs)


def _get_requested_paths(campaigns: list[Campaign], task_refs: list[task_checks.ReferencedTask]) -> set[str] | None:
    """Return the files of `task_refs`, or None if a task's status may depend on mypy's errors in any file."""
    goals = {goal for campaign in campaigns for task in campaign.registry.tasks.values() for goal in task.goal}
    if goals & MYPY_CHECKED_GOALS:
        return None
    return {path for task in task_refs for path in task.state.files}


def _compare_revisions(session: Session, pair: RevisionPair, request: _GateRequest) -> CheckResult[CheckSummary]:
    campaigns = _load_campaigns(session, pair)
    if request.tasks and not campaigns:
        session.require_campaign()
    task_refs = task_checks.resolve_referenced_tasks(campaigns, request.tasks, request.title) if campaigns else []
    runtime_changes = list(iter_runtime_changes(pair.base, pair.head)) if request.annotations_only else []

    def build_input(requested_paths: set[str] | None) -> GateInput:
        old, new = build_snapshot_pair(pair, request.checks, requested_paths)
        new = add_hidden_errors(pair.head, old, new, partial(open_mypy_context, pair.head, pair.trusted_config))
        inputs = GateInput(pair.head, old, new, next(iter(campaigns), None), base_label=request.base_label)
        inputs.is_unchanged = not pair.changed_paths
        inputs.unmeasured_files = [path for path in pair.head.included_paths if not pair.head_scope.includes_path(path)]
        if request.tasks or request.title is not None:
            _add_task_findings(inputs, pair, task_refs)
        inputs.findings += runtime_changes
        return inputs

    inputs = build_input(_get_requested_paths(campaigns, task_refs) if pair.changed_paths or task_refs else set())
    result = build_gate_result(inputs)
    return build_gate_result(build_input(None)) if needs_full_check(inputs, result) else result


def _open_gate_cache(session: Session, pair: RevisionPair, request: _GateRequest) -> ProjectCache | None:
    """Return the cache for the result of `request`, or None if mypy does not run or has unknown inputs."""
    if not (pair.changed_paths and {VERIFY_GOAL, EXAMPLES_GOAL}.intersection(request.checks)):
        return None
    with open_mypy_context(pair.head, pair.trusted_config) as context:
        cache = open_result_cache(session.project, context)
    trees = [project.tree.compute_fingerprint() for project in (pair.base, pair.head)]
    revision = pair.base_revision.commit, pair.base_revision.prefix
    # The commit has the base's settings and registry. Those of the work tree are in the key or in the read log.
    return cache and cache.with_state((request, session.scope_flag, revision, trees))


def check_gate(
    session: Session,
    *,
    base: str | None = None,
    baseline: Path | None = None,
    verify: bool = True,
    examples: bool = True,
    annotations_only: bool = False,
    tasks: Sequence[str] = (),
    title: str | None = None,
) -> CheckResult[CheckSummary]:
    """Compare the work tree with the `baseline` file, or else with the merge base of HEAD and `base`."""
    if baseline is not None:
        if base is not None or annotations_only or tasks or title is not None:
            raise AnnocovError("--baseline cannot be combined with --base, --annotations-only, --task or --title")
        return build_gate_result(_build_baseline_input(session, baseline, verify, examples))
    commit, name = find_base_revision(session.root, base)
    with _open_revision_pair(session, commit) as pair:
        checks = select_checks(pair.head, verify=verify, examples=examples)
        request = _GateRequest(f"{name} ({commit[:10]})", checks, annotations_only, tuple(tasks), title)
        cache = _open_gate_cache(session, pair, request)
        if cache and (result := cache.load(_RESULT_CACHE_NAME, CheckResult[CheckSummary])):
            return result
        result = _compare_revisions(session, pair, request)
        # A file may be unreadable for a transient reason, such as a timeout.
        if cache and not any(finding.code == UNREADABLE_FILE_CODE for finding in result.findings):
            cache.store(_RESULT_CACHE_NAME, result)
        return result
