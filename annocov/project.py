"""Represent one state of a project's files, with lazily computed and cached analyses."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from msgspec.structs import asdict, replace

from annocov.config import Config, Scope, parse_settings
from annocov.coverage.calculator import CoverageCalculator
from annocov.coverage.default_excludes import find_non_library_paths
from annocov.coverage.models import Coverage, MeasuredFunction, MeasuredVariable, VariableStatus, select_variables
from annocov.errors import AnnocovError
from annocov.findings import FileIssue
from annocov.jobs.cache import Cache, ProjectCache
from annocov.jobs.runner import JobRunner
from annocov.scan.facts import EMPTY_FACTS, SCAN_JOB, AttributeFacts, ModuleFacts
from annocov.scan.queries.type_definition_facts import TYPE_DEFINITIONS_JOB, TypeDefinition
from annocov.semantic.external_stubs import find_external_stubs
from annocov.semantic.module_finder import assign_module_names, find_enclosing_packages
from annocov.semantic.modules import Module, is_private
from annocov.semantic.public_api import PublicApi
from annocov.semantic.resolver import NameResolver
from annocov.semantic.type_definitions import TypeDefinitionIndex
from annocov.semantic.type_expansion import ExpandingAnyAnalyzer
from annocov.source.edits import FileChange, write_changes
from annocov.source.generated import is_generated
from annocov.source.git import GitObjectReader
from annocov.source.paths import PathSet, compile_gitignore_patterns, iter_path_prefixes, to_source_path
from annocov.source.text import LineIndex, decode_text
from annocov.source.tree import PAGE_SUFFIXES, PYTHON_SUFFIXES, SourceTree, UnreadableFileError, compute_blob_id

# Whether (path, symbol) is selected. An empty symbol is the module; None asks whether any symbol may be.
SymbolFilter = Callable[[str, str | None], bool]
_VariableRows = list[tuple[str, int, str, str, VariableStatus, bool, bool, tuple[AttributeFacts, ...]]]


def hash_paths(paths: list[str]) -> str:
    """Return a hash of `paths`, for a cache key that depends on which files are measured."""
    return compute_blob_id("\0".join(paths).encode())


def build_read_filter(config: Config, named_pages: bool = False) -> Callable[[str], bool]:
    """Return a filter for the files to read. Every Python file passes: an excluded one can make a function public.

    With `named_pages`, so do the Markdown and reST files in each PATH argument directory other than the root.
    """
    directories = PathSet(path for path in config.path_arguments if named_pages and path != ".")
    docs = PathSet(config.settings.docs)
    return lambda path: (
        path.endswith(PYTHON_SUFFIXES)
        or (path.endswith(PAGE_SUFFIXES) and (path in config.path_arguments or path in docs or path in directories))
    )


def build_include_filter(config: Config) -> Callable[[str], bool]:
    """Return a filter for measured files. A PATH argument overrides `paths`, and an `exclude` that matches it."""
    settings, arguments = config.settings, set(config.path_arguments)
    roots = PathSet(settings.paths or ["."])
    is_excluded = compile_gitignore_patterns(re.sub(r"^\./", "/", glob.replace("\\", "/")) for glob in settings.exclude)
    force_included = PathSet(path for path in arguments - {"."} if is_excluded(path) or is_excluded(f"{path}/"))
    extra_roots = PathSet(arguments - {"."})

    def is_included(path: str) -> bool:
        source = to_source_path(path)
        if path in force_included or source in force_included:
            return True
        is_candidate = path.endswith(PAGE_SUFFIXES) or source in roots or path in roots or path in extra_roots
        return is_candidate and not is_excluded(path)

    return is_included


def load_config_at_commit(config: Config, reader: GitObjectReader, commit: str) -> Config:
    """Return `config` with the settings at `commit`, or unchanged if that commit has no readable settings."""
    data = None
    with suppress(UnreadableFileError):
        data = reader.read_blob(f"{commit}:./pyproject.toml")
    with suppress(AnnocovError):
        settings = parse_settings(data or b"", commit)
        if settings is not None:
            return replace(config, settings=settings)
    return config


class Project:
    def __init__(
        self, config: Config, tree: SourceTree, runner: JobRunner, include: Callable[[str], bool] | None = None
    ) -> None:
        self.config = config
        self.settings = config.settings
        self.tree = tree
        self.runner = runner
        self.external_stubs = find_external_stubs(tree, config.stub_roots)
        self.is_included = self.extend_filter_to_stubs(include or self._is_measured)
        self._matches_settings = build_include_filter(config)
        self._argument_paths = {to_source_path(path) for path in config.path_arguments}
        self._line_indexes: dict[str, LineIndex] = {}
        self._analyzers: dict[object, Any] = {}

    def get_source_path(self, path: str) -> str:
        """Return the `.py` path that identifies the module of `path`, even if `path` is an external stub."""
        stub = self.external_stubs.get(path)
        return stub.source_path if stub and stub.source_path else to_source_path(path)

    def get_module_files(self, path: str) -> list[str]:
        """Return `path` and, if the project has external stubs, the source and external stubs of its module."""
        if not self.external_stubs:
            return [path]
        source = self.get_source_path(path)
        return list(dict.fromkeys([path, source, *self._stubs_by_source.get(source, ())]))

    @cached_property
    def _stubs_by_source(self) -> dict[str, list[str]]:
        stubs: dict[str, list[str]] = {}
        for path in self.external_stubs:
            stubs.setdefault(self.get_source_path(path), []).append(path)
        return stubs

    def extend_filter_to_stubs(self, include: Callable[[str], bool]) -> Callable[[str], bool]:
        """Extend `include` to the external stubs of accepted sources, whose functions would otherwise be uncounted."""
        if not self.external_stubs:
            return include
        return lambda path: include(path) or (path in self.external_stubs and include(self.get_source_path(path)))

    def with_changes(self, changes: Mapping[str, FileChange]) -> Project:
        """Return the project as it would be after writing `changes`."""
        tree = self.tree.with_contents({path: change.after for path, change in changes.items()})
        return Project(self.config, tree, self.runner, self.is_included)

    def with_empty_facts(self) -> Project:
        """Return the project with empty facts for every file, so that only file names matter."""
        project = Project(self.config, self.tree, self.runner, self.is_included)
        project._scan_result = dict.fromkeys(self._python_files, EMPTY_FACTS), {}
        # Disable the persistent cache so that these results are not reused for the real project.
        project.cache = project.settings_cache = ProjectCache(Cache(None), list)
        return project

    def _is_measured(self, path: str) -> bool:
        return self._matches_settings(path) and path not in self.excluded_paths

    @cached_property
    def included_paths(self) -> list[str]:
        return list(filter(self.is_included, self.tree.blob_ids))

    @cached_property
    def excluded_paths(self) -> dict[str, str]:
        """Maps each unrequested non-library file to the path that excludes it. Empty if `paths` is set."""
        if self.settings.paths:
            return {}
        task_paths = PathSet([*self.config.task_paths, *map(to_source_path, self.config.task_paths)])

        def is_requested(path: str, prefix: str) -> bool:
            source, min_length = to_source_path(path), len(to_source_path(prefix))
            arguments = self._argument_paths.intersection(iter_path_prefixes(source))
            return source in task_paths or any(len(argument) >= min_length for argument in arguments - {"."})

        prefixes = find_non_library_paths(self.tree, self.scan_files)
        pairs = ((path, prefix) for path, prefix in prefixes.items() if self._matches_settings(path))
        return {path: prefix for path, prefix in pairs if not is_requested(path, prefix)}

    def write_changes(self, changes: Mapping[str, FileChange]) -> None:
        """Write `changes`, or raise AnnocovError without writing if one would make its file unparsable."""
        if not changes:
            return
        for issue in self.with_changes(changes).errors:
            if issue.path in changes:
                location = f"{issue.path}:{issue.line}"
                raise AnnocovError(f"{location}: a fix would break this file, so none was written. Fix it by hand.")
        write_changes(self.config.root, changes)

    def is_selected(self, path: str) -> bool:
        """Return whether `path` is within the PATH arguments."""
        sources = map(to_source_path, self.get_module_files(path))
        prefixes = (prefix for source in sources for prefix in iter_path_prefixes(source))
        return not self._argument_paths or not self._argument_paths.isdisjoint(prefixes)

    def is_in_scope(self, path: str, symbol: str | None, scope: Scope) -> bool:
        """Return whether `symbol` is in `scope`. Anything but a function or class inherits from its class or module."""
        module, api = self.resolver.modules_by_path.get(path), self.calculator.public_api
        if scope == "all" or module is None:
            return True
        name = (symbol or "").partition(".<locals>")[0]
        owner, _, member = name.rpartition(".")
        if owner in module.classes and member not in module.class_members.get(owner, ()):
            return not is_private(member) and api.is_in_scope(scope, module.name, owner)
        if owner in module.classes or name in module.classes or name in self.calculator.get_function_statuses(module):
            return api.is_in_scope(scope, module.name, name)
        return module.is_public or any(api.is_in_scope(scope, module.name, key) for key in module.bindings)

    def read_text(self, path: str) -> str:
        return decode_text(self.tree.read_bytes(path), path.endswith(PAGE_SUFFIXES))

    def is_generated(self, path: str) -> bool:
        return is_generated(self.read_text(path))

    def get_line_index(self, path: str) -> LineIndex:
        if path not in self._line_indexes:
            self._line_indexes[path] = LineIndex(self.read_text(path))
        return self._line_indexes[path]

    def clear_line_indexes(self) -> None:
        self._line_indexes.clear()

    @cached_property
    def _python_files(self) -> list[str]:
        return [path for path in self.tree.blob_ids if path.endswith(PYTHON_SUFFIXES)]

    @cached_property
    def _scan_result(self) -> tuple[dict[str, ModuleFacts], dict[str, FileIssue]]:
        return self.runner.run_job(SCAN_JOB, self.tree, self._python_files)

    def scan_files(self) -> dict[str, ModuleFacts]:
        """Scan eagerly and return the facts, before a step that runs in several threads."""
        return self.facts

    @property
    def facts(self) -> dict[str, ModuleFacts]:
        facts, _ = self._scan_result
        return facts

    @cached_property
    def errors(self) -> list[FileIssue]:
        """The issues of included files and directories that cannot be read."""
        _, scan_errors = self._scan_result
        issues = {**self.tree.errors, **scan_errors}
        return sorted(issue for path, issue in issues.items() if self.is_included(path))

    @cached_property
    def resolver(self) -> NameResolver:
        imported_names = (name for facts in self.facts.values() for name in facts.imported_fullnames)
        locations = assign_module_names(
            self.config.root,
            self._python_files,
            imported_names,
            self.tree.project_directories,
            self.settings.source_roots,
            self.external_stubs,
        )
        return NameResolver(self.facts, locations)

    @cached_property
    def cache(self) -> ProjectCache:
        """The cache for results that depend only on the Python files and their module names."""
        # Structs untracked by the garbage collector refer to this cache, so a cycle through `self` would leak.
        modules, blob_ids = self.resolver.modules_by_path, self.tree.blob_ids
        return ProjectCache(self.runner.cache, lambda: [(path, blob_ids[path], modules[path].name) for path in modules])

    @cached_property
    def settings_cache(self) -> ProjectCache:
        """The cache for results that also depend on the settings. A lookup does not load any file's facts."""
        config_fields = {**asdict(self.config), "root": find_enclosing_packages(self.config.root)}
        return ProjectCache(self.runner.cache, lambda: [config_fields, self.tree.compute_fingerprint()])

    @cached_property
    def calculator(self) -> CoverageCalculator:
        def load_definitions(path: str) -> dict[str, TypeDefinition]:
            return self.runner.run_job(TYPE_DEFINITIONS_JOB, self.tree, [path])[0].get(path, {})

        resolver = self.resolver
        any_analyzer = ExpandingAnyAnalyzer(resolver, TypeDefinitionIndex(resolver, load_definitions))
        return CoverageCalculator(resolver, PublicApi(resolver, self.cache), any_analyzer, self.settings.strict)

    def get_analyzer[T](self, factory: Callable[[Project], T]) -> T:
        """Return `factory(self)`, built once, so that all users of an analyzer share its caches."""
        if factory not in self._analyzers:
            self._analyzers[factory] = factory(self)
        analyzer: T = self._analyzers[factory]
        return analyzer

    def has_py_typed(self, module: Module) -> bool:
        directories = (path.rpartition("/")[0] for path in module.facts_by_path)
        return module.is_package and not self.tree.py_typed_directories.isdisjoint(directories)

    @cached_property
    def module_paths(self) -> list[str]:
        """The measured Python files."""
        return [path for path in self.included_paths if path in self.facts]

    @cached_property
    def functions(self) -> list[MeasuredFunction]:
        """The measured functions of every scope, regardless of the PATH arguments."""
        return [function for path in self.module_paths for function in self.calculator.measure_functions(path)]

    def _collect_export_issues(self) -> list[FileIssue]:
        modules = {self.resolver.modules_by_path[path] for path in self.module_paths}
        return [issue for module in modules for issue in self.resolver.find_export_issues(module)]

    @cached_property
    def warnings(self) -> list[FileIssue]:
        key = f"export problems of {hash_paths(self.module_paths)}"
        issues = self.cache.get_or_compute(key, list[FileIssue], self._collect_export_issues)
        return sorted(issue for issue in (*issues, *self.tree.skipped_symlinks) if self.is_included(issue.path))

    def _measure_variables(self, files: list[str]) -> list[MeasuredVariable]:
        """Return the variables in `files`. Cached, since resolving base classes takes a sixth of a warm report."""

        def compute_rows() -> _VariableRows:
            variables = (variable for path in files for variable in self.calculator.variable_analyzer.measure_all(path))
            return [
                (
                    var.path,
                    var.line,
                    var.name,
                    var.module,
                    var.status,
                    var.is_annotated,
                    var.is_attribute,
                    var.assignments,
                )
                for var in variables
            ]

        rows = self.cache.get_or_compute(f"variables of {hash_paths(files)}", _VariableRows, compute_rows)
        public_api = self.calculator.public_api
        return [
            MeasuredVariable(path, line, name, module, public_api, status, is_annotated, is_attribute, assignments)
            for path, line, name, module, status, is_annotated, is_attribute, assignments in rows
        ]

    @cached_property
    def variables(self) -> list[MeasuredVariable]:
        """The measured variables of every scope, regardless of the PATH arguments."""
        return select_variables(self._measure_variables(self.module_paths))

    def measure_coverage(self, scope: Scope) -> Coverage:
        """Return the coverage of the symbols within `scope` and the PATH arguments."""
        files = list(filter(self.is_selected, self.module_paths))
        functions = [function for path in files for function in self.calculator.measure_functions(path)]
        variables = self._measure_variables(files)
        if scope != "all":
            functions = [function for function in functions if function.is_in_scope(scope)]
            variables = [variable for variable in variables if variable.is_in_scope(scope)]
        return Coverage(
            files=files,
            functions=functions,
            all_variables=variables,
            errors=[issue for issue in self.errors if self.is_selected(issue.path)],
            warnings=[issue for issue in self.warnings if self.is_selected(issue.path)],
        )
