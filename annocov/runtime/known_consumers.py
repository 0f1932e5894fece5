"""List what well-known libraries do with annotations, which holds even if they are compiled or not installed."""

import builtins
import re
from collections.abc import Collection
from enum import Enum, IntEnum
from typing import NamedTuple

from annocov.dotted_names import get_last_name, get_root_name
from annocov.semantic.module_finder import is_stdlib


class IntrospectionLevel(IntEnum):
    NONE = 0
    POSSIBLE = 1  # unknown external code has access to the annotations
    DEFINITE = 2


class IntrospectedPart(Enum):
    """The part of the annotations that a consumer reads."""

    TYPES = "types"
    FIRST_PARAMETER_TYPE = "first type"  # as `singledispatch` does
    FIELD_NAMES = "names"  # which class attributes are annotated, regardless of type
    AUTO_ATTRIBS = "names unless marked"  # like FIELD_NAMES, but disabled by an unannotated `field()`


class AnnotationUsage(NamedTuple):
    """How annotations are read at run time. `consumer` names the code that reads them, for messages."""

    level: IntrospectionLevel
    consumer: str = ""
    part: IntrospectedPart = IntrospectedPart.TYPES
    includes_bases: bool = False  # the annotations of ordinary base classes are read too
    includes_methods: bool = False

    @property
    def is_introspected(self) -> bool:
        return self.level is IntrospectionLevel.DEFINITE

    @property
    def is_unused(self) -> bool:
        return self.level is IntrospectionLevel.NONE

    @property
    def reads_types(self) -> bool:
        return self.is_introspected and self.part in (IntrospectedPart.TYPES, IntrospectedPart.FIRST_PARAMETER_TYPE)


class AnnotationEvaluator(NamedTuple):
    """A consumer that evaluates annotations. With `evaluates_strings`, also those that are quoted or postponed."""

    consumer: str
    evaluates_strings: bool


DEFERRED_ANNOTATIONS_VERSION = 14
NOT_INTROSPECTED = AnnotationUsage(IntrospectionLevel.NONE)
MODEL_INTROSPECTION = AnnotationUsage(IntrospectionLevel.DEFINITE, includes_bases=True)
_READS_TYPES = AnnotationUsage(IntrospectionLevel.DEFINITE)
METHOD_INTROSPECTION = AnnotationUsage(IntrospectionLevel.DEFINITE, includes_methods=True)
FIELD_INTROSPECTION = AnnotationUsage(IntrospectionLevel.DEFINITE, part=IntrospectedPart.FIELD_NAMES)
_AUTO_ATTRIBS = AnnotationUsage(IntrospectionLevel.DEFINITE, part=IntrospectedPart.AUTO_ATTRIBS)
_UNKNOWN = AnnotationUsage(IntrospectionLevel.POSSIBLE, includes_bases=True, includes_methods=True)
DISPATCH_INTROSPECTION = AnnotationUsage(
    IntrospectionLevel.DEFINITE, "functools.singledispatch", IntrospectedPart.FIRST_PARAMETER_TYPE
)

_ROUTE_DECORATORS = "get post put patch delete head options trace route api_route websocket"
# Each row: packages, what they read, and the short names of the classes and functions that read it.
_CONSUMER_TABLE = (
    ("dataclasses", FIELD_INTROSPECTION, "dataclass"),
    ("typing typing_extensions", FIELD_INTROSPECTION, "NamedTuple TypedDict runtime_checkable dataclass_transform"),
    ("typing typing_extensions", MODEL_INTROSPECTION, "get_type_hints"),
    ("typing typing_extensions inspect annotationlib", _READS_TYPES, "get_annotations"),
    ("annotationlib", MODEL_INTROSPECTION, "get_annotate_from_class_namespace"),
    ("typing typing_extensions", AnnotationUsage(IntrospectionLevel.POSSIBLE), "Protocol"),
    ("enum", AnnotationUsage(IntrospectionLevel.POSSIBLE), "Enum IntEnum StrEnum ReprEnum Flag IntFlag"),
    (
        "ctypes",
        AnnotationUsage(IntrospectionLevel.POSSIBLE),
        "Structure BigEndianStructure LittleEndianStructure Union",
    ),
    ("attr attrs", _AUTO_ATTRIBS, "define frozen mutable"),
    ("attr attrs", FIELD_INTROSPECTION, "dataclass"),
    ("attr attrs", NOT_INTROSPECTED, "s attrs attributes fields fields_dict has asdict evolve"),
    ("flax chex", FIELD_INTROSPECTION, "dataclass PyTreeNode"),
    ("pydantic", MODEL_INTROSPECTION, "BaseModel RootModel GenericModel BaseSettings"),
    ("pydantic", _READS_TYPES, "dataclass TypeAdapter validate_call validate_arguments"),
    ("pydantic", _READS_TYPES, "computed_field field_serializer model_serializer"),
    ("pydantic_settings sqlmodel ninja beanie", MODEL_INTROSPECTION, "BaseSettings SQLModel Schema Document"),
    ("msgspec", _READS_TYPES, "Struct convert decode Decoder"),
    ("sqlalchemy", MODEL_INTROSPECTION, "DeclarativeBase DeclarativeBaseNoMeta DeclarativeMeta MappedAsDataclass"),
    ("sqlalchemy", MODEL_INTROSPECTION, "declarative_base as_declarative generate_base mapped mapped_as_dataclass"),
    ("flask_sqlalchemy", MODEL_INTROSPECTION, "Model"),
    ("cattr cattrs dacite", _READS_TYPES, "structure from_dict"),
    ("dataclasses_json marshmallow_dataclass", _READS_TYPES, "dataclass_json DataClassJsonMixin dataclass"),
    ("strawberry", _READS_TYPES, "type input interface field mutation subscription"),
    ("typer cyclopts", _READS_TYPES, "command callback default run"),
    ("tyro defopt", METHOD_INTROSPECTION, "cli run"),
    ("argh", METHOD_INTROSPECTION, "dispatch_command dispatch_commands add_commands set_default_command"),
    ("jsonargparse", METHOD_INTROSPECTION, "CLI auto_cli add_function_arguments add_class_arguments"),
    ("fastapi litestar ninja", _READS_TYPES, f"{_ROUTE_DECORATORS} add_api_route"),
    ("fastapi", METHOD_INTROSPECTION, "Depends Security"),
    ("beartype typeguard jaxtyping", METHOD_INTROSPECTION, "beartype typechecked jaxtyped"),
    ("torch", METHOD_INTROSPECTION, "script script_method script_if_tracing export interface custom_op ScriptModule"),
    ("triton", _READS_TYPES, "jit"),
    ("multimethod plum", _READS_TYPES, "multimethod dispatch"),
    ("injector", _READS_TYPES, "inject provider"),
)
_CONSUMERS = {
    (package, name): usage
    for packages, usage, names in _CONSUMER_TABLE
    for package in packages.split()
    for name in names.split()
}
# These call or wrap the functions that they receive, and at most copy their annotations.
_INERT_PACKAGES = frozenset({"decorator", "numpy", "scipy", "pytest", "_pytest", "requests", "six", "urllib3", "wrapt"})
# cffi compiles a module with an `ffi` object, which takes the types of a callback from its C declaration.
_CFFI_METHODS = (".ffi.def_extern", ".ffi.callback", ".ffi.gc", ".ffi.new_handle")

