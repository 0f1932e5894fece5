"""Build the search index: a graph of all names that resolve to a function.

A flat list would be too large: module aliases times subclasses times methods.
"""

from collections import defaultdict

from msgspec import Struct

from annocov.coverage.models import MeasuredFunction
from annocov.project import Project
from annocov.semantic.resolver import Symbol


class SearchMember(Struct, array_like=True):
    name: str
    function_indices: list[int]  # indices into the function rows
    namespace_indices: list[int]


class SearchNamespace(Struct, array_like=True):
    """A module or a class. `base_indices` refer to all its ancestors, nearest first."""

    name: str
    members: list[SearchMember]
    base_indices: list[int]


def _collect_namespaces(project: Project) -> list[Symbol]:
    """Return the root namespace of the top-level packages, then each measured module and its classes."""
    symbols = [Symbol("module", "", "")]
    for module in dict.fromkeys(project.resolver.modules_by_path[path] for path in project.module_paths):
        parts = module.name.split(".")
        symbols += [Symbol("module", ".".join(parts[: depth + 1]), "") for depth in range(len(parts))]
        symbols += [Symbol("class", module.name, name) for name in module.classes]
    return list(dict.fromkeys(symbols))


def build_search_index(project: Project, functions: list[MeasuredFunction]) -> list[SearchNamespace]:
    resolver, api = project.resolver, project.calculator.public_api
    indices = {owner: index for index, owner in enumerate(_collect_namespaces(project))}
    rows: dict[Symbol, list[int]] = defaultdict(list)
    for index, function in enumerate(functions):
        rows[Symbol("def", function.module, function.name)].append(index)
    exports = {owner: api.resolve_members(owner) if owner.module in resolver.modules else {} for owner in indices}
    for owner in indices:
        if owner.kind == "module" and owner.module:
            package, _, name = owner.module.rpartition(".")
            exports[Symbol("module", package, "")].setdefault(name, []).append(owner)

    def get_indices(targets: list[Symbol]) -> list[int]:
        return [indices[target] for target in dict.fromkeys(targets) if target in indices]

    def build_namespace(owner: Symbol) -> SearchNamespace:
        members = [
            SearchMember(name, [row for target in targets for row in rows.get(target, ())], get_indices(targets))
            for name, targets in exports[owner].items()
        ]
        if owner.kind == "module":
            return SearchNamespace(
                owner.module, [member for member in members if member.function_indices or member.namespace_indices], []
            )
        # Keep members with no targets, since they shadow members of base classes.
        name = api.get_import_name(owner.module, owner.name) or f"{owner.module}.{owner.name}"
        return SearchNamespace(name, members, get_indices(resolver.get_mro(owner)[1:]))

    return [build_namespace(owner) for owner in indices]
