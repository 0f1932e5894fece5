"""Report what a validated draft does to each variable that was missing."""

from collections import Counter
from collections.abc import Sequence

from annocov.coverage.models import MeasuredVariable
from annocov.draft.results import WITHDRAWN_REASON, DeclaredVariable, DraftVariables, UndeclaredVariable, Withdrawal
from annocov.draft.validation.rounds import STALE_TYPE_REASON, ValidatedDraft
from annocov.draft.variables.models import SkippedVariable, VariableRef
from annocov.findings import Definition


def build_variable_report(
    variables: Sequence[MeasuredVariable], skipped: Sequence[SkippedVariable], validated: ValidatedDraft
) -> DraftVariables:
    """Return the outcome for `variables`. `skipped` are those that were not passed to validation."""
    outcome = validated.variables
    calculator, paths = outcome.drafted_project.calculator, {variable.path for variable in variables}
    missing = {VariableRef(new).key for path in paths for new in calculator.measure_variables(path) if new.is_missing}
    declarations = {declaration.slot_ref.key: declaration for declaration in outcome.declarations}
    skips = {skip.slot_ref.key: skip for skip in (*skipped, *outcome.skipped)}
    withdrawals = {
        declaration.slot_ref.key: Withdrawal(
            text, finding.code, finding.message, finding.path, finding.symbol, finding.source.strip(), finding.hint
        )
        for declaration, text, finding in outcome.withdrawn
    }
    declared, resolved, left = [], [], []
    for variable in sorted(variables, key=lambda variable: (variable.path, variable.line)):
        key, location = VariableRef(variable).key, (variable.path, variable.line, variable.name)
        if key in declarations:
            declared.append(DeclaredVariable(*location, validated.annotation_texts[key], declarations[key].evidence))
        elif key not in missing:
            resolved.append(Definition(*location))
        elif key in withdrawals:
            left.append(UndeclaredVariable(*location, WITHDRAWN_REASON, withdrawals[key]))
        elif key in skips:
            left.append(UndeclaredVariable(*location, skips[key].reason, consumer=skips[key].consumer))
        else:
            left.append(UndeclaredVariable(*location, STALE_TYPE_REASON))
    return DraftVariables(declared, resolved, left, dict(Counter(variable.reason for variable in left).most_common()))
