"""Find the effects of changed imports that do not follow from the names that they bind."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from annocov.dotted_names import list_prefixes
from annocov.project import Project
from annocov.scan.queries.impact_facts import ImportEntry, TokenIndex
from annocov.semantic.graphs import collect_reachable, iter_components


class _ImportPriority(IntEnum):
    """mypy's priority of an import outside functions. To order a cycle, it drops imports from the lowest up."""

    TYPE_ONLY = 0
    PACKAGE = 1  # `a` in `import a.b` and in `from a import b`, where `b` is a submodule
    MODULE = 2
    MEMBER = 3


class _Import(NamedTuple):
    module: str
    condition: str
    priority: _ImportPriority


def _list_imported_modules(entry: ImportEntry, source: str, modules: Collection[str]) -> dict[str, _ImportPriority]:
    """Return the modules that `entry` imports, given the absolute name `source` of its module."""
    if not entry.member:
        priorities = dict.fromkeys(list_prefixes(source), _ImportPriority.PACKAGE) | {source: _ImportPriority.MODULE}
    elif (submodule := f"{source}.{entry.member}") in modules:
        priorities = {source: _ImportPriority.PACKAGE, submodule: _ImportPriority.MODULE}
    else:
        priorities = {source: _ImportPriority.MEMBER}
    return dict.fromkeys(priorities, _ImportPriority.TYPE_ONLY) if entry.is_type_only else priorities


class ImportGraph:
    """The imports between the modules of one revision."""

    def __init__(self, project: Project, indexes: Mapping[str, TokenIndex]) -> None:
        modules = project.resolver.modules
        self.imports: dict[str, set[_Import]] = {name: set() for name in modules}
        for path, index in indexes.items():
            importer = project.resolver.modules_by_path[path]
            file_condition = "stub" if importer.get_overriding_stubs(path) else ""
            for entry in index.imports:
                imported = _list_imported_modules(entry, importer.resolve_import(entry.module), modules)
                self.imports[importer.name].update(
                    _Import(name, entry.condition or file_condition, priority)
                    for name, priority in imported.items()
                    if name in modules
                )

    def iter_certain_imports(self, module: str) -> Iterator[str]:
        return (entry.module for entry in self.imports.get(module, ()) if not entry.condition)

    def iter_possible_imports(self, module: str) -> Iterator[str]:
        return (prefix for entry in self.imports.get(module, ()) for prefix in list_prefixes(entry.module))

    def find_cycles(
        self, modules: Collection[str], is_followed: Callable[[_Import], bool]
    ) -> dict[str, frozenset[str]]:
        """Return the strongly connected component of each of `modules`, among the imports that `is_followed`."""

        def iter_imports(module: str) -> Iterator[str]:
            return (entry.module for entry in self.imports.get(module, ()) if is_followed(entry))

        components = map(frozenset, iter_components(modules, iter_imports))
        return {module: component for component in components for module in component}

    def find_member_importers(self, modules: Collection[str]) -> set[str]:
        """Return `modules` and those that reach one of them through imports of `_Priority.MEMBER`."""
        importers = defaultdict(list)
        for importer, entries in self.imports.items():
            for entry in entries:
                if entry.priority is _ImportPriority.MEMBER:
                    importers[entry.module].append(importer)
        return collect_reachable(modules, importers.__getitem__)


def _find_edited_imports(base: ImportGraph, head: ImportGraph, module: str) -> set[_Import]:
    return base.imports.get(module, set()) ^ head.imports.get(module, set())


def _iter_uncertain_imports(graph: ImportGraph, certain: Collection[str], module: str) -> Iterator[str]:
    return (name for name in graph.iter_possible_imports(module) if name not in certain)


def find_visibility_changes(base: ImportGraph, head: ImportGraph, modules: Collection[str]) -> set[str]:
    """Return the modules that one of `modules` may import, directly or not, in only one revision.

    mypy accepts `package.submodule` only in a file that imports the submodule, however indirectly.
    """
    changed: set[str] = set()
    for module in modules:
        old, new = (collect_reachable([module], graph.iter_certain_imports) for graph in (base, head))
        certain = old & new
        edited = {entry.module for entry in _find_edited_imports(base, head, module)} - certain
        roots = {prefix for name in edited for prefix in list_prefixes(name)} - certain
        for graph in (base, head):
            changed |= collect_reachable(roots, partial(_iter_uncertain_imports, graph, certain))
    return changed


def find_cycle_changes(base: ImportGraph, head: ImportGraph, modules: Collection[str]) -> set[str]:
    """Return the modules that join or leave an import cycle with one of `modules`.

    Within a cycle, mypy may need the type of a variable before it has inferred it.
    """
    old, new = (graph.find_cycles(modules, lambda entry: True) for graph in (base, head))
    return set[str]().union(*(before ^ after for before, after in {(old[name], new[name]) for name in modules}))


def _is_run_time_import(entry: _Import) -> bool:
    return entry.priority > _ImportPriority.TYPE_ONLY


def _is_certain_module_import(entry: _Import) -> bool:
    return entry.priority >= _ImportPriority.MODULE and not entry.condition


def find_reordered_modules(base: ImportGraph, head: ImportGraph, modules: Collection[str]) -> set[str]:
    """Return the modules that an edited import of one of `modules` may move in mypy's order of their cycle.

    mypy drops the imports of the lowest priority, sorts the remaining cycles topologically, and recurses into each.
    So within a cycle that lasts until only `_Priority.MEMBER` is left, only such an import moves anything:
    its module and that module's importers.
    """
    graphs = base, head
    cycles = [graph.find_cycles(modules, _is_run_time_import) for graph in graphs]
    certain_cycles = [graph.find_cycles(modules, _is_certain_module_import) for graph in graphs]
    moved_modules: set[str] = set()
    reordered_cycles: set[frozenset[str]] = set()
    for module in modules:
        for entry in filter(_is_run_time_import, _find_edited_imports(base, head, module)):
            if not all(entry.module in cycle[module] for cycle in certain_cycles):
                reordered_cycles.update(cycle[module] for cycle in cycles if entry.module in cycle[module])
            elif entry.priority is _ImportPriority.MEMBER:
                moved_modules.add(module)
    members = set[str]().union(*{cycle[module] for cycle in cycles for module in moved_modules})
    importers = [graph.find_member_importers(moved_modules) & members for graph in graphs if moved_modules]
    return set[str]().union(*reordered_cycles, *importers)
