"""Distinguish a project's library code from its tests and other undistributed files."""

import re
from collections.abc import Callable, Collection, Mapping

from annocov.dotted_names import get_last_name
from annocov.scan.facts import ModuleFacts
from annocov.source.paths import to_source_path
from annocov.source.tree import PYTHON_SUFFIXES, SourceTree

_TEST_FILE_PATTERN = re.compile(r"(?:test_.*|.*_tests?|tests|conftest)\.pyi?")
_TEST_DIRECTORY_PATTERN = re.compile(r"test|testing|tests?[_-].*|.*[_-]tests?")
_TYPINGS_PREFIX = "typings/"  # where pyright looks for third-party stubs
_AUXILIARY_DIRECTORIES = frozenset(
    {"doc", "docs", "documentation", "docs_src", "website", "notebooks", "tutorial", "tutorials"}
    | {"example", "examples", "demo", "demos", "sample", "samples", "extras"}
    | {"bench", "benchmark", "benchmarks", "asv_bench", "asv_benchmarks", "asv_benchmarking", "profiling"}
    | {"bin", "script", "scripts", "tools", "ci", "build_tools", "maint_tools", "requirements"}
    | {"build", "_build", "dist", "htmlcov"}
)
_TOOL_FILES = frozenset(
    {"setup.py", "ez_setup.py", "versioneer.py", "hatch_build.py", "pdm_build.py", "build.py"}
    | {"noxfile.py", "toxfile.py", "fabfile.py", "tasks.py", "duties.py", "dodo.py", "pavement.py"}
    | {"manage.py", "runtests.py"}
)


def is_test_path(path: str) -> bool:
    """Return whether `path` is a test file. `django/test` and `numpy/testing` are library code."""
    *directories, name = path.split("/")
    return "tests" in directories or directories[:1] == ["test"] or bool(_TEST_FILE_PATTERN.fullmatch(name))


class _ProjectRoots:
    """The project root and every other directory with a project file such as `setup.py`."""

    def __init__(self, tree: SourceTree) -> None:
        packages = {
            path.rpartition("__init__.py")[0]
            for path in tree.blob_ids
            if f"/{to_source_path(path)}".endswith("/__init__.py")
        }
        project_prefixes = {f"{directory}/".removeprefix("/") for directory in tree.project_directories}
        self._packages = packages
        sources = (path.removesuffix("/__init__.py") for path in tree.blob_ids if path.endswith(".py"))
        self._module_names = {path.rpartition("/")[2].removesuffix(".py") for path in sources}
        self._prefixes = {"", *project_prefixes} - packages
        partitions = (package.rpartition("src/") for package in packages)
        self._src_layouts = {root for root, src, rest in partitions if src and rest.count("/") == 1} & project_prefixes

    def is_non_library_entry(self, prefix: str, name: str, is_directory: bool) -> bool:
        """Return whether the entry `name` of the directory `prefix` is conventionally not distributed."""
        if prefix.removesuffix(_TYPINGS_PREFIX) in self._prefixes and prefix.endswith(_TYPINGS_PREFIX):
            return name.removesuffix(".pyi") not in self._module_names
        if prefix not in self._prefixes:
            return False
        if is_directory and (name.lower() in _AUXILIARY_DIRECTORIES or _TEST_DIRECTORY_PATTERN.fullmatch(name.lower())):
            return True
        if prefix in self._src_layouts and name != "src":
            entry_prefix = f"{prefix}{name}/"
            return not (name.endswith("-stubs") or any(package.startswith(entry_prefix) for package in self._packages))
        return to_source_path(name) in _TOOL_FILES


def _find_excluded_prefix(directory: str, roots: _ProjectRoots) -> str | None:
    prefix = ""
    for name in filter(None, directory.split("/")):
        if name.lower() == "tests" or roots.is_non_library_entry(prefix, name, is_directory=True):
            return prefix + name
        prefix += f"{name}/"
    return None


def _match_exclusions(tree: SourceTree, paths: Collection[str]) -> dict[str, str]:
    roots, exclusions = _ProjectRoots(tree), {}
    prefixes = {parent: _find_excluded_prefix(parent, roots) for parent in {path.rpartition("/")[0] for path in paths}}
    for path in paths:
        parent, slash, name = path.rpartition("/")
        if prefix := prefixes[parent]:
            exclusions[path] = prefix
        elif _TEST_FILE_PATTERN.fullmatch(name) or roots.is_non_library_entry(parent + slash, name, is_directory=False):
            exclusions[path] = path
    return exclusions


def _find_imported_prefixes(exclusions: Mapping[str, str], facts_by_path: Mapping[str, ModuleFacts]) -> set[str]:
    """Return the excluded prefixes that library code imports: `_page_trend_test.py` may be a statistics module."""
    library = [facts for path, facts in facts_by_path.items() if path not in exclusions]
    stems = (name.replace(".", "/") for facts in library for name in facts.imported_fullnames)
    imported = {exclusions.get(file) for stem in set(stems) for file in (f"{stem}.py", f"{stem}/__init__.py")}
    test_stems = {
        path: to_source_path(path).rpartition("/")[2].removesuffix(".py")
        for path, prefix in exclusions.items()
        if path == prefix and is_test_path(path)
    }
    if test_stems:
        imports = (binding for facts in library for binding in facts.bindings if binding.kind == "import")
        names = {name for binding in imports for name in (get_last_name(binding.target), binding.member)}
        imported |= {path for path, stem in test_stems.items() if stem in names - {"tests", "conftest"}}
    return {prefix for prefix in imported if prefix and not prefix.lower().endswith("tests")}


def find_non_library_paths(tree: SourceTree, get_facts: Callable[[], Mapping[str, ModuleFacts]]) -> dict[str, str]:
    """Map each non-library file to the directory or file whose name excludes it.

    If every file would be excluded, none is.
    """
    paths = [*(path for path in tree.blob_ids if path.endswith(PYTHON_SUFFIXES)), *tree.errors]
    exclusions = _match_exclusions(tree, paths)
    if not exclusions or len(exclusions) == len(paths):
        return {}
    imported = _find_imported_prefixes(exclusions, get_facts())
    return {path: prefix for path, prefix in exclusions.items() if prefix not in imported}
