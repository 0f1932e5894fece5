"""Choose what mypy must check to reveal the types that a draft needs, and annotate its copy."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from annocov.checker.reveal import Probe, ProbeEdit
from annocov.dotted_names import get_parent_name
from annocov.draft.values.functions import FunctionIndex, SourceFunction
from annocov.project import Project
from annocov.scan.facts import FunctionFacts, TypeExpression
from annocov.scan.queries.site_facts import MODULE_OFFSET, BodySites
from annocov.semantic.normalized_types import format_type

MAX_CODE_LENGTH = 600_000  # characters of function bodies, which mypy checks in a few seconds

type _BodyKey = tuple[str, int]  # the path and offset of an outermost function, or `MODULE_OFFSET`


class ProbePlan(NamedTuple):
    """The input of `reveal_types`. `is_large`: the library's code exceeds `MAX_CODE_LENGTH`."""

    probes: dict[str, list[Probe]]
    removed_bodies: dict[str, list[ProbeEdit]]
    is_large: bool
    removed_functions: set[_BodyKey]


def _list_outermost_functions(project: Project, path: str) -> list[FunctionFacts]:
    functions = (facts for facts in project.facts[path].functions if "<locals>" not in facts.name)
    return sorted(functions, key=lambda facts: facts.offset)


def _iter_initializers(project: Project, path: str) -> Iterator[int]:
    """Yield the offsets of the methods in `path` from which mypy infers the types of attributes."""
    facts = project.facts[path]
    for definition in facts.classes:
        lines = {attribute.name: attribute.method_line for attribute in reversed(definition.attributes)}.values()
        if any(lines):
            yield from (function.offset for function in facts.functions if function.line in lines)


def plan_probes(project: Project, index: FunctionIndex, probes: Mapping[str, Iterable[Probe]]) -> ProbePlan:
    """Keep the bodies with the most `probes` for their length, then those that define attributes. Remove the others."""
    bodies: dict[_BodyKey, BodySites] = {}
    probes_by_body: dict[_BodyKey, list[Probe]] = defaultdict(list)
    paths = [path for path in project.facts if path.endswith(".py")]
    for path in paths:
        sites = index.get_sites(path)
        offsets = [facts.offset for facts in _list_outermost_functions(project, path) if facts.offset in sites]
        bodies |= {(path, offset): sites[offset] for offset in offsets}
        for probe in probes.get(path, ()):
            position = bisect_right(offsets, probe.start)
            is_in_function = position and probe.end <= sites[offsets[position - 1]].end
            probes_by_body[path, offsets[position - 1] if is_in_function else MODULE_OFFSET].append(probe)

    def get_length(key: _BodyKey) -> int:
        return bodies[key].code_length if key in bodies else 0

    is_large = sum(get_length(key) for key in bodies if project.is_included(key[0])) > MAX_CODE_LENGTH
    ranked_keys = sorted(probes_by_body, key=lambda key: get_length(key) / len(probes_by_body[key]))
    initialized_paths = [path for path in paths if probes.get(path) or (project.is_included(path) and not is_large)]
    ranked_keys += ((path, offset) for path in initialized_paths for offset in _iter_initializers(project, path))
    plan, length = ProbePlan(defaultdict(list), defaultdict(list), is_large, set()), 0
    for key in dict.fromkeys(ranked_keys):
        length += get_length(key)
        if length > MAX_CODE_LENGTH:
            break
        bodies.pop(key, None)
        plan.probes[key[0]] += probes_by_body.get(key, ())
    plan.removed_functions.update(bodies)
    for (path, _), body in bodies.items():
        plan.removed_bodies[path].append(ProbeEdit(body.start, body.end, "..."))
    return plan


def build_annotations(
    project: Project, types: Mapping[tuple[SourceFunction, str], TypeExpression]
) -> dict[str, list[ProbeEdit]]:
    """Return the insertions that annotate each slot with its type in `types`. Only mypy reads them."""
    insertions: dict[str, list[ProbeEdit]] = defaultdict(list)
    aliases: dict[str, dict[str, str]] = defaultdict(dict)  # by path, then by imported module
    for (function, slot_name), expr in types.items():
        file_aliases = aliases[function.path]

        def format_name(name: str, file_aliases: dict[str, str] = file_aliases) -> str:
            module_name = name.partition(":")[0] if ":" in name else get_parent_name(name)
            module_name = "typing_extensions" if module_name == "typing" else module_name
            alias = file_aliases.setdefault(module_name, f"_annocov_{len(file_aliases)}")
            return f"{alias}.{name.rpartition(':' if ':' in name else '.')[2]}" if module_name else name

        signature = project.facts[function.path].get_signature(function.facts)
        for slot in signature.slots:
            if slot.name == slot_name and not slot.annotation:
                text = f"{' -> ' if slot_name == 'return' else ': '}{format_type(expr, format_name)}"
                insertions[function.path].append(ProbeEdit(slot.end, slot.end, text))
    for path, file_aliases in aliases.items():
        end = len(project.read_text(path))
        imports = "".join(f"\nimport {module} as {alias}" for module, alias in file_aliases.items() if module)
        insertions[path].append(ProbeEdit(end, end, f"{imports}\n"))
    return insertions
