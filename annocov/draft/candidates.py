"""Generate the candidate types of a slot, each with its features."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from annocov.checker.printed_types import ANY_TYPE
from annocov.draft.features import defaults, naming, special_methods
from annocov.draft.features.bodies import BodyFeatureExtractor, make_iterator
from annocov.draft.features.contradictions import get_negative_features, is_contradicted
from annocov.draft.features.conventions import ConventionIndex, compute_disagreement_ratios
from annocov.draft.features.docstrings import DocstringFeatureExtractor
from annocov.draft.features.float_heuristic import FloatHeuristic, is_unstated_int_measurement
from annocov.draft.features.models import Feature
from annocov.draft.features.observed_values import ObservedValueExtractor
from annocov.draft.features.self_style import SelfTypeStyle, replace_self
from annocov.draft.normalizer import TypeNormalizer
from annocov.draft.slot_context import SlotContext
from annocov.draft.type_relations import TypeRelations
from annocov.draft.values.functions import FunctionIndex
from annocov.draft.values.static_types import SlotValues, StaticTypeCollector
from annocov.draft.values.traced_types import TracedTypeConverter
from annocov.project import Project
from annocov.scan.facts import TypeExpression
from annocov.semantic.modules import get_enclosing_scope
from annocov.semantic.normalized_types import (
    NONE_TYPE,
    SELF_TYPE,
    get_canonical_key,
    get_union_members,
    make_union,
    remove_optional,
)
from annocov.trace.reader import Trace


class TypeCandidate(NamedTuple):
    """A possible type of a slot. `features` maps feature names to values."""

    type: TypeExpression
    features: dict[str, float]


class CandidateGenerator:
    """Runs the feature extractors for `targets` and for the annotated `contexts`.

    `annotated_types` has the existing annotations, less the `None` of a default. Call `update_static_types` to
    use the calls, and again after each run of mypy.
    """

    def __init__(
        self,
        project: Project,
        index: FunctionIndex,
        contexts: Sequence[SlotContext],
        targets: Sequence[SlotContext],
        trace: Trace | None = None,
    ) -> None:
        self._index = index
        self._normalizer = normalizer = TypeNormalizer(project.resolver)
        self.annotated_types: dict[SlotContext, TypeExpression] = {}
        for context in contexts:
            expr = context.annotation and normalizer.normalize_type(
                context.module, context.annotation, get_enclosing_scope(context.function.name)
            )
            # `Incomplete` counts as unannotated. `Any` is deliberate, and is evidence against narrower types.
            if expr and not any(member.name == "_typeshed.Incomplete" for member in get_union_members(expr)):
                self.annotated_types[context] = remove_optional(expr) if context.has_none_default else expr
        converter = trace and TracedTypeConverter(project, normalizer, trace)
        self._relations = TypeRelations(project, normalizer, converter.collect_bases() if converter else {})
        target_slots = [(context.source, context.slot) for context in targets if context.source]
        self.static_types = StaticTypeCollector(project, index, normalizer, target_slots)
        declared_types = {(slot.source, slot.slot): expr for slot, expr in self.annotated_types.items() if slot.source}
        self._bodies = BodyFeatureExtractor(index, self.static_types, self._relations, declared_types)
        self._conventions = ConventionIndex(self.annotated_types)
        self._docstrings = DocstringFeatureExtractor(normalizer, contexts)
        self._defaults = defaults.DefaultIndex(contexts, index, self._relations)
        self._float_heuristic = FloatHeuristic(contexts)
        self._self_style = SelfTypeStyle(self.annotated_types, self._relations)
        self._calls = self._build_extractor("calls", {})
        self._trace = converter and self._build_extractor("trace", self._collect_traced_values(converter, contexts))

    def _build_extractor(self, source: str, values: SlotValues) -> ObservedValueExtractor:
        return ObservedValueExtractor(source, values, self._index, self._relations)

    def update_static_types(self) -> None:
        self._calls = self._build_extractor("calls", self.static_types.collect_arguments())

    def _collect_traced_values(self, converter: TracedTypeConverter, contexts: Sequence[SlotContext]) -> SlotValues:
        values: SlotValues = defaultdict(Counter)
        for context in contexts:
            if context.source is None:
                continue
            yielded = converter.count_types(context.source, "yield") if context.is_return else None
            if yielded and (sites := self._index.find_sites(context.source)):
                iterator = make_iterator(self._relations.join_types(yielded), sites.is_async)
                values[context.source, context.slot] = Counter({iterator: yielded.total()})
            elif not (context.is_return and context.summary and context.summary.is_generator):
                values[context.source, context.slot] = converter.count_types(context.source, context.slot)
        return values

    def _list_own_types(self, context: SlotContext) -> list[TypeExpression]:
        """Return the known types of the slot's default, or of the values that its function returns."""
        if not context.is_return:
            return defaults.list_default_types(context.default)
        result = self._bodies.find_result(context)
        is_generator = context.summary and context.summary.is_generator
        return [expr for expr in result.types if expr != ANY_TYPE] if result and not is_generator else []

    def generate_candidates(
        self, context: SlotContext, held_out_path: str | None = None, uses_trace: bool = True
    ) -> list[TypeCandidate]:
        """Return the candidates that the code does not contradict, ignoring the annotations in `held_out_path`."""
        extractors = [self._calls, self._trace] if self._trace and uses_trace else [self._calls]
        own_types, override_types = self._list_own_types(context), self._bodies.list_override_types(context)
        required_types = [
            *override_types,
            *(expr for expr in own_types if expr == SELF_TYPE),
            *self._defaults.list_related_types(context),
            *(expr for extractor in extractors for expr in extractor.list_required_types(context)),
        ]
        frequencies = self._conventions.compute_frequencies(context, held_out_path)
        inferred_features = [
            *self._bodies.iter_features(context, override_types),
            *(feature for extractor in extractors for feature in extractor.iter_features(context, own_types)),
        ]
        features = [
            *self._conventions.iter_features(frequencies),
            *self._docstrings.iter_features(context),
            *defaults.iter_features(context),
            *special_methods.iter_features(context),
            *naming.iter_features(context, self._normalizer),
            *(
                feature._replace(type=self._self_style.apply_style(context, feature.type))
                for feature in inferred_features
                if self._relations.is_writable(feature.type)
            ),
        ]
        needs_none = NONE_TYPE in (*required_types, *own_types) and not context.has_none_default
        viable = [
            candidate
            for candidate in self._group_features(context, features, needs_none)
            if not is_contradicted(context, candidate.type, self._normalizer)
            and not is_unstated_int_measurement(context, *candidate)
            and self._may_accept_all(context, candidate.type, required_types)
            and not (candidate.type == NONE_TYPE and ANY_TYPE in override_types)
        ]
        documented = self._docstrings.parse_documented_type(context)
        for expr, values in viable:
            full_type = self.add_implicit_optional(context, expr)
            values.update(dict.fromkeys(get_negative_features(context, expr, documented, self._normalizer), 1.0))
            if needs_none:
                values.pop("doubt: never returns None", None)
            values.update(compute_disagreement_ratios(frequencies, expr))
            values.update(self._float_heuristic.get_negative_features(context, expr, values))
            values.update(self._defaults.get_negative_features(context, full_type))
            for extractor in extractors:
                values.update(extractor.get_negative_features(context, full_type))
            if context.is_return and not self._may_accept_all(context, expr, own_types):
                values["doubt: returns another type"] = 1.0
            if ANY_TYPE in override_types:
                values["doubt: overrides return unknown values"] = 1.0
        return viable

    def _group_features(self, context: SlotContext, features: list[Feature], needs_none: bool) -> list[TypeCandidate]:
        """Return a candidate for each type among `features`. With `needs_none`, each type gets `None` as a member."""
        by_key: dict[str, TypeCandidate] = {}
        for expr, name, value in features:
            full_type = remove_optional(expr) if context.has_none_default else expr
            if needs_none and NONE_TYPE not in self._normalizer.expand_aliases(expr):
                full_type = make_union([expr, NONE_TYPE])
            values = by_key.setdefault(get_canonical_key(full_type), TypeCandidate(full_type, {})).features
            values[name] = values.get(name, 0) + value
            if needs_none and not context.is_return:
                values["doubt: None is passed"] = 1.0
        return list(by_key.values())

    def _may_accept_all(self, context: SlotContext, expr: TypeExpression, values: list[TypeExpression]) -> bool:
        declared = replace_self(context, self.add_implicit_optional(context, expr))
        return all(self._relations.may_accept(declared, replace_self(context, value)) for value in values)

    def add_implicit_optional(self, context: SlotContext, expr: TypeExpression) -> TypeExpression:
        """Add `None` to `expr` if the default is None, unless an alias already includes it."""
        if context.has_none_default and NONE_TYPE not in self._normalizer.expand_aliases(expr):
            return make_union([expr, NONE_TYPE])
        return expr
