"""A module's assignments and calls, through which a function or class may reach code that reads its annotations.

Variables have qualified names, such as `f.<locals>.x`. A nested expression is a temporary variable, `#1`.
A container stands for its items, so `[a, b]` is a temporary to which both `a` and `b` are assigned.
"""

from typing import Literal

from msgspec import Struct

from annocov.jobs.runner import Job
from annocov.scan.facts import CachedStruct

ITEM_ATTRIBUTE = "[]"  # a subscript, or an iteration
DYNAMIC_ATTRIBUTE = "?"  # `getattr` with a computed name
RETURN_SUFFIX = ".<locals>.<return>"  # of the variable that holds a function's results
ANNOTATION_DUNDERS = frozenset({"__annotations__", "__annotate__", "__annotate_func__"})
SIGNATURE_TYPE_ATTRIBUTES = frozenset({"annotation", "return_annotation", "annotations"})
FIELD_TYPE_ATTRIBUTE = "type"

MethodKind = Literal["function", "method", "classmethod", "property"]


class Reference(Struct, array_like=True, gc=False):
    """`variable.attributes`. A variable that no scope binds has its plain name."""

    variable: str
    attributes: tuple[str, ...] = ()


class Assignment(CachedStruct, frozen=True):
    target: Reference
    source: Reference


class Argument(CachedStruct, frozen=True):
    """An argument that is not a constant. `position` is None for a keyword, and from the first `*` on."""

    value: Reference
    position: int | None
    keyword: str = ""


class Call(CachedStruct, frozen=True):
    """A call, or the application of a decorator. `scope` is the enclosing function, or empty at import."""

    scope: str
    result: str
    callee: Reference
    arguments: tuple[Argument, ...]
    positional_count: int
    keywords: tuple[str, ...] = ()
    is_conditional: bool = False  # it may be skipped, or its exception may be caught
    is_decorator: bool = False
    strings: tuple[str, ...] = ()  # the string literals among the arguments, only at import


class AttributeRead(CachedStruct, frozen=True):
    """An access to an attribute that may expose annotations."""

    scope: str
    value: Reference
    is_conditional: bool


class FunctionFlow(CachedStruct, frozen=True):
    """A `def` or a lambda. `variadic` has the names of `*args` and `**kwargs`."""

    kind: MethodKind
    positional: tuple[str, ...]
    keyword_only: tuple[str, ...]
    variadic: tuple[str, ...]


class ClassFlow(CachedStruct, frozen=True):
    bases: tuple[Reference, ...]
    metaclass: Reference | None
    auto_attribs: bool | None  # the keyword of an attrs decorator


class ModuleFlow(CachedStruct, frozen=True):
    """`declarations` assign a class to a variable that is annotated with it, and so holds an instance."""

    functions: dict[str, FunctionFlow]
    classes: dict[str, ClassFlow]
    imported_variables: dict[str, str]  # the dotted name of what each one imports, with any leading dots
    assignments: list[Assignment]
    declarations: list[Assignment]
    calls: list[Call]
    reads: list[AttributeRead]


OBJECT_FLOW_JOB = Job("Following calls", "annocov.scan.execution.flow:collect_flow", ModuleFlow, decode_lazily=True)
