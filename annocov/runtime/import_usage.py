"""Distinguish imports that only annotations use from those that the code needs at run time."""

from collections.abc import Iterable, Mapping
from glob import escape

from annocov.dotted_names import get_parent_name, get_root_name
from annocov.project import Project
from annocov.runtime.import_simulator import ImportFrame
from annocov.runtime.import_time import load_import_time_facts
from annocov.runtime.modules import LAZY_IMPORT_VERSION, RuntimeModule
from annocov.scan.facts import Binding
from annocov.scan.queries.facts import USED_NAMES_JOB

_TYPING_PACKAGES = ("typing", "_typeshed")
_EXTENSION_SUFFIXES = {".so", ".pyd", ".pyx", ".c", ".cc", ".cpp", ".rs"}


class ImportUsage:
    def __init__(self, project: Project, runtime_modules: Mapping[str, RuntimeModule]) -> None:
        self.project = project
        self.runtime_modules = runtime_modules
        self._names_in_code: dict[str, frozenset[str]] = {}
        self._is_compiled: dict[str, bool] = {}

    def load_used_names(self, modules: Iterable[RuntimeModule]) -> None:
        """Load the names that the code in `modules` uses. This parses entire files, so pass only those needed."""
        paths = sorted({module.path for module in modules} - self._names_in_code.keys())
        if paths:
            names_by_path, _ = self.project.runner.run_job(USED_NAMES_JOB, self.project.tree, paths)
            self._names_in_code |= {path: names_by_path.get(path, frozenset()) for path in paths}

    def is_used_in_types(self, importer: RuntimeModule, binding: Binding) -> bool:
        return get_root_name(binding.target) in _TYPING_PACKAGES or binding.name in importer.names_in_types

    def is_type_only(self, importer: RuntimeModule, binding: Binding) -> bool:
        return self.is_used_in_types(importer, binding) and not self.is_used_in_code(importer, binding)

    def is_used_in_code(self, importer: RuntimeModule, binding: Binding) -> bool:
        self.load_used_names([importer])
        return binding.name in self._names_in_code[importer.path]

    def find_causing_imports(self, stack: Iterable[ImportFrame], minor_version: int) -> list[ImportFrame]:
        """Return the frames of the cycle `stack` whose imports are there for typing, or could be lazy.

        An import that only annotations need is the likeliest cause. Without one, it is a lazy import that is read
        too early, or one that an evaluated type reads, or from 3.15 one that nothing reads at import.
        """
        imports = [(frame, frame.runtime_module, frame.step.binding) for frame in stack if frame.step.binding]
        causes = [
            frame
            for frame, importer, binding in imports
            if self.is_type_only(importer, binding) or self._has_local_duplicate(importer, binding)
        ]
        causes = causes or [
            frame
            for frame, importer, binding in imports
            if binding.is_lazy or binding.name in importer.names_in_evaluated_types
        ]
        if causes or minor_version < LAZY_IMPORT_VERSION:
            return causes
        facts = load_import_time_facts(self.project, {importer.path for _, importer, _ in imports}, minor_version)
        return [
            frame
            for frame, importer, binding in imports
            if binding.name.isidentifier()
            and all(get_root_name(read.name) != binding.name for read in facts[importer.path].reads)
        ]

    def _has_local_duplicate(self, importer: RuntimeModule, binding: Binding) -> bool:
        """Return whether a function imports the same name as `binding`, so that only types need it at module level."""
        local_suffix = f".<locals>.{binding.name}"
        return self.is_used_in_types(importer, binding) and any(
            other.kind == "import" and other.name.endswith(local_suffix) for other in importer.facts.bindings
        )

    def _find_sourceless_stub(self, importer: RuntimeModule, binding: Binding) -> str | None:
        """Return the outermost module imported by `binding` that has a stub and no source."""
        module_name = binding.fullname or importer.module.resolve_import(binding.target)
        parent = self.runtime_modules.get(module_name)
        if parent and binding.member and binding.member not in parent.bindings:
            module_name = f"{module_name}.{binding.member}"
        outermost = None
        while module_name and module_name not in self.runtime_modules:
            module = self.project.resolver.modules.get(module_name)
            if module and module.facts_by_path:
                outermost = module_name
            module_name = get_parent_name(module_name)
        return outermost if module_name else None  # a stub outside any package may be of an installed library

    def find_stub_only_module(self, importer: RuntimeModule, binding: Binding) -> str | None:
        """Return the module that `binding` imports if it exists only as a stub and does not appear to be compiled."""
        stub = self._find_sourceless_stub(importer, binding)
        if stub and stub not in self._is_compiled:
            self._is_compiled[stub] = self._has_extension(stub) or self._is_needed_by_code(stub)
        return stub if stub and not self._is_compiled[stub] else None

    def _has_extension(self, module_name: str) -> bool:
        path = next(iter(self.project.resolver.modules[module_name].facts_by_path))
        stub_path = self.project.config.root / self.project.get_source_path(path)
        module_path = stub_path.parent if stub_path.stem == "__init__" else stub_path
        siblings = module_path.parent.glob(f"{escape(module_path.stem)}.*")
        return any(sibling.suffix in _EXTENSION_SUFFIXES for sibling in siblings)

    def _is_needed_by_code(self, module_name: str) -> bool:
        return any(
            binding.kind == "import"
            and binding.guard != "checking"
            and self._find_sourceless_stub(importer, binding) == module_name
            and not self.is_type_only(importer, binding)
            for importer in self.runtime_modules.values()
            for binding in importer.facts.bindings
        )
