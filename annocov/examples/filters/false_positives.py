"""Separate real errors in examples from those caused by the limits of static analysis."""

import re
from datetime import datetime
from typing import NamedTuple

from annocov.checker import codes
from annocov.dotted_names import get_root_name
from annocov.examples.filters.dynamic_attributes import DynamicAttributeAnalyzer
from annocov.examples.filters.typedness import is_attribute_inferred, is_only_untyped_code, may_be_typed
from annocov.examples.filters.typos import is_placeholder_name, is_typo
from annocov.examples.generate.header import find_star_imports
from annocov.examples.generate.rename_table import restore_original_names
from annocov.examples.resolver import ExampleResolver
from annocov.examples.units import CheckUnit, ExampleDiagnostic
from annocov.semantic.module_finder import is_stdlib

_CALLED_NAME = re.compile(r"(?<![\w.])(\w+)\(")
_UNCALLED_NAME = re.compile(r"\b\w+\b(?!\()")
_ITEM_OR_METHOD = re.compile(r"\s*(?P<name>\w+)(?:\[|\.(?P<method>\w+)\()")


class FilteredErrors(NamedTuple):
    errors: list[ExampleDiagnostic]
    incomplete_examples: set[int]  # the examples that are not fully checked
    deferred_errors: list[ExampleDiagnostic]  # suppressed only while the code involved is untyped


def _is_container_insert(unit: CheckUnit, error: ExampleDiagnostic) -> bool:
    """Return whether `error` is about an item added to an initially empty container, as `seen.append(None)`."""
    match = _ITEM_OR_METHOD.match(restore_original_names(unit.example_module.get_code_line(error.line_index)))
    if match is None or match["name"] not in unit.example_module.empty_containers:
        return False
    callee = error.diagnostic.callee
    if match["method"]:
        return callee is not None and callee.name == match["method"] and error.code in codes.VALUE_TYPE_CODES
    return error.code in codes.CONTAINER_ITEM_CODES


def _is_free_name(unit: CheckUnit, name: str) -> bool:
    return any(name == free_name for free_name, _ in unit.example_module.free_names)


def _may_refer_to_member(unit: CheckUnit, error: ExampleDiagnostic) -> bool:
    """Return whether an unimported name such as `pprint` or `datetime` may mean the module's same-name member."""
    line, diagnostic = unit.example_module.get_code_line(error.line_index), error.diagnostic
    if diagnostic.is_module_call:
        return any(_is_free_name(unit, name) for name in _CALLED_NAME.findall(line))
    name = diagnostic.missing_name or ""
    return f"datetime.{name}" in line and _is_free_name(unit, "datetime") and hasattr(datetime, name)


def _is_mypy_limitation(unit: CheckUnit, error: ExampleDiagnostic) -> bool:
    diagnostic = error.diagnostic
    if diagnostic.is_optional_mismatch and unit.example_module.lines[error.line_index].precedes_output:
        return True  # None would have raised before the output
    if diagnostic.is_variable_as_type and unit.example_module.get_code_line(error.line_index).lstrip().startswith(
        "class "
    ):
        return True
    if diagnostic.has_list_or_tuple_type and unit.example_module.has_list_multiplication:
        return True
    return diagnostic.is_known_limitation or (diagnostic.has_join_type and unit.example_module.has_mixed_items)


