"""The output of a feature extractor."""

from typing import NamedTuple

from annocov.scan.facts import TypeExpression
from annocov.semantic.normalized_types import LITERAL_FULLNAME, get_short_name, get_union_members, remove_optional

_COMMON_TYPES = ("bool", "int", "float", "str", "bytes", "None", "Self")


class Feature(NamedTuple):
    """Evidence for `type`, which may lack the `None` of a default. `name` is a weight's key, `source: detail`."""

    type: TypeExpression
    name: str
    value: float = 1.0


def classify_type(expr: TypeExpression) -> str:
    """Return the category of `expr`. Each source is far more reliable for some categories than for others."""
    base = remove_optional(expr)
    if base.kind == "union":
        return "union with a container" if any(member.arguments for member in get_union_members(base)) else "union"
    if base.arguments:
        return "choices" if base.name == LITERAL_FULLNAME else "container"
    if ":" in base.name:
        return "own class"
    return get_short_name(base.name) if get_short_name(base.name) in _COMMON_TYPES else "other class"
