"""Define abstract run-time values, which record only how an object behaves under `|` and subscription."""

from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

from annocov.runtime.stdlib import UNSUPPORTED_VERSION, Arity, load_stdlib_table
from annocov.scan.queries.facts import TypeParameter

UNION_OPERATOR_VERSION = 10  # the minor version that introduced `int | None`
STRING_UNION_VERSION = 14  # from this minor version, `int | str` is a `Union`, which `|` joins with strings


class ValueKind(Enum):
    UNKNOWN = auto()
    CLASS = auto()  # also `list[int]`: supports `|` with types and None, but not with strings
    SPECIAL_FORM = auto()  # such as `Optional[int]`: supports `|` with strings too
    CUSTOM_OR = auto()  # defines its own `|`, on every version
    NONE = auto()
    STRING = auto()
    MODULE = auto()
    FUNCTION = auto()
    MISSING = auto()


class EvaluationError(NamedTuple):
    """An evaluation failure. `reason` is a clause. If `hint` is empty, the fix is to avoid evaluation."""

    reason: str
    hint: str = ""


class AbstractValue(NamedTuple):
    """A run-time value. `min_subscript_version` is 0 unless a subscript is known to fail. Only MISSING has an `error`.

    `operators` are the methods of a class that would apply to other classes if it were their metaclass.
    `arity` is set if a subscript is known to check its number of arguments, and `type_parameter` for a type variable.
    """

    kind: ValueKind
    name: str = ""
    min_subscript_version: int = 0
    operators: frozenset[str] = frozenset()
    error: EvaluationError | None = None
    arity: Arity | None = None
    type_parameter: TypeParameter | None = None
    is_class_definition: bool = False  # a class of the project, not an alias


UNKNOWN_VALUE = AbstractValue(ValueKind.UNKNOWN)


def make_missing_value(reason: str, hint: str = "") -> AbstractValue:
    return AbstractValue(ValueKind.MISSING, error=EvaluationError(reason, hint))


def get_typing_member(value: AbstractValue) -> str:
    """Return the name of `value` in `typing` or `typing_extensions`, or "" if it comes from elsewhere."""
    package, _, member = value.name.partition(".")
    return member if package in ("typing", "typing_extensions") else ""


def compute_arity(parameters: Collection[TypeParameter]) -> Arity | None:
    """Return the arity of a generic class or alias with `parameters`, or None if one of them is variadic."""
    if not all(parameter.is_single_type for parameter in parameters):
        return None
    return Arity(sum(not parameter.has_default for parameter in parameters), len(parameters))


def resolve_external_name(name: str, minor_version: int) -> AbstractValue:
    """Return the value on `minor_version` of the fully qualified `name` from outside the project."""
    stdlib = load_stdlib_table()
    minor_version = min(minor_version, stdlib.max_minor_version)
    package, _, member = name.partition(".")
    if package == "_typeshed":
        return make_missing_value("_typeshed exists only for type checkers")
    if package == "typing_extensions" and member:  # some of its special forms backport `|`
        return AbstractValue(ValueKind.CUSTOM_OR, name)
    min_versions = stdlib.versions_by_name.get(name)
    if min_versions is None:
        return AbstractValue(ValueKind.UNKNOWN, name)
    if min_versions.exists == UNSUPPORTED_VERSION:
        return make_missing_value(f"{name} exists only for type checkers")
    if min_versions.exists > minor_version:
        hint = f"Import {member} from typing_extensions." if package == "typing" else ""
        return make_missing_value(f"{name} is new in Python 3.{min_versions.exists}", hint)
    if min_versions.removed <= minor_version:
        return make_missing_value(f"{name} was removed in Python 3.{min_versions.removed}")
    if name in stdlib.modules:
        return AbstractValue(ValueKind.MODULE, name, min_versions.subscript)
    if min_versions.union_with_string <= max(minor_version, UNION_OPERATOR_VERSION):
        kind = ValueKind.SPECIAL_FORM
    elif min_versions.union <= max(minor_version, UNION_OPERATOR_VERSION):
        kind = ValueKind.CLASS
    else:
        kind = ValueKind.FUNCTION
    return AbstractValue(kind, name, min_versions.subscript, arity=stdlib.get_arity(name, minor_version))
