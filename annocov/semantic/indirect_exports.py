"""Resolve wrapped, attached and call-created names to the underlying functions and classes."""

from collections.abc import Iterator
from functools import cached_property

from annocov.dotted_names import get_last_name, get_parent_name, get_root_name
from annocov.scan.facts import IndirectExport
from annocov.semantic.modules import Module
from annocov.semantic.resolver import NameResolver, Symbol

# The indirect exports of one module or class by name, each with the module that contains the statement.
_ExportTable = dict[str, list[tuple[Module, IndirectExport]]]


class IndirectExportResolver:
    def __init__(self, resolver: NameResolver) -> None:
        self._resolver = resolver

    @cached_property
    def _tables(self) -> dict[tuple[str, str], _ExportTable]:
        """The tables by (module name, class name). The class name is empty for module-level names."""
        tables: dict[tuple[str, str], _ExportTable] = {}
        for module in self._resolver.modules.values():
            for facts in module.facts_by_path.values():
                for export in facts.indirect_exports:
                    name = get_last_name(export.name)
                    for owner in self._resolve_owners(module, export):
                        tables.setdefault(owner, {}).setdefault(name, []).append((module, export))
        return tables

    def _resolve_owners(self, module: Module, export: IndirectExport) -> list[tuple[str, str]]:
        owner = get_parent_name(export.name)
        if not owner:
            return [(module.name, export.scope.removesuffix("."))]
        symbols = self._resolve_global(module, export, owner)
        return [(symbol.module, symbol.name) for symbol in symbols if symbol.kind in ("module", "class")]

    def get_assigned_names(self, owner: Symbol) -> set[str]:
        """Return the names that indirect exports assign in the module or class `owner`."""
        return set(self._tables.get((owner.module, owner.name), ()))

    def get_attached_names(self, module: Module) -> set[str]:
        """Return the names that are assigned from outside `module`, as in `package.name = function`."""
        table = self._tables.get((module.name, ""), {})
        return {name for name, exports in table.items() if any("." in export.name for _, export in exports)}

    def resolve_wrapped(self, module: str, name: str) -> list[Symbol]:
        """Return the functions and classes that `name` in `module` wraps, is an instance of, or was created from."""
        symbols: dict[Symbol, None] = {}
        pending = [(module, name)]
        for module_name, qualname in pending:  # grows when a wrapper wraps another
            owner, _, member = qualname.rpartition(".")
            for defining_module, export in self._tables.get((module_name, owner), {}).get(member, ()):
                for symbol in self._iter_targets(defining_module, export):
                    if symbol.kind in ("def", "class"):
                        symbols[symbol] = None
                    elif (symbol.module, symbol.name) not in pending:
                        pending.append((symbol.module, symbol.name))
        return list(symbols)

    def _iter_targets(self, module: Module, export: IndirectExport) -> Iterator[Symbol]:
        for source in export.sources:
            yield from self._resolve(module, export, source)
        if not export.callee:
            return
        for callee in self._resolve(module, export, export.callee):
            if callee.kind == "class":
                yield callee
            elif callee.kind == "def":
                yield from self._iter_closures(callee)

    def _iter_closures(self, factory: Symbol) -> Iterator[Symbol]:
        """Yield the functions defined directly in `factory`, any of which it may return."""
        scope = f"{factory.name}.<locals>"
        for name in self._resolver.modules[factory.module].functions:
            if get_parent_name(name) == scope:
                yield Symbol("def", factory.module, name)

    def _resolve(self, module: Module, export: IndirectExport, dotted_name: str) -> tuple[Symbol, ...]:
        owner = export.scope.removesuffix(".")
        if get_root_name(dotted_name) in module.class_members.get(owner, ()):
            return self._resolver.resolve(module, f"{owner}.{dotted_name}")
        if owner and dotted_name in self._tables.get((module.name, owner), ()) and dotted_name != export.name:
            return (Symbol("call", module.name, f"{owner}.{dotted_name}"),)
        return self._resolve_global(module, export, dotted_name)

    def _resolve_global(self, module: Module, export: IndirectExport, dotted_name: str) -> tuple[Symbol, ...]:
        """Resolve at the line of `export` (a later `del` may unbind) and at the module's end (where stubs apply)."""
        earlier = self._resolver.resolve(module, dotted_name, export.scope, export.line)
        return earlier + self._resolver.resolve(module, dotted_name, export.scope)
