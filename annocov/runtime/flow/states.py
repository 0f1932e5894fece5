"""What a variable holds of a traced object, and how attributes and the standard library transform that."""

from enum import Enum, auto
from typing import NamedTuple

from annocov.dotted_names import get_last_name, get_root_name
from annocov.runtime.known_consumers import FIELD_FUNCTIONS, SIGNATURE_FUNCTIONS, AnnotationUsage, is_standard_name
from annocov.scan.execution.flow_facts import (
    ANNOTATION_DUNDERS,
    DYNAMIC_ATTRIBUTE,
    FIELD_TYPE_ATTRIBUTE,
    ITEM_ATTRIBUTE,
    SIGNATURE_TYPE_ATTRIBUTES,
)
from annocov.semantic.modules import Module


class Form(Enum):
    OBJECT = auto()  # itself, a wrapper, or a container of it
    NAMESPACE = auto()  # its `__dict__`
    SIGNATURE = auto()  # its signature or parameters
    FIELDS = auto()  # its dataclass fields
    WRAPS = auto()  # the result of `functools.wraps`, which copies its annotations


class State(NamedTuple):
    """With `is_member`, the form is that of an unspecified member of the traced class or module.

    `is_indirect` means that it is an instance, or came through `cls`. Passing those to unknown code is common and
    implies nothing about annotations, so only a definite read counts.
    """

    form: Form = Form.OBJECT
    is_member: bool = False
    is_indirect: bool = False


DIRECT_STATE = State()


class Node(NamedTuple):
    """A variable that holds the traced object. `.name` is the attribute `name` of any object."""

    module: Module
    variable: str
    state: State = DIRECT_STATE


class FlowObservation(NamedTuple):
    usage: AnnotationUsage
    state: State


_SAME_OBJECT_ATTRIBUTES = frozenset(
    {"__wrapped__", "__func__", "__class__", "__mro__", "__bases__", "__call__", "func", "fget"}
)
_ATTRIBUTE_FORMS = {
    "__dict__": Form.NAMESPACE,
    "__signature__": Form.SIGNATURE,
    "__dataclass_fields__": Form.FIELDS,
    "__attrs_attrs__": Form.FIELDS,
}
_MEMBER_FUNCTIONS = ("inspect.getmembers", "inspect.getmembers_static", "inspect.getattr_static")
# These return their argument, a wrapper with the same annotations, or a container with the same items.
_TRANSPARENT_MODULES = ("functools", "contextlib", "itertools", "copy", "abc", "typing", "typing_extensions")
_TRANSPARENT_NAMES = frozenset(
    {"list", "tuple", "set", "frozenset", "dict", "frozendict", "sorted", "reversed", "enumerate", "zip", "iter"}
    | {
        "next",
        "filter",
        "type",
        "staticmethod",
        "classmethod",
        "OrderedDict",
        "deque",
        "MethodType",
        "unwrap",
        "getmro",
    }
)


def is_annotation_read(state: State, attribute: str) -> bool:
    if state.form is Form.SIGNATURE:
        return attribute in SIGNATURE_TYPE_ATTRIBUTES
    return attribute == FIELD_TYPE_ATTRIBUTE if state.form is Form.FIELDS else attribute in ANNOTATION_DUNDERS


def _get_member_state(state: State) -> State:
    return state._replace(form=Form.OBJECT, is_member=True)


def follow_attribute(state: State, attribute: str) -> State | None:
    """Return the state of `attribute` of a value in `state`, or None if it has no access to the annotations."""
    if attribute == ITEM_ATTRIBUTE:
        return _get_member_state(state) if state.form is Form.NAMESPACE else state
    if state.form is not Form.OBJECT:
        return state if state.form is Form.SIGNATURE and attribute in ("parameters", "signature") else None
    if attribute in _ATTRIBUTE_FORMS:
        return state._replace(form=_ATTRIBUTE_FORMS[attribute])
    if attribute in (DYNAMIC_ATTRIBUTE, "__init__"):
        return _get_member_state(state)
    return state if attribute in _SAME_OBJECT_ATTRIBUTES else None


def follow_standard_call(state: State, callee: str) -> State | None:
    """Return the state of the result of the external `callee`, which receives a value in `state`."""
    if state.form is Form.OBJECT:
        if callee in SIGNATURE_FUNCTIONS:
            return state._replace(form=Form.SIGNATURE)
        if callee in FIELD_FUNCTIONS:
            return state._replace(form=Form.FIELDS)
        if callee in _MEMBER_FUNCTIONS:
            return _get_member_state(state)
        if callee in ("builtins.vars", "functools.wraps"):
            return state._replace(form=Form.NAMESPACE if callee == "builtins.vars" else Form.WRAPS)
    if not is_standard_name(callee):
        return None
    if state.form is Form.NAMESPACE and get_last_name(callee) in ("type", "__new__"):
        return state._replace(form=Form.OBJECT)
    is_transparent = get_root_name(callee) in _TRANSPARENT_MODULES or get_last_name(callee) in _TRANSPARENT_NAMES
    return state if is_transparent and callee != "functools.reduce" else None
