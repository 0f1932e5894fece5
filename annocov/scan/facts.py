"""The scanner's facts about one file. They are cached by content, so they hold no path."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from msgspec import Struct, msgpack

from annocov.dotted_names import get_last_name, get_root_name
from annocov.jobs.runner import Job

MAX_VALUE_LENGTH = 4_000  # characters; a longer assignment holds data and may crash libcst
EXPORT_DECORATORS = ("public", "export")  # decorators and functions that add to `__all__`
STUB_IMPORTS_MARKER = "<stub>"  # in `referenced_lists`: every name that the module's stub imports
LAZY_IMPORT_PREFIX = "__getattr__.<locals>."  # prefixes names that a module imports on first access
BindingKind = Literal["def", "class", "import", "alias", "call", "value", "del"]
# What encloses a statement: `if TYPE_CHECKING`, a Python version check, `try`, or `if __name__ == "__main__"`.
GuardKind = Literal["none", "checking", "version", "try", "main"]
DunderAllAction = Literal["set", "add", "remove"]
# `untyped` is an empty container or a lambda with parameters. `type` defines a type variable or an explicit alias.
ValueKind = Literal["literal", "parameter", "name", "call", "type", "untyped", "unknown"]
FormatStyle = Literal["none", "braces", "percent"]
ExpressionKind = Literal[
    "name", "subscript", "union", "list", "tuple", "starred", "constant", "call", "keyword", "other"
]


class CachedStruct(Struct, frozen=True, array_like=True, gc=False):
    """Base class of cached records: compact on disk and fast to decode."""


class TypeExpression(CachedStruct, frozen=True):
    """An annotation or another small expression.

    `name` is a dotted name, the base of a subscript, a callee, a keyword, or else the source text.
    If `is_quoted`, it is never evaluated: it comes from a string or a comment, or is implicit.
    """

    kind: ExpressionKind
    name: str
    arguments: tuple[TypeExpression, ...] = ()
    is_quoted: bool = False
    constant_type: str = ""  # such as `int` or `str`

    @property
    def short_name(self) -> str:
        return get_last_name(self.name)

    @property
    def text(self) -> str:
        """The canonical text: one line, with forward references unquoted."""
        if self.kind in ("name", "constant", "other"):
            return self.name
        parts = [argument.text for argument in self.arguments]
        if self.kind == "union":
            return " | ".join(parts)
        opening, closing = _ARGUMENT_DELIMITERS[self.kind]
        return f"{self.name}{opening}{', '.join(parts)}{closing}"

    def iter_types(self) -> Iterator[TypeExpression]:
        """Yield this expression and its nested types, skipping `Literal` values and `Annotated` metadata."""
        yield self
        if self.kind == "call" or (self.kind == "subscript" and self.short_name == "Literal"):
            return
        arguments = self.arguments[:1] if self.short_name == "Annotated" else self.arguments
        for argument in arguments:
            yield from argument.iter_types()

    def flatten_union(self) -> list[TypeExpression]:
        """Return the members of a `|`, `Union` or `Optional` type, or `[self]` for any other expression."""
        if self.kind != "union" and not (self.arguments and self.short_name in ("Union", "Optional")):
            return [self]
        members = [member for argument in self.arguments for member in argument.flatten_union()]
        return [*members, TypeExpression("name", "None")] if self.short_name == "Optional" else members

    def collect_names(self) -> list[str]:
        """Return the dotted names in this type: `np.ndarray` and `T` for `np.ndarray[T]`."""
        return [inner.name for inner in self.iter_types() if inner.kind in ("name", "subscript")]

    def collect_root_names(self) -> set[str]:
        """Return the names that must be in scope for this type: `np` and `T` for `np.ndarray[T]`."""
        return set(map(get_root_name, self.collect_names()))

    def collect_leaf_names(self) -> list[str]:
        """Return the dotted names of the types that have no arguments."""
        if self.kind == "name":
            return [self.name]
        return list(dict.fromkeys(inner.name for inner in self.iter_types() if inner.kind == "name"))


_ARGUMENT_DELIMITERS = {
    "subscript": ("[", "]"),
    "list": ("[", "]"),
    "tuple": ("(", ")"),
    "call": ("(", ")"),
    "starred": ("*", ""),
    "keyword": ("=", ""),
}


class LocatedExpression(CachedStruct, frozen=True):
    """An expression and its offsets. `start` equals `end` if it is implicit or comes from a type comment."""

    expression: TypeExpression
    start: int
    end: int


class Slot(CachedStruct, frozen=True):
    """A parameter or a return. `start` and `end` span the parameter's name or the closing parenthesis."""

    name: str
    start: int
    end: int
    annotation: LocatedExpression | None = None
    default: LocatedExpression | None = None


