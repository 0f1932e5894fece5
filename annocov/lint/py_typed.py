"""Find annotated packages that lack a `py.typed` marker."""

import posixpath

from annocov.coverage.default_excludes import is_test_path
from annocov.dotted_names import get_root_name
from annocov.project import Project
from annocov.scan.facts import ModuleFacts
from annocov.semantic.external_stubs import NON_LIBRARY_DIRECTORIES, STUBS_SUFFIX
from annocov.semantic.modules import Module
from annocov.source.paths import iter_path_prefixes


def _has_annotations(facts: ModuleFacts) -> bool:
    """Check functions and attributes only; module variables would require decoding each file's details."""
    attributes = (attribute for definition in facts.classes for attribute in definition.attributes)
    has_annotated_function = any(any(function.annotations) for function in facts.functions)
    return has_annotated_function or any(attribute.is_annotated for attribute in attributes)


def _find_outermost_init(project: Project, path: str) -> str | None:
    """Return the outermost `__init__` above `path`. In a namespace package, each subpackage has its own marker."""
    parents = reversed(list(iter_path_prefixes(posixpath.dirname(path))))
    inits = (posixpath.normpath(f"{parent}/__init__{suffix}") for parent in parents for suffix in (".py", ".pyi"))
    root_package = project.resolver.modules_by_path[path].name.partition(".")[0]
    for init in inits:
        if init in project.facts and project.resolver.modules_by_path[init].name.partition(".")[0] == root_package:
            return init
    return None


def _needs_marker(project: Project, init_path: str, package: Module) -> bool:
    is_non_library = is_test_path(init_path) or get_root_name(package.name) in NON_LIBRARY_DIRECTORIES
    # If the project root is inside the package, the marker may be outside the scanned tree.
    is_root_nested = package.root.startswith("../") or (
        package.root == ".." and project.config.root.name.endswith(STUBS_SUFFIX)
    )
    has_stubs = any(
        project.external_stubs[path].is_in_stub_package for path in package.paths if path in project.external_stubs
    )
    marker_directories = {directory or "." for directory in project.tree.py_typed_directories}
    is_marked = not marker_directories.isdisjoint(set(iter_path_prefixes(init_path)) - {package.root})
    return package.is_importable and not (is_non_library or is_root_nested or has_stubs or is_marked)


def find_missing_py_typed(project: Project, include_unannotated: bool = False) -> list[str]:
    """Return the `__init__` files of the measured top-level packages that have annotations but no `py.typed`."""
    annotated: set[str] = set()
    init_paths: dict[str, str | None] = {}
    for path in project.module_paths:
        if path in project.external_stubs or is_test_path(path):
            continue
        directory = posixpath.dirname(path)
        if directory not in init_paths:
            init_paths[directory] = _find_outermost_init(project, path)
        init = init_paths[directory]
        if init and init not in annotated and (include_unannotated or _has_annotations(project.facts[path])):
            annotated.add(init)
    return sorted(init for init in annotated if _needs_marker(project, init, project.resolver.modules_by_path[init]))


def is_package_selected(project: Project, init_path: str) -> bool:
    """Return whether the PATH arguments select a file of the package that `init_path` defines."""
    directory = init_path.rpartition("__init__")[0]
    return any(path.startswith(directory) and project.is_selected(path) for path in project.module_paths)


def find_standalone_modules(project: Project) -> list[str]:
    """Return the selected files of a library that has no package, and so no directory for `py.typed`."""
    modules = {path: project.resolver.modules_by_path[path] for path in project.module_paths}
    if any(module.is_package or "." in module.name for module in modules.values()):
        return []
    return list(filter(project.is_selected, modules))
