"""References to the project's annotations and functions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from annocov.scan.facts import FunctionFacts, LocatedExpression, ModuleFacts, Signature, Slot, VariableFacts


@dataclass(frozen=True)
class AnnotationRef:
    """An annotation and its location. `symbol` is the enclosing function, or a variable if `slot` is empty."""

    path: str
    symbol: str
    slot: str
    located: LocatedExpression


class FunctionRef(NamedTuple):
    """A function definition with its path and signature."""

    path: str
    definition: FunctionFacts
    signature: Signature

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def return_annotation(self) -> AnnotationRef | None:
        return self.get_annotation(self.signature.slots[-1])

    def get_annotation(self, slot: Slot | None) -> AnnotationRef | None:
        if slot is None or slot.annotation is None:
            return None
        return AnnotationRef(self.path, self.name, slot.name, slot.annotation)

    def list_annotations(self) -> list[AnnotationRef]:
        annotations = self.signature.all_annotations
        return [AnnotationRef(self.path, self.name, slot, located) for slot, located in annotations.items()]

    def find_parameter(self, name: str) -> Slot | None:
        return next((slot for slot in self.signature.slots[:-1] if slot.name.lstrip("*") == name), None)

    def map_argument(self, position: int, keyword: str) -> Slot | None:
        """Return the parameter that receives `keyword`, or else `position` (1-based, excluding `self`)."""
        parameters = self.signature.slots[:-1]
        if keyword:
            kwargs = (slot for slot in parameters if slot.name.startswith("**"))
            return self.find_parameter(keyword) or next(kwargs, None)
        for index, slot in enumerate(parameters if position > 0 else (), 1):
            if index == position or slot.name.startswith("*"):
                return slot
        return None


def get_variable_annotation(path: str, variable: VariableFacts) -> AnnotationRef | None:
    """Return the annotation of `variable`, or None for a local. An attribute declared in a method uses its name."""
    function = variable.scope.removesuffix(".<locals>.")
    if function == variable.scope:
        return AnnotationRef(path, variable.scope + variable.name, "", variable.annotation)
    return AnnotationRef(path, function, variable.name, variable.annotation) if "." in variable.name else None


def iter_annotations(path: str, facts: ModuleFacts) -> Iterator[AnnotationRef]:
    """Yield the annotations in `facts`, except those of locals and of functions that type checkers skip."""
    for definition in facts.functions:
        if any(definition.annotations) and not definition.is_runtime_only:
            yield from FunctionRef(path, definition, facts.get_signature(definition)).list_annotations()
    yield from filter(None, (get_variable_annotation(path, variable) for variable in facts.variables))
