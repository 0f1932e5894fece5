"""Data types for mypy's errors."""

from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct


class DiagnosticSpan(Struct, frozen=True):
    """A source range with 1-based lines and 0-based columns. A missing value is -1."""

    line: int = -1
    column: int = -1
    end_line: int = -1
    end_column: int = -1


class Callee(Struct, frozen=True):
    """The unqualified name of a called function or class. `class_name` is set for a method."""

    name: str
    class_name: str | None = None


class Diagnostic(Struct, frozen=True):
    """One error. `messages.py` parses the fields after `span` from `message` and `hint`."""

    code: str
    message: str
    hint: str | None = None
    span: DiagnosticSpan = DiagnosticSpan()
    missing_module: str | None = None  # the dotted name of a module that is not found, or has no types
    stub_package: str | None = None  # what to install for that module's types
    callee: Callee | None = None
    unused_codes: frozenset[str] = frozenset()  # of an unused ignore; empty if all of it is unused
    narrower_codes: frozenset[str] = frozenset()  # the codes that this ignore should list instead
    is_missing_module_attribute: bool = False
    is_missing_function_attribute: bool = False
    missing_name: str | None = None  # the undefined name or missing attribute
    receiver_class: str | None = None  # the class that lacks it
    overridden_class: str | None = None  # the base class that declares the attribute with another type
    has_ellipsis_value: bool = False  # `...` is used as a value
    has_join_type: bool = False  # the value's type is a join of mixed items, such as `object`
    has_list_or_tuple_type: bool = False  # the value is a list or a tuple
    is_known_limitation: bool = False  # such as `key=counts.get`, or a dynamic base class
    is_optional_mismatch: bool = False  # `None` is the only incompatible union member
    has_none_operand: bool = False  # the receiver or an operand may be `None`
    read_only_property: str | None = None  # the assigned property, which has no visible setter
    abstract_method: Callee | None = None  # the first one that prevents instantiation
    is_module_call: bool = False
    is_variable_as_type: bool = False  # also as a base class
    is_unexpected_keyword: bool = False
    is_signature_mismatch: bool = False  # the arguments do not bind to the parameters, whatever their types
    has_name_suggestion: bool = False  # mypy suggests a name that is similar to the missing attribute
    is_outside_async_function: bool = False  # for `async with` and `async for`


class ErrorKind(Enum):
    UNDEFINED_NAME = auto()
    INVALID_TYPE = auto()  # if it occurs in an annotation
    MISSING_MODULE_ATTRIBUTE = auto()
    INCOMPATIBLE_DEFAULT = auto()
    INCOMPATIBLE_RETURN = auto()
    MISSING_RETURN = auto()
    UNEXPECTED_IMPLICIT_RETURN = auto()  # of a `NoReturn` function
    INVALID_RETURN_TYPE = auto()  # of a generator, `__init__` or `__exit__`
    INCOMPATIBLE_VALUE = auto()  # an argument, an item or an assigned value has the wrong type
    NO_MATCHING_OVERLOAD = auto()
    INCONSISTENT_OVERLOADS = auto()
    MISSING_ATTRIBUTE = auto()
    UNSUPPORTED_OPERAND = auto()
    UNSUPPORTED_VALUE = auto()  # it cannot be raised, caught, unpacked or formatted
    INVALID_STAR = auto()  # `*x`
    INVALID_DOUBLE_STAR = auto()  # `**x`
    MISSING_KEY = auto()  # of a TypedDict
    WRONG_ARGUMENTS = auto()  # too many, too few, or an unknown keyword
    RELATED_USAGE = auto()  # it depends on the operands' types, but is usually the code's fault
    NONE_RESULT_USED = auto()
    PARAMETER_OVERRIDE = auto()
    RETURN_OVERRIDE = auto()
    SIGNATURE_OVERRIDE = auto()
    OTHER = auto()  # no evidence against an annotation
    UNCLASSIFIED = auto()  # as from a plugin, or from a newer mypy


class ProtocolConflict(NamedTuple):
    method: str
    slots: frozenset[str]  # those whose types differ from the protocol's


class TypeMismatch(Struct, frozen=True):
    """A parsed error. `actual` and `expected` are types as mypy prints them; absent fields are empty."""

    kind: ErrorKind
    name: str = ""  # the undefined name, parameter, keyword or attribute
    position: int = 0  # of an argument or parameter, 1-based
    actual: str = ""
    expected: str = ""
    owner: str = ""  # the base class, or the module that lacks a name
    receiver: str = ""  # the type that is indexed
    operator: str = ""  # binary, with the operands `actual` and `expected`
    is_union: bool = False  # `actual` is a union, so some members may be compatible
    is_variance_error: bool = False  # such as `list[int]` for `list[float]`
    protocol_conflicts: tuple[ProtocolConflict, ...] = ()  # between the class `actual` and a protocol
