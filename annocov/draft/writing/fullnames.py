"""Resolve a name to its definition, following imports but not type aliases.

A fullname is `lib.shapes:Box.Lid` within the project, and otherwise a dotted name. A module's is its name.
"""

from functools import cache

from annocov.runtime.stdlib import is_public_stdlib_name, load_stdlib_table
from annocov.scan.facts import Binding
from annocov.semantic.modules import Module
from annocov.semantic.resolver import NameResolver
from annocov.semantic.symbol_table import RecursiveLookupCache, SymbolTable


def get_qualname(fullname: str) -> str:
    """Return `fullname` without its module."""
    return fullname.rpartition(":" if ":" in fullname else ".")[2]


class FullnameResolver:
    def __init__(self, resolver: NameResolver) -> None:
        self._resolver = resolver
        self.get_symbol_table = cache(self._build_symbol_table)
        self.resolve_name = cache(self._resolve_name)
        self._members = RecursiveLookupCache[tuple[str, str], str | None]()

    def _build_symbol_table(self, path: str) -> SymbolTable:
        """Return the bindings of `path` alone. Unlike `Module.bindings`, this separates a stub from its source."""
        module = self._resolver.modules_by_path[path]
        return SymbolTable(module.resolve_import, module.facts_by_path[path].bindings)

    def find_bindings(self, path: str, name: str) -> list[Binding]:
        """Return the bindings of `name` in `path`, including star imports."""
        return [binding for _, binding in self.get_symbol_table(path).find_bindings(name, self._is_star_exported)]

    def _is_star_exported(self, module_name: str, name: str) -> bool:
        if module_name in self._resolver.modules:
            return self._resolver.exports.is_star_exported(module_name, name)
        return is_public_stdlib_name(module_name, name)

    def _resolve_name(self, path: str, dotted_name: str) -> str | None:
        """Return the fullname of `dotted_name` at module level in `path`, or None if unknown or rebound."""
        head, _, rest = dotted_name.partition(".")
        bindings = self.find_bindings(path, head)
        module = self._resolver.modules_by_path[path]
        if not bindings:
            is_builtin = f"builtins.{head}" in load_stdlib_table().versions_by_name
            return (
                f"builtins.{dotted_name}"
                if is_builtin and head not in module.facts_by_path[path].runtime_only_names
                else None
            )
        first, *later = bindings
        fullname = self._resolve_binding(module, first, head)
        # A type checker uses the first of several branches, such as `try` and `except ImportError`.
        rebindings = [binding for binding in later if not (first.is_conditional and binding.is_conditional)]
        if any(self._resolve_binding(module, binding, head) != fullname for binding in rebindings):
            return None
        return self.resolve_member(fullname, rest)

    def resolve_type_name(self, name: str) -> str | None:
        """Return the fullname for the normalized type name `name`."""
        module, colon, rest = name.partition(":")
        if not colon:
            module, _, rest = name.partition(".")
        elif module not in self._resolver.modules or "<locals>" in rest:
            return None
        return self.resolve_member(module, rest)

    def resolve_member(self, fullname: str | None, dotted_name: str) -> str | None:
        for name in filter(None, dotted_name.split(".")):
            if fullname in self._resolver.modules:
                fullname = self._lookup_member(self._resolver.modules[fullname], name)
            elif fullname:
                fullname = f"{fullname}.{name}"
        return fullname

    def _lookup_member(self, module: Module, name: str) -> str | None:
        submodule = f"{module.name}.{name}"
        fallback = submodule if submodule in self._resolver.modules else None
        return self._members.get_or_compute(
            (module.name, name), lambda: self._resolve_global(module, name) or fallback, fallback
        )

    def _resolve_global(self, module: Module, name: str) -> str | None:
        """Resolve `name` in `module`, preferring the stub as type checkers do."""
        if not module.facts_by_path:
            return None
        *_, path = module.facts_by_path
        bindings = self.find_bindings(path, name)
        unconditional = [binding for binding in bindings if not binding.is_conditional]
        for binding in unconditional[::-1] or bindings:
            if binding.kind == "del":
                return None
            if fullname := self._resolve_binding(module, binding, name):
                return fullname
        return None

    def _resolve_binding(self, module: Module, binding: Binding, name: str) -> str | None:
        if binding.kind == "del":
            return None
        if binding.kind != "import":
            return f"{module.name}:{name}"
        source = module.resolve_import(binding.target)
        member = name if binding.member == "*" else binding.member
        # A member of an extension module, or one created at run time, is named after its import.
        return self.resolve_member(source, member) or f"{source}:{member}"
