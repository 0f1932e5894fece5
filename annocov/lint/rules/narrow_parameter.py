"""`narrow-parameter`: a public parameter whose annotation rejects values that its function handles."""

from collections.abc import Iterator

from annocov.checker.context import open_mypy_context
from annocov.lint.context import LintContext, TypeFix, Violation
from annocov.lint.widening.candidates import collect_candidates
from annocov.lint.widening.probes import WideningProber
from annocov.lint.widening.wider_types import WiderTypeFinder
from annocov.semantic.normalized_types import format_type, get_short_name


def find_violations(context: LintContext) -> Iterator[Violation]:
    project, candidates = context.project, collect_candidates(context)
    if not candidates:
        return
    with open_mypy_context(project) as mypy_context:
        prober = WideningProber(project, mypy_context, candidates)
        finder = WiderTypeFinder(project, prober.probe_candidates())
        widenings = {
            candidate.annotation: widening for candidate in candidates if (widening := finder.find_widening(candidate))
        }
        confirmed = (
            prober.confirm_types({ref: widening.type for ref, widening in widenings.items()}) if widenings else ()
        )
    for ref, (new_type, evidence) in widenings.items():
        if ref in confirmed:
            position = project.get_line_index(ref.path).get_position(ref.located.start)
            message = f"{ref.slot} is annotated {ref.located.expression.text}, but {evidence}"
            hint = f"Annotate it as {format_type(new_type, get_short_name)}."
            yield Violation(ref.path, *position, message, ref.symbol, hint=hint, type_fix=TypeFix(ref, new_type))
