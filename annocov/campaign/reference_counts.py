"""Count the project files that reference each function and class."""

from collections import defaultdict
from collections.abc import Iterable

from annocov.dotted_names import get_last_name, get_root_name
from annocov.project import Project
from annocov.scan.queries.references import REFERENCES_JOB
from annocov.semantic.resolver import Symbol

_FilesBySymbol = dict[tuple[str, str], set[str]]  # keyed by (module, top-level name)


def _collect_references(project: Project) -> dict[str, list[str]]:
    """Map each full name that is imported, or accessed through an import, to the files that reference it."""
    references, _ = project.runner.run_job(REFERENCES_JOB, project.tree, project.facts)
    paths_by_name = defaultdict(list)
    for path, facts in project.facts.items():
        module = project.resolver.modules_by_path[path]
        imports = {
            get_last_name(binding.name): f"{module.resolve_import(binding.target)}.{binding.member}".rstrip(".")
            for binding in facts.bindings
            if binding.kind == "import" and binding.name != "*"
        }
        for name in imports.values():
            paths_by_name[name].append(path)
        for dotted_name in references.get(path, ()):
            head, _, rest = dotted_name.partition(".")
            if head in imports:
                paths_by_name[f"{imports[head]}.{rest}"].append(path)
    return paths_by_name


class ReferenceCounter:
    """Counts the files that import a top-level def or class, or access it through an imported module."""

    def __init__(self, project: Project) -> None:
        self._resolver = project.resolver
        self._resolved: dict[str, list[Symbol]] = {}
        self._files = project.cache.get_or_compute("users", _FilesBySymbol, lambda: self._build_index(project))

    def _build_index(self, project: Project) -> _FilesBySymbol:
        files: _FilesBySymbol = defaultdict(set)
        for name, paths in _collect_references(project).items():
            if get_root_name(name) not in self._resolver.modules:
                continue
            for symbol in self._resolve_name(name):
                if symbol.kind in ("def", "class"):
                    files[symbol.module, get_root_name(symbol.name)].update(paths)
        return files

    def _resolve_name(self, dotted_name: str) -> list[Symbol]:
        """Resolve `dotted_name` one component at a time, caching each prefix."""
        if dotted_name not in self._resolved:
            owner, _, name = dotted_name.rpartition(".")
            symbols = []
            if dotted_name in self._resolver.modules:
                symbols.append(Symbol("module", dotted_name, ""))
            if owner:
                for parent in self._resolve_name(owner):
                    symbols += self._resolve_member(parent, name)
            self._resolved[dotted_name] = symbols
        return self._resolved[dotted_name]

    def _resolve_member(self, owner: Symbol, name: str) -> tuple[Symbol, ...]:
        """Resolve `name` in `owner`. An attribute of a def or class resolves to that def or class."""
        if owner.kind == "module":
            return self._resolver.resolve(self._resolver.modules[owner.module], name)
        return (owner,)

    def count_referencing_files(self, symbols: Iterable[tuple[str, str]]) -> int:
        """Count the other files that reference any of `symbols`, which are (path, qualified name) pairs."""
        outermost = {(path, get_root_name(name)) for path, name in symbols if path in self._resolver.modules_by_path}
        files: set[str] = set()
        for path, name in outermost:
            files.update(self._files.get((self._resolver.modules_by_path[path].name, name), ()))
        return len(files - {path for path, _ in outermost})
