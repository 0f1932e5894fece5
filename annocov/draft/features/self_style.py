"""Choose between `Self` and the name of the class, for a method that returns its receiver."""

from collections.abc import Mapping

from annocov.draft.slot_context import SlotContext
from annocov.draft.type_relations import TypeRelations
from annocov.scan.facts import TypeExpression
from annocov.scan.queries.facts import ReturnKind, ReturnValue
from annocov.semantic.normalized_types import SELF_TYPE, get_union_members, make_union


def _returns_receiver(context: SlotContext) -> bool:
    receiver = ReturnValue(ReturnKind.NAME, context.function.facts.self_name or "")
    return bool(context.is_return and context.summary and context.summary.return_values == (receiver,))


def replace_self(context: SlotContext, expr: TypeExpression) -> TypeExpression:
    """Return `expr` with the class of `context` for a member `Self`."""
    members = get_union_members(expr)
    if SELF_TYPE not in members or not context.class_name:
        return expr
    return make_union(context.class_type if member == SELF_TYPE else member for member in members)


class SelfTypeStyle:
    """Uses `Self`, unless most of the annotated methods that end in `return self` name their class."""

    def __init__(self, annotated_types: Mapping[SlotContext, TypeExpression], relations: TypeRelations) -> None:
        self._relations = relations
        votes = [expr == slot.class_type for slot, expr in annotated_types.items() if _returns_receiver(slot)]
        self._uses_class_name = sum(votes) > len(votes) / 2

    def apply_style(self, context: SlotContext, expr: TypeExpression) -> TypeExpression:
        """Return the inferred type `expr` in the project's style. Beside other instances, `Self` is its class."""
        members = get_union_members(expr)
        if SELF_TYPE not in members:
            return expr
        class_type = context.class_type
        has_instances = any(class_type.name in self._relations.get_mro(member.name) for member in members)
        if has_instances or (self._uses_class_name and self._relations.is_writable(class_type)):
            return self._relations.join_types([replace_self(context, expr)])
        return expr
