"""Compute which functions, classes and variables are public or exported, and their import names."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from annocov.config import Scope
from annocov.dotted_names import get_parent_name
from annocov.jobs.cache import ProjectCache
from annocov.semantic.indirect_exports import IndirectExportResolver
from annocov.semantic.modules import Module, is_private
from annocov.semantic.resolver import NameResolver, Symbol, SymbolKind

# Maps (module, qualified name) to the dotted name that users import.
ImportNames = dict[tuple[str, str], str]


class _Reachable(NamedTuple):
    """The import names of the functions and classes in a scope, and of its module variables."""

    definitions: ImportNames
    variables: ImportNames


class PublicApi:
    """The public and exported symbols, computed lazily because the default report does not need them."""

    def __init__(self, resolver: NameResolver, cache: ProjectCache) -> None:
        self._resolver = resolver
        self._cache = cache
        self._indirect = IndirectExportResolver(resolver)

    def _get_reachable(self, scope: Scope, get_names: Callable[[Module], Iterable[str]]) -> _Reachable:
        return self._cache.get_or_compute(
            scope, _Reachable, lambda: _walk_api(self._resolver, self._indirect, get_names)
        )

    @cached_property
    def _public(self) -> _Reachable:
        return self._get_reachable(
            "public", lambda module: {*self._get_public_names(module), *_iter_global_only_names(module)}
        )

    def _get_public_names(self, module: Module) -> Iterable[str]:
        attached = self._indirect.get_attached_names(module)
        exported = self._resolver.exports.get_star_exports(module.name, public_only=True)
        return exported.union(name for name in attached if not name.startswith("_"))

    @cached_property
    def _exported(self) -> _Reachable:
        return self._get_reachable("exported", self._resolver.exports.get_dunder_all)

    def is_in_scope(self, scope: Scope, module: str, name: str) -> bool:
        if scope == "all":
            return True
        reachable = self._public if scope == "public" else self._exported
        return (module, name) in reachable.definitions

    def get_import_name(self, module: str, name: str) -> str | None:
        return self._exported.definitions.get((module, name)) or self._public.definitions.get((module, name))

    def is_variable_in_scope(self, scope: Scope, module: str, name: str) -> bool:
        """Return whether the variable `name` of `module` is in `scope`. An attribute is wherever its class is."""
        if scope == "all" or "." in name:
            return self.is_in_scope(scope, module, get_parent_name(name))
        return (module, name) in (self._public if scope == "public" else self._exported).variables

    def get_variable_import_name(self, module: str, name: str) -> str | None:
        class_name, _, attribute = name.rpartition(".")
        if not class_name:
            return self._exported.variables.get((module, name)) or self._public.variables.get((module, name))
        class_import_name = self.get_import_name(module, class_name)
        return class_import_name and f"{class_import_name}.{attribute}"

    def resolve_members(self, owner: Symbol) -> dict[str, list[Symbol]]:
        """Return the symbols for each name that the module `owner` exports or the class `owner` itself defines."""
        module = self._resolver.modules[owner.module]
        if owner.kind == "module":
            scope, names = "", set(self._get_public_names(module))
        else:
            scope = f"{owner.name}."
            names = module.class_members.get(owner.name, set()) | self._indirect.get_assigned_names(owner)
            names |= _collect_aliases(self._resolver, owner)
        return {name: list(dict.fromkeys(self._resolve_member(module, scope, name))) for name in sorted(names)}

    def _resolve_member(self, module: Module, scope: str, name: str) -> Iterator[Symbol]:
        yield from self._indirect.resolve_wrapped(module.name, scope + name)
        if scope and scope + name not in module.bindings:
            yield Symbol("def", module.name, scope + name)
            return
        for symbol in self._resolver.resolve(module, name, scope):
            if symbol.kind in ("module", "def", "class"):
                yield symbol
            elif symbol.kind != "external":
                yield from self._indirect.resolve_wrapped(symbol.module, symbol.name)


def _collect_aliases(resolver: NameResolver, owner: Symbol) -> set[str]:
    """Return the aliases in the body of the class `owner`, such as `length` in `length = size`."""
    return {
        attribute.name
        for definition in resolver.get_class_definitions(owner)
        for attribute in definition.facts.attributes
        if attribute.method_line is None and attribute.value_name
    }


class _ImportPath(NamedTuple):
    """An import name of `symbol`. Preferred names sort first: shallow ones, then those that do not rename it."""

    depth: int
    is_renamed: bool
    import_name: str
    symbol: Symbol


def _collect_shadowed(resolver: NameResolver) -> dict[tuple[str, Symbol], list[Symbol]]:
    """Return the functions and classes that a stub rebinds, keyed by (name, symbol that replaces them)."""
    shadowed: dict[tuple[str, Symbol], list[Symbol]] = {}
    for module in resolver.modules.values():
        for binding in module.iter_rebound_by_stub():
            kind: SymbolKind = "def" if binding.kind == "def" else "class"
            for replacement in resolver.resolve(module, binding.name):
                shadowed.setdefault((binding.name, replacement), []).append(Symbol(kind, module.name, binding.name))
    return shadowed


def _iter_global_only_names(module: Module) -> Iterator[str]:
    """Yield the variables that only functions assign, through `global`, unless `module` has an `__all__`."""
    if module.runtime_names and not module.has_static_all:
        for facts in module.facts_by_path.values():
            yield from (variable.name for variable in facts.attributes if variable.name not in module.bindings)


def _iter_assigned_names(resolver: NameResolver, module: Module, name: str) -> Iterator[tuple[str, str]]:
    """Yield (module, name) for each assignment that the global `name` is or imports. An alias is not followed."""
    pending = [(module, name)]
    for source, member in pending:  # grows with each import
        if member in source.runtime_names and member not in source.bindings:  # assigned through `global`
            yield source.name, member
        for _, binding in source.bindings.find_bindings(member, resolver.exports.is_star_exported):
            if binding.kind in ("alias", "call", "value"):
                yield source.name, member
            elif binding.member and (origin := resolver.modules.get(source.resolve_import(binding.target))):
                imported = (origin, member if binding.member == "*" else binding.member)
                if imported not in pending:
                    pending.append(imported)


def _walk_api(
    resolver: NameResolver, indirect: IndirectExportResolver, get_names: Callable[[Module], Iterable[str]]
) -> _Reachable:
    """Traverse the names that `get_names` returns for public modules, preferred import path first."""
    queue = [
        _ImportPath(name.count("."), False, name, Symbol("module", name, ""))
        for name, module in resolver.modules.items()
        if module.is_public
    ]
    heapq.heapify(queue)
    seen: set[Symbol] = set()
    variables: ImportNames = {}
    collector = _ImportNameCollector(resolver, indirect)
    shadowed = _collect_shadowed(resolver)
    while queue:
        depth, _, prefix, symbol = heapq.heappop(queue)
        if symbol in seen:
            continue
        seen.add(symbol)
        if symbol.kind != "module":
            collector.add_symbol(symbol, prefix)
            continue
        module = resolver.modules[symbol.module]
        for name in sorted(get_names(module)):
            collector.add_wrapped(module.name, name, f"{prefix}.{name}")
            for key in _iter_assigned_names(resolver, module, name):
                variables.setdefault(key, f"{prefix}.{name}")
            members = list(resolver.resolve(module, name))
            members += [original for member in members for original in shadowed.get((name, member), ())]
            for member in members:
                if member.kind in ("module", "def", "class"):
                    heapq.heappush(queue, _ImportPath(depth + 1, member.name != name, f"{prefix}.{name}", member))
                elif member.kind != "external":
                    variables.setdefault((member.module, member.name), f"{prefix}.{name}")
                    collector.add_wrapped(member.module, member.name, f"{prefix}.{name}")
    return _Reachable(collector.collect_names(), variables)


class _ImportNameCollector:
    """Records the first import name of each symbol. Names via a subclass, alias or wrapper are fallbacks."""

    def __init__(self, resolver: NameResolver, indirect: IndirectExportResolver) -> None:
        self._resolver = resolver
        self._indirect = indirect
        self._wrapped: list[tuple[Symbol, str]] = []
        self._direct: ImportNames = {}
        self._fallback: ImportNames = {}
        self._pending_classes: list[tuple[Symbol, str]] = []

    def add_symbol(self, symbol: Symbol, import_name: str) -> None:
        self._direct.setdefault((symbol.module, symbol.name), import_name)
        if symbol.kind == "class":
            self._pending_classes.append((symbol, import_name))

    def add_wrapped(self, module: str, name: str, import_name: str) -> None:
        self._wrapped += [(symbol, import_name) for symbol in self._indirect.resolve_wrapped(module, name)]

    def collect_names(self) -> ImportNames:
        self._add_pending_classes()
        for symbol, import_name in self._wrapped:  # grows during iteration
            if symbol.kind == "def":
                self._fallback.setdefault((symbol.module, symbol.name), import_name)
            elif (symbol.module, symbol.name) not in self._direct:
                self.add_symbol(symbol, import_name)
                self._add_pending_classes()
        return self._fallback | self._direct

    def _add_pending_classes(self) -> None:
        for symbol, import_name in self._pending_classes:  # grows as nested classes are found
            self._add_members(symbol, import_name)
        self._pending_classes.clear()

    def _add_members(self, symbol: Symbol, import_name: str) -> None:
        overridden: set[str] = set()
        for base in self._resolver.get_mro(symbol):
            if base.kind != "class":
                continue
            names = self._direct if base == symbol else self._fallback
            names.setdefault((base.module, base.name), import_name)
            module = self._resolver.modules[base.module]
            members = module.class_members.get(base.name, set()) | _collect_aliases(self._resolver, base)
            assigned = self._indirect.get_assigned_names(base)
            for name in sorted((members | assigned) - overridden):
                if is_private(name):
                    continue
                qualname = f"{base.name}.{name}"
                if name in assigned:
                    self.add_wrapped(base.module, qualname, f"{import_name}.{name}")
                if qualname in module.bindings:
                    self._add_bound_member(base, name, f"{import_name}.{name}")
                elif name in members:
                    names.setdefault((base.module, qualname), f"{import_name}.{name}")
            overridden |= members

    def _add_bound_member(self, owner: Symbol, name: str, import_name: str) -> None:
        """Resolve the nested class or alias `name` of `owner`, and record the symbols that it refers to."""
        module = self._resolver.modules[owner.module]
        for member in self._resolver.resolve(module, name, f"{owner.name}."):
            if member.kind == "class" and (member.module, member.name) not in self._direct:
                self.add_symbol(member, import_name)
            elif member.kind == "def":
                self._fallback.setdefault((member.module, member.name), import_name)
            elif member.kind in ("call", "value"):
                self.add_wrapped(member.module, member.name, import_name)
        if name in module.class_members.get(owner.name, ()):
            self._fallback.setdefault((owner.module, f"{owner.name}.{name}"), import_name)
