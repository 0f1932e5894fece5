"""Extract features from the type of a parameter's default."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from annocov.draft.features.models import Feature
from annocov.draft.slot_context import SlotContext
from annocov.draft.type_relations import TypeRelations
from annocov.draft.values.functions import FunctionIndex, SourceFunction
from annocov.scan.facts import TypeExpression
from annocov.semantic.normalized_types import NONE_TYPE, make_builtin

_SENTINELS = ("-1", "''", '""')  # these often stand for no value, whatever the type


def infer_literal_type(default: TypeExpression | None) -> str | None:
    """Return the name of the built-in type of `default`, if it is a literal."""
    if default is None:
        return None
    if default.name in ("True", "False"):
        return "bool"
    if default.kind == "constant":
        return None if default.name == "..." else default.constant_type
    if default.kind == "other" and default.name[:1] == "-" and default.name[1:2].isdigit():
        return "int" if default.name[1:].isdigit() else "float"
    return None


def iter_features(context: SlotContext) -> Iterator[Feature]:
    if name := infer_literal_type(context.default):
        yield Feature(make_builtin(name), f"default: {name}")
        if not context.documented_type:
            yield Feature(make_builtin(name), f"default: {name}, undocumented")


def list_default_types(default: TypeExpression | None) -> list[TypeExpression]:
    """Return the type of `default` as a list, which is empty if it is not a literal."""
    if default and default.name == "None":
        return [NONE_TYPE]
    return [make_builtin(name)] if (name := infer_literal_type(default)) else []


class DefaultIndex:
    """The defaults of other parameters with the same name, which show what else a parameter may take."""

    def __init__(self, contexts: Iterable[SlotContext], index: FunctionIndex, relations: TypeRelations) -> None:
        self._index = index
        self._relations = relations
        self._family_types: dict[SourceFunction, dict[str, list[TypeExpression]]] = {}
        self._counts_by_name: dict[str, Counter[TypeExpression]] = defaultdict(Counter)
        for context in contexts:
            if context.default:
                self._counts_by_name[context.slot].update(list_default_types(context.default))

    def list_related_types(self, context: SlotContext) -> list[TypeExpression]:
        """Return the types of the parameter's defaults in the methods that share a base method with its own."""
        if context.source is None or context.is_return or not context.class_name:
            return []
        root = self._index.get_root_method(context.source)
        if root not in self._family_types:
            overrides, types = self._index.list_overrides(root), defaultdict[str, list[TypeExpression]](list)
            for method in (root, *overrides) if overrides else ():
                for slot in self._index.get_signature(method).slots:
                    default_types = list_default_types(slot.default.expression if slot.default else None)
                    types[slot.name] += [expr for expr in default_types if expr not in types[slot.name]]
            self._family_types[root] = types
        return self._family_types[root].get(context.slot, [])

    def get_negative_features(self, context: SlotContext, expr: TypeExpression) -> dict[str, float]:
        """Return the doubts that defaults raise about `expr`, the whole type of the slot."""
        features = {}
        counts = self._counts_by_name.get(context.slot, Counter())
        if rejected := sum(count for value, count in counts.items() if not self._relations.may_accept(expr, value)):
            features["doubt: namesakes differ in defaults"] = math.sqrt(rejected / (counts.total() + 1))
            if context.default and context.default.name in _SENTINELS:
                features["doubt: default is a sentinel"] = 1.0
        return features
