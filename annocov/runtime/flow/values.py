"""Determine which functions, classes and modules an expression may evaluate to."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from annocov.dotted_names import get_last_name, get_parent_name
from annocov.runtime.flow.program import FlowIndex, Program, is_global_variable
from annocov.runtime.flow.states import DIRECT_STATE, follow_standard_call
from annocov.runtime.known_consumers import find_known_introspection, is_standard_name
from annocov.scan.execution.flow_facts import (
    ITEM_ATTRIBUTE,
    RETURN_SUFFIX,
    Argument,
    Call,
    FunctionFlow,
    Reference,
)
from annocov.semantic.modules import Module
from annocov.semantic.resolver import NameResolver, Symbol
from annocov.semantic.symbol_table import RecursiveLookupCache

_MAX_EXTERNAL_NAME_LENGTH = 200  # `node = node.parent` would otherwise extend a name in each pass
_MAX_EXACT_VALUE_COUNT = 50  # `x = x.a() if c else x.b()` doubles the number of external names
_ANY_PATH = "<any>"
_PARTIAL_NAMES = ("functools.partial", "functools.partialmethod")

# `method` is a bound method. `partial` is a function with an unknown number of bound arguments.
ValueKind = Literal["module", "function", "method", "partial", "class", "instance", "super", "external"]


class Value(NamedTuple):
    """A definition in `module`. An external value has no module, and a name such as `typer.Typer().command`."""

    kind: ValueKind
    module: Module | None
    name: str

    @property
    def fullname(self) -> str:
        name = f"{self.module.name}.{self.name}" if self.module else self.name
        return name.replace("()", "").removesuffix(".")


type Values = tuple[Value, ...]  # empty if the expression cannot be resolved


def _build_external(name: str) -> Values:
    return (Value("external", None, name),) if len(name) <= _MAX_EXTERNAL_NAME_LENGTH else ()


def _widen_value(value: Value) -> Value:
    """Replace the middle of a long external name by `_ANY_PATH`. Known consumers are matched by the other parts."""
    parts = value.name.split(".")
    if value.module or len(parts) <= 3:
        return value
    return value._replace(name=".".join((*parts[:2], _ANY_PATH, parts[-1])))


def _deduplicate(values: Iterable[Value]) -> Values:
    """Return the distinct `values`, widened if there are more than `_MAX_EXACT_VALUE_COUNT`."""
    distinct = dict.fromkeys(values)
    return tuple(dict.fromkeys(map(_widen_value, distinct)) if len(distinct) > _MAX_EXACT_VALUE_COUNT else distinct)


def bind_argument(callee: Value, function: FunctionFlow, argument: Argument) -> list[str]:
    """Return the variables of the parameters of `callee` that may receive `argument`."""
    positional = function.positional[callee.kind == "method" :]
    if argument.keyword:
        names = (argument.keyword,) if argument.keyword in (*positional, *function.keyword_only) else function.variadic
    elif argument.position is None or callee.kind == "partial":
        names = (*positional, *function.keyword_only, *function.variadic)
    else:
        names = positional[argument.position : argument.position + 1] or function.variadic
    return [f"{callee.name}.<locals>.{name}" for name in names]


class ValueResolver:
    """Installed source is read only by `expand_external`, so that a mere reference to a package costs nothing."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._cache = RecursiveLookupCache[tuple[object, ...], Values]()

    def evaluate(self, module: Module, reference: Reference) -> Values:
        values = self._evaluate_variable(module, reference.variable)
        for attribute in reference.attributes:
            values = _deduplicate(member for value in values for member in self.get_attribute(value, attribute))
        return values

    def _evaluate_variable(self, module: Module, variable: str) -> Values:
        return self._cache.get_or_compute(
            (module, variable), lambda: _deduplicate(self._iter_variable_values(module, variable)), ()
        )

    def _iter_variable_values(self, module: Module, variable: str) -> Iterator[Value]:
        index = self._program.get_index(module)
        if call := index.calls_by_result.get(variable):
            yield from self._evaluate_call(module, call)
        is_defined = variable in index.flow.functions or variable in index.flow.classes
        if is_defined:
            yield Value("class" if variable in index.flow.classes else "function", module, variable)
        for call in index.decorators.get(variable, ()):  # such as a command group, which replaces its function
            results = self._evaluate_call(module, call)
            yield from (result for result in results if result.kind in ("external", "instance"))
        for assignment in index.assignments.get(variable, ()):
            if set(assignment.target.attributes) <= {ITEM_ATTRIBUTE}:
                yield from self.evaluate(module, assignment.source)
        for declaration in index.declarations.get(variable, ()):
            for declared in self.evaluate(module, declaration.source):
                if declared.kind in ("class", "external") and not is_standard_name(declared.fullname):
                    yield from self._get_call_results(declared)
        yield from self._iter_parameter_values(module, index, variable)
        if variable in index.flow.imported_variables or (is_global_variable(variable) and not is_defined):
            symbols = self._program.resolve_variable(module, variable)
            yield from self._convert_symbols(self._program.get_resolver(module), symbols)

    def _iter_parameter_values(self, module: Module, index: FlowIndex, variable: str) -> Iterator[Value]:
        """Yield the receiver of a method, or else the arguments that callers in `module` pass to `variable`."""
        owner, _, name = variable.rpartition(".<locals>.")
        function = index.flow.functions.get(owner)
        if function and function.kind != "function" and function.positional[:1] == (name,):
            yield Value("class" if function.kind == "classmethod" else "instance", module, get_parent_name(owner))
        elif function and name in (*function.positional, *function.keyword_only, *function.variadic):
            callee = Value("function", module, owner)
            for call in index.iter_direct_calls(owner):
                for argument in call.arguments:
                    if not call.is_decorator and variable in bind_argument(callee, function, argument):
                        yield from self.evaluate(module, argument.value)

    def _convert_symbols(self, resolver: NameResolver, symbols: Iterable[Symbol]) -> Iterator[Value]:
        for symbol in symbols:
            if symbol.kind == "external":
                yield from _build_external(symbol.name)
            elif symbol.kind == "module":
                yield Value("module", resolver.modules[symbol.module], "")
            else:
                yield from self._evaluate_variable(resolver.modules[symbol.module], symbol.name)

    def _evaluate_call(self, module: Module, call: Call) -> Iterator[Value]:
        for callee in self.evaluate(module, call.callee):
            if callee.name == "builtins.super":
                owner = get_parent_name(call.scope)
                if owner in self._program.get_index(module).flow.classes:
                    yield Value("super", module, owner)
            elif callee.name in _PARTIAL_NAMES and call.arguments:
                for value in self.evaluate(module, call.arguments[0].value):
                    yield value._replace(kind="partial") if value.kind in ("function", "method") else value
            elif callee.name == "builtins.type" and call.positional_count == len(call.arguments) == 1:
                for value in self.evaluate(module, call.arguments[0].value):
                    yield from self.get_attribute(value, "__class__")
            elif callee.name == "typing.cast" and call.arguments:
                yield from self.evaluate(module, call.arguments[-1].value)
            else:
                yield from self._get_call_results(callee)
                if callee.module is None and follow_standard_call(DIRECT_STATE, callee.name) == DIRECT_STATE:
                    yield from (value for argument in call.arguments for value in self.evaluate(module, argument.value))

    def _get_call_results(self, callee: Value) -> Values:
        return self._cache.get_or_compute((callee, "()"), lambda: _deduplicate(self._iter_call_results(callee)), ())

    def _iter_call_results(self, callee: Value) -> Iterator[Value]:
        if callee.module is None:
            yield from _build_external(f"{callee.name}()")
        elif callee.kind in ("function", "method", "partial"):
            yield from self._evaluate_variable(callee.module, callee.name + RETURN_SUFFIX)
        elif callee.kind in ("class", "instance"):
            if callee.kind == "class":
                yield callee._replace(kind="instance")
            for method in self.get_attribute(callee, "__new__" if callee.kind == "class" else "__call__"):
                if method.module or callee.kind == "instance":
                    yield from self._get_call_results(method)

    def get_attribute(self, owner: Value, attribute: str) -> Values:
        if attribute == ITEM_ATTRIBUTE:
            return (owner,)
        if owner.module is None:
            return _build_external(f"{owner.name}.{attribute}")
        return self._cache.get_or_compute(
            (owner, attribute), lambda: _deduplicate(self._iter_attribute_values(owner, attribute)), ()
        )

    def _iter_attribute_values(self, owner: Value, attribute: str) -> Iterator[Value]:
        assert owner.module
        if owner.kind == "module":
            resolver = self._program.get_resolver(owner.module)
            yield from self._convert_symbols(resolver, resolver.resolve_fullname(f"{owner.module.name}.{attribute}"))
        elif owner.kind == "instance" and attribute == "__class__":
            yield owner._replace(kind="class")
        elif owner.kind in ("class", "instance", "super"):
            ancestors = self.get_ancestors(owner._replace(kind="class"))[owner.kind == "super" :]
            for ancestor in ancestors:
                if ancestor.module and (members := self._find_members(ancestor, attribute, owner.kind)) is not None:
                    yield from members
                    return
            for ancestor in ancestors:
                if ancestor.module is None:
                    yield from _build_external(f"{ancestor.name}{'()' * (owner.kind != 'class')}.{attribute}")

    def _find_members(self, owner: Value, attribute: str, receiver_kind: ValueKind) -> list[Value] | None:
        """Return the values of `attribute` if the class `owner` defines or assigns it, and otherwise None."""
        module, variable = owner.module, f"{owner.name}.{attribute}"
        assert module
        index = self._program.get_index(module)
        if function := index.flow.functions.get(variable):
            if function.kind == "property":
                return list(self._evaluate_variable(module, variable + RETURN_SUFFIX))
            is_bound = function.kind == "classmethod" or (function.kind == "method" and receiver_kind != "class")
            definition, *replacements = self._evaluate_variable(module, variable) or [
                Value("function", module, variable)
            ]
            return [
                definition._replace(kind="method") if is_bound and attribute != "__new__" else definition,
                *replacements,
            ]
        sources = [
            assignment.source
            for receiver in index.receivers.get(owner.name, {}).values()
            for assignment in index.assignments.get(receiver, ())
            if assignment.target.attributes[:1] == (attribute,)
        ]
        if variable in index.assignments or variable in index.declarations or variable in index.flow.classes:
            sources.append(Reference(variable))
        return [value for source in sources for value in self.evaluate(module, source)] if sources else None

    def get_ancestors(self, class_value: Value) -> Values:
        """Return `class_value` and its bases, depth first. A base that cannot be resolved is the external `?name`."""
        return self._cache.get_or_compute(
            (class_value, "<ancestors>"), lambda: _deduplicate(self._iter_ancestors(class_value)), (class_value,)
        )

    def _iter_ancestors(self, class_value: Value) -> Iterator[Value]:
        yield class_value
        module = class_value.module
        if module is None:
            return
        for reference in self._program.get_index(module).flow.classes[class_value.name].bases:
            bases = self.evaluate_classes(module, reference)
            if class_value in bases:  # `class A(A)` extends an earlier binding
                resolver = self._program.get_resolver(module)
                symbols = resolver.resolve_bases(Symbol("class", module.name, class_value.name))
                known_symbols = [symbol for symbol in symbols if symbol.module or symbol.kind == "external"]
                bases = tuple(
                    base
                    for base in self._convert_symbols(resolver, known_symbols)
                    if base.kind in ("class", "external")
                )
            for base in bases:
                yield from self.get_ancestors(base)

    def evaluate_classes(self, module: Module, reference: Reference) -> Values:
        """Return the values of a base or metaclass, each a class or an external value."""
        values = self.evaluate(module, reference)
        if any(value.kind == "class" for value in values):  # the others are results of its decorators
            values = tuple(value for value in values if value.module or not value.name.endswith("()"))
        classes = tuple(value for value in values if value.kind in ("class", "external"))
        return classes or _build_external(f"?{self.describe_reference(module, reference)}")

    def describe_reference(self, module: Module, reference: Reference) -> str:
        """Return the dotted name of `reference` for a message, through any calls."""
        call = self._program.get_index(module).calls_by_result.get(reference.variable)
        head = self.describe_reference(module, call.callee) if call else get_last_name(reference.variable)
        return ".".join((head, *filter(str.isidentifier, reference.attributes)))

    def expand_external(self, value: Value) -> Values:
        """Return what `value` is in the installed source. It stays external if it is known or cannot be found."""
        is_exact_external = value.module is None and _ANY_PATH not in value.name
        if not is_exact_external or is_standard_name(value.name) or find_known_introspection(value.fullname):
            return (value,)
        return self._cache.get_or_compute(
            (value, "<source>"), lambda: self._resolve_installed(value) or (value,), (value,)
        )

    def _resolve_installed(self, external: Value) -> Values:
        package, *steps = external.name.replace("()", ".()").split(".")
        module = self._program.installed.resolver.modules.get(package)
        values: Values = (Value("module", module, ""),) if module else ()
        for step in steps:
            results = (
                self._get_call_results(value) if step == "()" else self.get_attribute(value, step) for value in values
            )
            values = _deduplicate(value for group in results for value in group)
        return _deduplicate(expanded for value in values for expanded in self.expand_external(value))

    def resolve_callees(self, module: Module, call: Call) -> Values:
        """Return the functions, classes and external values that `call` may invoke."""
        callees: dict[Value, None] = {}
        pending = list(self.evaluate(module, call.callee))
        seen = set(pending)
        while pending:
            for callee in self.expand_external(pending.pop()):
                if callee.kind == "instance":
                    methods = set(self.get_attribute(callee, "__call__")) - seen
                    seen |= methods
                    pending += sorted(methods, key=lambda method: method.fullname)
                elif callee.kind not in ("module", "super"):
                    callees[callee] = None
        return tuple(callees)

    def get_function(self, value: Value) -> FunctionFlow:
        assert value.module
        return self._program.get_index(value.module).flow.functions[value.name]
