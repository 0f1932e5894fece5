"""Combine the types of a variable's stores. `Any` is an unknown type, and `Never` the item of an empty container."""

from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from annocov.checker.printed_types import ANY_TYPE, NEVER_TYPE
from annocov.draft.normalizer import TypeNormalizer
from annocov.draft.type_relations import TypeRelations
from annocov.scan.facts import TypeExpression
from annocov.scan.queries.store_facts import StoreOperation
from annocov.semantic.normalized_types import (
    ELLIPSIS,
    LITERAL_FULLNAME,
    NONE_TYPE,
    get_union_members,
    make_builtin,
    make_union,
)

_TUPLE = "builtins.tuple"
_COUNTER = "collections.Counter"
_MAPPINGS = (
    *("builtins.dict", "collections.defaultdict", "collections.OrderedDict", "collections.ChainMap"),
    *("weakref.WeakKeyDictionary", "weakref.WeakValueDictionary"),
)
_COLLECTIONS = (
    *("builtins.list", "builtins.set", "collections.deque", "weakref.WeakSet", "asyncio.Queue"),
    *("queue.Queue", "queue.LifoQueue", "queue.PriorityQueue", "queue.SimpleQueue"),
)
_ABSTRACT_PREFIX = "collections.abc."
_MAX_TUPLE_LENGTH = 4  # a longer tuple of one type is a sequence rather than a record
_INT, _FLOAT = make_builtin("int"), make_builtin("float")


class TypedStore(NamedTuple):
    """The types of the keys and the value of a `VariableStore`."""

    operation: StoreOperation
    keys: Sequence[TypeExpression]
    value: TypeExpression

    @property
    def is_binding(self) -> bool:
        return not self.keys and self.operation in ("assign", "bind")


def _get_item_type(iterable: TypeExpression) -> TypeExpression:
    """Return the type of the items of a built-in or abstract `iterable`."""
    if iterable.kind == "union":
        return make_union(map(_get_item_type, iterable.arguments))
    if iterable.name == _TUPLE and iterable.arguments:
        return make_union(item for item in iterable.arguments if item != ELLIPSIS)
    is_known = iterable.name in (*_COLLECTIONS, *_MAPPINGS) or iterable.name.startswith(_ABSTRACT_PREFIX)
    return iterable.arguments[0] if is_known and iterable.arguments else ANY_TYPE


def _shorten_tuples(expr: TypeExpression) -> TypeExpression:
    arguments = tuple(map(_shorten_tuples, expr.arguments))
    is_sequence = expr.name == _TUPLE and len(arguments) > _MAX_TUPLE_LENGTH and len(set(arguments)) == 1
    return replace(expr, arguments=(arguments[0], ELLIPSIS) if is_sequence else arguments)


class TypeCombiner:
    """`annotated_members` are types from the project's annotations, which are used as they are."""

    def __init__(
        self, normalizer: TypeNormalizer, relations: TypeRelations, annotated_members: Container[TypeExpression]
    ) -> None:
        self._normalizer = normalizer
        self._relations = relations
        self._annotated_members = annotated_members

    def is_complete(self, expr: TypeExpression) -> bool:
        """Return whether `expr` has no unknown part and no missing type argument."""
        if expr in self._annotated_members:
            return True
        return all(map(self.is_complete, expr.arguments)) if expr.arguments else self._relations.is_writable(expr)

    def _is_supertype(self, declared: TypeExpression, member: TypeExpression) -> bool:
        """Return whether a union that has `declared` needs no `member`."""
        is_annotated = declared in self._annotated_members
        if member == ANY_TYPE or not (is_annotated or declared.name.startswith(_ABSTRACT_PREFIX)):
            return False
        bases = self._relations.get_mro(member.name) if is_annotated or member.name != declared.name else []
        is_builtin = member.name.startswith("builtins.")
        return any(
            (
                part.name in bases
                or (is_builtin and part.name.startswith(("builtins.", _ABSTRACT_PREFIX, LITERAL_FULLNAME)))
            )
            and self._relations.may_accept(part, member)
            for part in self._normalizer.expand_aliases(declared)
        )

    def join_types(self, exprs: Iterable[TypeExpression]) -> TypeExpression:
        members = list(dict.fromkeys(member for expr in exprs for member in get_union_members(expr)))
        for member in sorted(members, key=lambda member: member in self._annotated_members):
            if member == NEVER_TYPE or any(other != member and self._is_supertype(other, member) for other in members):
                members.remove(member)
        annotated = [member for member in members if member in self._annotated_members or member == NONE_TYPE]
        inferred = [member for member in members if member not in annotated]
        if len(inferred) > 1:
            inferred = [self._relations.join_types(inferred)]
        return make_union([*annotated, *inferred]) if members else NEVER_TYPE

    def combine_stores(self, stores: Sequence[TypedStore]) -> TypeExpression:
        """Return the type of a variable with `stores`. An unknown item counts only if a container starts empty."""
        expr = self.join_types(_shorten_tuples(store.value) for store in stores if store.is_binding)
        starts_empty = NEVER_TYPE in expr.iter_types()
        updates = [store for store in stores if not store.is_binding]
        for store in sorted(updates, key=lambda store: (len(store.keys), store.operation != "assign")):
            updated = self._apply_store(expr, store)
            if (
                starts_empty
                or self.is_complete(updated)
                or (store.operation == "augment" and _INT in get_union_members(expr))
            ):
                expr = updated
        return expr

    def _apply_store(self, expr: TypeExpression, store: TypedStore) -> TypeExpression:
        if store.is_binding:
            return self.join_types([expr, store.value])
        return make_union(self._update_member(member, store) for member in get_union_members(expr))

    def _update_member(self, member: TypeExpression, store: TypedStore) -> TypeExpression:
        """Return `member` after `store` has added an item to it, or applied an operator."""
        if member in (_INT, NEVER_TYPE) and store.operation == "augment" and not store.keys:
            return store.value if store.value in (_FLOAT, ANY_TYPE) else member
        if member in self._annotated_members or not member.arguments:
            return member
        arguments = list(member.arguments)
        if store.keys and member.name in (*_MAPPINGS, _COUNTER):
            arguments[0] = self.join_types([arguments[0], store.keys[0]])
        if store.keys and member.name in (*_MAPPINGS, *_COLLECTIONS):
            arguments[-1] = self._apply_store(arguments[-1], store._replace(keys=store.keys[1:]))
        elif member.name in _MAPPINGS:
            is_mapping = store.value.name in (*_MAPPINGS, f"{_ABSTRACT_PREFIX}Mapping") and store.value.arguments
            added = store.value.arguments if is_mapping else (ANY_TYPE, ANY_TYPE)
            arguments = list(map(self.join_types, zip(arguments, added, strict=True)))
        elif member.name in (*_COLLECTIONS, _COUNTER) and not store.keys:
            item = store.value if store.operation == "append" else _get_item_type(store.value)
            arguments[0] = self.join_types([arguments[0], item])
        elif member.name == _TUPLE and store.operation == "augment" and not store.keys:
            arguments = [self.join_types(map(_get_item_type, (member, store.value))), ELLIPSIS]
        return replace(member, arguments=tuple(arguments))
