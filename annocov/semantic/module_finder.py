"""Infer each file's module name and import root."""

import sys
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from annocov.dotted_names import get_root_name
from annocov.semantic.external_stubs import NON_LIBRARY_DIRECTORIES, STUBS_SUFFIX, ExternalStub
from annocov.source.paths import normalize_path, to_source_path

_Parts = tuple[str, ...]
_CONTAINERS = ("python", "lib", "py", "packages")  # not packages, unless imported as such


class ModuleLocation(NamedTuple):
    module: str
    root: str  # relative to the project root; starts with `..` if the project root is inside a package
    source_path: str  # the `.py` path that all files of the module share, whether or not it exists


def _split_path(path: str) -> _Parts:
    parts = tuple(path.rpartition(".")[0].split("/"))
    return parts[:-1] if parts[-1] == "__init__" else parts


def find_enclosing_packages(root: Path) -> _Parts:
    names: list[str] = []
    for directory in (root, *root.parents):
        name = directory.name.removesuffix(STUBS_SUFFIX)
        if not (name.isidentifier() and any(directory.glob("__init__.py*"))):
            break
        names.insert(0, name)
    return tuple(names)


def _list_prefixes(parts: _Parts) -> list[_Parts]:
    return [parts[:size] for size in range(1, len(parts) + 1)]


def _count_imports(imports: Iterable[str]) -> Counter[_Parts]:
    """Count the imports of each module, including imports of its submodules and members."""
    counts: Counter[_Parts] = Counter()
    for name, count in Counter(imports).items():
        for prefix in _list_prefixes(tuple(name.split("."))):
            counts[prefix] += count
    return counts


@dataclass(frozen=True)
class _LayoutHints:
    """The data that determines the import root of a unit: an outermost package, or a file outside any package.

    A unit's root depth is the number of leading non-package directories: 1 for `src/lib`, imported as `lib`.
    """

    packages: set[_Parts]
    enclosing_packages: _Parts  # the packages that contain the project root, including itself
    source_roots: list[_Parts]
    project_directories: Collection[str]
    import_counts: Counter[_Parts]

    def find_import_unit(self, parts: _Parts) -> _Parts:
        return next((prefix for prefix in _list_prefixes(parts) if prefix in self.packages), parts)

    def compute_root_depth(self, unit: _Parts) -> int:
        """Return the root depth of `unit`; negative if its name starts with packages above the project root."""
        if depths := [len(root) for root in self.source_roots if root != unit and unit[: len(root)] == root]:
            return max(depths)
        min_depth = default = 0
        for depth, directory in enumerate(unit[:-1], 1):
            if not directory.isidentifier():
                min_depth = default = depth
            elif directory == "src" or "/".join(unit[:depth]) in self.project_directories:
                default = depth
        if default == 0 and self._is_in_enclosing_package(unit):
            return -len(self.enclosing_packages)
        if not unit or self.import_counts[unit[default : default + 1]] or unit[default] in NON_LIBRARY_DIRECTORIES:
            return default
        candidates = [depth for depth in range(min_depth, len(unit)) if not is_stdlib(unit[depth])]
        most_imported = max(candidates, key=lambda depth: self.import_counts[unit[depth:]], default=default)
        if self.import_counts[unit[most_imported:]]:
            return most_imported
        if unit in self.packages and len(unit) == default + 2 and unit[default] in _CONTAINERS:
            return default + 1
        return default

    def _is_in_enclosing_package(self, unit: _Parts) -> bool:
        """Return whether `unit` is in the root's package. False if imports name `unit` but never that package."""
        if not self.enclosing_packages:
            return False
        if not unit or self.import_counts[self.enclosing_packages[:1]]:
            return True
        return not self.import_counts[unit[:1]] or is_stdlib(unit[0])


def _compute_root_depths(units: Iterable[_Parts], hints: _LayoutHints) -> dict[_Parts, int]:
    depths: dict[_Parts, int] = {}
    used_names: set[_Parts] = set()
    for unit in sorted(set(units), key=lambda unit: (len(unit), unit)):
        depth = hints.compute_root_depth(unit)
        if depth > 0 and unit[depth:] in used_names:
            depth = 0  # the deeper of two same-name packages is named by its full path
        depths[unit] = depth
        used_names.add(unit[max(0, depth) :])
    return depths


def _build_location(path: str, depth: int, enclosing: _Parts) -> ModuleLocation:
    parts = _split_path(path)
    if depth < 0:
        return ModuleLocation(".".join(enclosing + parts), "/".join(".." for _ in enclosing), to_source_path(path))
    return ModuleLocation(".".join(parts[depth:]) or "__init__", "/".join(parts[:depth]) or ".", to_source_path(path))


def _locate_modules(
    root: Path,
    paths: Collection[str],
    imports: Iterable[str],
    project_directories: Collection[str],
    source_roots: Iterable[str],
) -> dict[str, ModuleLocation]:
    """Locate each of `paths`, inferring the import root of its package or file from `imports`."""
    packages = {_split_path(path) for path in paths if f"/{path}".endswith(("/__init__.py", "/__init__.pyi"))}
    root_is_package = () in packages
    hints = _LayoutHints(
        packages=packages,
        enclosing_packages=find_enclosing_packages(root) if root_is_package else (),
        source_roots=[() if path == "." else tuple(path.split("/")) for path in map(normalize_path, source_roots)],
        project_directories=project_directories,
        import_counts=_count_imports(imports),
    )
    units = {path: hints.find_import_unit(_split_path(path)) for path in paths}
    depths = _compute_root_depths(units.values(), hints)
    return {path: _build_location(path, depths[unit], hints.enclosing_packages) for path, unit in units.items()}


def assign_module_names(
    root: Path,
    paths: Collection[str],
    imports: Iterable[str],
    project_directories: Collection[str],
    source_roots: Iterable[str],
    stubs: Mapping[str, ExternalStub],
) -> dict[str, ModuleLocation]:
    """Return the location of each of `paths`. An external stub uses its source's, or else its own directory."""
    sources = {path: stubs[path].source_path if path in stubs else path for path in paths}
    locations = _locate_modules(root, list(filter(None, sources.values())), imports, project_directories, source_roots)
    return {
        path: locations[source] if source else _locate_stub_only(path, stubs[path]) for path, source in sources.items()
    }


def _locate_stub_only(path: str, stub: ExternalStub) -> ModuleLocation:
    return ModuleLocation(".".join(_split_path(stub.relative_path)), stub.root, to_source_path(path))


def is_stdlib(module: str) -> bool:
    return get_root_name(module) in sys.stdlib_module_names
