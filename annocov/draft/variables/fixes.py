"""Declare variables on their own, for `lint --fix`. They are written and validated like those of a draft."""

from collections.abc import Sequence

from annocov.checker.reveal import reveal_types
from annocov.coverage.models import MeasuredVariable
from annocov.draft.results import DraftVariables
from annocov.draft.validation.rounds import open_validator, validate_draft
from annocov.draft.variables.drafter import VariableDrafter
from annocov.draft.variables.report import build_variable_report
from annocov.project import Project
from annocov.source.edits import FileChange


def declare_variables(
    project: Project, variables: Sequence[MeasuredVariable], checks: tuple[str, ...]
) -> tuple[dict[str, FileChange], DraftVariables]:
    """Return the declarations of `variables` that cause no finding in `checks`, and a report. No file is written."""
    drafter = VariableDrafter(project, variables)
    with open_validator(project, checks, file_count=0) as validator:
        probes = drafter.list_probes()
        revealed = reveal_types(validator.context, project, probes) if probes else {}
        drafter.decide_variables(revealed, assumed_types={}, suggested_types={})
        validated = validate_draft(project, validator, drafter.declarations)
    return validated.changes, build_variable_report(variables, drafter.skipped, validated)
