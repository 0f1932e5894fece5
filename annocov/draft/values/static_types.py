"""Collect the types that the code passes to functions, and that they return, with mypy's help where it is available."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from annocov.checker.context import MypyContext
from annocov.checker.printed_types import ANY_TYPE
from annocov.checker.reveal import Probe, RevealedTypes, reveal_types
from annocov.dotted_names import get_last_name
from annocov.draft.normalizer import TypeNormalizer
from annocov.draft.values.calls import MethodResolver, ResolvedCall, find_calls, iter_arguments
from annocov.draft.values.functions import FunctionIndex, SourceFunction
from annocov.draft.values.probing import ProbePlan, build_annotations, plan_probes
from annocov.project import Project
from annocov.scan.facts import FunctionFacts, TypeExpression
from annocov.scan.queries.facts import ReturnKind, ReturnValue
from annocov.scan.queries.site_facts import BodySites, ValueSite
from annocov.semantic.normalized_types import NONE_TYPE, SELF_TYPE, get_union_members, make_builtin, make_union

NO_RETURN_TYPE = TypeExpression("name", "typing.NoReturn")
_NOT_IMPLEMENTED_TYPE = TypeExpression("name", "types.NotImplementedType")
_MOCK_PREFIXES = ("unittest.mock.", "mock.")
_ITERABLE_NAMES = ("list", "set", "frozenset", "Generator", "Iterator", "Iterable", "Sequence")

type SourceSlot = tuple[SourceFunction, str]
type SlotValues = dict[SourceSlot, Counter[TypeExpression]]  # how often each type was seen


class FunctionResult(NamedTuple):
    """What a function returns, or yields if it is a generator. `types` has `Any` if some value is unknown."""

    types: tuple[TypeExpression, ...]
    can_reach_end: bool = False
    has_comparison: bool = False  # counted as `bool`, although comparing arrays gives an array
    is_async: bool = False


def _is_constructor(facts: FunctionFacts) -> bool:
    return "classmethod" in facts.decorators or facts.name.endswith(".__new__")


def _get_end_probes(sites: BodySites) -> list[Probe]:
    """Return a probe of the final call or `match`, and one of the end of the body, or none."""
    final = sites.final_site
    return [Probe(final.start, final.end), Probe(sites.end, sites.end, sites.separator)] if final else []


class StaticTypeCollector:
    """Finds the types for `slots`. Until `find_calls`, it reads only their files and those of related functions."""

    def __init__(
        self,
        project: Project,
        index: FunctionIndex,
        normalizer: TypeNormalizer,
        slots: Collection[SourceSlot],
    ) -> None:
        self._project = project
        self._index = index
        self._normalizer = normalizer
        self._methods = MethodResolver(index)
        self._called_functions = {function for function, slot in slots if slot != "return"}
        self._calls: list[ResolvedCall] = []
        returning = [function for function, slot in slots if slot == "return"]
        overrides = (override for function in returning for override in index.list_overrides(function))
        self._returning_functions = dict.fromkeys([*returning, *overrides])
        index.prefetch_bodies(function.path for function in self._returning_functions)
        self.other_probes: Mapping[str, list[Probe]] = {}  # to reveal in the same runs; set it before `plan`
        self._revealed: RevealedTypes = {}
        self._results: dict[SourceFunction, FunctionResult] = {}

    def find_calls(self) -> None:
        self._calls = find_calls(self._project, self._index, self._called_functions)

    def _iter_probed_sites(self) -> Iterator[tuple[str, ValueSite]]:
        for path, _, site, callees in self._calls:
            receivers = [site.receiver] if callees is None and site.receiver else []
            yield from ((path, value) for value in (*receivers, *site.arguments, *site.keywords.values()))
        for function in self._returning_functions:
            if (sites := self._index.find_sites(function)) and self._needs_mypy(function):
                yield from ((function.path, value) for value in sites.yielded or sites.returned)

    def _needs_mypy(self, function: SourceFunction) -> bool:
        summary = self._index.find_summary(function)
        types = (self._get_syntactic_type(function, value) for value in summary.return_values) if summary else ()
        return bool(summary and summary.is_generator) or None in types

    @cached_property
    def plan(self) -> ProbePlan:
        probes: dict[str, list[Probe]] = defaultdict(list)
        for path, site in self._iter_probed_sites():
            if site.end and not site.literal_type:
                probes[path].append(Probe(site.start, site.end))
        for function in self._returning_functions:
            sites = self._index.find_sites(function)
            if sites and sites.final_site and self._index.can_reach_end(function):
                is_own_call = sites.final_callee and self._index.resolve_callee(
                    function.path, function, sites.final_callee
                )
                probes[function.path] += [] if is_own_call else _get_end_probes(sites)
        for path, other_probes in self.other_probes.items():
            probes[path] += other_probes
        return plan_probes(self._project, self._index, probes)

    @property
    def has_unknown_types(self) -> bool:
        """Whether mypy's last run gave `Any` for some expression, which further annotations might change."""
        return any(ANY_TYPE in expr.iter_types() for types in self._revealed.values() for expr in types.values())

    def run_mypy(self, context: MypyContext, assumed_types: Mapping[SourceSlot, TypeExpression]) -> None:
        """Reveal the types of the planned expressions, as if the slots in `assumed_types` were annotated."""
        raising = (function for function in self._returning_functions if self._index.is_never_returning(function))
        types = {**assumed_types, **{(function, "return"): NO_RETURN_TYPE for function in raising}}
        replacements = build_annotations(self._project, types)
        for path, bodies in self.plan.removed_bodies.items():
            replacements[path] += bodies
        if self.plan.is_large and "plugins" not in context.settings.options:
            # Resolving the overloads of packages such as NumPy takes most of mypy's time on unannotated code.
            context = replace(context, settings=context.settings.with_options(no_site_packages=True))
        self.set_revealed_types(reveal_types(context, self._project, self.plan.probes, replacements))

    @property
    def revealed_types(self) -> RevealedTypes:
        return self._revealed

    def set_revealed_types(self, revealed: RevealedTypes) -> None:
        self._revealed = revealed
        self._results.clear()

    def _get_type(self, path: str, site: ValueSite) -> TypeExpression:
        if site.literal_type:
            return NONE_TYPE if site.literal_type == "None" else make_builtin(site.literal_type)
        expr = self._normalizer.normalize_fullnames(
            self._revealed.get(path, {}).get(Probe(site.start, site.end), ANY_TYPE)
        )
        if any(part.name.startswith(_MOCK_PREFIXES) for part in expr.iter_types()):
            return ANY_TYPE
        if site.kind == "yield from":
            return expr.arguments[0] if expr.arguments and expr.short_name in _ITERABLE_NAMES else ANY_TYPE
        # mypy takes a variable that starts as None to stay None.
        return ANY_TYPE if expr == NONE_TYPE and site.kind != "call" else expr

    def collect_arguments(self) -> SlotValues:
        """Return the types of the arguments that each parameter receives."""
        arguments: SlotValues = defaultdict(Counter)
        for path, _, site, callees in self._calls:
            if callees is None and site.receiver:
                callees = self._methods.resolve_method(self._get_type(path, site.receiver), get_last_name(site.callee))
            for callee in callees or ():
                for slot, value in iter_arguments(site, callee):
                    arguments[callee.function, slot][self._get_type(path, value)] += 1
        return arguments

    def _get_syntactic_type(self, function: SourceFunction, value: ReturnValue) -> TypeExpression | None:
        """Return the type of `value` if it is a literal, a comparison or the receiver."""
        facts = function.facts
        match value.kind:
            case ReturnKind.NONE:
                return NONE_TYPE
            case ReturnKind.LITERAL | ReturnKind.COMPARISON:
                return make_builtin(value.detail or "bool")
            case ReturnKind.NAME if value.detail == "NotImplemented":
                return _NOT_IMPLEMENTED_TYPE
            case ReturnKind.CALL if value.detail == f"{facts.self_name}.__class__":
                return SELF_TYPE
            case ReturnKind.NAME | ReturnKind.CALL if value.detail == facts.self_name:
                return SELF_TYPE if _is_constructor(facts) == (value.kind is ReturnKind.CALL) else None
        return None

    def _list_returned_types(self, function: SourceFunction, sites: BodySites) -> Iterable[TypeExpression]:
        summary, owner = self._index.find_summary(function), self._index.find_class(function)
        types = [self._get_syntactic_type(function, value) for value in summary.return_values] if summary else [None]
        if None not in types:
            return filter(None, types)
        members = [
            member for site in sites.returned for member in get_union_members(self._get_type(function.path, site))
        ]
        if owner and summary:  # mypy gives `self` and `cls()` as instances of the class
            names_class = ReturnValue(ReturnKind.CALL, get_last_name(owner.name)) in summary.return_values
            if not names_class and (SELF_TYPE in types or _is_constructor(function.facts)):
                members = [SELF_TYPE if member.name == f"{owner.module}:{owner.name}" else member for member in members]
        return [*filter(None, types), *members]

    def get_result(self, function: SourceFunction) -> FunctionResult:
        if function not in self._results:
            self._results[function] = self._compute_result(function)
        return self._results[function]

    def _compute_result(self, function: SourceFunction) -> FunctionResult:
        summary, sites = self._index.find_summary(function), self._index.find_sites(function)
        if summary is None or sites is None:
            return FunctionResult((ANY_TYPE,))
        if summary.is_generator:
            yielded = [self._get_type(function.path, site) for site in sites.yielded]
            return FunctionResult(get_union_members(make_union(yielded or [ANY_TYPE])), is_async=sites.is_async)
        types = dict.fromkeys(self._list_returned_types(function, sites))
        types.pop(_NOT_IMPLEMENTED_TYPE, None)
        is_revealed = [probe in self._revealed.get(function.path, ()) for probe in _get_end_probes(sites)]
        can_reach_end = self._index.can_reach_end(function) and is_revealed != [True, False]
        has_comparison = any(value.kind is ReturnKind.COMPARISON for value in summary.return_values)
        return FunctionResult(tuple(types), can_reach_end, has_comparison)
