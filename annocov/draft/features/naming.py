"""Extract features from names: `is_open` suggests `bool`, and `oven` suggests `Oven`."""

import re
from collections.abc import Iterator

from annocov.draft.features.models import Feature
from annocov.draft.normalizer import TypeNormalizer
from annocov.draft.slot_context import SlotContext
from annocov.scan.facts import TypeExpression
from annocov.semantic.normalized_types import make_builtin

_PREDICATE_PATTERN = re.compile(r"_*(?:is|has|can|should)_\w+")
_STRING_WORDS = frozenset(
    {"name", "prefix", "suffix", "message", "msg", "text", "title", "label", "description", "help", "doc", "reason"}
    | {"url", "uri", "host", "hostname", "domain", "scheme", "username", "password", "mimetype"}
    | {"encoding", "charset", "sep", "separator", "delimiter", "str", "string", "word", "fmt", "language"}
)
# The parameters of functions that take any value, whatever the calls happen to pass.
_GENERIC_NAMES = frozenset({"value", "val", "v", "obj", "o", "x", "item", "default", "other", "data", "arg"})
_STRING_METHODS = frozenset(dir(str)).difference(dir(list), dir(dict), dir(int), ("join", "format", "title", "encode"))


def iter_features(context: SlotContext, normalizer: TypeNormalizer) -> Iterator[Feature]:
    if _PREDICATE_PATTERN.fullmatch(context.function_name if context.is_return else context.slot):
        yield Feature(make_builtin("bool"), "name: a question")
    elif not context.is_return and not context.default:
        name = normalizer.resolve_documented_name(context.module, context.slot.title().replace("_", ""))
        if name and normalizer.get_symbol(name).kind == "class" and not normalizer.needs_type_arguments(name):
            yield Feature(TypeExpression("name", name), "name: of a class")
    if context.is_return or context.documented_type:
        return
    if context.slot.rstrip("_").rpartition("_")[2] in _STRING_WORDS:
        yield Feature(make_builtin("str"), "name: of a string")
    if context.summary and _STRING_METHODS.intersection(context.summary.accessed_attributes.get(context.slot, ())):
        yield Feature(make_builtin("str"), "body: calls a string method")


def has_generic_name(context: SlotContext) -> bool:
    is_setter = any(decorator.endswith(".setter") for decorator in context.function.facts.decorators)
    return (context.slot in _GENERIC_NAMES and not is_setter) or context.slot.startswith("*")
