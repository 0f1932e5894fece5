"""Simulate importing each module in a fresh process to find attributes that are read before they are bound."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from annocov.dotted_names import get_parent_name, get_root_name, list_prefixes
from annocov.runtime.evaluation import ModuleAttributeAccess, collect_module_accesses
from annocov.runtime.modules import LOCALS_SEPARATOR, EvaluatedType, LookupContext, RuntimeModule
from annocov.runtime.resolver import RuntimeResolver
from annocov.scan.facts import Binding
from annocov.semantic.graphs import iter_components


class ImportStep(NamedTuple):
    """A statement that loads `loaded_modules`, then makes `access` for a `binding`, an `evaluated_type` or neither."""

    line: int
    loaded_modules: tuple[str, ...]
    access: ModuleAttributeAccess | None
    binding: Binding | None = None
    evaluated_type: EvaluatedType | None = None


class ImportFrame(NamedTuple):
    runtime_module: RuntimeModule
    step: ImportStep


class ImportFailure(NamedTuple):
    """A premature `access` in the last frame of `stack`. In a cycle, the first is the partially initialized module."""

    access: ModuleAttributeAccess
    stack: tuple[ImportFrame, ...]
    is_cycle: bool


@dataclass
class _ExecutingModule:
    """A module that is being imported. `is_unconditional` is False if a conditional import led to it."""

    runtime_module: RuntimeModule
    is_unconditional: bool
    step: ImportStep


def _is_loaded_by_read(binding: Binding, module_name: str, dotted_name: str) -> bool:
    """Return whether reading `dotted_name` loads `module_name` for the lazy `binding`.

    After `lazy import a.b`, reading `a` loads only `a`.
    """
    return binding.fullname in ("", binding.target) or module_name in list_prefixes(dotted_name)


class ImportSimulator:
    """A simulator that collects import failures. `type_steps` holds the accesses made by each module's types.

    A module outside its importer's cycle can only fail as it does when it is imported first. So modules are simulated
    after their dependencies, and a dependency's result is reused. A set of modules is a mask of `_bits`.
    """

    def __init__(self, resolver: RuntimeResolver, type_steps: Mapping[str, list[ImportStep]]) -> None:
        self.runtime_resolver = resolver
        self.runtime_modules = resolver.runtime_modules
        self._failures: list[ImportFailure] = []
        self._type_steps = type_steps
        self._steps_by_module: dict[str, list[ImportStep]] = {}
        self._bits = {name: 1 << index for index, name in enumerate(self.runtime_modules)}
        self._component_ids: dict[str, int] = {}
        self._loaded_after: dict[str, int] = {"": 0}
        self._loaded_modules = 0
        self._frames: dict[str, _ExecutingModule] = {}

    def find_failures(self, module_names: Sequence[str]) -> list[ImportFailure]:
        """Return the failures from importing each of `module_names` in a fresh process."""
        order = {name: index for index, name in enumerate(module_names)}
        for component_id, component in enumerate(iter_components(module_names, self._iter_dependencies)):
            self._component_ids |= dict.fromkeys(component, component_id)
            entry_points = sorted(order.keys() & component, key=order.__getitem__)
            is_order_relevant = len(entry_points) > 1 and self._may_depend_on_entry_point(set(component))
            for name in entry_points:
                if is_order_relevant or name == entry_points[0]:
                    self._simulate_import(name)
                else:
                    self._loaded_after[name] = self._loaded_after[entry_points[0]]
        return self._failures

    def _iter_dependencies(self, module_name: str) -> Iterator[str]:
        """Yield the modules that importing `module_name` may load or read."""
        module = self.runtime_modules[module_name]
        lazy_steps = [
            self._build_import_step(module, binding)
            for bindings in module.lazy_imports.values()
            for binding in bindings
        ]
        names = list_prefixes(module_name)
        for step in (*self._get_steps(module), *lazy_steps):
            names += step.loaded_modules
            if step.access:
                names += step.access.module, ".".join(step.access)
        return (name for name in names if name in self.runtime_modules)

    def _may_depend_on_entry_point(self, cycle: set[str]) -> bool:
        """Return whether the result of importing the modules in `cycle` may depend on which one is first."""
        return any(
            step.access.module in cycle or (".".join(step.access) in self.runtime_modules and not step.binding)
            for name in cycle
            for step in self._get_steps(self.runtime_modules[name])
            if step.access
        )

    def _is_loaded(self, module_name: str) -> bool:
        return bool(self._loaded_modules & self._bits.get(module_name, 0))

    def _simulate_import(self, module_name: str) -> None:
        """Simulate importing `module_name` after its parent packages, caching the modules that each one loads."""
        for name in list_prefixes(module_name):
            if name not in self._loaded_after:
                self._loaded_modules = self._loaded_after[get_parent_name(name)]
                if name in self.runtime_modules and not self._is_loaded(name):
                    self._load_module(name)
                self._loaded_after[name] = self._loaded_modules

    def _load_module(self, module_name: str) -> None:
        """Execute `module_name` and its imports on an explicit stack, since a chain may exceed the recursion limit."""
        stack = [(module_name, self._execute_module(module_name, is_unconditional=True))]
        while stack:
            importer, dependencies = stack[-1]
            name, is_unconditional = next(dependencies, ("", False))
            if not name:
                stack.pop()
            elif name in self._loaded_after and self._component_ids[name] != self._component_ids[importer]:
                self._loaded_modules |= self._loaded_after[name]
            else:
                stack.append((name, self._execute_module(name, is_unconditional)))

    def _execute_module(self, name: str, is_unconditional: bool) -> Iterator[tuple[str, bool]]:
        """Execute the module `name`, yielding each module that must be loaded before it can continue."""
        self._loaded_modules |= self._bits[name]
        frame = self._frames[name] = _ExecutingModule(
            self.runtime_modules[name], is_unconditional, ImportStep(0, (), None)
        )
        for step in self._get_steps(frame.runtime_module):
            frame.step = step
            yield from self._execute_step(step, is_unconditional, set())
        del self._frames[name]

    def _execute_step(
        self, step: ImportStep, is_unconditional: bool, resolving: set[ModuleAttributeAccess]
    ) -> Iterator[tuple[str, bool]]:
        """Execute `step`, and the lazy import that its access reads. `resolving` has the accesses in progress."""
        is_reached = is_unconditional and not (step.binding and step.binding.is_conditional)
        for dependency in step.loaded_modules:
            if not self._is_loaded(dependency):
                yield dependency, is_reached
        if not step.access or step.access in resolving or step.access.module not in self.runtime_modules:
            return
        if is_reached:
            self._check_access(step.access, step)
        owner = self.runtime_modules[step.access.module]
        frame = self._frames.get(step.access.module)
        for binding in owner.lazy_imports.get(step.access.name, ()):
            if frame is None or binding.line < frame.step.line:
                lazy_step = self._build_import_step(owner, binding, binding.name)._replace(line=step.line)
                yield from self._execute_step(lazy_step, is_reached, resolving | {step.access})

    def _check_access(self, access: ModuleAttributeAccess, step: ImportStep) -> None:
        frame = self._frames.get(access.module)
        if frame is None and step.binding:
            return
        owner, submodule = self.runtime_modules[access.module], f"{access.module}.{access.name}"
        # A submodule becomes a package attribute only after it has run, but an import finds it earlier.
        is_executing = submodule in self._frames
        if self._is_loaded(submodule) and (step.binding or not is_executing):
            return
        if not self._is_unbound(owner, access.name, frame):
            return
        if is_executing:
            self._record_cycle(access, submodule)
        elif frame and self.runtime_resolver.lookup_global(owner, access.name):
            self._record_cycle(access, access.module)
        elif step.evaluated_type and submodule in self.runtime_modules and not self._may_load_later(submodule):
            self._failures.append(ImportFailure(access, self._get_stack()[-1:], is_cycle=False))

    def _is_unbound(self, owner: RuntimeModule, name: str, frame: _ExecutingModule | None) -> bool:
        if frame is None:
            return not self.runtime_resolver.lookup_global(owner, name) and self.runtime_resolver.has_static_namespace(
                owner, name
            )
        line = frame.step.line
        return not self.runtime_resolver.lookup_global(
            owner, name, line
        ) and self.runtime_resolver.has_static_namespace(owner, name, line)

    def _may_load_later(self, module_name: str) -> bool:
        """Return whether a loaded module imports `module_name` lazily or in a function, which may already have run."""
        return bool(self._loaded_modules & self._deferred_importers.get(module_name, 0))

    @cached_property
    def _deferred_importers(self) -> dict[str, int]:
        importers: dict[str, int] = defaultdict(int)
        for importer_name, module in self.runtime_modules.items():
            deferred = [binding for bindings in module.lazy_imports.values() for binding in bindings]
            deferred += [binding for binding in module.facts.bindings if LOCALS_SEPARATOR in binding.name]
            for binding in deferred:
                for name in self._resolve_import(module, binding) if binding.kind == "import" else ():
                    importers[name] |= self._bits[importer_name]
        return importers

    def _get_stack(self) -> tuple[ImportFrame, ...]:
        return tuple(ImportFrame(frame.runtime_module, frame.step) for frame in self._frames.values())

    def _record_cycle(self, access: ModuleAttributeAccess, partial_module: str) -> None:
        start = list(self._frames).index(partial_module)
        self._failures.append(ImportFailure(access, self._get_stack()[start:], is_cycle=True))

    def _resolve_import(self, importer: RuntimeModule, binding: Binding) -> tuple[str, ...]:
        target = binding.fullname or importer.module.resolve_import(binding.target)
        names = list_prefixes(target)
        if binding.member == "*" and target in self.runtime_modules:
            dunder_all = self.runtime_resolver.resolver.exports.get_dunder_all(self.runtime_modules[target].module)
            names += [f"{target}.{name}" for name in sorted(dunder_all)]
        elif binding.member:
            names.append(f"{target}.{binding.member}")
        return tuple(name for name in names if name in self.runtime_modules)

    def _build_import_step(self, importer: RuntimeModule, binding: Binding, read_name: str = "") -> ImportStep:
        """Return the step that executes `binding`. For a lazy import, `read_name` is the dotted name that loads it."""
        access = ModuleAttributeAccess(importer.module.resolve_import(binding.target), binding.member)
        modules = self._resolve_import(importer, binding)
        if read_name:
            modules = tuple(name for name in modules if _is_loaded_by_read(binding, name, read_name))
        return ImportStep(binding.line, modules, None if binding.member in ("", "*") else access, binding)

    def _iter_lazy_steps(self, importer: RuntimeModule) -> Iterator[ImportStep]:
        """Yield a step for each read at import of a name that `importer` imports lazily."""
        for read in importer.iter_import_time_reads():
            name = get_root_name(read.name)
            if read.scope and read.scope + name in importer.bindings:
                continue
            visible = [binding for _, binding in importer.bindings.get(name, ()) if binding.line < read.line]
            if visible and visible[-1].is_lazy:
                for binding in visible if visible[-1].fullname else visible[-1:]:
                    if binding.is_lazy:
                        yield self._build_import_step(importer, binding, read.name)._replace(line=read.line)

    def _get_steps(self, importer: RuntimeModule) -> list[ImportStep]:
        name = importer.module.name
        if name not in self._steps_by_module:
            steps = [*self._iter_lazy_steps(importer), *self._type_steps.get(name, ())]
            steps += [self._build_import_step(importer, binding) for binding in importer.imports if not binding.is_lazy]
            for read in (*importer.name_reads, *importer.consumer_reads):
                if "." in read.name:
                    context = LookupContext(read.scope, read.line)
                    values = self.runtime_resolver.resolve_dotted_name(importer, read.name, context)
                    steps += [
                        ImportStep(read.line, (), access) for access in collect_module_accesses(read.name, values)
                    ]
            steps = [
                step
                for step in steps
                if step.loaded_modules or (step.access and step.access.module in self.runtime_modules)
            ]
            self._steps_by_module[name] = sorted(steps, key=lambda step: step.line)
        return self._steps_by_module[name]
