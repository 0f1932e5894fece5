"""Extract features from the types that the data model prescribes for special methods."""

from collections.abc import Iterator

from annocov.draft.features.models import Feature
from annocov.draft.slot_context import SlotContext
from annocov.scan.facts import TypeExpression
from annocov.semantic.normalized_types import NONE_TYPE, make_builtin, make_union

_RETURN_TYPES = {
    **dict.fromkeys(("init", "del", "init_subclass", "post_init", "setattr", "delattr"), NONE_TYPE),
    **dict.fromkeys(("str", "repr", "format"), make_builtin("str")),
    **dict.fromkeys(("len", "hash", "int", "index", "sizeof", "length_hint"), make_builtin("int")),
    **dict.fromkeys(("bool", "contains", "instancecheck", "subclasscheck"), make_builtin("bool")),
    **{name: make_builtin(name) for name in ("float", "complex", "bytes")},
}
_EXCEPTION = make_builtin("BaseException")
_EXIT_TYPES = tuple(
    make_union([expr, NONE_TYPE])
    for expr in (
        TypeExpression("subscript", "builtins.type", (_EXCEPTION,)),
        _EXCEPTION,
        TypeExpression("name", "types.TracebackType"),
    )
)
_PARAMETER_TYPES: dict[str, tuple[TypeExpression, ...]] = {
    **dict.fromkeys(("exit", "aexit"), _EXIT_TYPES),
    **dict.fromkeys(("getattr", "getattribute", "setattr", "delattr", "format"), (make_builtin("str"),)),
}


def iter_features(context: SlotContext) -> Iterator[Feature]:
    if not (context.class_name and context.function_name.startswith("__") and context.function_name.endswith("__")):
        return
    name = context.function_name.strip("_")
    if context.is_return:
        if name in _RETURN_TYPES:
            yield Feature(_RETURN_TYPES[name], "protocol: result")
        elif name in ("eq", "ne"):
            yield Feature(make_builtin("bool"), "protocol: equality")
    elif context.slot_index < len(_PARAMETER_TYPES.get(name, ())) and context.slot.isidentifier():
        yield Feature(_PARAMETER_TYPES[name][context.slot_index], "protocol: parameter")
