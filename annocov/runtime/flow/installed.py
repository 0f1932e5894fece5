"""Read the source of installed packages on demand. Nothing is imported."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import overload

from annocov.checker.environment import find_environment
from annocov.dotted_names import get_parent_name, get_root_name
from annocov.errors import AnnocovError
from annocov.jobs.runner import Job
from annocov.project import Project
from annocov.runtime.known_consumers import READER_PATTERN, is_standard_name
from annocov.scan.facts import SCAN_JOB
from annocov.semantic.exports import ExportResolver
from annocov.semantic.modules import Module
from annocov.semantic.resolver import NameResolver
from annocov.source.tree import SourceTree, compute_blob_id

_MAX_MODULE_COUNT = 400  # scanned in one run; any further module is unknown
_MAX_PACKAGE_FILE_COUNT = 2000  # searched for a reader; a larger package is assumed to have one
_MAX_SOURCE_BYTES = 2**20
_EXTENSION_SUFFIXES = (".so", ".pyd")
_READER_BYTES_PATTERN = re.compile(READER_PATTERN.pattern.encode())


def _read_source(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() and path.stat().st_size <= _MAX_SOURCE_BYTES else None
    except OSError:
        return None


class InstalledPackages:
    """The packages of the project's environment. A module without readable source is absent."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._module_count = 0
        self._may_read_cached = cache(self._may_read_annotations)
        self._find_locations = cache(self._search_locations)
        self.resolver = NameResolver({}, {})
        self.resolver.modules = _LazyModules(self)
        self.resolver.exports = ExportResolver(self.resolver.modules, self._resolve_modules)

    def _resolve_modules(self, module: Module, name: str) -> list[str]:
        return [symbol.module for symbol in self.resolver.resolve(module, name) if symbol.kind == "module"]

    @cached_property
    def _search_path(self) -> list[Path]:
        try:
            config = self._project.config
            # Joined to the root, so that cached results depend on the installed files that were read.
            return [config.root / entry for entry in find_environment(config).search_path if entry]
        except AnnocovError:  # without an environment, every package is unknown
            return []

    def _search_locations(self, name: str) -> list[Path]:
        """Return the source file of the module `name`, or else its package directory or those of its namespace."""
        parent = get_parent_name(name)
        portions = []
        for directory in self._find_locations(parent) if parent else self._search_path:
            base = directory / name.removeprefix(f"{parent}.")
            if (base / "__init__.py").is_file():
                return [base]
            if base.with_suffix(".py").is_file():
                return [base.with_suffix(".py")]
            if base.is_dir():
                portions.append(base)
        return portions

    def load_module(self, name: str) -> Module | None:
        is_valid = all(part.isidentifier() for part in name.split(".")) and not is_standard_name(name)
        if not is_valid or self._module_count >= _MAX_MODULE_COUNT or not (locations := self._find_locations(name)):
            return None
        module = Module(name, "", is_package=locations[0].is_dir())
        path = locations[0] / "__init__.py" if module.is_package else locations[0]
        if not path.is_file():
            return module
        self._module_count += 1
        facts = self.run_job(SCAN_JOB, str(path))
        if facts is None:
            return None
        module.paths.append(str(path))
        module.facts_by_path[str(path)] = facts
        return module

    def run_job[T](self, job: Job[T], path: str) -> T | None:
        """Return the result of `job` for the installed file `path`, which is cached by content like any other."""
        source = _read_source(Path(path))
        if source is None:
            return None
        results, _ = self._project.runner.run_job(
            job, SourceTree({path: compute_blob_id(source)}, lambda _: source), [path]
        )
        return results.get(path)

    def has_reader_marker(self, path: str) -> bool:
        source = _read_source(Path(path))
        return source is None or _READER_BYTES_PATTERN.search(source) is not None

    def find_possible_reader(self, module: Module) -> str | None:
        """Return the package of `module`, or one that it imports, if that has any way to read annotations."""
        imported = (name for facts in module.facts_by_path.values() for name in facts.imported_fullnames)
        packages = dict.fromkeys(map(get_root_name, (module.name, *imported)))
        return next((name for name in packages if not is_standard_name(name) and self._may_read_cached(name)), None)

    def _iter_package_files(self, package: str) -> Iterator[Path]:
        for location in self._find_locations(package):
            paths = location.rglob("*") if location.is_dir() else [location]
            yield from (path for path in paths if path.suffix in (".py", *_EXTENSION_SUFFIXES))

    def _may_read_annotations(self, package: str) -> bool:
        """Return whether `package` is compiled or names a way to read annotations. An absent one cannot run."""
        if not self._find_locations(package):
            paths = (path for directory in self._search_path for path in directory.glob(f"{package}.*"))
            return any(path.suffix in _EXTENSION_SUFFIXES for path in paths)
        files = list(islice(self._iter_package_files(package), _MAX_PACKAGE_FILE_COUNT + 1))
        if len(files) > _MAX_PACKAGE_FILE_COUNT or any(path.suffix in _EXTENSION_SUFFIXES for path in files):
            return True
        return any(self.has_reader_marker(str(path)) for path in files)


class _LazyModules(dict[str, Module]):
    """The modules of a `NameResolver`, each scanned when it is first looked up."""

    def __init__(self, packages: InstalledPackages) -> None:
        self._packages = packages
        self._requested_names: set[str] = set()

    def __contains__(self, name: object) -> bool:
        if isinstance(name, str) and name not in self._requested_names:
            self._requested_names.add(name)
            if module := self._packages.load_module(name):
                self[name] = module
        return super().__contains__(name)

    def __missing__(self, name: str) -> Module:
        if name in self:
            return self[name]
        raise KeyError(name)

    @overload
    def get(self, name: str, default: None = None, /) -> Module | None: ...
    @overload
    def get[T](self, name: str, default: T, /) -> Module | T: ...
    def get(self, name: str, default: object = None, /) -> object:
        return self[name] if name in self else default
