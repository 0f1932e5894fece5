"""Index the project's functions, including those of tests: their bodies, overrides and callees."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from typing import NamedTuple

from annocov.coverage.models import MeasuredFunction
from annocov.dotted_names import get_last_name, get_parent_name, get_root_name
from annocov.project import Project
from annocov.scan.facts import FunctionFacts, Signature
from annocov.scan.queries.facts import FUNCTION_SUMMARIES_JOB, FunctionSummary
from annocov.scan.queries.site_facts import BODY_SITES_JOB, SUPER_CALL, BodySites
from annocov.semantic.resolver import Symbol

_CONSTRUCTORS = ("__init__", "__new__")  # these need not be compatible with those of a base class


class SourceFunction(NamedTuple):
    """A `def` in a `.py` file."""

    path: str
    facts: FunctionFacts


class ResolvedCallee(NamedTuple):
    """A called function. If `takes_receiver`, the first argument of the call is its `self`."""

    function: SourceFunction
    takes_receiver: bool = False


def _is_accessor(definition: FunctionFacts) -> bool:
    return any(decorator.endswith((".setter", ".deleter")) for decorator in definition.decorators)


class FunctionIndex:
    """Loads what it needs of a file on first use. `prefetch_bodies` does that for many files in parallel."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._resolver = project.resolver
        self._summaries: dict[str, dict[int, FunctionSummary]] = {}
        self._never_returning: dict[SourceFunction, bool] = {}
        self.get_sites = cache(self._load_sites)
        self.get_functions = cache(self._index_functions)
        self.list_overridden = cache(self._list_overridden)
        self._get_overrides = cache(self._index_overrides)

    def prefetch_bodies(self, paths: Iterable[str]) -> None:
        project, new_paths = self._project, sorted(set(paths) - self._summaries.keys())
        project.runner.prefetch_results([BODY_SITES_JOB], [project.tree], new_paths)
        summaries, _ = project.runner.run_job(FUNCTION_SUMMARIES_JOB, project.tree, new_paths)
        self._summaries |= {path: summaries.get(path, {}) for path in new_paths}

    def find_summary(self, function: SourceFunction) -> FunctionSummary | None:
        if function.path not in self._summaries:
            self.prefetch_bodies([function.path])
        return self._summaries[function.path].get(function.facts.offset)

    def _load_sites(self, path: str) -> dict[int, BodySites]:
        return self._project.runner.run_job(BODY_SITES_JOB, self._project.tree, [path])[0].get(path, {})

    def find_sites(self, function: SourceFunction) -> BodySites | None:
        return self.get_sites(function.path).get(function.facts.offset)

    def get_signature(self, function: SourceFunction) -> Signature:
        return self._project.facts[function.path].get_signature(function.facts)

    def _index_functions(self, module_name: str) -> dict[tuple[str, bool], SourceFunction]:
        """Return the last definition of each function by its name and whether it is a setter or deleter."""
        return {
            (facts.name, _is_accessor(facts)): SourceFunction(path, facts)
            for path, module_facts in self._resolver.modules[module_name].facts_by_path.items()
            if path.endswith(".py")
            for facts in module_facts.functions
        }

    def find_source(self, function: MeasuredFunction) -> SourceFunction | None:
        """Return the implementation of `function`, which may be in a stub."""
        if function.path.endswith(".py"):
            return SourceFunction(function.path, function.facts)
        module_name = self._resolver.modules_by_path[function.path].name
        return self.get_functions(module_name).get((function.facts.name, _is_accessor(function.facts)))

    def find_class(self, function: SourceFunction) -> Symbol | None:
        module, class_name = self._resolver.modules_by_path[function.path], get_parent_name(function.facts.name)
        return Symbol("class", module.name, class_name) if class_name in module.classes else None

    def list_methods(self, owners: Iterable[Symbol], name: str, is_setter: bool = False) -> list[SourceFunction]:
        """Return the method `name` of each of `owners` that defines it."""
        classes = (owner for owner in owners if owner.kind == "class")
        methods = (self.get_functions(owner.module).get((f"{owner.name}.{name}", is_setter)) for owner in classes)
        return list(filter(None, methods))

    def _list_overridden(self, function: SourceFunction) -> list[SourceFunction]:
        """Return the methods that `function` overrides, the nearest first."""
        owner, name = self.find_class(function), get_last_name(function.facts.name)
        if owner is None or name in _CONSTRUCTORS:
            return []
        return self.list_methods(self._resolver.get_mro(owner)[1:], name, _is_accessor(function.facts))

    @cached_property
    def methods_by_name(self) -> dict[str, list[SourceFunction]]:
        methods = defaultdict(list)
        for path, facts in self._project.facts.items():
            for function in facts.functions if path.endswith(".py") else ():
                if "." in function.name and not get_parent_name(function.name).endswith("<locals>"):
                    methods[get_last_name(function.name)].append(SourceFunction(path, function))
        return dict(methods)

    def _index_overrides(self, name: str) -> dict[SourceFunction, list[SourceFunction]]:
        overrides = defaultdict(list)
        for method in self.methods_by_name.get(name, ()):
            for base_method in self.list_overridden(method):
                overrides[base_method].append(method)
        return overrides

    def list_overrides(self, function: SourceFunction) -> list[SourceFunction]:
        """Return the methods that override `function`, directly or not."""
        return self._get_overrides(get_last_name(function.facts.name)).get(function, [])

    def get_root_method(self, function: SourceFunction) -> SourceFunction:
        """Return the most basic method that `function` overrides, or else `function`."""
        return [function, *self.list_overridden(function)][-1]

    def find_method(self, owner: Symbol, name: str) -> list[ResolvedCallee]:
        return [ResolvedCallee(method) for method in self.list_methods(self._resolver.get_mro(owner), name)[:1]]

    def _iter_enclosing(self, function: SourceFunction | None) -> Iterable[SourceFunction]:
        while function:
            yield function
            module_name = self._resolver.modules_by_path[function.path].name
            function = self.get_functions(module_name).get((function.facts.name.rpartition(".<locals>")[0], False))

    def resolve_callee(self, path: str, caller: SourceFunction | None, name: str) -> list[ResolvedCallee] | None:
        """Return what the `CallSite.callee` `name` calls in the project, or None if that depends on a variable."""
        head, last_name = get_root_name(name), get_last_name(name)
        for function in self._iter_enclosing(caller):
            owner = self.find_class(function)
            if owner and head == SUPER_CALL and name.count(".") == 1:
                return list(map(ResolvedCallee, self.list_methods(self._resolver.get_mro(owner)[1:], last_name)[:1]))
            if owner and head == function.facts.self_name and name.count(".") <= 1:
                is_class = "classmethod" in function.facts.decorators
                return self.find_method(owner, last_name if "." in name else "__init__" if is_class else "__call__")
            if head in function.facts.slots:
                return None
        return self._resolve_global_callee(path, caller, name) if head.isidentifier() else None

    def _resolve_global_callee(
        self, path: str, caller: SourceFunction | None, name: str
    ) -> list[ResolvedCallee] | None:
        module, scope = self._resolver.modules_by_path[path], f"{caller.facts.name}.<locals>." if caller else ""
        if local := scope and self.get_functions(module.name).get((scope + name, False)):
            return [ResolvedCallee(local)]
        for symbol in self._resolver.resolve(module, name, scope):
            if symbol.kind == "class":
                return self.find_method(symbol, "__init__") or self.find_method(symbol, "__new__")
            if symbol.kind == "def" and (callee := self.get_functions(symbol.module).get((symbol.name, False))):
                owners = self._resolver.resolve(module, get_parent_name(name), scope) if "." in name else ()
                is_unbound = any(owner.kind == "class" for owner in owners)
                has_self = bool(callee.facts.self_name) and "classmethod" not in callee.facts.decorators
                return [ResolvedCallee(callee, is_unbound and has_self)]
            if symbol.kind == "external" and get_root_name(name) in module.bindings:
                return []
        return None

    def can_reach_end(self, function: SourceFunction) -> bool:
        """Return whether `function` can return implicitly. It cannot after calling a function that always raises."""
        summary, sites = self.find_summary(function), self.find_sites(function)
        if summary and not summary.has_implicit_return:
            return False
        callees = self.resolve_callee(function.path, function, sites.final_callee) if sites else None
        return not (callees and all(self.is_never_returning(callee.function) for callee in callees))

    def is_never_returning(self, function: SourceFunction) -> bool:
        """Return whether `function` and its overrides always raise, and not just for lack of an implementation."""
        if function not in self._never_returning:
            self._never_returning[function] = False  # in case of recursion
            self._never_returning[function] = all(
                map(self._is_always_raising, [function, *self.list_overrides(function)])
            )
        return self._never_returning[function]

    def _is_always_raising(self, function: SourceFunction) -> bool:
        sites = self.find_sites(function)
        if sites is None or sites.returned or sites.yielded or sites.is_unimplemented or sites.is_async:
            return False
        return not self.can_reach_end(function)
