"""Decide whether the code with a mypy error would raise an exception. Only positive evidence counts."""

import builtins
import re
from collections import defaultdict
from functools import cached_property

from annocov.checker import codes
from annocov.checker.diagnostics import Callee, ErrorKind, TypeMismatch
from annocov.checker.messages import parse_mismatch
from annocov.dotted_names import get_last_name, get_root_name
from annocov.examples import def_use
from annocov.examples.filters.typedness import may_be_typed
from annocov.examples.resolver import ExampleResolver
from annocov.examples.units import CheckUnit, ExampleDiagnostic
from annocov.semantic.module_finder import is_stdlib
from annocov.semantic.resolver import Symbol

# A value of one of these types is seldom an instance of a subclass that supports more.
_SCALAR_TYPES = frozenset({"bool", "bytes", "complex", "float", "int", "str"})
_CONCRETE_TYPES = _SCALAR_TYPES | {"Coroutine", "dict", "frozenset", "list", "range", "set", "tuple"}
_DEFAULT_SUBCLASS_HOOK = Callee("__init_subclass__", "object")  # mypy also assumes it for a base class that is `Any`
_SIGNATURE_PRESERVING_DECORATORS = frozenset({"abstractmethod", "classmethod", "staticmethod"})


def _get_class_name(type_text: str) -> str:
    """Return the unqualified class of `type_text`, or the class itself for `type[C]`."""
    return get_last_name(type_text.removeprefix("type[").partition("[")[0].rstrip("]"))