class Signature(CachedStruct, frozen=True):
    slots: tuple[Slot, ...]
    self_parameter: Slot | None
    type_parameters: tuple[str, ...]

    @property
    def annotations_by_slot(self) -> dict[str, LocatedExpression]:
        return {slot.name: slot.annotation for slot in self.slots if slot.annotation}

    @property
    def all_annotations(self) -> dict[str, LocatedExpression]:
        """`annotations_by_slot`, preceded by the annotation of `self_parameter`, which is not a slot."""
        return {slot.name: slot.annotation for slot in (self.self_parameter, *self.slots) if slot and slot.annotation}


class FunctionFacts(CachedStruct, frozen=True):
    """One `def`. `annotations` is parallel to `slots`: unquoted text, or None for an unannotated slot."""

    name: str
    line: int
    last_line: int
    offset: int
    slots: tuple[str, ...]
    annotations: tuple[str | None, ...]
    decorators: tuple[str, ...]  # dotted names, with `()` appended for a call
    self_name: str | None
    is_runtime_only: bool  # in the branch of `if TYPE_CHECKING` that type checkers skip


class AssignedValue(CachedStruct, frozen=True):
    """The syntactic form of a value.

    `text` is the type of a `literal`, the annotation of a `parameter` that is never rebound, a dotted `name` that is
    not local, or the callee of a `call`.
    """

    kind: ValueKind
    text: str = ""


UNKNOWN_VALUE = AssignedValue("unknown")


class AttributeFacts(CachedStruct, frozen=True):
    """An assignment or declaration of an attribute of a class or module: in its body, or through `self` or `global`."""

    name: str
    line: int
    column: int
    is_annotated: bool
    value_name: str | None  # set if the value is a dotted name
    method_line: int | None  # of the function that has the statement; None in the class or module body
    is_non_variable: bool = False  # a property, a wrapped method, a type variable or a declared alias
    alias_type_names: tuple[str, ...] = ()  # `list` and `None` for `list[int] | None`, which may be an alias
    value: AssignedValue = UNKNOWN_VALUE
    guard: GuardKind = "none"
    is_conditional: bool = False


class ClassFacts(CachedStruct, frozen=True):
    name: str
    line: int
    attributes: tuple[AttributeFacts, ...]
    offset: int
    bases: tuple[str, ...]
    decorators: tuple[str, ...]
    needs_type_arguments: bool  # `class C[T]`, where T has no default


class Binding(CachedStruct, frozen=True):
    """A name that a statement binds. `name` is qualified by its scope, or is `*` for a star import.

    `target` is the module of an import (with its leading dots), the dotted name of an alias, or the
    callee of a call. `member` is the name after `from ... import`.
    """

    name: str
    line: int
    kind: BindingKind
    is_conditional: bool
    target: str = ""
    member: str = ""
    is_reexported: bool = False
    fullname: str = ""  # `a.b` for `import a.b`, which binds `a`
    has_default: bool = False  # a call with `default=`, such as `TypeVar`
    guard: GuardKind = "none"
    union_members: tuple[str, ...] = ()  # short names of the members, if the value is a union
    is_lazy: bool = False  # a `lazy` import, which loads its module when the name is first read


class IndirectExport(CachedStruct, frozen=True):
    """`name = callee(*sources)` in a module or a class, or `owner.name = source` without a callee."""

    scope: str
    name: str
    line: int
    callee: str
    sources: tuple[str, ...]


class DunderAllOperation(CachedStruct, frozen=True):
    """A statement that changes `__all__`. `referenced_lists` are dotted names of other modules' `__all__`."""

    line: int
    action: DunderAllAction
    names: tuple[str, ...]
    referenced_lists: tuple[str, ...]
    is_static: bool


class VariableFacts(CachedStruct, frozen=True):
    """An annotated assignment, in any scope."""

    name: str
    scope: str
    offset: int
    annotation: LocatedExpression
    line: int


class AliasFacts(CachedStruct, frozen=True):
    """An assignment outside functions: a `TypeAlias` (`is_explicit`), or one of a subscript or a union."""

    name: str
    scope: str
    line: int
    offset: int
    value: LocatedExpression
    is_explicit: bool


class ClassHeader(CachedStruct, frozen=True):
    """A class's metaclass and type parameters. `metaclass` is `?` if it is not a dotted name."""

    metaclass: str = ""
    type_parameters: tuple[str, ...] = ()


