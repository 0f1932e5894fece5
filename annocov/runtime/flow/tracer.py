"""Follow an object through assignments, calls and returns to the code that reads its annotations."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property

from annocov.dotted_names import get_last_name, get_parent_name, get_root_name
from annocov.runtime.flow.program import Program, Use, is_global_variable
from annocov.runtime.flow.references import Occurrence, ReferenceFinder
from annocov.runtime.flow.states import (
    DIRECT_STATE,
    FlowObservation,
    Form,
    Node,
    State,
    follow_attribute,
    follow_standard_call,
    is_annotation_read,
)
from annocov.runtime.flow.values import Value, ValueResolver, bind_argument
from annocov.runtime.known_consumers import (
    DISPATCH_INTROSPECTION,
    FIELD_INTROSPECTION,
    INSERTION_METHODS,
    ITEM_METHODS,
    MODEL_INTROSPECTION,
    AnnotationUsage,
    build_unknown_introspection,
    classify_external_consumer,
    find_known_introspection,
    is_bare_dispatch_registration,
    is_standard_name,
    may_retain_argument,
)
from annocov.scan.execution.flow_facts import (
    ITEM_ATTRIBUTE,
    RETURN_SUFFIX,
    Argument,
    Assignment,
    AttributeRead,
    Call,
    Reference,
)
from annocov.semantic.modules import Module

_MAX_NODE_COUNT = 5000  # in one trace; an object that travels further is unknown


@dataclass
class Effects:
    """What happens to an object. It escapes where it is stored or passed to code that cannot be resolved."""

    observations: dict[FlowObservation, None] = field(default_factory=dict)
    escaped_states: set[State] = field(default_factory=set)
    has_signature_read: bool = False

    def update(self, other: Effects) -> None:
        self.observations |= other.observations
        self.escaped_states |= other.escaped_states
        self.has_signature_read |= other.has_signature_read


@dataclass
class _Step(Effects):
    """The direct effects of some uses. `call_sites` pairs the result variable of a callee with that of its call."""

    successors: list[Node] = field(default_factory=list)
    call_sites: list[tuple[tuple[Module, str], tuple[Module, str]]] = field(default_factory=list)


class ObjectTracer:
    """The analysis ignores the order of statements. An attribute is one variable in its module, whatever its owner."""

    def __init__(self, program: Program, values: ValueResolver, references: ReferenceFinder) -> None:
        self._program = program
        self._values = values
        self._references = references
        self._get_step = cache(self._expand_node)

    def trace(
        self, nodes: Iterable[Node] = (), occurrences: Iterable[Occurrence] = (), state: State = DIRECT_STATE
    ) -> Effects:
        """Return the effects on the object that is in `nodes`, and with `state` at `occurrences`."""
        first = _Step(successors=list(nodes))
        for occurrence in occurrences:
            self._follow_use(first, occurrence, state)
        effects, steps = Effects(), [first]
        visited: set[Node] = set()
        call_sites: dict[tuple[Module, str], list[tuple[Module, str]]] = defaultdict(list)
        returned: dict[tuple[Module, str], list[State]] = defaultdict(list)
        while steps:
            step = steps.pop()
            effects.update(step)
            pending = list(step.successors)
            for result, site in step.call_sites:
                call_sites[result].append(site)
                pending += [Node(*site, result_state) for result_state in returned[result]]
            while pending:
                node = pending.pop()
                if node in visited:
                    continue
                visited.add(node)
                if len(visited) > _MAX_NODE_COUNT:
                    self._record_unknown_consumer(effects, f"code beyond {node.module.name}", node.state)
                    return effects
                if node.variable.endswith(RETURN_SUFFIX):
                    returned[node.module, node.variable].append(node.state)
                if sites := call_sites.get((node.module, node.variable)):
                    pending += [Node(*site, node.state) for site in sites]
                else:
                    steps.append(self._get_step(node))
        return effects

    def _expand_node(self, node: Node) -> _Step:
        module, variable, state = node
        step, index = _Step(has_signature_read=state.form is Form.SIGNATURE), self._program.get_index(module)
        if variable.endswith(RETURN_SUFFIX):  # to a caller from which the object did not come
            self._record_escape(step, module, state)
            calls = index.iter_direct_calls(variable.removesuffix(RETURN_SUFFIX))
            step.successors += [Node(module, call.result, state) for call in calls if not call.is_decorator]
        for use in index.uses.get(variable, ()):
            depth = use.value.attributes.index(variable[1:]) + 1 if variable.startswith(".") else 0
            self._follow_use(step, Occurrence(module, use, depth), state)
        if is_global_variable(variable) and self._program.is_installed(module):
            self._record_escape(step, module, state)
        elif is_global_variable(variable):
            for occurrence in self._references.iter_global_uses(module, variable):
                self._follow_use(step, occurrence, state)
        return step

    def _follow_use(self, step: _Step, occurrence: Occurrence, initial_state: State) -> None:
        module, use, depth = occurrence
        operation, state = use.operation, initial_state
        attributes = use.value.attributes[depth:]
        is_callee = isinstance(operation, Call) and use.argument is None
        if is_callee and attributes and attributes[-1] in ITEM_METHODS:
            attributes, is_callee = (*attributes[:-1], ITEM_ATTRIBUTE), False
        for attribute in attributes:
            if is_annotation_read(state, attribute):
                if isinstance(operation, AttributeRead):  # every such access has one, whatever else uses its value
                    consumer = self._format_scope(module, operation.scope)
                    self._record_usage(step, MODEL_INTROSPECTION._replace(consumer=consumer), state)
                return
            if (next_state := follow_attribute(state, attribute)) is None:
                return
            state = next_state
        self._follow_operation(step, module, use, state, is_callee)

    def _follow_operation(self, step: _Step, module: Module, use: Use, state: State, is_callee: bool) -> None:
        operation = use.operation
        if isinstance(operation, Assignment):
            self._follow_store(step, module, operation.target, state)
        elif isinstance(operation, Call) and use.argument:
            self._follow_argument(step, module, operation, use.argument, state)
        elif isinstance(operation, Call) and not is_callee:
            step.successors.append(Node(module, operation.result, state))
        elif isinstance(operation, Call) and state.form is Form.WRAPS:
            for target in (Reference(operation.result), *(argument.value for argument in operation.arguments)):
                self._follow_store(step, module, target, state._replace(form=Form.OBJECT))

    @staticmethod
    def _format_scope(module: Module, scope: str) -> str:
        return f"{module.name}.{scope.partition('.<locals>')[0]}".removesuffix(".")

    def _follow_store(self, step: _Step, module: Module, target: Reference, state: State) -> None:
        variable, index = target.variable, self._program.get_index(module)
        attributes = [attribute for attribute in target.attributes if attribute != ITEM_ATTRIBUTE]
        is_member = get_parent_name(variable) in index.flow.classes
        is_imported = variable in index.flow.imported_variables
        if state.is_indirect and (attributes or is_member or is_imported):
            return
        if not attributes:
            step.successors.append(Node(module, variable, state))
        if is_imported:
            modules = self._program.get_resolver(module).modules
            for symbol in self._program.resolve_variable(module, variable, attributes):
                if symbol.kind == "external":
                    self._follow_external_store(step, symbol.name, state)
                elif symbol.kind != "module":
                    step.successors.append(Node(modules[symbol.module], symbol.name, state))
        if attributes or is_member:
            step.successors.append(Node(module, f".{attributes[-1] if attributes else get_last_name(variable)}", state))
        if attributes or is_member or (target.attributes and not is_global_variable(variable)):
            self._record_escape(step, module, state)

    def _follow_external_store(self, step: _Step, name: str, state: State) -> None:
        """Record a store to the variable `name` of another package, as in `library.HANDLERS[key] = function`."""
        package = self._program.installed.resolver.modules.get(get_root_name(name))
        if package:
            self._record_escape(step, package, state)
        elif not classify_external_consumer(name).is_unused:
            self._record_unknown_consumer(step, name, state)

    def _follow_argument(self, step: _Step, module: Module, call: Call, argument: Argument, state: State) -> None:
        callees = self._values.resolve_callees(module, call)
        method = call.callee.attributes[-1] if call.callee.attributes else ""
        if method in INSERTION_METHODS and not any(callee.module for callee in callees):
            container = Reference(call.callee.variable, (*call.callee.attributes[:-1], ITEM_ATTRIBUTE))
            self._follow_store(step, module, container, state)
        elif not callees:
            self._record_escape(step, module, state)
            if call.is_decorator and method not in ("setter", "getter", "deleter"):
                self._record_unknown_consumer(step, self._values.describe_reference(module, call.callee), state)
            elif method and (consumer := self._find_consumer_by_method(method)):
                self._record_unknown_consumer(step, consumer, state)
        for callee in callees:
            self._enter_callee(step, Occurrence(module, Use(argument.value, call, argument), 0), callee, state)

    @cached_property
    def _imported_packages(self) -> list[str]:
        names = {name for facts in self._program.project.facts.values() for name in facts.imported_fullnames}
        return sorted({get_root_name(name) for name in names if not is_standard_name(name)})

    def _find_consumer_by_method(self, method: str) -> str | None:
        """Return a known consumer that is named `method`, in any package that the project imports."""
        usages = (find_known_introspection(f"{package}.{method}") for package in self._imported_packages)
        return next((usage.consumer for usage in usages if usage and usage.reads_types), None)

    def _enter_callee(self, step: _Step, occurrence: Occurrence, callee: Value, state: State) -> None:
        module, call, argument = occurrence.module, occurrence.use.operation, occurrence.use.argument
        assert isinstance(call, Call) and argument
        known_usage = find_known_introspection(callee.fullname)
        if callee.module is None or (known_usage and known_usage.is_introspected):
            self._enter_external(step, module, call, argument, callee, state)
            return
        if state.is_indirect and not self._program.has_reader_marker(callee.module):
            return
        if self.is_dataclass_transform(callee):
            self._record_usage(step, FIELD_INTROSPECTION._replace(consumer=callee.fullname), state)
        if callee.kind == "class":
            self._enter_constructor(step, occurrence, callee, state)
            return
        variables = bind_argument(callee, self._values.get_function(callee), argument)
        step.successors += [Node(callee.module, variable, state) for variable in variables]
        step.call_sites.append(((callee.module, callee.name + RETURN_SUFFIX), (module, call.result)))

    def is_dataclass_transform(self, definition: Value) -> bool:
        assert definition.module
        calls = self._program.get_index(definition.module).decorators.get(definition.name, ())
        names = (self._values.describe_reference(definition.module, call.callee) for call in calls)
        return any(name.endswith("dataclass_transform") for name in names)

    def _enter_constructor(self, step: _Step, occurrence: Occurrence, callee: Value, state: State) -> None:
        assert callee.module and occurrence.use.argument
        initializers = self._values.get_attribute(callee._replace(kind="instance"), "__init__")
        allocators = [value for value in self._values.get_attribute(callee, "__new__") if value.kind == "function"]
        methods = [*initializers, *(allocator._replace(kind="method") for allocator in allocators)]
        for method in methods:
            for expanded in self._values.expand_external(method):
                if expanded.kind in ("method", "function", "partial", "external"):
                    self._enter_callee(step, occurrence, expanded, state)
        if not any(method.module for method in methods):  # as in a dataclass, which stores each argument
            keyword = occurrence.use.argument.keyword
            definitions = callee.module.classes.get(callee.name, ())
            names = [attribute.name for definition in definitions for attribute in definition.facts.attributes]
            position = occurrence.use.argument.position
            for name in [keyword] if keyword else names if position is None else names[position : position + 1]:
                self._follow_store(step, callee.module, Reference(callee.name, (name,)), state)
            self._record_escape(step, callee.module, state)

    def _enter_external(
        self, step: _Step, module: Module, call: Call, argument: Argument, callee: Value, state: State
    ) -> None:
        name = callee.fullname
        if is_bare_dispatch_registration(callee.name, call.positional_count):
            self._record_usage(step, DISPATCH_INTROSPECTION, state)
            return
        usage = classify_external_consumer(name)
        if usage.is_introspected:
            if state.form in (Form.OBJECT, Form.NAMESPACE):
                self._record_usage(step, usage, state)
        elif not usage.is_unused:
            self._record_unknown_consumer(step, usage.consumer, state)
        elif state.form is Form.SIGNATURE and name in ("builtins.str", "builtins.repr"):
            self._record_unknown_consumer(step, self._format_scope(module, call.scope), state)
        elif name == "functools.update_wrapper" and argument is not call.arguments[0]:
            self._follow_store(step, module, call.arguments[0].value, state)
        elif may_retain_argument(name):
            self._record_escape(step, module, state)
        if argument.keyword != "key" and (result_state := follow_standard_call(state, callee.name)):
            step.successors.append(Node(module, call.result, result_state))

    @staticmethod
    def _record_usage(effects: Effects, usage: AnnotationUsage, state: State) -> None:
        effects.observations[FlowObservation(usage, state)] = None

    def _record_unknown_consumer(self, effects: Effects, consumer: str, state: State) -> None:
        if not state.is_indirect:
            self._record_usage(effects, build_unknown_introspection(consumer), state)

    def _record_escape(self, step: _Step, module: Module, state: State) -> None:
        """Record that `module` keeps the object, so that any reader in the same package may get it."""
        if state.is_indirect:
            return
        step.escaped_states.add(state)
        if self._program.is_installed(module) and (package := self._program.installed.find_possible_reader(module)):
            self._record_unknown_consumer(step, package, state)
