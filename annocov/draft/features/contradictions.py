"""Find evidence against a candidate type, whichever source proposed it."""

import builtins
import re
from collections.abc import Iterator
from functools import lru_cache

from annocov.draft.features.bodies import returns_only_none
from annocov.draft.features.defaults import infer_literal_type
from annocov.draft.normalizer import TypeNormalizer
from annocov.draft.slot_context import SlotContext
from annocov.scan.facts import TypeExpression
from annocov.scan.queries.facts import FunctionSummary, ReturnKind, ReturnValue
from annocov.semantic.normalized_types import (
    LITERAL_FULLNAME,
    NONE_TYPE,
    SELF_TYPE,
    get_short_name,
    is_any_or_object,
    make_builtin,
    remove_optional,
)

_PROMOTIONS = {"bool": ("bool",), "int": ("int", "float", "complex"), "float": ("float", "complex")}
_PRIMITIVES = frozenset(make_builtin(name) for name in ("bool", "int", "float", "str", "bytes"))
# These accept no scalar default, except the values that a `Literal` lists.
_CLOSED_TYPES = (LITERAL_FULLNAME, "builtins.list", "builtins.tuple", "builtins.dict", "builtins.set")
_COLLECTION_PATTERN = re.compile(r"\b(?:list|tuple|sequence|iterable)s?\b", re.IGNORECASE)
_PATH_PATTERN = re.compile(r"(?:file(?:name)?|path|dir(?:ectory)?|cwd)$")
_ALTERNATIVE_PATTERN = re.compile(r"\b(?:can (?:also )?be|either|one of|supports?|if it is an?)\b", re.IGNORECASE)


def _is_primitive(expr: TypeExpression) -> bool:
    return expr in _PRIMITIVES or expr == NONE_TYPE


def _is_default_invalid(default: TypeExpression | None, members: tuple[TypeExpression, ...]) -> bool:
    kind = infer_literal_type(default)
    if (
        default is None
        or kind is None
        or not all(_is_primitive(member) or member.name in _CLOSED_TYPES for member in members)
    ):
        return False
    choices = {
        value.name.strip("'\"") for member in members if member.name == LITERAL_FULLNAME for value in member.arguments
    }
    compatible = {make_builtin(name) for name in _PROMOTIONS.get(kind, (kind,))}
    return compatible.isdisjoint(members) and default.name.strip("'\"") not in choices


def is_contradicted(context: SlotContext, expr: TypeExpression, normalizer: TypeNormalizer) -> bool:
    """Return whether the function's own definition rules out `expr`."""
    summary, members = context.summary, normalizer.expand_aliases(expr)
    if SELF_TYPE in expr.iter_types() and not (context.class_name and context.function.facts.self_name):
        return True
    if not context.is_return and context.function_name in ("__eq__", "__ne__"):
        return not is_any_or_object(expr)
    if not context.is_return:
        attrs = summary.accessed_attributes.get(context.slot, ()) if summary else ()
        missing = [
            name for name in attrs for member in members if member in _PRIMITIVES and not _has_attr(member, name)
        ]
        is_narrowed = summary and context.slot in summary.isinstance_classes
        return expr == NONE_TYPE or _is_default_invalid(context.default, members) or bool(missing and not is_narrowed)
    if summary is None or summary.is_trivial:
        return False
    if summary.is_generator:
        return not any("Generator" in member.name or "Iter" in member.name for member in members)
    if returns_only_none(summary):
        return (
            expr != NONE_TYPE
            and (summary.has_implicit_return or bool(summary.return_values))
            and NONE_TYPE not in members
        )
    return expr == NONE_TYPE and any(value.kind is ReturnKind.LITERAL for value in summary.return_values)


def _has_attr(expr: TypeExpression, attribute: str) -> bool:
    return hasattr(getattr(builtins, get_short_name(expr.name)), attribute)


def _check_param(context: SlotContext, summary: FunctionSummary, members: tuple[TypeExpression, ...]) -> Iterator[str]:
    class_names = {get_short_name(name) for name in summary.isinstance_classes.get(context.slot, ())}
    if class_names - {get_short_name(member.name) for member in members}:
        yield "tested for another class"
    if context.slot in summary.none_checked_parameters and NONE_TYPE not in members and not context.has_none_default:
        yield "tested for None"


def _check_return(summary: FunctionSummary, expr: TypeExpression, members: tuple[TypeExpression, ...]) -> Iterator[str]:
    returns_none = ReturnValue(ReturnKind.NONE) in summary.return_values
    if returns_none and NONE_TYPE not in members:
        yield "returns None too"
    if NONE_TYPE in members and not (returns_none or summary.has_implicit_return):
        yield "returns a value" if expr == NONE_TYPE else "never returns None"
    if ReturnValue(ReturnKind.OTHER, "Tuple") in summary.return_values and "builtins.tuple" not in (
        member.name for member in members
    ):
        yield "returns a tuple"
    if summary.is_trivial and expr.short_name != "NoReturn":
        yield "empty body"


@lru_cache(maxsize=2)  # the arguments repeat for each candidate of a slot
def _has_match(pattern: re.Pattern[str], description: str) -> bool:
    return bool(pattern.search(description))


def _check_docstring(
    context: SlotContext, expr: TypeExpression, documented: TypeExpression | None, normalizer: TypeNormalizer
) -> Iterator[str]:
    base, description = remove_optional(expr), context.doc.description
    if documented and {*normalizer.expand_aliases(base), NONE_TYPE} != {
        *normalizer.expand_aliases(documented),
        NONE_TYPE,
    }:
        yield "documented otherwise, and plain" if base in _PRIMITIVES else "documented otherwise"
    elif context.documented_type and not documented and base in _PRIMITIVES:
        yield "documented as more"
    if base == make_builtin("str") and context.has_documented_choices:
        yield "described with choices"
    if base in _PRIMITIVES - {make_builtin("bool")} and _has_match(_ALTERNATIVE_PATTERN, description):
        yield "described with alternatives"
    if base != make_builtin("bool") and not base.arguments and _has_match(_COLLECTION_PATTERN, description):
        yield "described as several"


def get_negative_features(
    context: SlotContext, expr: TypeExpression, documented: TypeExpression | None, normalizer: TypeNormalizer
) -> list[str]:
    """Return the names of the features against `expr`. `documented` is the docstring's type."""
    members = normalizer.expand_aliases(expr)
    reasons = list(_check_docstring(context, expr, documented, normalizer))
    if context.summary and context.is_return:
        reasons += _check_return(context.summary, expr, members)
    elif context.summary:
        reasons += _check_param(context, context.summary, members)
    if (
        context.default
        and not context.has_none_default
        and not infer_literal_type(context.default)
        and expr in _PRIMITIVES
    ):
        reasons.append("default is no literal")
    if not context.is_return and remove_optional(expr) == make_builtin("str") and _PATH_PATTERN.search(context.slot):
        reasons.append("may be a path")
    if any(get_short_name(part.name).startswith("_") for part in expr.iter_types()):
        reasons.append("private name")
    return [f"doubt: {reason}" for reason in reasons]
