"""Describe each slot of some functions, for a contributor who is about to annotate them."""

import os
from collections.abc import Sequence

from annocov.coverage.models import MeasuredFunction
from annocov.draft.inference import suggest_annotations
from annocov.draft.models import SkippedSlot, Suggestion
from annocov.draft.values.functions import FunctionIndex, SourceFunction
from annocov.draft.values.traced_types import compute_trace_digest
from annocov.draft.writing.writer import AnnotationWriter
from annocov.project import Project
from annocov.results import SlotOutline
from annocov.trace.reader import Trace, load_trace


def build_slot_outlines(project: Project, functions: Sequence[MeasuredFunction]) -> list[list[SlotOutline]]:
    """Return a list of outlines for each of `functions`. Proposals are not validated, since that needs mypy."""
    if not functions:
        return []
    locations = [(function.path, function.line) for function in functions]
    paths = [function.path for function in functions]
    writer = AnnotationWriter(project)
    # These select the installed packages, whose source decides which slots get a proposal.
    environment = [os.fsencode(os.environ.get(name, "")) for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH")]
    trace = load_trace(project)
    state = [environment, trace and compute_trace_digest(trace)]
    return project.settings_cache.with_state(state).get_or_compute(
        f"outlines of {locations} for minor versions {writer.target_versions.list_minor_versions(paths)}",
        list[list[SlotOutline]],
        lambda: _compute_outlines(project, writer, functions, trace),
    )


def _format_observed_types(trace: Trace, source: SourceFunction, slot: str) -> str | None:
    """Return the types that `trace` has for `slot`. For the return of a generator, these are the yielded types."""
    location = source.path, source.facts.line
    if slot == "return" and (yielded := trace.get_slot_observations(*location, "yield")):
        return f"yields {trace.format_observations(yielded)}"
    return trace.format_observations(trace.get_slot_observations(*location, slot)) or None


def _compute_outlines(
    project: Project, writer: AnnotationWriter, functions: Sequence[MeasuredFunction], trace: Trace | None
) -> list[list[SlotOutline]]:
    paths, names = {function.path for function in functions}, {(function.path, function.name) for function in functions}
    result = suggest_annotations(
        project, lambda path, symbol: path in paths if symbol is None else (path, symbol) in names, trace=trace
    )
    index = FunctionIndex(project)
    decisions: list[Suggestion | SkippedSlot] = [*result.suggestions, *result.skipped]
    documented = {decision.slot_ref.key: decision.documented_type for decision in decisions}
    proposed = {suggestion.slot_ref.key: writer.render_annotation(suggestion) for suggestion in result.suggestions}

    def build_outline(function: MeasuredFunction) -> list[SlotOutline]:
        text = project.get_line_index(function.path).text
        slots, source = [], index.find_source(function)
        for slot in project.facts[function.path].get_signature(function.facts).slots:
            key = function.path, function.line, slot.name
            annotation = slot.annotation.expression.text if slot.annotation else None
            default = " ".join(text[slot.default.start : slot.default.end].split()) if slot.default else None
            observed = _format_observed_types(trace, source, slot.name) if trace and source and not annotation else None
            slots.append(
                SlotOutline(slot.name, annotation, default, documented.get(key) or None, proposed.get(key), observed)
            )
        return slots

    return list(map(build_outline, functions))
