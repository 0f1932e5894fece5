"""Propagate changes from global names to the names and files that depend on them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from annocov.dotted_names import get_last_name, get_parent_name, list_prefixes
from annocov.project import Project
from annocov.scan.queries.impact_facts import ALIAS_SUFFIX, ALL_NAMES, CHECK_ORDER, ModuleInterface, TokenIndex

# Properties of a module that are tracked like its names.
EXISTENCE = "<existence>"
VISIBILITY = "<visibility>"  # whether it is an attribute of its package in a file that does not import it
_VALUE = "<value>"  # its type as an object, which may match a protocol
_ALIAS = ALIAS_SUFFIX.lstrip(".")  # all that is accessible through it, including other modules


class GlobalName(NamedTuple):
    module: str
    name: str


class FileNode(NamedTuple):
    """The errors of a file if `is_affected`, or else the need to parse it."""

    path: str
    is_affected: bool


type Node = GlobalName | FileNode


class DependencyGraph:
    """The dependencies in `project`. They start from `indexes`, and `add_interface` refines them file by file.

    `module_names` has the modules of both revisions. A changed node marks all its dependents, now or when added.
    """

    def __init__(self, project: Project, indexes: Mapping[str, TokenIndex], module_names: Collection[str]) -> None:
        self.affected_paths: set[str] = set()
        self.unparsed_paths: set[str] = set()  # the files that may use a changed name, until `add_interface`
        self._resolver = project.resolver
        self._indexes = indexes
        self._module_names = module_names
        self._marked: set[Node] = set()
        self._dependents: dict[Node, list[Node]] = defaultdict(list)
        self._importers: dict[GlobalName, list[GlobalName]] = defaultdict(list)
        self._star_importers: dict[str, list[tuple[str, str]]] = defaultdict(list)  # as (module, path)
        self._imported_modules: dict[str, set[str]] = defaultdict(set)  # unconditionally, by path
        self._import_sources: dict[GlobalName, str] = {}  # the first unconditional import of each name
        self._module_aliases: dict[str, dict[str, set[str]]] = defaultdict(dict)  # by module, then by name
        aliases = [alias for path in indexes for alias in self._add_imports(path)]
        submodules = ((GlobalName(get_parent_name(name), get_last_name(name)), name) for name in module_names)
        self._add_module_aliases(aliases + [(alias, name) for alias, name in submodules if not self._is_hidden(alias)])
        for path, index in indexes.items():
            module = self._resolver.modules_by_path[path].name
            for root in self._module_aliases[module].keys() & index.dotted_names.keys():
                for name in index.dotted_names[root]:
                    self._add_reference(path, name + ALIAS_SUFFIX, FileNode(path, is_affected=False))

    def _is_hidden(self, submodule: GlobalName) -> bool:
        """Return whether the package binds the name of `submodule` to something else, as in `from .run import run`."""
        return self._import_sources.get(submodule, submodule.module) != submodule.module

    def _add_edge(self, source: GlobalName, dependent: Node) -> None:
        if source not in self._dependents and source.name not in (ALL_NAMES, EXISTENCE, VISIBILITY):
            self._dependents[source] = []
            self._add_edge(GlobalName(source.module, ALL_NAMES), source)
        if source in self._marked:
            self.mark_changed(dependent)
        else:
            self._dependents[source].append(dependent)

    def _add_imports(self, path: str) -> Iterator[tuple[GlobalName, str]]:
        """Add the imports of `path`, and yield each name that they bind directly to a module, with that module."""
        importer, file = self._resolver.modules_by_path[path], FileNode(path, is_affected=True)
        for entry in self._indexes[path].imports:
            source, local = importer.resolve_import(entry.module), GlobalName(importer.name, entry.name)
            if not (entry.condition or importer.get_overriding_stubs(path)):
                self._import_sources.setdefault(local, source)
                self._imported_modules[path].update(list_prefixes(source), [f"{source}.{entry.member}"])
            sources = [GlobalName(name, EXISTENCE) for name in list_prefixes(source) if name in self._module_names]
            if not sources:
                continue
            if entry.member in (ALL_NAMES, "__all__"):  # mypy evaluates an imported `__all__` like a star import
                self._star_importers[source].append((importer.name, path))
            elif entry.member:
                sources.append(GlobalName(source, entry.member))
                self._importers[sources[-1]].append(local)
            else:
                yield local, entry.bound_module
            for name in sources:
                self._add_edge(name, local)
                self._add_edge(name, file)

    def _add_module_aliases(self, pending: list[tuple[GlobalName, str]]) -> None:
        """Record that each name in `pending`, and each name that imports it, may refer to its module."""
        while pending:
            alias, module = pending.pop()
            modules = self._module_aliases[alias.module].setdefault(alias.name, set())
            if module not in modules:
                modules.add(module)
                self._add_edge(GlobalName(module, _ALIAS), GlobalName(alias.module, _ALIAS))
                pending += ((importer, module) for importer in self._importers.get(alias, ()))
                for importer, _ in self._star_importers.get(alias.module, ()):
                    pending.append((GlobalName(importer, alias.name), module))

    def _iter_sources(self, module: str, dotted_name: str, imported_modules: Collection[str]) -> Iterator[GlobalName]:
        """Yield each global name that `dotted_name` may pass through, starting in `module`."""
        modules = {module}
        for name in dotted_name.split("."):
            owners, modules = modules, set()
            for owner in owners:
                source, submodule = GlobalName(owner, name), f"{owner}.{name}"
                yield source
                modules.update(self._module_aliases[owner].get(name, ()))
                if submodule in modules and not (source in self._import_sources or submodule in imported_modules):
                    yield GlobalName(submodule, VISIBILITY)
            if not modules:
                return
        yield from (GlobalName(name, _VALUE) for name in modules)

    def _add_reference(self, path: str, dotted_name: str, dependent: Node) -> None:
        """Make `dependent` depend on `dotted_name` in the file `path`."""
        module = self._resolver.modules_by_path[path].name
        for source in self._iter_sources(module, dotted_name, self._imported_modules[path]):
            self._add_edge(source, dependent)

    def has_changed_names(self) -> bool:
        return any(isinstance(node, GlobalName) for node in self._marked)

    def is_reference_changed(self, module: str, dotted_name: str) -> bool:
        """Return whether the type of `dotted_name` in `module` may have changed, for code outside the graph."""
        return any(
            source in self._marked
            or (source.name != EXISTENCE and GlobalName(source.module, ALL_NAMES) in self._marked)
            for source in self._iter_sources(module, dotted_name, ())
        )

    def add_interface(self, path: str, interface: ModuleInterface) -> None:
        """Add the exact dependencies of the file `path`."""
        self._marked.add(FileNode(path, is_affected=False))
        self.unparsed_paths.discard(path)
        module = self._resolver.modules_by_path[path].name
        for reference in interface.references:
            self._add_reference(path, reference, FileNode(path, is_affected=True))
        for name, references in interface.dependencies.items():
            for reference in references:
                self._add_reference(path, reference, GlobalName(module, name))

    def mark_reordered(self, module_name: str) -> None:
        """Mark the errors and the inferred types of a module that mypy may check at another point of its cycle."""
        self.mark_changed(GlobalName(module_name, CHECK_ORDER))
        module = self._resolver.modules.get(module_name)
        for path in module.paths if module else ():
            self.mark_changed(FileNode(path, is_affected=True))
            self.mark_changed(FileNode(path, is_affected=False))

    def _iter_implied_nodes(self, changed: GlobalName) -> Iterator[Node]:
        """Yield the dependents of `changed` that have no edge, since every name would need one."""
        if changed.name == _VALUE:
            yield GlobalName(changed.module, _ALIAS)
        if changed.name != ALL_NAMES and not changed.name.isidentifier():
            return
        yield GlobalName(changed.module, _VALUE)
        if changed.name == "__getattr__":
            yield GlobalName(changed.module, ALL_NAMES)
        for importer, path in self._star_importers.get(changed.module, ()):
            yield from (GlobalName(importer, changed.name), FileNode(path, is_affected=True))
        module = self._resolver.modules.get(changed.module)
        for path in module.paths if module else ():
            if changed.name == ALL_NAMES:
                yield FileNode(path, is_affected=True)
            elif path in self._indexes and changed.name in self._indexes[path].dotted_names:
                yield FileNode(path, is_affected=False)

    def mark_changed(self, node: Node) -> None:
        """Mark `node` and its transitive dependents."""
        pending = [node]
        while pending:
            node = pending.pop()
            if node not in self._marked:
                self._marked.add(node)
                pending += self._dependents.get(node, ())
                if isinstance(node, GlobalName):
                    pending += self._iter_implied_nodes(node)
                else:
                    (self.affected_paths if node.is_affected else self.unparsed_paths).add(node.path)
