"""Find the code of a project that reads the annotations of objects that it does not name."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from annocov.dotted_names import get_last_name, get_root_name
from annocov.runtime.flow.program import FlowIndex, Program, Use
from annocov.runtime.flow.references import Occurrence, ReferenceFinder
from annocov.runtime.flow.states import Form, Node, State
from annocov.runtime.flow.tracer import Effects, ObjectTracer
from annocov.runtime.flow.values import ValueResolver
from annocov.runtime.known_consumers import FIELD_FUNCTIONS, SIGNATURE_FUNCTIONS, is_string_evaluator
from annocov.scan.execution.flow_facts import ANNOTATION_DUNDERS, Call, Reference
from annocov.semantic.modules import Module

_INTROSPECTION_WORDS = ("signature", "getfullargspec", "fields", "_annotat", "get_type_hints", "annotationlib")
_INTROSPECTION_PATTERN = re.compile(r"signature|from_callable|getfullargspec|fields|annotat|hints", re.IGNORECASE)
_SUBJECT_ATTRIBUTES = ANNOTATION_DUNDERS | {"__dataclass_fields__", "__attrs_attrs__"}
_REFLECTION_NAMES = ("import_module", "__import__", "resolve_name", "__subclasses__")


class UnidentifiedReader(NamedTuple):
    """Code in `module_name` that may get any object that escapes. With `is_global`, it may get any object at all."""

    consumer: str
    module_name: str
    reads_functions: bool  # otherwise only the fields of classes
    is_global: bool
    packages: frozenset[str] | None  # the top-level packages that it can reach, or None for all


class UnidentifiedReaderFinder:
    def __init__(
        self, program: Program, values: ValueResolver, references: ReferenceFinder, tracer: ObjectTracer
    ) -> None:
        self._program = program
        self._project = program.project
        self._values = values
        self._references = references
        self._tracer = tracer

    @cached_property
    def readers(self) -> list[UnidentifiedReader]:
        modules = self._select_modules(_INTROSPECTION_WORDS)
        readers = [reader for module in modules for reader in self._iter_readers(module)]
        if any(reader.reads_functions for reader in readers):
            readers += [
                reader
                for module in self._select_modules(_REFLECTION_NAMES)
                for reader in self._iter_reflective_readers(module)
            ]
        return list(dict.fromkeys(readers))

    def _select_modules(self, words: tuple[str, ...]) -> list[Module]:
        texts = ((path, self._project.read_text(path)) for path in self._project.facts if path.endswith(".py"))
        modules = [
            self._project.resolver.modules_by_path[path] for path, text in texts if any(word in text for word in words)
        ]
        self._program.prefetch_modules(modules)
        return modules

    def _iter_readers(self, module: Module) -> Iterator[UnidentifiedReader]:
        index = self._program.get_index(module)
        for use in index.list_uses():
            operation, attributes = use.operation, use.value.attributes
            depth = next(
                (position for position, name in enumerate(attributes) if name in _SUBJECT_ATTRIBUTES), len(attributes)
            )
            evaluates_strings = False
            if depth == len(attributes):
                callees = self._resolve_introspection_callees(module, index, use)
                evaluates_strings = any(
                    is_string_evaluator(callee, operation.keywords) for callee in callees if isinstance(operation, Call)
                )
                if not evaluates_strings and (SIGNATURE_FUNCTIONS | FIELD_FUNCTIONS).isdisjoint(callees):
                    continue
            if self._is_identified(module, index, Reference(use.value.variable, attributes[:depth])):
                continue
            effects = self._tracer.trace(occurrences=[Occurrence(module, use, depth)], state=State(is_indirect=True))
            yield from self._build_readers(module, effects, is_global=evaluates_strings)

    def _resolve_introspection_callees(self, module: Module, index: FlowIndex, use: Use) -> list[str]:
        """Return the names of the callees of which `use` is the first argument, if they may introspect it."""
        call = use.operation
        if not isinstance(call, Call) or not use.argument or use.argument is not call.arguments[0]:
            return []
        is_imported = call.callee.variable in index.flow.imported_variables
        if not is_imported and not _INTROSPECTION_PATTERN.search(self._values.describe_reference(module, call.callee)):
            return []
        symbols = self._program.resolve_variable(module, call.callee.variable, call.callee.attributes)
        return [symbol.name for symbol in symbols if symbol.kind == "external"]

    def _is_identified(self, module: Module, index: FlowIndex, subject: Reference) -> bool:
        """Return whether `subject` is a named or decorated definition, or the receiver of a method or its class."""
        variable, flow = subject.variable, index.flow
        call = index.calls_by_result.get(variable)
        if call and call.callee.variable == "type" and call.arguments and not subject.attributes:
            return self._is_identified(module, index, call.arguments[0].value)
        if any(variable in receivers.values() for receivers in index.receivers.values()):
            return subject.attributes in ((), ("__class__",))
        if self._is_decorated_definition(index, subject):
            return True
        if variable not in flow.functions and variable not in flow.classes and variable not in flow.imported_variables:
            return False
        symbols = self._program.resolve_variable(module, variable, subject.attributes)
        return bool(symbols) and all(symbol.kind in ("def", "class", "external") for symbol in symbols)

    def _is_decorated_definition(self, index: FlowIndex, subject: Reference) -> bool:
        """Return whether `subject` is the parameter of a decorator, which is traced from wherever it is applied."""
        owner, _, name = subject.variable.rpartition(".<locals>.")
        function = index.flow.functions.get(owner)
        if (
            not function
            or name not in function.positional
            or subject.attributes
            or subject.variable in index.assignments
        ):
            return False
        outermost = owner.partition(".<locals>.")[0].removesuffix(".__init__")
        return self._references.is_only_used_as_decorator(get_last_name(outermost))

    def _iter_reflective_readers(self, module: Module) -> Iterator[UnidentifiedReader]:
        """Yield the readers of objects that `module` looks up by a computed name."""
        calls = self._program.get_index(module).flow.calls
        names = ((call, call.callee.attributes[-1:] or (get_last_name(call.callee.variable),)) for call in calls)
        nodes = [Node(module, call.result) for call, (name,) in names if name in _REFLECTION_NAMES]
        return self._build_readers(module, self._tracer.trace(nodes), is_global=True)

    def _find_reachable_packages(self, module: Module) -> frozenset[str] | None:
        """Return None for measured code. A test or a script reaches only its own package and those that it imports."""
        if any(map(self._project.is_included, module.paths)):
            return None
        imported = (name for facts in module.facts_by_path.values() for name in facts.imported_fullnames)
        return frozenset(map(get_root_name, (module.name, *imported)))

    def _build_readers(self, module: Module, effects: Effects, is_global: bool) -> Iterator[UnidentifiedReader]:
        packages = self._find_reachable_packages(module)
        for usage, state in effects.observations:
            if usage.reads_types:
                yield UnidentifiedReader(
                    usage.consumer, module.name, state.form is not Form.FIELDS, is_global, packages
                )
