"""Extract return type features from what a function and its overrides return or yield."""

from collections.abc import Iterator, Mapping

from annocov.checker.printed_types import ANY_TYPE
from annocov.draft.features.models import Feature, classify_type
from annocov.draft.slot_context import SlotContext
from annocov.draft.type_relations import TypeRelations
from annocov.draft.values.functions import FunctionIndex, SourceFunction
from annocov.draft.values.static_types import NO_RETURN_TYPE, FunctionResult, SourceSlot, StaticTypeCollector
from annocov.scan.facts import TypeExpression
from annocov.scan.queries.facts import FunctionSummary, ReturnKind, ReturnValue
from annocov.semantic.normalized_types import NONE_TYPE, get_union_members, make_union, remove_optional

_GENERATOR_NAME = "collections.abc.Generator"


def returns_only_none(summary: FunctionSummary) -> bool:
    return not summary.is_generator and all(value.kind is ReturnKind.NONE for value in summary.return_values)


def may_return_none(summary: FunctionSummary) -> bool:
    return ReturnValue(ReturnKind.NONE) in summary.return_values or summary.has_implicit_return


def make_iterator(item: TypeExpression, is_async: bool = False) -> TypeExpression:
    return TypeExpression("subscript", f"collections.abc.{'AsyncIterator' if is_async else 'Iterator'}", (item,))


def _is_placeholder(context: SlotContext, summary: FunctionSummary) -> bool:
    """Return whether overrides probably return a value. A hook's default has an explicit `return None`."""
    decorators = context.function.facts.decorators
    is_overridable = any("abstract" in decorator or decorator.endswith("property") for decorator in decorators)
    return summary.is_trivial or is_overridable or bool(context.class_name and summary.has_final_return_none)


class BodyFeatureExtractor:
    """`declared_types` has the existing annotations, which stand for the bodies of annotated overrides."""

    def __init__(
        self,
        index: FunctionIndex,
        static_types: StaticTypeCollector,
        relations: TypeRelations,
        declared_types: Mapping[SourceSlot, TypeExpression],
    ) -> None:
        self._index = index
        self._static_types = static_types
        self._relations = relations
        self._declared_types = declared_types

    def find_result(self, context: SlotContext) -> FunctionResult | None:
        """Return what the function of `context` returns or yields, or None if the slot is a parameter."""
        has_body = context.is_return and context.summary
        return self._static_types.get_result(context.source) if has_body and context.source else None

    def _list_types(self, override: SourceFunction) -> tuple[TypeExpression, ...]:
        if declared := self._declared_types.get((override, "return")):
            return () if declared == NO_RETURN_TYPE else get_union_members(declared)
        summary, result = self._index.find_summary(override), self._static_types.get_result(override)
        if summary and summary.is_generator:
            return (make_iterator(make_union(result.types), result.is_async),)
        return (*result.types, NONE_TYPE) if result.can_reach_end and not result.types else result.types

    def list_override_types(self, context: SlotContext) -> list[TypeExpression]:
        """Return the types that the overrides of a method with an unannotated return slot return."""
        is_target = context.is_return and not context.annotation
        overrides = self._index.list_overrides(context.source) if context.source and is_target else []
        return list(dict.fromkeys(expr for override in overrides for expr in self._list_types(override)))

    def iter_features(self, context: SlotContext, override_types: list[TypeExpression]) -> Iterator[Feature]:
        result, summary = self.find_result(context), context.summary
        if not (result and summary and context.source):
            return
        if summary.is_generator:
            item = self._relations.join_types(result.types)
            yield Feature(make_iterator(item, result.is_async), "body: yields")
        elif set(result.types) - {NONE_TYPE}:
            yield from self._iter_value_features(result, override_types)
        elif self._index.is_never_returning(context.source):
            yield Feature(NO_RETURN_TYPE, f"body: {'method' if context.class_name else 'function'} always raises")
        elif set(override_types) - {NONE_TYPE}:
            expr = self._relations.join_types([*override_types, *result.types])
            known_type = make_union([member for member in get_union_members(expr) if member != ANY_TYPE] or [expr])
            yield Feature(known_type, "body: of overrides" if known_type == expr else "body: of some overrides")
        elif result.can_reach_end or result.types:
            yield Feature(NONE_TYPE, "body: empty" if _is_placeholder(context, summary) else "body: no value")
            if override_types:
                yield Feature(NONE_TYPE, "body: no value in overrides")
        elif override_types:
            yield Feature(NONE_TYPE, "body: of overrides")

    def _iter_value_features(self, result: FunctionResult, override_types: list[TypeExpression]) -> Iterator[Feature]:
        own_type = self._relations.join_types(member for member in result.types if member != ANY_TYPE)
        expr = self._relations.join_types(member for member in (own_type, *override_types) if member != ANY_TYPE)
        is_widened = expr != own_type
        if expr.name == _GENERATOR_NAME and expr.arguments:
            expr = make_iterator(expr.arguments[0])
        if remove_optional(expr) == NONE_TYPE:
            return
        category = classify_type(expr)
        if result.can_reach_end:
            expr = make_union([expr, NONE_TYPE])
            yield Feature(expr, "doubt: implicit None")
        if ANY_TYPE in result.types:
            yield Feature(expr, "body: some values" if category in ("bool", "str") else "body: some instances")
        else:
            yield Feature(expr, "body: comparison" if result.has_comparison else f"body: {category}")
        if is_widened:
            yield Feature(expr, "doubt: widened for overrides")
