"""Extract features from the types of the values that a slot is seen to have, at call sites or in a trace."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from annocov.checker.printed_types import ANY_TYPE
from annocov.dotted_names import get_last_name
from annocov.draft.features.models import Feature, classify_type
from annocov.draft.features.naming import has_generic_name
from annocov.draft.slot_context import SlotContext
from annocov.draft.type_relations import TypeRelations
from annocov.draft.values.functions import FunctionIndex
from annocov.draft.values.static_types import SlotValues, SourceSlot
from annocov.scan.facts import TypeExpression
from annocov.scan.queries.facts import ReturnKind
from annocov.semantic.normalized_types import NONE_TYPE, get_union_members, remove_optional

_SATURATION_COUNT = 30  # more values than this add no confidence
_MAX_BASE_COUNT = 3


def _get_name_key(slot: SourceSlot) -> tuple[str, bool]:
    function, name = slot
    return (get_last_name(function.facts.name), True) if name == "return" else (name, False)


def _is_passed_through(context: SlotContext) -> bool:
    """Return whether the function returns the parameter, or for its return any parameter, as a generic one does."""
    names = context.function.facts.slots if context.is_return else (context.slot,)
    values = context.summary.return_values if context.summary else ()
    return any(value.kind is ReturnKind.NAME and value.detail in names for value in values)


def _classify_container(expr: TypeExpression) -> str:
    """Return the category of the generic type `expr`. Mixed items, and the values of a dict, are seldom all seen."""
    if any(part.kind == "union" for part in remove_optional(expr).iter_types()):
        return "mixed items"
    return "a dict" if remove_optional(expr).name == "builtins.dict" else "uniform items"


def _list_known_members(exprs: Iterable[TypeExpression]) -> list[TypeExpression]:
    return list(dict.fromkeys(member for expr in exprs for member in get_union_members(expr) if member != ANY_TYPE))


class ObservedValueExtractor:
    """Pools `values` over the overrides of a method, and over slots with the same name. `source` names the features."""

    def __init__(self, source: str, values: SlotValues, index: FunctionIndex, relations: TypeRelations) -> None:
        self._source = source
        self._values = values
        self._index = index
        self._relations = relations
        self._family_values: SlotValues = defaultdict(Counter)  # by the root method
        self._inherited_values: SlotValues = defaultdict(Counter)  # the results of each method and of its overrides
        self._same_name_types: dict[tuple[str, bool], Counter[TypeExpression]] = defaultdict(Counter)
        for (function, slot), counts in values.items():
            self._family_values[index.get_root_method(function), slot].update(counts)
            for method in (function, *index.list_overridden(function)) if slot == "return" else ():
                self._inherited_values[method, slot].update(counts)
        for key, counts in self._family_values.items():
            if members := _list_known_members(counts):
                self._same_name_types[_get_name_key(key)][relations.join_types(members)] += 1
        self._get_rejection_ratio = cache(self._compute_rejection_ratio)

    def _get_pooled_values(self, context: SlotContext) -> Counter[TypeExpression]:
        """Return the values of the slot: also the results of overrides, or the arguments of all related methods."""
        if context.source is None:
            return Counter()
        if context.is_return:
            return self._inherited_values.get((context.source, context.slot), Counter())
        return self._family_values.get((self._index.get_root_method(context.source), context.slot), Counter())

    def list_required_types(self, context: SlotContext) -> list[TypeExpression]:
        """Return the types that an annotation of the slot must accept."""
        return _list_known_members(self._get_pooled_values(context))

    def iter_features(self, context: SlotContext, own_types: list[TypeExpression]) -> Iterator[Feature]:
        """Yield the features of the slot, whose definition shows that it also has `own_types`."""
        if context.source is None:
            return
        source, role = self._source, "returns" if context.is_return else "takes"
        counts = self._get_pooled_values(context)
        members = _list_known_members(counts)
        has_values = bool(set(members) - {NONE_TYPE})
        if has_values:
            expr = self._relations.join_types([*members, *own_types])
            yield Feature(expr, f"{source}: {role} {classify_type(expr)}")
            yield from (Feature(expr, *pair) for pair in self._iter_modifiers(context, expr, counts))
            yield from self._iter_base_features(expr, role)
            if context.is_return and not set(own_types) - {NONE_TYPE}:
                yield Feature(expr, f"{source}: returns what the body does not show")
            if context.is_return and classify_type(expr) == "container":
                yield Feature(expr, f"{source}: returns {_classify_container(expr)}")
        elif members and context.is_return:
            yield Feature(NONE_TYPE, f"{source}: returns None")
        same_name_types = self._same_name_types.get(_get_name_key((context.source, context.slot)), Counter())
        total = same_name_types.total()
        for expr, count in same_name_types.most_common(2) if total > has_values else ():
            if remove_optional(expr) != NONE_TYPE:
                name = f"{source}: {role} as namesakes{' too' if has_values else ''}"
                expr = self._relations.join_types([expr if context.is_return else remove_optional(expr), *own_types])
                yield Feature(expr, name, count / (total + 1))

    def _iter_modifiers(
        self, context: SlotContext, expr: TypeExpression, counts: Counter[TypeExpression]
    ) -> Iterator[tuple[str, float]]:
        """Yield the name and value of each feature that says how reliable `expr`, the join of `counts`, is."""
        source, role = self._source, "returns" if context.is_return else "takes"
        unknown_count = sum(count for value, count in counts.items() if ANY_TYPE in get_union_members(value))
        known_count = counts.total() - counts[ANY_TYPE] - counts[NONE_TYPE]
        yield f"{source}: {role} many values", min(math.log(max(known_count, 1), _SATURATION_COUNT), 1)
        yield f"doubt: unknown values in {source}", unknown_count / counts.total()
        if not context.is_return and has_generic_name(context):
            yield f"doubt: generic name in {source}", 1
        if context.class_name and not self._relations.is_writable(context.class_type):
            yield f"doubt: {role} in a generic class in {source}", 1
        if _is_passed_through(context):
            yield f"doubt: {role} a passed-through value in {source}", 1
        if not context.is_return and NONE_TYPE in get_union_members(expr) and not context.has_none_default:
            if NONE_TYPE not in counts:
                yield f"doubt: optional values in {source}", 1
            if classify_type(expr) == "own class":  # tests pass None for an object that they do not need
                yield f"doubt: None for a class in {source}", 1
        if not context.is_return and context.default:
            yield f"doubt: {'None' if context.has_none_default else 'other'} default in {source}", 1
        if not context.is_return and context.function_name.startswith("__") and context.function_name != "__init__":
            yield f"doubt: operand in {source}", 1
        if context.function_name.startswith("_") and not context.function_name.endswith("__"):
            yield f"{source}: {role} in private", 1

    def _iter_base_features(self, expr: TypeExpression, role: str) -> Iterator[Feature]:
        """Yield the bases of the class `expr`, since people often declare one of them."""
        class_type = remove_optional(expr)
        mro = self._relations.get_mro(class_type.name) if class_type.kind == "name" and ":" in class_type.name else []
        bases = list(filter(self._relations.is_library_class, mro[1:]))
        if bases:
            yield Feature(expr, f"doubt: {role} a subclass in {self._source}")
        for base in bases[:_MAX_BASE_COUNT]:
            base_type = self._relations.join_types([expr, TypeExpression("name", base)])
            yield Feature(base_type, f"{self._source}: {role} a subclass", 1 / len(bases))

    def _compute_rejection_ratio(self, parameter: str, expr: TypeExpression) -> float:
        counts = self._same_name_types.get((parameter, False), Counter())
        rejected = sum(count for value, count in counts.items() if not self._relations.may_accept(expr, value))
        return rejected / (counts.total() + 1)

    def get_negative_features(self, context: SlotContext, expr: TypeExpression) -> dict[str, float]:
        """Return the ratio of parameters with the same name whose values `expr` rejects."""
        if context.is_return or not (ratio := self._get_rejection_ratio(context.slot, expr)):
            return {}
        return {f"doubt: namesakes differ in {self._source}": math.sqrt(ratio)}
