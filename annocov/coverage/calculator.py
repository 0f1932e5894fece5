"""Apply the counting rules that need more than one file: stubs, overloads, `Any` and scopes."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import chain

from annocov.coverage.models import (
    CoverageStatus,
    MeasuredFunction,
    MeasuredVariable,
    select_variables,
)
from annocov.coverage.variables import VariableAnalyzer
from annocov.dotted_names import get_last_name
from annocov.scan.facts import FunctionFacts
from annocov.semantic.any_analysis import AnyAnalyzer, is_any_symbol
from annocov.semantic.modules import Module, get_enclosing_scope
from annocov.semantic.public_api import PublicApi
from annocov.semantic.resolver import NameResolver

_WORD_PATTERN = re.compile(r"\w+")
_CONTAINER_PATTERN = re.compile(r"\b(?:dict|list|tuple|set|Callable|Sequence|Mapping|NDArray)\[[^\[\]]*\]")


def _get_missing_slots(definition: FunctionFacts) -> tuple[str, ...]:
    slots, annotations = definition.slots, definition.annotations
    # Fast paths: most functions are fully annotated or fully unannotated.
    if None not in annotations:
        return ()
    if not any(annotations):
        return slots
    return tuple(slot for slot, annotation in zip(slots, annotations, strict=True) if annotation is None)


@cache
def _extract_outer_names(text: str) -> list[str]:
    """Approximate the union members of the annotation `text`, so that few files need their details decoded."""
    is_union = " | " in text or "Optional[" in text or "Union[" in text or "Annotated[" in text
    return _WORD_PATTERN.findall(_CONTAINER_PATTERN.sub("", text)) if is_union else [get_last_name(text)]


def _get_status(filled_count: int, slot_count: int) -> CoverageStatus:
    if filled_count == slot_count:
        return "complete"
    return "partial" if filled_count else "untyped"


class CoverageCalculator:
    def __init__(self, resolver: NameResolver, public_api: PublicApi, any_analyzer: AnyAnalyzer, strict: bool) -> None:
        self.resolver = resolver
        self.strict = strict
        self.any_analyzer = any_analyzer
        self.public_api = public_api
        self.variable_analyzer = VariableAnalyzer(resolver, public_api)
        self._functions: dict[str, list[MeasuredFunction]] = {}
        self._statuses: dict[Module, dict[str, CoverageStatus]] = {}

    @cached_property
    def _special_names(self) -> set[str]:
        """The unqualified names that may refer to `Any` or `overload`. Other names need not be resolved."""
        aliases: dict[str, set[str]] = {}
        for module in self.resolver.modules.values():
            for facts in module.facts_by_path.values():
                for binding in facts.bindings:
                    for member in binding.union_members:
                        aliases.setdefault(member, set()).add(binding.name)
                    if binding.kind == "alias" or (binding.member and binding.member != binding.name):
                        original = binding.member or get_last_name(binding.target)
                        aliases.setdefault(original, set()).add(get_last_name(binding.name))
        pending = ["Any", "Incomplete", "overload"]
        names = set(pending)
        for name in pending:
            pending += aliases.get(name, set()) - names
            names |= aliases.get(name, set())
        return names

    def _filter_candidates(self, texts: Iterable[str | None]) -> set[str]:
        """Return the annotations or decorators among `texts` that may refer to `Any` or `overload`."""
        return {text for text in set(texts) if text and not self._special_names.isdisjoint(_extract_outer_names(text))}

    def _is_typing_name(self, name: str, module: Module, text: str, definition: FunctionFacts) -> bool:
        symbols = self.resolver.resolve(module, text, get_enclosing_scope(definition.name))
        return any(symbol.is_typing_name(name) or symbol.name == f"builtins.{name}" for symbol in symbols)

    def _iter_counted_functions(self, module: Module, path: str) -> Iterator[FunctionFacts]:
        """Yield the functions in `path`, except overload implementations and those that a stub declares."""
        functions = module.facts_by_path[path].functions
        stubs = [
            module.facts_by_path[stub] for stub in module.get_overriding_stubs(path) if stub in module.facts_by_path
        ]
        declared = {function.name for stub in stubs for function in stub.functions if not function.is_runtime_only}
        candidates = self._filter_candidates(chain.from_iterable([function.decorators for function in functions]))
        overloaded = set()
        for definition in functions:
            if definition.is_runtime_only or definition.name in declared:
                continue
            if candidates and any(
                self._is_typing_name("overload", module, name, definition)
                for name in candidates.intersection(definition.decorators)
            ):
                overloaded.add(definition.name)
            elif definition.name in overloaded:
                overloaded.remove(definition.name)
                continue
            yield definition

    def measure_functions(self, path: str) -> list[MeasuredFunction]:
        if path not in self._functions:
            self._functions[path] = list(self._iter_measured(path))
        return self._functions[path]

    def _iter_measured(self, path: str) -> Iterator[MeasuredFunction]:
        module = self.resolver.modules_by_path[path]
        functions = module.facts_by_path[path].functions
        candidates = self._filter_candidates(chain.from_iterable([function.annotations for function in functions]))
        for definition in self._iter_counted_functions(module, path):
            missing = _get_missing_slots(definition)
            any_slots = self._find_any_slots(path, definition, candidates) if candidates else ()
            filled = len(definition.slots) - len(missing)
            if self.strict:
                filled -= len(any_slots)
            status = _get_status(filled, len(definition.slots))
            line, name = definition.line, definition.name
            yield MeasuredFunction(
                path, line, name, module.name, self.public_api, status, missing, any_slots, filled, definition
            )

    def _find_any_slots(self, path: str, definition: FunctionFacts, candidates: set[str]) -> tuple[str, ...]:
        if candidates.isdisjoint(definition.annotations):
            return ()
        pairs = enumerate(zip(definition.slots, definition.annotations, strict=True))
        return tuple(
            slot for index, (slot, text) in pairs if text in candidates and self._is_any(path, definition, index)
        )

    def _is_any(self, path: str, definition: FunctionFacts, index: int) -> bool:
        module, text = self.resolver.modules_by_path[path], definition.annotations[index] or ""
        if text.replace(".", "").isidentifier():
            symbols = self.resolver.resolve(module, text, get_enclosing_scope(definition.name))
            if not any(symbol.kind == "value" for symbol in symbols):
                return any(map(is_any_symbol, symbols))
        scope = f"{definition.name}."
        if positions := self.any_analyzer.get_cached_positions(module, text, scope):
            return positions.is_any
        annotation = module.facts_by_path[path].get_signature(definition).slots[index].annotation
        return bool(annotation and self.any_analyzer.compute_positions(module, annotation.expression, scope).is_any)

    def get_function_statuses(self, module: Module) -> dict[str, CoverageStatus]:
        """Return the status of each function in `module`, by name."""
        if module not in self._statuses:
            functions = (function for path in module.facts_by_path for function in self.measure_functions(path))
            self._statuses[module] = {function.name: function.status for function in functions}
        return self._statuses[module]

    def measure_variables(self, path: str) -> list[MeasuredVariable]:
        """Return the attributes and module variables of the file `path`, in every scope."""
        return select_variables(self.variable_analyzer.measure_all(path))
