"""Evaluate each module's `__all__` and the names that a star import of it binds."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from annocov.dotted_names import get_root_name
from annocov.findings import FileIssue
from annocov.scan.facts import STUB_IMPORTS_MARKER, Binding, DunderAllOperation
from annocov.semantic.graphs import TransitiveUnion, collect_reachable
from annocov.semantic.modules import Module, is_dunder


class _DunderAllValue(NamedTuple):
    """The value of `__all__`. Unless `is_static`, it may contain more than `names`."""

    names: frozenset[str]
    is_static: bool


def _apply_operation(operation: DunderAllOperation, names: frozenset[str], operands: frozenset[str]) -> frozenset[str]:
    if operation.action == "set":
        return operands
    if operation.action == "add":
        return names | operands
    return names - operands


def _is_exported(module: Module, binding: Binding) -> bool:
    if binding.kind != "import" or binding.is_reexported:
        return True
    source = module.resolve_import(binding.target)
    return module.is_package and get_root_name(source) == get_root_name(module.name)


def _list_exports(module: Module) -> set[str]:
    """Return the names that `module` defines or re-exports. A package re-exports all imports from its own library."""
    return {
        name
        for name, bindings in (*module.iter_top_level_bindings(), *module.iter_lazy_imports())
        if any(_is_exported(module, entry.binding) for entry in bindings)
    }


def _find_stub_imports(module: Module) -> frozenset[str] | None:
    for path, facts in module.facts_by_path.items():
        if path.endswith(".pyi"):
            imports = [binding for binding in facts.bindings if binding.kind == "import" and binding.name != "*"]
            return frozenset(binding.name for binding in imports if binding.target.startswith("."))
    return None


class ExportResolver:
    """Computes module exports. `resolve_modules` returns the modules that a dotted name refers to in a module."""

    def __init__(self, modules: Mapping[str, Module], resolve_modules: Callable[[Module, str], list[str]]) -> None:
        self.modules = modules
        self.dynamic_all_issues: dict[str, FileIssue] = {}  # by module name
        self._resolve_modules = resolve_modules
        self._all_cache: dict[str, _DunderAllValue | None] = {}
        self._star_cache: dict[tuple[str, bool], frozenset[str]] = {}
        self._evaluation_depth = 0
        self._bit_indexes: dict[str, int] = {}  # of names and modules, in the masks below
        self._exported_names = TransitiveUnion(
            self._list_exported_sources, lambda name: sum(map(self._get_bit, self._collect_own_exports(name)))
        )
        self._star_sources = TransitiveUnion(self._list_star_sources, self._get_bit)
        self._external_stars = TransitiveUnion(
            self._list_star_sources, lambda name: self.has_external_star_import(modules[name])
        )

    def get_dunder_all(self, module: Module) -> frozenset[str]:
        """Return the names that are statically known to be in the `__all__` of `module`."""
        dunder_all = self._get_all(module)
        return (dunder_all.names if dunder_all else frozenset()).union(module.decorated_exports)

    def _get_all(self, module: Module) -> _DunderAllValue | None:
        """Return the cached value of `__all__`, or None if `module` has none."""
        if module.name not in self._all_cache:
            self._all_cache[module.name] = _DunderAllValue(frozenset(), is_static=True)  # breaks cycles
            self._evaluation_depth += 1
            self._all_cache[module.name] = self._evaluate_all(module)
            self._evaluation_depth -= 1
        return self._all_cache[module.name]

    def _evaluate_all(self, module: Module) -> _DunderAllValue | None:
        path, operations = module.get_dunder_all_operations()
        if not operations:
            return None
        names: frozenset[str] = frozenset()
        dynamic_lines: list[int] = []
        for operation in operations:
            lists = [
                names if reference == "__all__" else self._resolve_reference(module, reference, operation.line)
                for reference in operation.referenced_lists
            ]
            operands = frozenset(operation.names).union(*filter(None, lists))
            if operation.action == "set" and "__all__" not in operation.referenced_lists:
                dynamic_lines = []
            names = _apply_operation(operation, names, operands)
            if not operation.is_static or None in lists:
                dynamic_lines.append(operation.line)
        if dynamic_lines:
            message = "__all__ cannot be evaluated statically, so the public and exported scopes may be inaccurate"
            self.dynamic_all_issues[module.name] = FileIssue(path, message, dynamic_lines[0])
        return _DunderAllValue(names, is_static=not dynamic_lines)

    def _resolve_reference(self, module: Module, dotted_name: str, line: int) -> frozenset[str] | None:
        """Evaluate `dotted_name`: either `other.__all__` or an imported alias of another module's `__all__`."""
        if dotted_name == STUB_IMPORTS_MARKER:
            return _find_stub_imports(module)
        owner, _, attribute = dotted_name.rpartition(".")
        sources = []
        if attribute == "__all__":
            sources = self._resolve_modules(module, owner)
        for _, binding in module.bindings.get(dotted_name, ()):
            if binding.member == "__all__" and binding.line <= line:
                sources = [module.resolve_import(binding.target)]
        modules = [self.modules[name] for name in sources if name in self.modules]
        values = [self.get_dunder_all(other) for other in modules if self._get_all(other) or other.decorated_exports]
        return frozenset().union(*values) if values else None

    def _list_star_sources(self, name: str) -> list[str]:
        """Return the project's modules that the module `name` star-imports."""
        return [source for source in self.modules[name].bindings.star_sources if source in self.modules]

    def _list_exported_sources(self, name: str) -> list[str]:
        return [] if self._has_static_all(self.modules[name]) else self._list_star_sources(name)

    def _get_bit(self, key: str) -> int:
        return 1 << self._bit_indexes.setdefault(key, len(self._bit_indexes))

    def has_external_star_import(self, module: Module, transitive: bool = False) -> bool:
        """Return whether `module` star-imports from outside the project, through other modules if `transitive`."""
        if transitive:
            return bool(self._external_stars.compute_union(module.name))
        return any(source not in self.modules for source in module.bindings.star_sources)

    def _has_static_all(self, module: Module) -> bool:
        dunder_all = self._get_all(module)
        return dunder_all is not None and dunder_all.is_static

    def get_star_exports(self, name: str, public_only: bool = False) -> frozenset[str]:
        """Return the names that `from name import *` binds. `public_only` omits imports that are not re-exports."""
        key = (name, public_only)
        if key in self._star_cache or name not in self.modules:
            return self._star_cache.get(key, frozenset())
        names: set[str] = set()
        for source in collect_reachable([name], self._list_exported_sources):
            names |= self._collect_own_exports(source, public_only)
        if public_only and not self._has_static_all(self.modules[name]):
            names.update(filter(is_dunder, _list_exports(self.modules[name])))
        self._star_cache[key] = frozenset(names)
        return self._star_cache[key]

    def _collect_own_exports(self, name: str, public_only: bool = False) -> frozenset[str]:
        """Return the star exports of the module `name`, except those that only its own star imports bind."""
        module = self.modules[name]
        if self._has_static_all(module):
            return self.get_dunder_all(module)
        members = _list_exports(module) if public_only else (key for key, _ in module.iter_top_level_bindings())
        return self.get_dunder_all(module).union(member for member in members if not member.startswith("_"))

    def is_star_exported(self, module_name: str, name: str) -> bool:
        """Return whether `name` is in `get_star_exports(module_name)`, whose size may grow along an import chain."""
        if self._evaluation_depth or module_name not in self.modules:  # an unfinished `__all__` must not be indexed
            return name in self.get_star_exports(module_name)
        return bool(self._exported_names.compute_union(module_name) & self._get_bit(name))

    def is_circular_reexport(self, module: Module, binding: Binding, name: str) -> bool:
        """Return whether `binding` is a star import that may only re-import `name` from `module` itself."""
        if binding.member != "*":
            return False
        source = self.modules[module.resolve_import(binding.target)]
        if name in source.bindings and source.bindings[name][-1].binding.kind != "import":
            return False
        return bool(self._star_sources.compute_union(source.name) & self._get_bit(module.name)) or any(
            source.resolve_import(entry.binding.target) == module.name for entry in source.bindings.get(name, ())
        )
