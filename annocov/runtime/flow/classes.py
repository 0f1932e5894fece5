"""Follow a class to the code that gets it implicitly: its bases, its metaclass and its own methods."""

from functools import cache

from annocov.runtime.flow.program import Program, Use
from annocov.runtime.flow.references import Occurrence
from annocov.runtime.flow.states import DIRECT_STATE, FlowObservation, Form, Node, State
from annocov.runtime.flow.tracer import Effects, ObjectTracer
from annocov.runtime.flow.values import Value, ValueResolver
from annocov.runtime.known_consumers import (
    FIELD_INTROSPECTION,
    AnnotationUsage,
    classify_external_consumer,
    find_known_introspection,
)
from annocov.semantic.modules import Module

_NAMESPACE_POSITION = 3  # in `__new__(mcs, name, bases, namespace)` and in `__init__`


def _build_effects(usage: AnnotationUsage) -> Effects:
    return Effects({} if usage.is_unused else {FlowObservation(usage, DIRECT_STATE): None})


class ClassTracer:
    def __init__(self, program: Program, values: ValueResolver, tracer: ObjectTracer) -> None:
        self._program = program
        self._values = values
        self._tracer = tracer
        self.get_effects = cache(self._trace_class)
        self._get_ancestor_effects = cache(self._trace_ancestor)
        self._get_inherited_effects = cache(self._trace_inherited_decorators)

    def _trace_class(self, class_value: Value) -> Effects:
        module = class_value.module
        assert module
        if class_value.name not in self._program.get_index(module).flow.classes:  # only a stub defines it
            return Effects()
        calls = self._program.get_index(module).iter_direct_calls(class_value.name)
        instances = (Node(module, call.result, State(is_indirect=True)) for call in calls if not call.is_decorator)
        effects = self._tracer.trace([Node(module, class_value.name), *instances])
        for ancestor in self._expand_ancestors(class_value):
            effects.update(self._get_ancestor_effects(ancestor))
            if ancestor.module and ancestor != class_value:
                effects.update(self._get_inherited_effects(ancestor.module, ancestor.name))
        return effects

    def _expand_ancestors(self, class_value: Value) -> list[Value]:
        """Return `class_value` and its bases, including those in installed source."""
        ancestors = list(self._values.get_ancestors(class_value))
        for ancestor in ancestors:  # grows with the bases of each installed class
            for expanded in self._expand_class(ancestor):
                ancestors += [base for base in self._values.get_ancestors(expanded) if base not in ancestors]
        return [ancestor for ancestor in ancestors if ancestor in self._expand_class(ancestor)]

    def _expand_class(self, value: Value) -> list[Value]:
        values = self._values.expand_external(value)
        classes = [expanded for expanded in values if expanded.kind == "class"]
        return classes or [expanded for expanded in values if expanded.kind == "external"] or [value]

    def _trace_known_class(self, class_value: Value) -> Effects | None:
        """Return the effects of a base or metaclass that has no source or is in the table of known consumers."""
        if class_value.module is None:
            return _build_effects(classify_external_consumer(class_value.fullname))
        usage = find_known_introspection(class_value.fullname)
        return _build_effects(usage) if usage and usage.is_introspected else None

    def _trace_ancestor(self, ancestor: Value) -> Effects:
        """Return what the methods and the metaclass of `ancestor` do with any class that inherits from it."""
        if effects := self._trace_known_class(ancestor):
            return effects
        module = ancestor.module
        assert module
        index = self._program.get_index(module)
        effects = self._trace_receivers(ancestor, "__init_subclass__")
        if metaclass := index.flow.classes[ancestor.name].metaclass:
            for value in self._values.evaluate_classes(module, metaclass):
                for metaclass_ancestor in self._expand_ancestors(value):
                    effects.update(self._trace_metaclass(metaclass_ancestor))
        return effects

    def _trace_receivers(self, owner: Value, hook: str, nodes: tuple[Node, ...] = ()) -> Effects:
        """Trace `nodes` and the first parameter of each method of `owner`. Only the method `hook` gets it directly."""
        assert owner.module
        receivers = self._program.get_index(owner.module).receivers.get(owner.name, {})
        starts = [Node(owner.module, variable, State(is_indirect=name != hook)) for name, variable in receivers.items()]
        return self._tracer.trace([*nodes, *starts])

    def _trace_metaclass(self, metaclass: Value) -> Effects:
        if effects := self._trace_known_class(metaclass):
            return effects
        module = metaclass.module
        assert module
        functions, nodes = self._program.get_index(module).flow.functions, []
        for name in (f"{metaclass.name}.__new__", f"{metaclass.name}.__init__"):
            if function := functions.get(name):
                parameters = function.positional[_NAMESPACE_POSITION:][:1] or function.variadic[:1]
                nodes += [
                    Node(module, f"{name}.<locals>.{parameter}", State(Form.NAMESPACE)) for parameter in parameters
                ]
        effects = self._trace_receivers(metaclass, "__init__", tuple(nodes))
        if self._tracer.is_dataclass_transform(metaclass):
            effects.update(_build_effects(FIELD_INTROSPECTION._replace(consumer=metaclass.fullname)))
        return effects

    def _trace_inherited_decorators(self, module: Module, name: str) -> Effects:
        """Return the effects of the decorators of the class `name` that extend to the fields of its subclasses."""
        calls = self._program.get_index(module).decorators.get(name, ())
        uses = (Use(call.arguments[0].value, call, call.arguments[0]) for call in calls)
        observations = self._tracer.trace(occurrences=(Occurrence(module, use, 0) for use in uses)).observations
        return Effects(
            {
                FlowObservation(usage._replace(includes_methods=False), state): None
                for usage, state in observations
                if not state.is_member and (usage.includes_bases or usage.consumer.endswith("dataclass_transform"))
            }
        )
