"""Detect names that are shadowed at a def, and imports that would conflict with existing names."""

import builtins
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache

from annocov.dotted_names import get_last_name
from annocov.draft.writing.fullnames import FullnameResolver
from annocov.draft.writing.models import (
    FUTURE_IMPORT,
    RUNTIME_IMPORT_MODULES,
    TYPE_CHECKING_IMPORT,
    AnnotationSite,
    ImportSpec,
)
from annocov.project import Project
from annocov.runtime.modules import LOCALS_SEPARATOR
from annocov.scan.queries.facts import BODY_FACTS_JOB
from annocov.semantic.module_finder import is_stdlib
from annocov.semantic.modules import Module, get_enclosing_scope

# Matches wherever a function binds the name, and rarely elsewhere, which avoids most full parses.
_BINDING_PATTERN = r"""
    \b(?:as|del)\b [^\n]* \b{name}\b
  | \n [ \t]* case\b [\s\S]*? \b{name}\b
  | \b{name}\b (?: [ \t]*: | [\w\s,.*()\[\]]*? (?: [-+*/|&]?=(?!=) | \bin\b ) )
"""


class NameConflictChecker:
    def __init__(self, project: Project, fullnames: FullnameResolver) -> None:
        self._project = project
        self._resolver = project.resolver
        self._fullnames = fullnames
        self._get_scopes = lru_cache(1)(self._collect_scopes)  # files are written one by one
        self._is_local = cache(self._check_local)
        self._has_unknown_star = cache(self._check_unknown_star)
        self.is_available = cache(self._check_available)

    def is_shadowed(self, path: str, definition: AnnotationSite, name: str) -> bool:
        """Return whether an enclosing class or function shadows `name` in the annotations of `definition`."""
        scopes = self._get_scopes(path)
        if name in definition.type_parameters:
            return True
        scope = innermost = get_enclosing_scope(definition.name)
        while scope:
            scope_name = scope.removesuffix(LOCALS_SEPARATOR).removesuffix(".")
            is_function = scope.endswith(LOCALS_SEPARATOR)
            if (is_function or scope == innermost) and name in scopes.get(scope, ()):
                return True
            if name in scopes.get(scope_name, ()) or (is_function and self._is_local(path, scope_name, name)):
                return True
            scope = get_enclosing_scope(scope_name)
        return False

    def _collect_scopes(self, path: str) -> dict[str, set[str]]:
        """Return the names in each scope of `path`, such as `A.`. The key `A` has the type parameters of `A`."""
        facts = self._project.facts[path]
        scopes: dict[str, set[str]] = defaultdict(set)
        for name in (*(function.name for function in facts.functions), *(binding.name for binding in facts.bindings)):
            scopes[get_enclosing_scope(name)].add(get_last_name(name))
        for cls in facts.classes:
            scopes[f"{cls.name}."].update(attr.name for attr in cls.attributes if attr.method_line is None)
            scopes[cls.name].update(facts.get_class_header(cls).type_parameters)
        for function in facts.functions:
            parameters = [slot.lstrip("*") for slot in function.slots]
            scopes[function.name + LOCALS_SEPARATOR].update(parameters, filter(None, [function.self_name]))
            scopes[function.name].update(facts.get_signature(function).type_parameters)
        return scopes

    def _check_local(self, path: str, function: str, name: str) -> bool:
        project, lines = self._project, self._project.get_line_index(path)
        pattern = re.compile(_BINDING_PATTERN.format(name=name), re.VERBOSE)
        matches = [
            func
            for func in project.facts[path].functions
            if func.name == function and pattern.search(lines.text, func.offset, lines.get_offset(func.last_line + 1))
        ]
        if not matches:
            return False
        bodies, _ = project.runner.run_job(BODY_FACTS_JOB, project.tree, [path])
        return path not in bodies or any(name in bodies[path].local_names[func.offset] for func in matches)

    def _check_available(self, path: str, spec: ImportSpec) -> bool:
        """Return whether adding `spec` to `path` changes no name there or in a star importer."""
        module, name = self._resolver.modules_by_path[path], spec.bound_name
        if hasattr(builtins, name) or self._has_conflict(module, path, spec):
            return False
        if name.startswith("_"):
            return True
        importers = [
            (importer, file) for importer in self._find_star_importers(module) for file in importer.facts_by_path
        ]
        if any(self._has_conflict(importer, file, spec) for importer, file in importers):
            return False
        if spec in (TYPE_CHECKING_IMPORT, FUTURE_IMPORT):  # these mean the same wherever they come from
            return True
        # Only a runtime import can override a name that an importer has from another module.
        affected_paths = [file for _, file in importers] if spec.module in RUNTIME_IMPORT_MODULES else []
        return not any(map(self._has_unknown_star, (path, *affected_paths)))

    def _has_conflict(self, module: Module, path: str, spec: ImportSpec) -> bool:
        """Return whether the name that `spec` binds has another meaning in `path`."""
        name = spec.bound_name
        if name in module.facts_by_path[path].runtime_only_names or f"{module.name}.{name}" in self._resolver.modules:
            return True
        if not self._fullnames.find_bindings(path, name):
            return False
        source = spec.module if spec.member or spec.alias else name
        return self._fullnames.resolve_name(path, name) != self._fullnames.resolve_member(source, spec.member)

    def has_dynamic_dunder_all(self, path: str) -> bool:
        """Return whether a new public name may end up in the `__all__` of `path`, as with `__all__ = dir()`."""
        return self._project.facts[path].has_dynamic_all

    def _iter_star_sources(self, module: Module) -> Iterator[str]:
        return iter(module.bindings.star_sources)

    def _check_unknown_star(self, path: str) -> bool:
        """Return whether a star import in `path` may bind unknown names."""
        pending, seen = list(self._iter_star_sources(self._resolver.modules_by_path[path])), set()
        while pending:
            name = pending.pop()
            source = self._resolver.modules.get(name)
            if source is None and not is_stdlib(name):
                return True
            if source and name not in seen and not source.has_static_all:
                seen.add(name)
                pending += self._iter_star_sources(source)
        return False

    @cached_property
    def _direct_star_importers(self) -> dict[str, list[Module]]:
        importers = defaultdict(list)
        for module in self._resolver.modules.values():
            for source in self._iter_star_sources(module):
                importers[source].append(module)
        return importers

    def _find_star_importers(self, module: Module) -> list[Module]:
        """Return the modules that would receive a new public name of `module`."""
        modules = [module]
        for source in modules:
            if not source.has_static_all:
                importers = self._direct_star_importers.get(source.name, ())
                modules += [importer for importer in dict.fromkeys(importers) if importer not in modules]
        return modules[1:]