class FalsePositiveFilter:
    def __init__(
        self,
        resolver: ExampleResolver,
        analyzer: DynamicAttributeAnalyzer,
        dynamic_modules: frozenset[str],
        allowed_undefined: frozenset[str],
    ) -> None:
        self._allowed_undefined = allowed_undefined
        self._analyzer = analyzer
        self._resolver = resolver
        self._dynamic_modules = dynamic_modules

    def filter_errors(self, unit: CheckUnit, errors: list[ExampleDiagnostic]) -> FilteredErrors:
        lines = unit.example_module.lines
        templates = {
            error.line_index
            for error in errors
            if error.diagnostic.missing_name in lines[error.line_index].format_fields
        }
        patches = {error.line_index for error in errors if error.code == codes.METHOD_ASSIGN}
        result = FilteredErrors([], set(), [])
        for error in errors:
            is_patch = error.line_index in patches and error.code in (codes.METHOD_ASSIGN, codes.ASSIGNMENT)
            if error.line_index in templates or is_patch or self._is_uncheckable(unit, error):
                result.incomplete_examples.add(lines[error.line_index].example_index)
            elif self._should_defer(unit, error):
                result.incomplete_examples.add(lines[error.line_index].example_index)
                result.deferred_errors.append(error)
            elif error.code not in codes.MODULE_ONLY_CODES and not _is_container_insert(unit, error):
                result.errors.append(error)
        return result

    def _is_uncheckable(self, unit: CheckUnit, error: ExampleDiagnostic) -> bool:
        diagnostic = error.diagnostic
        if error.code == codes.NAME_DEFINED:
            return self._may_be_undefined(unit, error)
        if diagnostic.has_ellipsis_value or _is_mypy_limitation(unit, error):
            return True
        if diagnostic.missing_module and diagnostic.missing_module in self._analyzer.extension_modules:
            return True
        if _may_refer_to_member(unit, error):
            return True
        if diagnostic.is_missing_module_attribute:
            modules = self._resolver.find_accessed_modules(unit, error)
            return any(self._may_have_member(unit, module, diagnostic.missing_name or "") for module in modules)
        return (
            error.code in unit.example_module.lines[error.line_index].unchecked_codes
            and not diagnostic.is_unexpected_keyword
        )

    def _should_defer(self, unit: CheckUnit, error: ExampleDiagnostic) -> bool:
        if error.code == codes.NAME_DEFINED:
            return False
        return self._is_inference_error(unit, error) or self._is_unrelated_mismatch(unit, error)

    def _is_unrelated_mismatch(self, unit: CheckUnit, error: ExampleDiagnostic) -> bool:
        """Return whether `error` is a mismatch unrelated to project annotations, on a line that output shows to run."""
        diagnostic, resolver = error.diagnostic, self._resolver
        if error.code not in codes.TYPE_MISMATCH_CODES or diagnostic.is_unexpected_keyword:
            return False
        has_run = unit.example_module.lines[error.line_index].precedes_output
        if not (has_run or diagnostic.has_none_operand):
            return False
        sources = resolver.trace_value_sources(unit, error.line_index)
        if diagnostic.has_none_operand and is_only_untyped_code(resolver.name_resolver, sources):
            return True  # such as `default = None`, which is assigned later
        is_non_stdlib = any(symbol.module or not is_stdlib(get_root_name(symbol.name)) for symbol in sources)
        return has_run and is_non_stdlib and not any(may_be_typed(resolver.name_resolver, symbol) for symbol in sources)

    def _may_be_undefined(self, unit: CheckUnit, error: ExampleDiagnostic) -> bool:
        """Return whether the undefined name in `error` is supplied by the module at run time, or by the reader."""
        name, example, module = error.diagnostic.missing_name or "", unit.example_module, unit.module
        if (module and module.name in self._dynamic_modules) or is_placeholder_name(name, example, module):
            return True
        if any(self._is_star_exported(star, name) for star in find_star_imports(example)):
            return True
        is_allowed = name in self._allowed_undefined or error.code in example.lines[error.line_index].unchecked_codes
        return is_allowed and not is_typo(name, example, module)

    def _is_star_exported(self, star: str, name: str) -> bool:
        """Return whether module `star` may export `name`. mypy cannot follow an `__all__` built from other modules."""
        return star in self._dynamic_modules or name in self._resolver.name_resolver.exports.get_star_exports(star)

    def _may_have_member(self, unit: CheckUnit, module: str, name: str) -> bool:
        """Return whether `module` may have `name`. A submodule counts in its docstrings, or if imports are omitted."""
        if module in self._dynamic_modules or self._analyzer.has_star_imported_submodule(module, name):
            return True
        if f"{module}.{name}" in self._analyzer.extension_modules:
            return True
        if self._analyzer.is_module_patched(module) and not self._analyzer.is_attribute_typo(
            name, unit.example_module.code
        ):
            return True
        is_documented = unit.module and f"{unit.module.name}.".startswith(f"{module}.{name}.")
        is_unimported = _is_free_name(unit, get_root_name(module))
        return f"{module}.{name}" in self._resolver.name_resolver.modules and bool(is_documented or is_unimported)

    def _is_inference_error(self, unit: CheckUnit, error: ExampleDiagnostic) -> bool:
        """Return whether `error` depends on what mypy infers about the project's untyped code."""
        diagnostic = error.diagnostic
        if diagnostic.overridden_class:
            attribute = unit.example_module.get_code_line(error.line_index).partition("=")[0].strip()
            return is_attribute_inferred(self._resolver.name_resolver, diagnostic.overridden_class, attribute)
        if diagnostic.read_only_property:
            return self._analyzer.has_setter(diagnostic.read_only_property)
        if abstract := diagnostic.abstract_method:
            return self._analyzer.can_instantiate(abstract.class_name or "", abstract.name)
        if diagnostic.is_missing_function_attribute and (name := diagnostic.missing_name):
            return self._analyzer.is_attribute_assigned(name, unit.example_module.code)
        if diagnostic.missing_name in unit.example_module.added_attributes:
            return True
        if (class_name := diagnostic.receiver_class) and (name := diagnostic.missing_name):
            if class_name in unit.example_module.defined_names:
                return not self._analyzer.is_attribute_typo(name, unit.example_module.code)
            return self._analyzer.may_have_attribute(class_name, name, unit.example_module.code)
        if error.code in codes.CALL_CODES | {codes.OPERATOR} and self._uses_decorated_class(unit, error):
            return True
        if diagnostic.callee and error.code in codes.ARITY_CODES:
            return self._resolver.may_have_generated_constructor(unit, diagnostic.callee)
        return False

    def _uses_decorated_class(self, unit: CheckUnit, error: ExampleDiagnostic) -> bool:
        """Return whether the line uses, without a call, a class that a decorator may have replaced with an instance."""
        line = unit.example_module.get_code_line(error.line_index)
        return any(map(self._analyzer.has_untyped_decorator, _UNCALLED_NAME.findall(line)))