class StringSpan(CachedStruct, frozen=True):
    """The offsets of a string literal's content. `format_style` is set if it is used as a template."""

    start: int
    end: int
    is_raw: bool
    format_style: FormatStyle


class DocstringSpan(CachedStruct, frozen=True):
    """The offsets of a docstring and its literals. `symbol` is empty for the module."""

    symbol: str
    start: int
    end: int
    def_line: int | None
    literals: tuple[StringSpan, ...]


class ModuleDetails(CachedStruct, frozen=True):
    """Facts decoded on demand. Keys are statement offsets; `class_headers` and `guards` omit defaults."""

    signatures: dict[int, Signature]
    bases: dict[int, tuple[LocatedExpression, ...]]
    variables: tuple[VariableFacts, ...]
    docstrings: tuple[DocstringSpan, ...]
    aliases: tuple[AliasFacts, ...]
    class_headers: dict[int, ClassHeader]
    guards: dict[int, GuardKind]


class ModuleFacts(Struct, frozen=True, array_like=True, dict=True):
    """A scan's result. `encoded_details` is decoded on first use, since counting slots does not need it."""

    functions: tuple[FunctionFacts, ...]
    classes: tuple[ClassFacts, ...]
    attributes: tuple[AttributeFacts, ...]  # the assignments of module variables
    bindings: tuple[Binding, ...]
    dunder_all_operations: tuple[DunderAllOperation, ...]
    decorated_exports: tuple[str, ...]  # added to `__all__` by one of `EXPORT_DECORATORS`
    indirect_exports: tuple[IndirectExport, ...]
    imported_fullnames: tuple[str, ...]  # absolute dotted names, from code and from examples
    runtime_only_names: tuple[str, ...]  # bound in code that type checkers skip, or through `global`
    has_examples: bool  # False only if no docstring can contain one
    may_write_globals: bool  # False only if no call can bind a global
    encoded_details: bytes

    @cached_property
    def _details(self) -> ModuleDetails:
        return msgpack.decode(self.encoded_details, type=ModuleDetails)

    @property
    def variables(self) -> tuple[VariableFacts, ...]:
        return self._details.variables

    @property
    def docstrings(self) -> tuple[DocstringSpan, ...]:
        return self._details.docstrings

    @property
    def aliases(self) -> tuple[AliasFacts, ...]:
        return self._details.aliases

    @property
    def has_dynamic_all(self) -> bool:
        """Whether `__all__` may have names that no statement lists, as with `__all__ = dir()`."""
        return not all(operation.is_static for operation in self.dunder_all_operations)

    def get_guard(self, statement: FunctionFacts | ClassFacts | VariableFacts | AliasFacts) -> GuardKind:
        return self._details.guards.get(statement.offset, "none")

    def get_class_header(self, definition: ClassFacts) -> ClassHeader:
        return self._details.class_headers.get(definition.offset) or ClassHeader()

    def get_signature(self, definition: FunctionFacts) -> Signature:
        return self._details.signatures[definition.offset]

    def iter_signature_annotations(self) -> Iterator[LocatedExpression]:
        for function in self.functions:
            yield from self.get_signature(function).all_annotations.values()

    def iter_annotations(self) -> Iterator[LocatedExpression]:
        """Yield the annotations of all variables and functions, including implicit ones and type comments."""
        yield from (variable.annotation for variable in self.variables)
        yield from self.iter_signature_annotations()

    def iter_pep695_definitions(self) -> Iterator[tuple[str, int, int]]:
        """Yield the name, offset and line of each `def f[T]`, `class C[T]` and `type X`."""
        for function in self.functions:
            if self.get_signature(function).type_parameters:
                yield function.name, function.offset, function.line
        for class_facts in self.classes:
            if self.get_class_header(class_facts).type_parameters:
                yield class_facts.name, class_facts.offset, class_facts.line
        for variable in self.variables:
            if variable.annotation.start == variable.offset:  # only a `type` statement has an implicit annotation
                yield variable.scope + variable.name, variable.offset, variable.line

    def get_bases(self, definition: ClassFacts) -> tuple[LocatedExpression, ...]:
        return self._details.bases[definition.offset]


EMPTY_FACTS = ModuleFacts(
    (), (), (), (), (), (), (), (), (), False, False, msgpack.encode(ModuleDetails({}, {}, (), (), (), {}, {}))
)
SCAN_JOB = Job("Scanning", "annocov.scan.scanner:scan_module", ModuleFacts)
