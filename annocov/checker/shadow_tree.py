"""Build the shadow tree: a copy of the library for mypy, with each importable module at its import path."""

import os
from collections.abc import Collection
from functools import partial
from pathlib import Path

from annocov.checker.from_imports import FROM_IMPORTS_JOB, format_submodule_comment
from annocov.checker.stripped_source import (
    ANY_MODULE_STUB,
    CORE_MODULES,
    STRIP_SOURCE_JOB,
    get_stdlib_stub_directory,
    strip_docstrings,
)
from annocov.checker.workspace import LazyFile
from annocov.dotted_names import get_root_name
from annocov.project import Project
from annocov.semantic.modules import Module
from annocov.source.tree import compute_blob_id

_ANY_STUB_FILE = LazyFile(compute_blob_id(ANY_MODULE_STUB), lambda: ANY_MODULE_STUB)


def _get_top_package(module: Module) -> str:
    return get_root_name(module.name)


def _get_shadow_path(module: Module, path: str) -> str:
    stem = module.name.replace(".", "/")
    if module.is_package:
        stem += "/__init__"
    return stem + Path(path).suffix


class ShadowTree:
    """The copy of one project state. `source_paths` maps each path in it to a project path."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.stripped_sources, _ = project.runner.run_job(STRIP_SOURCE_JOB, project.tree, project.facts)
        self._from_imports, _ = project.runner.run_job(FROM_IMPORTS_JOB, project.tree, self.stripped_sources)
        modules = project.resolver.modules_by_path
        # If the project is the standard library, mypy's own stubs replace it.
        self.stdlib_roots = {module.root for module in modules.values() if _get_top_package(module) in CORE_MODULES}
        stdlib_names = {stub.stem for stub in get_stdlib_stub_directory().iterdir()} if self.stdlib_roots else set()
        self.source_paths: dict[str, str] = {}
        for path, module in modules.items():
            is_stdlib = module.root in self.stdlib_roots and _get_top_package(module) in stdlib_names
            is_hidden_stub = path.endswith(".pyi") and module.get_overriding_stubs(path)
            if module.is_importable and not (is_stdlib or is_hidden_stub):
                self.source_paths[_get_shadow_path(module, path)] = path
        self.files = {shadow_path: self._build_file(path) for shadow_path, path in self.source_paths.items()}
        # After `import pkg.__init__`, mypy would find one file under two names, and stop.
        packages = {
            shadow_path.rpartition(".")[0]
            for shadow_path, path in self.source_paths.items()
            if modules[path].is_package
        }
        self.files |= {f"{package}/__init__.pyi": _ANY_STUB_FILE for package in sorted(packages)}

    def _build_file(self, path: str) -> LazyFile:
        if path in self.stripped_sources:
            resolver, imports = self._project.resolver, self._from_imports.get(path, [])
            comment = format_submodule_comment(resolver.modules_by_path[path], imports, resolver.modules)
            return LazyFile(self.stripped_sources[path].blob_id, partial(self._read_stripped, path), comment)
        return _ANY_STUB_FILE

    def _read_stripped(self, path: str) -> bytes:
        text = strip_docstrings(self._project.read_text(path), self.stripped_sources[path].docstring_spans)
        return text.encode(errors="replace")

    def add_copy(self, path: str, text: str) -> str:
        """Add `text` as a new module in the package of `path`, for its relative imports. Return its shadow path."""
        module = self._project.resolver.modules_by_path[path]
        package = _get_shadow_path(module, path).split("/")[:-1]
        name = f"_annocov_copy_{compute_blob_id(os.fsencode(path))[:16]}.py"
        shadow_path = "/".join([*package, name]) if all(map(str.isidentifier, package)) else name
        data = text.encode(errors="replace")
        self.files[shadow_path] = LazyFile(compute_blob_id(data), data.__bytes__)
        return shadow_path

    def get_shadow_paths(self, paths: Collection[str]) -> list[str]:
        """Return the shadow paths of `paths`, except sources that a stub overrides."""
        requested = set(paths)
        return [
            shadow_path
            for shadow_path, path in self.source_paths.items()
            if path in requested and f"{shadow_path}i" not in self.source_paths
        ]

    def get_source_roots(self, project_root: Path) -> list[str]:
        """Return the source roots on disk, which also hold generated files that git ignores."""
        roots = {module.root for module in self._project.resolver.modules_by_path.values()} - self.stdlib_roots
        return [os.path.normpath(project_root / root) for root in sorted(roots)]