class RuntimeFailureAnalyzer:
    def __init__(self, resolver: ExampleResolver) -> None:
        self._resolver = resolver
        self._names = resolver.name_resolver

    def would_raise(self, unit: CheckUnit, error: ExampleDiagnostic) -> bool:
        diagnostic, mismatch = error.diagnostic, parse_mismatch(error.diagnostic)
        if error.code in codes.RUNTIME_FAILURE_CODES:
            return not _is_declared_global(unit, diagnostic.missing_name)
        if error.code in codes.IMPORT_CODES:
            package = get_root_name(diagnostic.missing_module or "")
            return error.code == codes.IMPORT_NOT_FOUND or package not in self._resolver.environment.top_level_modules
        if mismatch.kind in (ErrorKind.MISSING_ATTRIBUTE, ErrorKind.MISSING_MODULE_ATTRIBUTE):
            return not _is_assigned(unit, error, mismatch.name) and self._is_attribute_missing(unit, error, mismatch)
        if diagnostic.is_signature_mismatch and diagnostic.callee != _DEFAULT_SUBCLASS_HOOK:
            return self._is_signature_exact(unit, error) or not _is_shown_to_run(unit, error)
        if diagnostic.abstract_method or diagnostic.read_only_property or diagnostic.is_module_call:
            return not _is_shown_to_run(unit, error)
        if mismatch.is_union:
            return False
        if mismatch.kind is ErrorKind.UNSUPPORTED_OPERAND:
            return self._has_exact_types(unit, error, mismatch.actual, mismatch.expected or mismatch.actual)
        if diagnostic.callee and self._is_stdlib_function(unit, diagnostic.callee):
            return self._has_exact_types(unit, error, mismatch.actual)
        return False

    def _is_signature_exact(self, unit: CheckUnit, error: ExampleDiagnostic) -> bool:
        """Return whether the line of `error` calls a function whose parameters mypy reads from the code that runs."""
        callee, example = error.diagnostic.callee, unit.example_module
        if not (callee and re.search(rf"\b{callee.name}\(", example.get_code_line(error.line_index))):
            return False
        if self._is_stdlib_function(unit, callee):
            return True
        return any(
            not path.endswith(".pyi")
            and _SIGNATURE_PRESERVING_DECORATORS.issuperset(map(get_last_name, function.decorators))
            for path, function in self._resolver.find_callee_functions(unit, callee)
        )

    def _is_stdlib_function(self, unit: CheckUnit, callee: Callee) -> bool:
        """Return whether `callee` is in the standard library. A container's method accepts items of any type."""
        if callee.class_name:
            return callee.class_name in _SCALAR_TYPES
        if callee.name in unit.example_module.defined_names:
            return False
        symbols = [
            symbol for symbol in self._resolver.resolve_references(unit) if get_last_name(symbol.name) == callee.name
        ]
        if not symbols:
            return hasattr(builtins, callee.name)
        return all(symbol.kind == "external" and is_stdlib(symbol.name) for symbol in symbols)

    def _has_exact_types(self, unit: CheckUnit, error: ExampleDiagnostic, *type_texts: str) -> bool:
        """Return whether `type_texts` are concrete, and not from an annotation that later output contradicts."""
        if not _CONCRETE_TYPES.issuperset(type_text.partition("[")[0] for type_text in type_texts):
            return False
        if not _is_shown_to_run(unit, error):
            return True
        names = def_use.extract_dotted_names(unit.example_module.get_code_line(error.line_index))
        return names.isdisjoint(unit.example_module.defined_names) and not any(
            may_be_typed(self._names, symbol) for symbol in self._resolver.trace_value_sources(unit, error.line_index)
        )

    def _is_attribute_missing(self, unit: CheckUnit, error: ExampleDiagnostic, mismatch: TypeMismatch) -> bool:
        if mismatch.kind is ErrorKind.MISSING_MODULE_ATTRIBUTE:
            # The source may bind a name that its stub omits.
            modules = (self._names.modules[name] for name in self._resolver.find_accessed_modules(unit, error))
            return not any(mismatch.name in module.bindings for module in modules)
        type_texts = set(mismatch.actual.split(" | ")) - {"None"} if mismatch.is_union else {mismatch.actual}
        return all(self._lacks_attribute(unit, error, type_text, mismatch.name) for type_text in type_texts)

    def _lacks_attribute(self, unit: CheckUnit, error: ExampleDiagnostic, type_text: str, name: str) -> bool:
        """Return whether a value of `type_text` lacks the attribute `name`, even as an instance of a subclass."""
        class_name, definers = _get_class_name(type_text), self._classes_by_member.get(name, [])
        if any(get_last_name(base.name) == class_name for cls in definers for base in self._names.get_mro(cls)):
            return False
        if class_name in _CONCRETE_TYPES:
            return self._has_exact_types(unit, error, class_name)
        if classes := self._names.classes_by_name.get(class_name):
            mro = [base for cls in classes for base in self._names.get_mro(cls)]
            is_protocol = any(base.is_typing_name("Protocol") for base in mro)
            return not ((is_protocol and definers) or any(base in definers for base in mro))
        return error.diagnostic.has_name_suggestion or class_name in unit.example_module.defined_names

    @cached_property
    def _classes_by_member(self) -> dict[str, list[Symbol]]:
        """The project's classes that define each method or attribute, in their source or stub."""
        classes = defaultdict(list)
        for module in self._names.modules.values():
            for name, definitions in module.classes.items():
                attributes = {attribute.name for _, facts in definitions for attribute in facts.attributes}
                for member in attributes.union(module.class_members.get(name, ())):
                    classes[member].append(Symbol("class", module.name, name))
        return classes


def _is_declared_global(unit: CheckUnit, name: str | None) -> bool:
    """Return whether a function of `unit` may create the variable `name`, which mypy does not allow."""
    return bool(name and re.search(rf"^\s+global\b[\w ,]*\b{name}\b", unit.example_module.code, re.MULTILINE))


def _is_assigned(unit: CheckUnit, error: ExampleDiagnostic, attribute: str) -> bool:
    """Return whether the line of `error` assigns `attribute`, which creates it."""
    return bool(re.search(rf"\.{attribute}\s*=(?!=)", unit.example_module.get_code_line(error.line_index)))


def _is_shown_to_run(unit: CheckUnit, error: ExampleDiagnostic) -> bool:
    return unit.example_module.lines[error.line_index].is_shown_to_run
