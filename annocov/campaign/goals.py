"""Collect the findings that stand between a task and each of its goals other than annotations."""

from collections.abc import Callable, Collection
from functools import partial

from annocov.config import Scope
from annocov.findings import EXAMPLES_GOAL, MYPY_GOAL, VARIABLES_GOAL, VERIFY_GOAL, Finding, Goal
from annocov.project import Project, SymbolFilter
lazy from annocov.checker.base_config import BaseRevisionConfig
lazy from annocov.checker.context import open_mypy_context
lazy from annocov.examples.check import check_example_modules
lazy from annocov.lint.engine import run_lint_rules
lazy from annocov.verify.findings import build_suppressed_file_finding
lazy from annocov.verify.mypy_errors import list_mypy_errors
lazy from annocov.verify.verifier import verify_project

type GoalFilter = Callable[[Goal, str, str | None], bool]  # a `SymbolFilter` for each goal

MISSING_VARIABLE_CODE = "untyped-variable"
MYPY_CHECKED_GOALS = frozenset({VERIFY_GOAL, MYPY_GOAL, EXAMPLES_GOAL})


def _list_missing_variables(project: Project, scope: Scope, is_selected: SymbolFilter) -> list[Finding]:
    return [
        Finding(
            variable.path,
            variable.line,
            1,
            MISSING_VARIABLE_CODE,
            f"{variable.name} needs an annotation",
            variable.name,
            goal=VARIABLES_GOAL,
        )
        for variable in project.variables
        if variable.is_missing and variable.is_in_scope(scope) and is_selected(variable.path, variable.name)
    ]


def _collect_checked_findings(
    project: Project, goals: Collection[Goal], is_selected: GoalFilter, base_config: BaseRevisionConfig | None
) -> dict[Goal, list[Finding]]:
    """Return the findings for `goals`, all of which need mypy. `verify` and `mypy` share one run."""
    findings = {}
    with open_mypy_context(project, base_config) as context:
        if EXAMPLES_GOAL in goals:
            result = check_example_modules(context, project, partial(is_selected, EXAMPLES_GOAL))
            findings[EXAMPLES_GOAL] = result.all_findings
        if library_goals := [goal for goal in goals if goal != EXAMPLES_GOAL]:
            verification = verify_project(context, project)
    for goal in library_goals:
        include = partial(is_selected, goal)
        if goal == VERIFY_GOAL:
            findings[goal] = verification.select_findings(include)
        else:
            findings[goal] = list_mypy_errors(project, verification.errors, include)
            findings[goal] += verification.select_unreadable_findings(include)
        suppressed_files = (file for file in verification.suppressed_files if include(file.path, None))
        findings[goal] += [build_suppressed_file_finding(project, file) for file in suppressed_files]
    return findings


def collect_goal_findings(
    project: Project,
    goals: Collection[Goal],
    scope: Scope,
    is_selected: GoalFilter,
    base_config: BaseRevisionConfig | None = None,
) -> dict[Goal, list[Finding]]:
    """Return the findings for each of `goals`, which do not include annotations."""
    checked_goals = sorted(MYPY_CHECKED_GOALS.intersection(goals))
    findings = _collect_checked_findings(project, checked_goals, is_selected, base_config) if checked_goals else {}
    for goal in sorted(set(goals) - MYPY_CHECKED_GOALS):
        include = partial(is_selected, goal)
        if goal == VARIABLES_GOAL:
            findings[goal] = _list_missing_variables(project, scope, include)
        else:
            findings[goal] = run_lint_rules(project, [goal], include)
    return findings
