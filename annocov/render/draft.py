"""Render a draft as text or JSON."""

from collections import Counter
from collections.abc import Iterator

from annocov.coverage.models import format_percent
from annocov.draft.models import DEFAULT_MIN_CONFIDENCE, MIN_ACCURACY
from annocov.draft.results import DraftResult
from annocov.findings import format_name_list, pluralize
from annocov.render.draft_variables import iter_variable_lines
from annocov.render.escaping import escape_terminal, format_versioned_json
from annocov.trace.storage import TRACE_FILE_NAME

_MAX_WITHDRAWN_COUNT = 20
_MAX_TRACE_ONLY_COUNT = 50
_MAX_REASON_COUNT = 8
_MAX_CONSUMER_COUNT = 5


def _format_location(draft: DraftResult, path: str, line: int) -> str:
    """Return `path`, with `line` only if no file was written: new imports and declarations shift the lines."""
    return path if draft.patch is None else f"{path}:{line}"


def _iter_withdrawn_lines(draft: DraftResult) -> Iterator[str]:
    withdrawn = [
        *(
            (f"{_format_location(draft, slot.path, slot.line)}: {slot.function}: {slot.slot}", slot.withdrawn)
            for slot in draft.left
            if slot.withdrawn
        ),
        *(
            (f"{_format_location(draft, left.path, left.line)}: {left.name}", left.withdrawn)
            for left in draft.variables.left
            if left.withdrawn
        ),
    ]
    if not withdrawn:
        return
    yield "Withdrawn, because each would cause a finding:"
    for label, cause in withdrawn[:_MAX_WITHDRAWN_COUNT]:
        yield f"  {label}: {cause.annotation}"
        yield f"    {cause.path}: {cause.code} {cause.message}"
        yield from (f"    {hint}" for hint in (cause.hint or "").splitlines() if hint.startswith("mypy:"))
    if len(withdrawn) > _MAX_WITHDRAWN_COUNT:
        yield f"  ... and {len(withdrawn) - _MAX_WITHDRAWN_COUNT:,} more, which --format json lists"
    yield ""


def _iter_trace_only_lines(draft: DraftResult) -> Iterator[str]:
    slots = [slot for slot in draft.filled if slot.trace_only]
    if not slots:
        return
    yield "These are based only on the trace. Check that each allows every valid value, not just the recorded ones:"
    for slot in slots[:_MAX_TRACE_ONLY_COUNT]:
        yield f"  {_format_location(draft, slot.path, slot.line)}: {slot.function}: {slot.slot}: {slot.annotation}"
    if len(slots) > _MAX_TRACE_ONLY_COUNT:
        yield f"  ... and {len(slots) - _MAX_TRACE_ONLY_COUNT:,} more, which --format json lists"
    yield ""


def _iter_model_lines(draft: DraftResult) -> Iterator[str]:
    """Yield the lines about the trace, the accuracy and the confidence."""
    if usage := draft.trace:
        trace_only_count = sum(slot.trace_only for slot in draft.filled)
        yield (
            f"Used {TRACE_FILE_NAME}, with records of {pluralize(usage.functions, 'function')}: it decided "
            f"{pluralize(trace_only_count, 'slot')}. To ignore it, pass --no-trace."
        )
        if usage.outdated:
            yield (
                f"Ignored the records of {pluralize(usage.outdated, 'changed function')}. "
                "Run `annocov trace` again to update them."
            )
    if accuracy := draft.accuracy:
        yield (
            f"Accuracy on {pluralize(accuracy.slots, 'slot')} that you have already annotated: the draft would fill "
            f"{format_percent(accuracy.filled, accuracy.slots)}, and {format_percent(accuracy.exact, accuracy.filled)} "
            "of those would match exactly."
        )
    if draft.summary.is_calibrated:
        yield (
            f"The minimum confidence was raised from {DEFAULT_MIN_CONFIDENCE:g} to {draft.summary.confidence:g}, "
            f"since that accuracy was under {MIN_ACCURACY:.0%}. To choose another, pass --confidence."
        )


def _iter_summary_lines(draft: DraftResult) -> Iterator[str]:
    summary = draft.summary
    variable_lines = list(iter_variable_lines(draft.variables, is_diff=draft.patch is not None))
    if not (summary.filled or summary.left or variable_lines):
        yield "No annotation is missing, so there is nothing to draft."
        return
    fill, leave, finish = ("Filled", "left", "finishes")
    if draft.patch is not None:
        fill, leave, finish = ("Would fill", "leave", "would finish")
    end = ":" if summary.left else "."
    file_count = len({slot.path for slot in draft.filled})
    files = f" in {pluralize(file_count, 'file')}" if file_count else ""
    if summary.filled or summary.left:
        yield f"{fill} {pluralize(summary.filled, 'slot')}{files}, and {leave} {summary.left:,}{end}"
    reasons = list(summary.left_by_reason.items())
    if others := reasons[_MAX_REASON_COUNT:]:
        reasons[_MAX_REASON_COUNT:] = [("other reasons, which --format json lists", sum(count for _, count in others))]
    for reason, count in reasons:
        yield f"{count:>8,}  {reason}"
        consumers = Counter(slot.consumer for slot in draft.left if slot.consumer and slot.reason == reason)
        if consumers:
            labels = [f"{consumer} ({slot_count:,})" for consumer, slot_count in consumers.most_common()]
            yield f"{'':>10}read by {format_name_list(labels, _MAX_CONSUMER_COUNT)}"
    yield from variable_lines
    if summary.assumed_python:
        yield f"The project has no requires-python, so the annotations target Python {summary.assumed_python}."
    if draft.typed:
        names = format_name_list([function.name for function in draft.typed])
        yield f"That {finish} {pluralize(len(draft.typed), 'function')}: {names}."
    if draft.tasks:
        yield f"That {finish} {pluralize(len(draft.tasks), 'task')}: {format_name_list(draft.tasks, 20)}."
    yield from _iter_model_lines(draft)


def render_draft_text(draft: DraftResult) -> str:
    lines = [*_iter_withdrawn_lines(draft), *_iter_trace_only_lines(draft), *_iter_summary_lines(draft)]
    return "\n".join(map(escape_terminal, lines))


def render_draft_json(draft: DraftResult) -> str:
    fields: dict[str, object] = {
        "summary": draft.summary,
        "filled": draft.filled,
        "left": draft.left,
        "variables": draft.variables,
        "typed": draft.typed,
        "tasks": draft.tasks,
        "accuracy": draft.accuracy and draft.accuracy._asdict(),
        "trace": draft.trace,
        "errors": draft.errors,
        "warnings": draft.warnings,
    }
    if draft.patch is not None:
        fields["diff"] = draft.patch.decode(errors="replace")
    return format_versioned_json(**fields)
