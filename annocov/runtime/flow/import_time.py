"""Find a consumer that is certain to evaluate a function's annotations while its module is imported."""

from collections.abc import Iterator

from annocov.dotted_names import get_last_name
from annocov.runtime.flow.program import Program
from annocov.runtime.flow.values import ValueResolver, bind_argument
from annocov.runtime.known_consumers import (
    DISPATCH_INTROSPECTION,
    AnnotationEvaluator,
    find_known_evaluator,
    is_bare_dispatch_registration,
)
from annocov.scan.execution.flow_facts import Argument, AttributeRead, Call
from annocov.semantic.modules import Module

_MAX_CALL_DEPTH = 8


class ImportTimeSearch:
    """The converse of `ObjectTracer`: it follows only unconditional calls that have a single callee."""

    def __init__(self, program: Program, values: ValueResolver) -> None:
        self._program = program
        self._values = values

    def iter_evaluators(
        self, module: Module, variable: str, scope: str = "", depth: int = 0
    ) -> Iterator[AnnotationEvaluator]:
        """Yield the evaluators of the function in `variable`, while the function `scope` or else the module runs."""
        index = self._program.get_index(module)
        if depth > _MAX_CALL_DEPTH:
            return
        for use in index.uses.get(variable, ()):
            value, operation, argument = use.value, use.operation, use.argument
            if isinstance(operation, AttributeRead):
                is_certain = operation.scope == scope and not operation.is_conditional
                if is_certain and value.attributes[0] == "__annotations__":
                    yield AnnotationEvaluator(f"{get_last_name(variable)}.__annotations__", evaluates_strings=False)
            elif isinstance(operation, Call) and argument and not value.attributes:
                is_certain = operation.scope == scope and (operation.is_decorator or not operation.is_conditional)
                yield from self._iter_call_evaluators(module, operation, argument, depth) if is_certain else ()

    def _iter_call_evaluators(
        self, module: Module, call: Call, argument: Argument, depth: int
    ) -> Iterator[AnnotationEvaluator]:
        callees = self._values.resolve_callees(module, call)
        if len(callees) != 1:
            return
        [callee] = callees
        if callee.kind == "class":
            initializers = self._values.get_attribute(callee._replace(kind="instance"), "__init__")
            callee = initializers[0] if len(initializers) == 1 else callee
        if is_bare_dispatch_registration(callee.name, call.positional_count):
            yield AnnotationEvaluator(DISPATCH_INTROSPECTION.consumer, evaluates_strings=True)
        elif evaluator := find_known_evaluator(callee.fullname, call.positional_count, call.keywords):
            yield evaluator
        elif callee.module and callee.kind in ("function", "method"):
            variables = bind_argument(callee, self._values.get_function(callee), argument)
            if len(variables) == 1:
                yield from self.iter_evaluators(callee.module, variables[0], callee.name, depth + 1)
