"""Find the files whose mypy errors a change can affect.

The analysis overapproximates. If it cannot trace a change, or the change affects most files, the result is None,
which means that every file is checked.
"""

from collections.abc import Collection, Mapping, Sized
from itertools import product
from typing import NamedTuple

from annocov.checker.comments import find_file_directives, find_module_ignore_line
from annocov.checker.context import MypyContext
from annocov.dotted_names import get_last_name, get_parent_name
from annocov.gate.impact.dependency_graph import EXISTENCE, VISIBILITY, DependencyGraph, GlobalName
from annocov.gate.impact.examples import find_example_paths
from annocov.gate.impact.import_graph import (
    ImportGraph,
    find_cycle_changes,
    find_reordered_modules,
    find_visibility_changes,
)
from annocov.project import Project
from annocov.scan.queries.impact_facts import (
    ALL_NAMES,
    DECLARATIONS_JOB,
    INTERFACE_JOB,
    NAME_INDEX_JOB,
    ImportEntry,
    TokenIndex,
)
from annocov.semantic.module_finder import is_stdlib
from annocov.semantic.modules import Module
from annocov.source.tree import PYTHON_SUFFIXES

MAX_SMALL_PROJECT_FILES = 100  # checking fewer files takes about as long as starting mypy


class AffectedFiles(NamedTuple):
    """The files whose code, and those whose examples, need to be checked."""

    code_paths: frozenset[str]
    example_paths: frozenset[str]


