"""Find the names that examples get at run time, though neither they nor their module bind them."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath

from msgspec.structs import replace

from annocov.dotted_names import get_root_name
from annocov.findings import FileIssue
from annocov.project import Project
from annocov.scan.queries.facts import CONFTEST_GLOBALS_JOB, DYNAMIC_GLOBALS_JOB, SPHINX_GLOBALS_JOB, InjectedGlobal
from annocov.semantic.resolver import NameResolver


@dataclass(frozen=True)
class DoctestGlobals:
    globals_by_directory: dict[PurePosixPath, list[InjectedGlobal]] = field(default_factory=dict)
    dynamic_modules: frozenset[str] = frozenset()  # modules that write to their globals, and so may have any name
    warnings: list[FileIssue] = field(default_factory=list)

    def get_injected_globals(self, path: str) -> list[InjectedGlobal]:
        """Return the globals that apply to `path`, with those of the nearest directory last."""
        directories = reversed(PurePosixPath(path).parents)
        return [injected for directory in directories for injected in self.globals_by_directory.get(directory, ())]


def _find_dynamic_modules(resolver: NameResolver, writers: set[str]) -> frozenset[str]:
    """Return `writers`, which write to their globals, and modules that star-import one or a compiled module."""

    def has_unknown_exports(name: str) -> bool:
        if name in writers:
            return not resolver.modules[name].has_static_all
        return name not in resolver.modules and get_root_name(name) in resolver.modules

    modules = resolver.modules.values()
    importers = {module.name for module in modules if any(map(has_unknown_exports, module.bindings.star_sources))}
    return frozenset(writers | importers)


def load_doctest_globals(project: Project) -> DoctestGlobals:
    if project.settings.standalone:
        return DoctestGlobals()

    def find_paths(name: str) -> list[str]:
        return [path for path in project.facts if PurePosixPath(path).name == name]

    run_job, tree, modules = project.runner.run_job, project.tree, project.resolver.modules_by_path
    sphinx_globals, sphinx_errors = run_job(SPHINX_GLOBALS_JOB, tree, find_paths("conf.py"))
    conftest_globals, conftest_errors = run_job(CONFTEST_GLOBALS_JOB, tree, find_paths("conftest.py"))
    by_directory = {PurePosixPath(): [injected for names in sphinx_globals.values() for injected in names]}
    for path, names in conftest_globals.items():
        absolute = [replace(injected, module=modules[path].resolve_import(injected.module)) for injected in names]
        by_directory.setdefault(PurePosixPath(path).parent, []).extend(absolute)

    candidates = [path for path, facts in project.facts.items() if facts.may_write_globals]
    writes, _ = run_job(DYNAMIC_GLOBALS_JOB, tree, candidates)
    dynamic_modules = _find_dynamic_modules(project.resolver, {modules[path].name for path in writes if writes[path]})
    return DoctestGlobals(by_directory, dynamic_modules, [*sphinx_errors.values(), *conftest_errors.values()])