READER_PATTERN = re.compile(
    r"__annotat(?:ions|e)__|get_type_hints|get_annotations|annotationlib|\.(?:return_)?annotations?\b"
    r"|__dataclass_fields__|\bfields\("
)
SIGNATURE_FUNCTIONS = frozenset({"inspect.signature", "inspect.getfullargspec", "inspect.Signature.from_callable"})
FIELD_FUNCTIONS = frozenset(
    {"dataclasses.fields", "attr.fields", "attrs.fields", "attr.fields_dict", "attrs.fields_dict"}
)
ITEM_METHODS = frozenset({"get", "pop", "values", "items", "copy", "setdefault", "popitem", "popleft", "mro"})
INSERTION_METHODS = frozenset({"append", "appendleft", "add", "insert", "extend", "update", "setdefault"})
_NON_RETAINING_MODULES = frozenset(
    {"builtins", "functools", "contextlib", "itertools", "abc", "typing", "typing_extensions", "inspect", "dataclasses"}
    | {"copy", "logging", "warnings", "re", "operator"}
)


def is_standard_name(name: str) -> bool:
    """Return whether the fully qualified `name` is from the standard library, its backport or its stubs."""
    return is_stdlib(name) or get_root_name(name) in ("typing_extensions", "_typeshed")


def may_retain_argument(name: str) -> bool:
    """Return whether the inert callable `name` may store an argument where other code can get it."""
    return name == "builtins.setattr" or (is_standard_name(name) and get_root_name(name) not in _NON_RETAINING_MODULES)


def is_bare_dispatch_registration(callee: str, positional_count: int) -> bool:
    """Return whether the external `callee` is a `register` that takes its type from an annotation."""
    return callee.startswith("functools.singledispatch") and callee.endswith(".register") and positional_count == 1


def build_unknown_introspection(name: str) -> AnnotationUsage:
    return _UNKNOWN._replace(consumer=name.removeprefix("?"))


def find_known_introspection(name: str) -> AnnotationUsage | None:
    """Look up the fully qualified `name` of a class, decorator or function in the consumer table."""
    if get_root_name(name) in _INERT_PACKAGES or name.endswith(_CFFI_METHODS):
        return NOT_INTROSPECTED
    usage = _CONSUMERS.get((get_root_name(name), get_last_name(name)))
    return usage and usage._replace(consumer=name)


def classify_external_consumer(name: str) -> AnnotationUsage:
    if usage := find_known_introspection(name):
        return usage
    package, _, member = name.partition(".")
    if package == "builtins" and not hasattr(builtins, get_root_name(member)):
        return build_unknown_introspection(member)  # the name is undefined in its module
    return NOT_INTROSPECTED if is_standard_name(name) else build_unknown_introspection(name)


def select_strongest(usages: list[AnnotationUsage]) -> AnnotationUsage:
    return max(
        usages, key=lambda usage: (usage.level, usage.reads_types, usage.includes_bases), default=NOT_INTROSPECTED
    )


def is_string_evaluator(name: str, keywords: Collection[str]) -> bool:
    """Return whether the external `name`, called with `keywords`, may evaluate quoted and postponed annotations."""
    return is_standard_name(name) and (get_last_name(name) == "get_type_hints" or "eval_str" in keywords)


def find_known_evaluator(name: str, positional_count: int, keywords: Collection[str]) -> AnnotationEvaluator | None:
    """Return how the callable `name` is certain to evaluate the annotations of a function that is passed to it."""
    short_name = get_last_name(name)
    if positional_count > 1 or not set(keywords) <= {"include_extras", "follow_wrapped", "eval_str", "config"}:
        return None  # another namespace or format may resolve any name
    if find_known_introspection(name) and short_name in ("get_type_hints", "validate_call", "validate_arguments"):
        return AnnotationEvaluator(name, evaluates_strings=True)
    if name in SIGNATURE_FUNCTIONS or (is_standard_name(name) and short_name == "get_annotations"):
        return AnnotationEvaluator(name, evaluates_strings=False)
    return None