def is_full_check_cheaper(file_count: int, all_paths: Sized) -> bool:
    """Return whether `file_count` is so large a part of `all_paths` that a partial check saves little."""
    return file_count > max(MAX_SMALL_PROJECT_FILES, len(all_paths) // 2)


def _find_renamed_paths(base: Project, head: Project) -> set[str]:
    """Return the files whose module name differs, as when a package comes to shadow a module."""
    old, new = base.resolver.modules_by_path, head.resolver.modules_by_path
    return {path for path in old.keys() & new.keys() if old[path].name != new[path].name}


def _list_modules(base: Project, head: Project, path: str) -> list[Module]:
    return [project.resolver.modules_by_path[path] for project in (base, head) if path in project.tree.blob_ids]


def _can_trace_change(base: Project, head: Project, path: str) -> bool:
    """Return whether `path` is readable, and shadows no standard module, on which any file may depend."""
    is_readable = all(path in project.facts for project in (base, head) if path in project.tree.blob_ids)
    return is_readable and not any(is_stdlib(module.name) for module in _list_modules(base, head, path))


def _read_directives(project: Project, path: str) -> tuple[list[str], bool]:
    text = project.read_text(path)
    return find_file_directives(text), find_module_ignore_line(text) is None


def _has_local_partial_types(project: Project, path: str) -> bool:
    """Return False if a `# mypy:` comment may let any function body complete the type of a variable."""
    return not any("partial" in line for line in _read_directives(project, path)[0])


def _mark_edited_names(
    graph: DependencyGraph, base: Project, head: Project, paths: Collection[str], requested: Collection[str]
) -> None:
    """Mark the names whose declarations in `paths` differ, and all that the `requested` files define."""
    common_paths = [path for path in paths if path in base.facts and path in head.facts]
    head.runner.prefetch_results([DECLARATIONS_JOB], (base.tree, head.tree), common_paths)
    old, new = (project.runner.run_job(DECLARATIONS_JOB, project.tree, common_paths)[0] for project in (base, head))
    for path in paths:
        modules, names = {module.name for module in _list_modules(base, head, path)}, {ALL_NAMES}
        is_comparable = path in old and path in new and len(modules) == 1
        if (
            is_comparable
            and _read_directives(base, path) == _read_directives(head, path)
            and _has_local_partial_types(head, path)
        ):
            names = {name for name, _ in old[path].digests.items() ^ new[path].digests.items()}
            names |= new[path].defined_names if path in requested else set()
            graph.add_interface(path, new[path])
        for module, name in product(modules, names):
            graph.mark_changed(GlobalName(module, name))


def _mark_import_changes(graph: DependencyGraph, base: ImportGraph, head: ImportGraph) -> None:
    for module in base.imports.keys() ^ head.imports.keys():
        graph.mark_changed(GlobalName(module, EXISTENCE))
        graph.mark_changed(GlobalName(module, ALL_NAMES))
        graph.mark_changed(GlobalName(get_parent_name(module), get_last_name(module)))
    importers = [name for name in {*base.imports, *head.imports} if base.imports.get(name) != head.imports.get(name)]
    for module in find_visibility_changes(base, head, importers):
        graph.mark_changed(GlobalName(module, VISIBILITY))
    for module in find_cycle_changes(base, head, importers):
        graph.mark_changed(GlobalName(module, ALL_NAMES))
    for module in find_reordered_modules(base, head, importers):
        graph.mark_reordered(module)


def _propagate_changes(graph: DependencyGraph, project: Project) -> bool:
    """Parse the files that may use a changed name until there are no more. Return False if there are too many."""
    while not is_full_check_cheaper(max(len(graph.affected_paths), len(graph.unparsed_paths)), project.tree.blob_ids):
        if not graph.unparsed_paths:
            return True
        paths = sorted(graph.unparsed_paths)
        graph.unparsed_paths.clear()
        interfaces, _ = project.runner.run_job(INTERFACE_JOB, project.tree, paths)
        for path in paths:
            if path in interfaces and _has_local_partial_types(project, path):
                graph.add_interface(path, interfaces[path])
            else:
                graph.mark_changed(GlobalName(project.resolver.modules_by_path[path].name, ALL_NAMES))
    return False


def _find_small_cycle_paths(project: Project, imports: ImportGraph, paths: set[str]) -> set[str]:
    """Return the files that share an import cycle with one of `paths`, unless the cycle is too large to check.

    mypy breaks ties in the order of a cycle by its arguments, so only with all members is it that of a full check.
    """
    resolver = project.resolver
    modules = [resolver.modules_by_path[path].name for path in paths & resolver.modules_by_path.keys()]
    cycles = imports.find_cycles(modules, lambda entry: True)
    small_cycles = {cycles[name] for name in modules if 1 < len(cycles[name]) <= MAX_SMALL_PROJECT_FILES}
    return {path for cycle in small_cycles for name in cycle for path in resolver.modules[name].paths}


def _load_indexes(project: Project) -> dict[str, TokenIndex] | None:
    indexes, issues = project.runner.run_job(NAME_INDEX_JOB, project.tree, project.facts)
    return None if issues else indexes


def _get_imports(indexes: Mapping[str, TokenIndex], path: str) -> tuple[ImportEntry, ...] | None:
    return indexes[path].imports if path in indexes else None


def find_affected_files(
    base: Project,
    head: Project,
    context: MypyContext,
    paths: Collection[str],
    requested: Collection[str] = (),
    include_examples: bool = True,
) -> AffectedFiles | None:
    """Return the files to check, or None for all. Every definition in a `requested` file counts as changed."""
    renamed_paths = _find_renamed_paths(base, head)
    seed_paths = {*paths, *requested, *renamed_paths}
    sources = {path for path in seed_paths if path.endswith(PYTHON_SUFFIXES)}
    if (
        len(head.module_paths) < MAX_SMALL_PROJECT_FILES
        or is_full_check_cheaper(len(sources), head.tree.blob_ids)
        or context.has_implicit_dependencies
        or not all(_can_trace_change(base, head, path) for path in sources)
    ):
        return None
    head_indexes, base_indexes = _load_indexes(head), _load_indexes(base)
    if head_indexes is None or base_indexes is None:
        return None
    graph = DependencyGraph(head, head_indexes, {*base.resolver.modules, *head.resolver.modules})
    _mark_edited_names(graph, base, head, sources, requested)
    head_imports = ImportGraph(head, head_indexes)
    if any(_get_imports(base_indexes, path) != _get_imports(head_indexes, path) for path in sources) or renamed_paths:
        _mark_import_changes(graph, ImportGraph(base, base_indexes), head_imports)
    if not _propagate_changes(graph, head):
        return None
    # Adding or deleting a stub makes mypy read a different file of the module.
    modules = [module for path in sources for module in _list_modules(base, head, path)]
    edited_paths = seed_paths.union(*(module.paths for module in modules))
    example_paths = find_example_paths(base, head, graph, edited_paths) if include_examples else frozenset[str]()
    code_paths = graph.affected_paths | edited_paths
    return AffectedFiles(frozenset(code_paths | _find_small_cycle_paths(head, head_imports, code_paths)), example_paths)
