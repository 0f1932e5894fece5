"""Model a source file at run time: the names that it binds and the types that it evaluates."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec.structs import replace

from annocov.dotted_names import get_root_name
from annocov.scan.facts import (
    AliasFacts,
    Binding,
    ClassFacts,
    FunctionFacts,
    GuardKind,
    ModuleFacts,
    TypeExpression,
    VariableFacts,
)
from annocov.scan.queries.facts import ImportTimeFacts, NameRead
from annocov.semantic.annotations import AnnotationRef, FunctionRef
from annocov.semantic.modules import Module, get_enclosing_scope
from annocov.semantic.symbol_table import SymbolTable

LAZY_ANNOTATIONS_VERSION = 14  # the minor version from which no annotation is evaluated at import
LAZY_IMPORT_VERSION = 15  # the minor version that introduced `lazy import` and `__lazy_modules__`
LOCALS_SEPARATOR = ".<locals>."


class LookupContext(NamedTuple):
    """The position of a name lookup: in `scope`, such as `A.`, while the statement on `line` executes."""

    scope: str
    line: int
    type_parameters: tuple[str, ...] = ()

    @property
    def is_in_function(self) -> bool:
        return LOCALS_SEPARATOR in self.scope


class EvaluatedType(NamedTuple):
    """A type expression that Python evaluates. An `assignment` may be an implicit alias or not a type at all.

    An `argument` is passed to one of typing's functions, whose name is the annotation's `slot`.
    """

    role: Literal["annotation", "base", "alias", "assignment", "argument"]
    annotation: AnnotationRef
    lookup_context: LookupContext


def _has_starred_type(expression: TypeExpression, is_type_position: bool = True) -> bool:
    """Return whether `expression` has a `*` in a subscript, or at its top if `is_type_position`."""
    if expression.is_quoted:
        return False
    if expression.kind == "starred" and is_type_position:
        return True
    return any(_has_starred_type(argument, expression.kind == "subscript") for argument in expression.arguments)


class RuntimeModule:
    def __init__(self, module: Module, path: str, minor_version: int, import_time: ImportTimeFacts) -> None:
        self.module = module
        self.path = path
        self.facts: ModuleFacts = module.facts_by_path[path]
        self.minor_version = minor_version
        self.import_time = import_time
        self.consumer_reads: list[NameRead] = []  # by code that evaluates annotations at import

    def get_guard(self, statement: FunctionFacts | ClassFacts | VariableFacts | AliasFacts) -> GuardKind:
        """Return the guard of `statement`, which is "none" in the branch of a version check that is taken."""
        return "none" if statement.line in self.import_time.selected_lines else self.facts.get_guard(statement)

    @cached_property
    def _all_bindings(self) -> Sequence[Binding]:
        """The bindings on `minor_version`, with version checks decided and `__lazy_modules__` applied."""
        import_time, bindings = self.import_time, self.facts.bindings
        if import_time.selected_lines or import_time.skipped_lines:
            bindings = tuple(
                replace(binding, is_conditional=False, guard="none")
                if binding.line in import_time.selected_lines
                else binding
                for binding in bindings
                if binding.line not in import_time.skipped_lines
            )
        if import_time.lazy_modules and self.minor_version >= LAZY_IMPORT_VERSION:
            return [
                replace(binding, is_lazy=True) if self._is_listed_lazy(binding) else binding for binding in bindings
            ]
        return bindings

    def _is_listed_lazy(self, binding: Binding) -> bool:
        """Return whether `__lazy_modules__` applies to `binding`. A value that is not a literal may list any module."""
        if binding.kind != "import" or binding.guard == "try" or not binding.name.isidentifier():
            return False
        values = [names for line, names in self.import_time.lazy_modules.items() if line < binding.line]
        module_name = binding.fullname or self.module.resolve_import(binding.target)
        return bool(values) and (values[-1] is None or module_name in values[-1])

    @cached_property
    def lazy_imports(self) -> dict[str, list[Binding]]:
        """The lazy imports of each name. `lazy import a.b` and `lazy import a.c` both bind `a`."""
        imports = defaultdict(list)
        for binding in self.imports:
            if binding.is_lazy:
                imports[binding.name].append(binding)
        return dict(imports)

    @cached_property
    def bindings(self) -> SymbolTable:
        """The interpreter's view: the bindings of the source, except those under `TYPE_CHECKING`."""
        bindings = [binding for binding in self._all_bindings if binding.guard != "checking"]
        return SymbolTable(self.module.resolve_import, bindings)

    @cached_property
    def type_checking_names(self) -> set[str]:
        return {binding.name for binding in self.facts.bindings if binding.guard == "checking"}

    @cached_property
    def imports(self) -> list[Binding]:
        """The imports that may execute when the module is imported."""
        return [
            binding
            for binding in self._all_bindings
            if binding.kind == "import"
            and binding.guard not in ("checking", "main")
            and LOCALS_SEPARATOR not in binding.name
        ]

    @cached_property
    def functions(self) -> dict[str, list[FunctionFacts]]:
        functions = defaultdict(list)
        for function in self.facts.functions:
            if self.get_guard(function) != "checking" and function.line not in self.import_time.skipped_lines:
                functions[function.name].append(function)
        return dict(functions)

    @cached_property
    def aliases(self) -> dict[str, list[AliasFacts]]:
        aliases = defaultdict(list)
        for alias in self.facts.aliases:
            aliases[alias.scope + alias.name].append(alias)
        return dict(aliases)

    def find_class(self, name: str, line: int) -> ClassFacts | None:
        """Return the last class called `name` that starts on or before `line`."""
        for path, class_facts in reversed(self.module.classes.get(name, ())):
            if path == self.path and class_facts.line <= line:
                return class_facts
        return None

    @cached_property
    def names_in_types(self) -> set[str]:
        """The names used in annotations and in `names_in_evaluated_types`, including quoted ones."""
        types = [located.expression for located in self.facts.iter_annotations()]
        return self.names_in_evaluated_types.union(*(expression.collect_root_names() for expression in types))

    @cached_property
    def names_in_evaluated_types(self) -> set[str]:
        """The names used in aliases, the type arguments of bases and the types that typing's functions receive."""
        types = [alias.value.expression for alias in self.facts.aliases]
        types += [located.expression for call in self.import_time.calls for located in call.types]
        for class_facts in self.facts.classes:
            types += [argument for base in self.facts.get_bases(class_facts) for argument in base.expression.arguments]
        return {name for expression in types for name in expression.collect_root_names()}

    def is_type_statement(self, binding: Binding) -> bool:
        """Return whether `binding`, an alias or a call, comes from `type X = ...`, whose value is not evaluated."""
        return (binding.name, binding.line) in self._pep695_definitions

    @cached_property
    def _pep695_definitions(self) -> set[tuple[str, int]]:
        return {(name, line) for name, _, line in self.facts.iter_pep695_definitions()}

    def iter_import_time_reads(self) -> Iterator[NameRead]:
        yield from self.import_time.reads
        yield from self.consumer_reads

    def is_read_at_import(self, name: str) -> bool:
        return any(get_root_name(read.name) == name for read in self.iter_import_time_reads())

    @cached_property
    def name_reads(self) -> list[NameRead]:
        """The reads at import that the scan records outside types: values, callees, decorators and plain bases."""
        reads = [
            NameRead(binding.target, get_enclosing_scope(binding.name), binding.line)
            for binding in self._all_bindings
            if binding.kind in ("alias", "call") and binding.guard == "none" and not binding.is_conditional
            if binding.name not in self.aliases and not self.is_type_statement(binding)
        ]
        definitions: list[FunctionFacts | ClassFacts] = [*self.facts.functions, *self.facts.classes]
        for definition in definitions:
            is_class = isinstance(definition, ClassFacts)
            if not (definition.decorators or is_class) or self.get_guard(definition) != "none":
                continue
            scope, line = get_enclosing_scope(definition.name), definition.line
            reads += [NameRead(name.removesuffix("()"), scope, line, True) for name in definition.decorators]
            if isinstance(definition, ClassFacts):
                bases = [base.expression for base in self.facts.get_bases(definition)]
                reads += [NameRead(base.name, scope, line) for base in bases if base.kind == "name"]
        return [read for read in reads if LOCALS_SEPARATOR not in read.scope]

    def iter_starred_types(self) -> Iterator[tuple[str, int]]:
        """Yield the symbol and offset of each type with an unquoted `*`, as in `tuple[*Ts]`."""
        types = [(variable.scope + variable.name, variable.annotation) for variable in self.facts.variables]
        for function in self.facts.functions:
            if any(text and "*" in text for text in function.annotations):
                types += [
                    (function.name, located) for located in self.facts.get_signature(function).all_annotations.values()
                ]
        types += [(call.callee.expression.name, located) for call in self.import_time.calls for located in call.types]
        types += [(alias.scope + alias.name, alias.value) for alias in self.facts.aliases]
        types += [(owner.name, base) for owner in self.facts.classes for base in self.facts.get_bases(owner)]
        return ((symbol, located.start) for symbol, located in types if _has_starred_type(located.expression))

    @cached_property
    def is_postponed(self) -> bool:
        """Whether the module has `from __future__ import annotations`, under any name."""
        return any((binding.target, binding.member) == ("__future__", "annotations") for binding in self.facts.bindings)

    def iter_function_types(self, function: FunctionFacts) -> Iterator[EvaluatedType]:
        signature = self.facts.get_signature(function)
        context = LookupContext(get_enclosing_scope(function.name), function.line, signature.type_parameters)
        for annotation in FunctionRef(self.path, function, signature).list_annotations():
            yield EvaluatedType("annotation", annotation, context)

    def iter_signature_types(self) -> Iterator[EvaluatedType]:
        for function in self.facts.functions:
            if self.get_guard(function) in ("none", "try"):
                yield from self.iter_function_types(function)

    def iter_base_types(self) -> Iterator[EvaluatedType]:
        for class_facts in self.facts.classes:
            if self.get_guard(class_facts) != "none":
                continue
            for base in self.facts.get_bases(class_facts):
                if base.expression.kind == "subscript":
                    context = LookupContext(
                        get_enclosing_scope(class_facts.name),
                        class_facts.line,
                        self.facts.get_class_header(class_facts).type_parameters,
                    )
                    yield EvaluatedType("base", AnnotationRef(self.path, class_facts.name, "", base), context)

    def iter_variable_types(self) -> Iterator[EvaluatedType]:
        for variable in self.facts.variables:
            if self.get_guard(variable) in ("none", "try") and not variable.scope.endswith(LOCALS_SEPARATOR):
                annotation = AnnotationRef(self.path, variable.scope + variable.name, "", variable.annotation)
                yield EvaluatedType("annotation", annotation, LookupContext(variable.scope, variable.line))

    def make_alias_type(self, alias: AliasFacts) -> EvaluatedType:
        annotation = AnnotationRef(self.path, alias.scope + alias.name, "", alias.value)
        return EvaluatedType(
            "alias" if alias.is_explicit else "assignment", annotation, LookupContext(alias.scope, alias.line)
        )

    def iter_evaluated_types(self) -> Iterator[EvaluatedType]:
        """Yield the types evaluated on `minor_version`. A `try` is assumed to guard bases and aliases only."""
        if self.minor_version < LAZY_ANNOTATIONS_VERSION and not self.is_postponed:
            yield from self.iter_signature_types()
            yield from self.iter_variable_types()
        yield from self.iter_base_types()
        yield from (self.make_alias_type(alias) for alias in self.facts.aliases if self.get_guard(alias) == "none")
