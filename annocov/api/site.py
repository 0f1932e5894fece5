"""`html`: write the site."""

import shlex
from dataclasses import replace
from pathlib import Path

from annocov.api.commands import iter_setting_options
from annocov.api.session import Session
from annocov.api.status import build_status
from annocov.api.tasks import with_slot_outlines
from annocov.campaign.ranking import TaskDetails, TaskRanker
from annocov.campaign.reference_counts import ReferenceCounter
from annocov.campaign.registry.models import get_utc_date
from annocov.findings import EXAMPLES_GOAL, VERIFY_GOAL, FileIssue
from annocov.history import get_work_tree_state, measure_commits, sample_recent_commits
from annocov.render.site.pages import SiteRenderer
from annocov.render.site.writer import SiteWriter
from annocov.results import CheckResult, ExamplesSummary, VerifySummary
from annocov.source.tree import PYTHON_SUFFIXES
lazy from annocov.api.examples import check_examples
lazy from annocov.api.verify import verify_annotations

_HISTORY_POINT_COUNT = 13  # a year has commits in up to 13 calendar months


def _build_check_flags(session: Session) -> list[str]:
    """Return this run's flags that affect a task's findings. `--python` is omitted: it is specific to a machine."""
    scope_flags = ["--scope", session.scope_flag] if session.scope_flag else []
    return [*scope_flags, *iter_setting_options(session, ("strict", "standalone", "mypy_config"), session.root)]


def _build_task_details(session: Session) -> list[TaskDetails]:
    if session.campaign is None:
        return []
    ranker = TaskRanker(session.campaign, ReferenceCounter(session.project))
    tasks = map(ranker.build_details, ranker.rank_tasks(session.campaign.select_tasks()))
    flags = shlex.join(_build_check_flags(session))
    return [
        replace(task, check_command=f"{task.check_command} {flags}".rstrip())
        for task in with_slot_outlines(session, list(tasks))
    ]


def _run_checks(session: Session, examples: bool, verify: bool) -> list[CheckResult[ExamplesSummary | VerifySummary]]:
    results: list[CheckResult[ExamplesSummary | VerifySummary]] = []
    if examples:
        results.append(check_examples(session))
    if verify:
        results.append(verify_annotations(session))
    return results


def write_site(
    session: Session, output_directory: Path, *, examples: bool, verify: bool, include_history: bool
) -> tuple[int, list[FileIssue]]:
    """Write the site to `output_directory`. Return the page count and the warnings of the checks."""
    project, writer = session.project, SiteWriter(output_directory)
    commits = sample_recent_commits(session.root, _HISTORY_POINT_COUNT) if include_history else []

    def is_input_file(path: str) -> bool:
        is_settings = path in (project.settings.registry, "pyproject.toml")
        return is_settings or path.endswith(PYTHON_SUFFIXES) or path in project.tree.blob_ids

    checks = tuple(check for check, is_enabled in ((VERIFY_GOAL, verify), (EXAMPLES_GOAL, examples)) if is_enabled)
    renderer = SiteRenderer(
        project=project,
        scope=session.scope,
        tasks=_build_task_details(session),
        check_results=_run_checks(session, examples, verify),
        history_points=measure_commits(project, commits, session.scope) if commits else [],
        find_task_id=session.find_task_id,
        task_scope=session.campaign.scope if session.campaign else session.scope,
        checkout=get_work_tree_state(session.root, is_input_file),
        report_date=get_utc_date(),
        status_rows=build_status(session, checks).rows,
    )
    paths = renderer.list_output_paths()
    writer.write_files(paths, renderer.render_files())
    warnings = dict.fromkeys(warning for result in renderer.check_results for warning in result.warnings)
    return sum(path.endswith(".html") for path in paths), list(warnings)
