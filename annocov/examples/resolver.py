"""Resolve the project definitions that an example uses or that an error refers to."""

import re
from collections.abc import Iterator
from functools import lru_cache

from annocov.checker.diagnostics import Callee
from annocov.checker.environment import PythonEnvironment
from annocov.dotted_names import get_last_name, get_parent_name, get_root_name
from annocov.examples import def_use
from annocov.examples.filters.typedness import has_untyped_decorator, resolve_decorators
from annocov.examples.generate.rename_table import restore_original_names
from annocov.examples.import_table import ImportTable
from annocov.examples.units import CheckUnit, ExampleDiagnostic
from annocov.findings import Definition
from annocov.scan.facts import FunctionFacts
from annocov.semantic.module_finder import is_stdlib
from annocov.semantic.resolver import NameResolver, Symbol

_DOTTED_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*(?:\.\w+)*")


class ExampleResolver:
    def __init__(self, name_resolver: NameResolver, environment: PythonEnvironment) -> None:
        self.name_resolver = name_resolver
        self.environment = environment
        self._references: dict[CheckUnit, list[Symbol]] = {}
        self._get_imports = lru_cache(1)(lambda unit: ImportTable(unit.render_source()))  # errors are grouped by unit

    def resolve_references(self, unit: CheckUnit) -> list[Symbol]:
        """Return the symbols that the dotted names in `unit` refer to."""
        if unit not in self._references:
            imports = self._get_imports(unit)
            symbols: list[Symbol] = []
            for dotted_name in dict.fromkeys(_DOTTED_NAME.findall(unit.example_module.code)):
                for name in imports.resolve_fullnames(dotted_name):
                    symbols += self.name_resolver.resolve_fullname(restore_original_names(name))
            self._references[unit] = symbols + [Symbol("external", "", star) for star in imports.star_modules]
        return self._references[unit]

    def find_accessed_modules(self, unit: CheckUnit, error: ExampleDiagnostic) -> set[str]:
        """Return the project modules in which the line of `error` looks up the missing attribute."""
        imports, name = self._get_imports(unit), error.diagnostic.missing_name
        fullnames = [fullname for fullname in imports.fullnames.values() if fullname.endswith(f".{name}")]
        for dotted_name in _DOTTED_NAME.findall(unit.example_module.get_code_line(error.line_index)):
            fullnames += imports.resolve_fullnames(dotted_name)
        parents = [f"{fullname}.".partition(f".{name}.")[0] for fullname in fullnames if f".{name}." in f"{fullname}."]
        symbols = [symbol for parent in parents for symbol in self.name_resolver.resolve_fullname(parent)]
        return {symbol.module for symbol in symbols if symbol.kind == "module"}

    def trace_value_sources(self, unit: CheckUnit, line_index: int) -> list[Symbol]:
        """Return the symbols that the statement at `line_index` uses, directly or through earlier bindings."""
        imports, lines = self._get_imports(unit), unit.example_module.code.split("\n")
        start, end = imports.find_statement_range(len(unit.header) + line_index)
        start, end = start - len(unit.header), end - len(unit.header)
        used = set[str]().union(
            *def_use.trace_source_names(def_use.extract_dotted_names("\n".join(lines[start:end])), lines[:start])
        )
        fullnames = (
            restore_original_names(fullname) for name in sorted(used) for fullname in imports.resolve_fullnames(name)
        )
        return [symbol for fullname in fullnames for symbol in self._resolve_prefixes(fullname)]

    def _resolve_prefixes(self, dotted_name: str) -> Iterator[Symbol]:
        """Yield the symbols that `dotted_name` and each of its prefixes refer to."""
        while dotted_name:
            yield from self.name_resolver.resolve_fullname(dotted_name)
            dotted_name = get_parent_name(dotted_name)

    def find_callee_functions(self, unit: CheckUnit, callee: Callee) -> list[tuple[str, FunctionFacts]]:
        """Return the path and facts of each variant of the project function or constructor that `callee` names."""
        symbol = self._resolve_callee(unit, callee)
        for method in [callee.name] if callee.class_name else ["", "__init__", "__new__"]:
            if symbol and (functions := self.name_resolver.find_functions(symbol, method)):
                return functions
        return []

    def find_callee_definition(self, unit: CheckUnit, callee: Callee) -> Definition | None:
        """Return the project definition of `callee`, if it is unambiguous."""
        for path, function in self.find_callee_functions(unit, callee):
            return Definition(path, function.line, function.name)
        symbol = None if callee.class_name else self._resolve_callee(unit, callee)
        if symbol and (classes := self.name_resolver.get_class_definitions(symbol)):
            path, cls = classes[-1]
            return Definition(path, cls.line, symbol.name)
        return None

    def may_have_generated_constructor(self, unit: CheckUnit, callee: Callee) -> bool:
        """Return whether `callee` is a class with no visible constructor and an untyped decorator that may add one."""
        symbol = None if callee.class_name else self._resolve_callee(unit, callee)
        if symbol is None or any(self.name_resolver.find_functions(symbol, name) for name in ("__init__", "__new__")):
            return False
        decorators = resolve_decorators(self.name_resolver, symbol)
        packages = {get_root_name(decorator.name) for decorator in decorators if decorator.kind == "external"}
        is_uninstalled = any(not (is_stdlib(name) or name in self.environment.top_level_modules) for name in packages)
        return is_uninstalled or has_untyped_decorator(self.name_resolver, symbol)

    def _resolve_callee(self, unit: CheckUnit, callee: Callee) -> Symbol | None:
        """Return the project function or class that `callee` names, or None unless there is exactly one."""
        name = callee.class_name or callee.name
        if name in unit.example_module.defined_names:
            return None
        candidates = {
            symbol for symbol in self.resolve_references(unit) if symbol.module and get_last_name(symbol.name) == name
        }
        if callee.class_name and not candidates:  # the example never names the class, so search the project
            modules = self.name_resolver.modules.values()
            candidates = {Symbol("class", module.name, name) for module in modules if name in module.classes}
        return candidates.pop() if len(candidates) == 1 else None
