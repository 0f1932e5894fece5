"""Load and index the flow facts of project modules and installed modules."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache

from msgspec import Struct

from annocov.dotted_names import get_last_name
from annocov.project import Project
from annocov.runtime.flow.installed import InstalledPackages
from annocov.runtime.known_consumers import READER_PATTERN
from annocov.scan.execution.flow_facts import (
    OBJECT_FLOW_JOB,
    Argument,
    Assignment,
    AttributeRead,
    Call,
    ModuleFlow,
    Reference,
)
from annocov.semantic.modules import Module, get_enclosing_scope
from annocov.semantic.resolver import NameResolver, Symbol

_MAX_CACHED_MODULES = 128
_EMPTY_FLOW = ModuleFlow({}, {}, {}, [], [], [], [])


class Use(Struct, gc=False):
    """An occurrence of `value` in `operation`. In a call, it is `argument`, or else the callee."""

    value: Reference
    operation: Assignment | Call | AttributeRead
    argument: Argument | None = None


def find_source_path(module: Module) -> str | None:
    """Return the `.py` file of `module`, since stubs never run."""
    return next((path for path in module.facts_by_path if path.endswith(".py")), None)


def is_global_variable(variable: str) -> bool:
    return variable.isidentifier()


class FlowIndex:
    """The operations of one module, by the variables and attributes that they read and write."""

    def __init__(self, flow: ModuleFlow) -> None:
        self.flow = flow

    def list_uses(self) -> list[Use]:
        flow = self.flow
        uses = [Use(assignment.source, assignment) for assignment in flow.assignments]
        uses += [Use(call.callee, call) for call in flow.calls]
        uses += [Use(argument.value, call, argument) for call in flow.calls for argument in call.arguments]
        return uses + [Use(read.value, read) for read in flow.reads]

    @cached_property
    def uses(self) -> dict[str, list[Use]]:
        """The uses of each variable, and under `.name` those of each attribute."""
        uses = defaultdict(list)
        for use in self.list_uses():
            value = use.value
            uses[value.variable].append(use)
            for attribute in value.attributes:
                uses["." + attribute].append(use)
        return dict(uses)

    @cached_property
    def assignments(self) -> dict[str, list[Assignment]]:
        """The assignments by the variable of their target, which may have attributes."""
        return _group_by_target(self.flow.assignments)

    @cached_property
    def declarations(self) -> dict[str, list[Assignment]]:
        return _group_by_target(self.flow.declarations)

    @cached_property
    def calls_by_result(self) -> dict[str, Call]:
        return {call.result: call for call in self.flow.calls}

    @cached_property
    def decorators(self) -> dict[str, list[Call]]:
        """The decorator applications of each function and class."""
        decorators = defaultdict(list)
        for call in self.flow.calls:
            if call.is_decorator:
                decorators[call.arguments[0].value.variable].append(call)
        return dict(decorators)

    @cached_property
    def receivers(self) -> dict[str, dict[str, str]]:
        """For each class, the variable of the first parameter of each method."""
        receivers: dict[str, dict[str, str]] = defaultdict(dict)
        for name, function in self.flow.functions.items():
            if function.kind != "function" and function.positional:
                owner, _, method = name.rpartition(".")
                receivers[owner][method] = f"{name}.<locals>.{function.positional[0]}"
        return dict(receivers)

    def iter_direct_calls(self, function: str) -> Iterator[Call]:
        """Yield the calls of this module that name `function` as their callee."""
        for use in self.uses.get(function, ()):
            if isinstance(use.operation, Call) and not (use.argument or use.value.attributes):
                yield use.operation


def _group_by_target(assignments: list[Assignment]) -> dict[str, list[Assignment]]:
    groups = defaultdict(list)
    for assignment in assignments:
        groups[assignment.target.variable].append(assignment)
    return dict(groups)


class Program:
    """A project together with the installed packages that it uses."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.installed = InstalledPackages(project)
        self.get_index = lru_cache(_MAX_CACHED_MODULES)(self._load_index)
        self.has_reader_marker = cache(self._search_reader_marker)

    def is_installed(self, module: Module) -> bool:
        return self.project.resolver.modules.get(module.name) is not module

    def get_resolver(self, module: Module) -> NameResolver:
        return self.installed.resolver if self.is_installed(module) else self.project.resolver

    def resolve_variable(self, module: Module, variable: str, attributes: Iterable[str] = ()) -> tuple[Symbol, ...]:
        resolver, target = self.get_resolver(module), self.get_index(module).flow.imported_variables.get(variable)
        if target and variable not in module.bindings:  # the scanner skips the body of `if __name__ == "__main__"`
            return resolver.resolve_fullname(".".join((module.resolve_import(target), *attributes)))
        return resolver.resolve(module, ".".join((get_last_name(variable), *attributes)), get_enclosing_scope(variable))

    def prefetch_modules(self, modules: Iterable[Module]) -> None:
        """Parse the project's `modules` in parallel."""
        paths = {path for module in modules if (path := find_source_path(module))}
        if len(paths) > 1:
            self.project.runner.prefetch_results([OBJECT_FLOW_JOB], [self.project.tree], paths)

    def _load_index(self, module: Module) -> FlowIndex:
        path, flow = find_source_path(module), None
        if path and self.is_installed(module):
            flow = self.installed.run_job(OBJECT_FLOW_JOB, path)
        elif path:
            flows, _ = self.project.runner.run_job(OBJECT_FLOW_JOB, self.project.tree, [path])
            flow = flows.get(path)
        return FlowIndex(flow or _EMPTY_FLOW)

    def _search_reader_marker(self, module: Module) -> bool:
        """Return whether the text of `module` names a way to read annotations."""
        path = find_source_path(module)
        if path and self.is_installed(module):
            return self.installed.has_reader_marker(path)
        return path is not None and READER_PATTERN.search(self.project.read_text(path)) is not None
