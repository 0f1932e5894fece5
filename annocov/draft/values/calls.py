"""Find the calls of the functions to draft, in the library and in its tests, and map arguments to parameters."""

import io
from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

from annocov.dotted_names import get_last_name
from annocov.draft.values.functions import FunctionIndex, ResolvedCallee, SourceFunction
from annocov.project import Project
from annocov.scan.facts import TypeExpression
from annocov.scan.queries.site_facts import BODY_SITES_JOB, CallSite, ValueSite
from annocov.semantic.normalized_types import get_union_members, remove_optional
from annocov.semantic.resolver import Symbol

# A call of such a method on an unknown receiver is seldom one of the project's.
_BUILTIN_METHODS = frozenset(name for cls in (str, bytes, list, dict, set, io.TextIOWrapper) for name in dir(cls))


class ResolvedCall(NamedTuple):
    """A call in the body at `offset` in `path`. `callees` is None if they depend on the type of the receiver."""

    path: str
    offset: int
    site: CallSite
    callees: list[ResolvedCallee] | None


def find_calls(project: Project, index: FunctionIndex, targets: Collection[SourceFunction]) -> list[ResolvedCall]:
    """Return the calls that may reach `targets`, or the methods that override or are overridden by them."""
    root_methods = set(map(index.get_root_method, targets))
    names = {get_last_name(function.facts.name) for function in targets}
    paths = [path for path in project.facts if path.endswith(".py")] if targets else []
    project.runner.prefetch_results([BODY_SITES_JOB], [project.tree], paths)
    class_names = {get_last_name(facts.name) for path in paths for facts in project.facts[path].classes}
    calls = []
    for path in paths:
        callers = {facts.offset: SourceFunction(path, facts) for facts in project.facts[path].functions}
        for offset, sites in index.get_sites(path).items():
            for site in sites.calls:
                name = get_last_name(site.callee)
                if site.receiver and name not in names and name not in class_names:
                    continue
                callees = index.resolve_callee(path, callers.get(offset), site.callee)
                if any(index.get_root_method(callee.function) in root_methods for callee in callees or ()) or (
                    callees is None and site.receiver and name in names and name in index.methods_by_name
                ):
                    calls.append(ResolvedCall(path, offset, site, callees))
    return calls


class MethodResolver:
    """Resolves a method call by the type of its receiver, or else by a name that only one method has."""

    def __init__(self, index: FunctionIndex) -> None:
        self._index = index
        self.resolve_method = cache(self._resolve_method)

    def _resolve_method(self, receiver_type: TypeExpression, name: str) -> list[ResolvedCallee]:
        callees = []
        for member in get_union_members(remove_optional(receiver_type)):
            module_name, colon, class_name = member.name.partition(":")
            if colon:
                callees += self._index.find_method(Symbol("class", module_name, class_name), name)
            elif member.name in ("typing.Any", "None") and name not in _BUILTIN_METHODS:
                roots = set(map(self._index.get_root_method, self._index.methods_by_name[name]))
                callees += map(ResolvedCallee, roots if len(roots) == 1 else ())
        return callees


def iter_arguments(site: CallSite, callee: ResolvedCallee) -> Iterator[tuple[str, ValueSite]]:
    """Yield the slot of `callee` that receives each argument of `site`."""
    parameters = [slot for slot in callee.function.facts.slots if slot != "return"]
    star_index = next((index for index, slot in enumerate(parameters) if slot.startswith("*")), len(parameters))
    positional, variadic = parameters[:star_index], parameters[star_index : star_index + 1]
    arguments = site.arguments[callee.takes_receiver :]
    yield from zip(positional, arguments, strict=False)
    if variadic and not variadic[0].startswith("**"):
        yield from ((variadic[0], argument) for argument in arguments[star_index:])
    for name, argument in site.keywords.items():
        if name in parameters:
            yield name, argument
        elif parameters and parameters[-1].startswith("**"):
            yield parameters[-1], argument
