"""Find the project's extension modules. Without a stub, type checkers treat their contents as `Any`."""

import posixpath
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from annocov.coverage.default_excludes import is_test_path
from annocov.dotted_names import get_parent_name
from annocov.project import Project, hash_paths
from annocov.semantic.modules import Module
from annocov.semantic.resolver import NameResolver

# These modules are also absent from a checkout, but the build generates them as Python source.
_GENERATED_SUFFIXES = (".version", "._version", ".__version__", ".__config__", "_pb2", "_pb2_grpc")


class RuntimeImport(NamedTuple):
    """An import that executes at run time. `member` is empty for `import module_name`."""

    importer: Module
    module_name: str
    member: str
    is_local: bool  # in a function


def iter_runtime_imports(resolver: NameResolver, paths: Iterable[str]) -> Iterator[RuntimeImport]:
    """Yield the imports in `paths` that execute. An imported module without source must be an extension."""
    for path in paths:
        if not path.endswith(".py"):
            continue
        module = resolver.modules_by_path[path]
        for binding in module.facts_by_path[path].bindings:
            if binding.kind == "import" and binding.guard != "checking":
                module_name = module.resolve_import(binding.target) if binding.member else binding.fullname
                yield RuntimeImport(module, module_name, binding.member, "<locals>" in binding.name)


def _may_define_member(resolver: NameResolver, package: Module, imported: RuntimeImport) -> bool:
    """Return whether `imported.member` may be an attribute of `package` other than a submodule."""
    name = imported.member
    if name == "*" or name.startswith("__") or name in package.runtime_names:
        return True
    # Skip `from . import name` in the package itself: it binds the name without defining it.
    for _, binding in package.bindings.get(name, ()):
        if binding.member != name or package.resolve_import(binding.target) != package.name:
            return True
    if resolver.exports.has_external_star_import(package):
        return True
    is_star_imported = any(resolver.exports.is_star_exported(source, name) for source in package.bindings.star_sources)
    return is_star_imported or (package.may_have_dynamic_names and imported.importer is not package)


def _find_missing_module(resolver: NameResolver, imported: RuntimeImport) -> str | None:
    """Return the outermost module that `imported` requires and that has no file in the project."""
    name = imported.module_name.removesuffix(".__init__")
    if package := resolver.modules.get(name):
        if not imported.member or not package.is_package:
            return None
        name = f"{name}.{imported.member}"
        return None if name in resolver.modules or _may_define_member(resolver, package, imported) else name
    while (parent := get_parent_name(name)) and parent not in resolver.modules:
        name = parent
    return name if parent else None


def _iter_imported_extensions(project: Project) -> Iterator[tuple[str, str]]:
    """Yield the name and hypothetical source path of each imported module that has no file."""
    resolver = project.resolver
    library_paths = [path for path in project.module_paths if not is_test_path(path)]
    for imported in set(iter_runtime_imports(resolver, library_paths)):
        name = _find_missing_module(resolver, imported)
        if name is None or name.endswith(_GENERATED_SUFFIXES):
            continue
        parent, _, short_name = name.rpartition(".")
        # A stale import in a function can go unnoticed, so only private names count there.
        if imported.is_local and not short_name.startswith("_"):
            continue
        # Other distributions may add to a namespace package, which has no files.
        if (package := resolver.modules[parent]).is_package and package.facts_by_path:
            yield name, posixpath.join(posixpath.dirname(next(iter(package.facts_by_path))), f"{short_name}.py")


def _iter_cython_modules(project: Project) -> Iterator[tuple[str, str]]:
    """Yield the name and hypothetical source path of each `.pyx` file, named after the nearest Python files."""
    if not project.tree.cython_files:
        return
    packages = {}
    for path, module in project.resolver.modules_by_path.items():
        packages[posixpath.dirname(path)] = module.resolve_import(".")
    for path in project.tree.cython_files:
        directory, name = posixpath.split(path.removesuffix(".pyx").removesuffix("/__init__"))
        while directory and directory != "src" and directory not in packages:
            directory, subdirectory = posixpath.split(directory)
            name = f"{subdirectory}.{name}"
        yield f"{packages.get(directory, '')}.{name}".lstrip("."), f"{path.removesuffix('.pyx')}.py"


def find_extension_modules(project: Project) -> set[tuple[str, str]]:
    """Return the name and hypothetical source path of each extension module that has no stub and no source."""
    imported = project.cache.get_or_compute(
        f"extensions of {hash_paths(project.module_paths)}",
        list[tuple[str, str]],
        lambda: list(_iter_imported_extensions(project)),
    )
    module_names = {module.name for module in project.resolver.modules_by_path.values()}
    return {(name, path) for name, path in (*_iter_cython_modules(project), *imported) if name not in module_names}


def find_unstubbed_extensions(project: Project) -> list[str]:
    """Return the names of the extension modules in the measured paths that have no stub."""
    extensions = find_extension_modules(project)
    return sorted({name for name, path in extensions if project.is_included(path) and project.is_selected(path)})
