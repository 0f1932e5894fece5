"""Find stubs stored separately from their source: in a `-stubs` package or on mypy's `mypy_path`."""

import posixpath
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from annocov.source.paths import iter_path_prefixes, to_source_path
from annocov.source.tree import SourceTree

STUBS_SUFFIX = "-stubs"
# Files in these are often named after the package that they test or document, but are not that package.
NON_LIBRARY_DIRECTORIES = ("tests", "test", "examples", "docs", "doc", "benchmarks")


class ExternalStub(NamedTuple):
    """A stub outside its source directory. `relative_path` is its import path: `lib/a.pyi` for `lib-stubs/a.pyi`."""

    root: str
    relative_path: str
    is_in_stub_package: bool  # in a `-stubs` package
    source_path: str | None = None  # the actual or expected source file, if the project has the package

    @property
    def package(self) -> str:
        return self.relative_path.removesuffix(".pyi").partition("/")[0]


def _match_external_stub(path: str, tree: SourceTree, stub_roots: Collection[str]) -> ExternalStub | None:
    for directory in iter_path_prefixes(posixpath.dirname(path)):
        if directory in stub_roots:
            return ExternalStub(directory, path.removeprefix(f"{directory}/"), is_in_stub_package=False)
        root, name = posixpath.split(directory)
        package = name.removesuffix(STUBS_SUFFIX)
        # A project's root directory is often named after its stub package.
        if package != name and package.isidentifier() and directory not in tree.project_directories:
            if _is_non_library(root):
                return None
            return ExternalStub(root or ".", package + path.removeprefix(directory), is_in_stub_package=True)
    return None


def _is_non_library(directory: str) -> bool:
    return any(name in (*NON_LIBRARY_DIRECTORIES, "build") for name in directory.split("/"))


def _sort_by_depth(paths: Iterable[str]) -> list[str]:
    return sorted(paths, key=lambda path: (path.count("/"), path))


def _iter_source_roots(tree: SourceTree, package: str) -> Iterator[str]:
    """Yield the directories that contain the source of the top-level `package` or module, most likely first."""
    prefixes = {prefix for path in tree.blob_ids if path.endswith(".py") for prefix in iter_path_prefixes(path)}
    matches = [path for path in prefixes if posixpath.basename(path) in (package, f"{package}.py")]
    regular = [path for path in matches if path.endswith(".py") or f"{path}/__init__.py" in prefixes]
    for path in _sort_by_depth(regular or set(matches) - tree.project_directories):
        source_root = posixpath.dirname(path)
        if f"{source_root}/__init__.py" not in prefixes and not _is_non_library(source_root):
            yield source_root


def _find_source_path(tree: SourceTree, source_root: str, stub: ExternalStub) -> str:
    """Return the source path of `stub` under `source_root`. A stub package may describe a module, and vice versa."""
    default = posixpath.join(source_root, to_source_path(stub.relative_path))
    stem = default.removesuffix(".py").removesuffix("/__init__")
    return next((path for path in (default, f"{stem}/__init__.py", f"{stem}.py") if path in tree.blob_ids), default)


def find_external_stubs(tree: SourceTree, stub_roots: Collection[str]) -> dict[str, ExternalStub]:
    """Return external stubs by path, omitting duplicates and the stubs of third-party packages in `stub_roots`."""
    stubs: dict[str, ExternalStub] = {}
    source_roots: dict[str, str | None] = {}
    seen_paths = set()
    for path in _sort_by_depth(path for path in tree.blob_ids if path.endswith(".pyi")):
        stub = _match_external_stub(path, tree, stub_roots)
        if stub is None or stub.relative_path in seen_paths or to_source_path(path) in tree.blob_ids:
            continue
        if stub.package not in source_roots:
            source_roots[stub.package] = next(_iter_source_roots(tree, stub.package), None)
        if (source_root := source_roots[stub.package]) is not None:
            stub = stub._replace(source_path=_find_source_path(tree, source_root, stub))
        if stub.source_path != to_source_path(path) and (stub.source_path or stub.is_in_stub_package):
            stubs[path] = stub
            seen_paths.add(stub.relative_path)
    return stubs
