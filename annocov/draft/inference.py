"""Suggest a type for each unannotated slot, or give the reason for skipping it."""

from functools import cache

from annocov.checker.context import MypyContext
from annocov.draft.candidates import CandidateGenerator, TypeCandidate
from annocov.draft.features.self_style import replace_self
from annocov.draft.logistic_model import LogisticModel
from annocov.draft.models import InferenceResult, SkippedSlot, SlotKey, SlotRef, Suggestion
from annocov.draft.slot_context import SlotContext, collect_slot_contexts
from annocov.draft.training import TrainingResult, train_model
from annocov.draft.values.functions import FunctionIndex
from annocov.draft.values.traced_types import compute_trace_digest
from annocov.draft.variables.drafter import VariableDrafter
from annocov.draft.writing.preconditions import check_suggestion
from annocov.project import Project, SymbolFilter, hash_paths
from annocov.scan.facts import TypeExpression
from annocov.semantic.normalized_types import get_canonical_key, is_any_or_object
from annocov.trace.reader import Trace

_MIN_EVIDENCE_VALUE = 0.25
_MYPY_PASS_COUNT = 2


def _get_sources(candidate: TypeCandidate) -> tuple[str, ...]:
    names = (name for name, value in candidate.features.items() if value >= _MIN_EVIDENCE_VALUE)
    return tuple(sorted({name.partition(":")[0] for name in names} - {"doubt"}))


class SlotInferrer:
    """Infers the types of `targets`, the unannotated slots that `is_selected` accepts.

    Without a `threshold`, it uses the default confidence, calibrated on the project's own annotations.
    """

    def __init__(
        self, project: Project, is_selected: SymbolFilter, threshold: float | None = None, trace: Trace | None = None
    ) -> None:
        self._project = project
        self._threshold = threshold
        self._trace = trace
        self.assumed_types: dict[SlotKey, TypeExpression] = {}  # the annotations in mypy's last run
        index = FunctionIndex(project)
        contexts = collect_slot_contexts(project, index, is_selected)
        self.targets = [
            context
            for context in contexts
            if context.slot in context.function.missing and is_selected(context.function.path, context.function.name)
        ]
        self.generator = CandidateGenerator(project, index, contexts, self.targets, trace)
        self.training = self._train_model()  # before any calls are known, so that it does not depend on `targets`

    def _train_model(self) -> TrainingResult:
        paths = hash_paths(self._project.module_paths)
        trace_digest = self._trace and compute_trace_digest(self._trace)
        return self._project.cache.get_or_compute(
            f"weights at {self._threshold} from {paths} with trace {trace_digest}",
            TrainingResult,
            lambda: train_model(self.generator, self._threshold),
        )

    def collect_static_types(self, mypy_context: MypyContext) -> None:
        """Find the calls of the targets, and ask mypy for the types of their arguments and returned values.

        mypy's copy has the annotations that are known so far, except those that need the trace. A second pass
        therefore sees the results of the first. A large library gets only one.
        """
        static_types, previous_types = self.generator.static_types, None
        static_types.find_calls()
        self.generator.update_static_types()
        plan = static_types.plan
        # The parameters of a function without its body affect no revealed type.
        visible_targets = [
            context
            for context in self.targets
            if context.source
            if context.is_return or (context.source.path, context.source.facts.offset) not in plan.removed_functions
        ]
        for _ in range(_MYPY_PASS_COUNT if any(plan.probes.values()) else 0):
            decisions = ((context, self.infer_slot(context, uses_trace=False)) for context in visible_targets)
            assumed_types = {
                (context.source, context.slot): replace_self(context, decision.type)
                for context, decision in decisions
                if isinstance(decision, Suggestion) and context.source
            }
            if assumed_types == previous_types:
                break
            static_types.run_mypy(mypy_context, assumed_types)
            self.generator.update_static_types()
            previous_types = assumed_types
            self.assumed_types = {
                (source.path, source.facts.line, slot): expr for (source, slot), expr in assumed_types.items()
            }
            if plan.is_large or not static_types.has_unknown_types:
                break

    def infer_slot(self, context: SlotContext, uses_trace: bool = True) -> Suggestion | SkippedSlot:
        slot_ref, documented = SlotRef(context.function, context.slot), context.doc.type
        candidates = self.generator.generate_candidates(context, uses_trace=uses_trace)
        if not candidates:
            return SkippedSlot(slot_ref, "no evidence", documented)
        best_index, confidence = LogisticModel(self.training.weights).select_best_candidate(candidates)
        best = candidates[best_index]
        if confidence < self.training.threshold:
            return SkippedSlot(slot_ref, "too little evidence", documented)
        if is_any_or_object(best.type):
            return SkippedSlot(slot_ref, "like slots are Any or object", documented)
        expr, sources = self.generator.add_implicit_optional(context, best.type), _get_sources(best)
        needs_trace = False
        if self._trace and uses_trace:
            untraced = self.infer_slot(context, uses_trace=False)
            needs_trace = not (
                isinstance(untraced, Suggestion) and get_canonical_key(untraced.type) == get_canonical_key(expr)
            )
        return Suggestion(slot_ref, expr, confidence, sources, documented, needs_trace=needs_trace)


def suggest_annotations(
    project: Project,
    is_selected: SymbolFilter,
    threshold: float | None = None,
    trace: Trace | None = None,
    mypy_context: MypyContext | None = None,
    variables: VariableDrafter | None = None,
) -> InferenceResult:
    """Decide each selected slot. Without `mypy_context`, this reads no calls, and of returned values only literals."""
    inferrer = SlotInferrer(project, is_selected, threshold, trace)
    static_types = inferrer.generator.static_types
    static_types.other_probes = variables.list_probes() if variables else {}
    if mypy_context:
        inferrer.collect_static_types(mypy_context)
    result = InferenceResult([], [], inferrer.training.accuracy, inferrer.training.threshold)
    is_generated = cache(project.is_generated)
    for decision in map(inferrer.infer_slot, inferrer.targets):
        if isinstance(decision, SkippedSlot):
            result.skipped.append(decision)
        elif skipped := check_suggestion(project, decision, is_generated):
            result.skipped.append(skipped)
        else:
            result.suggestions.append(decision)
    if variables:
        suggested_types = {suggestion.slot_ref.key: suggestion.type for suggestion in result.suggestions}
        variables.decide_variables(static_types.revealed_types, inferrer.assumed_types, suggested_types)
    return result
