"""Ask mypy for the types of stored values, and keep the spelling of the parameter annotations that they come from."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from annocov.checker.printed_types import ANY_TYPE
from annocov.checker.reveal import Probe, RevealedTypes
from annocov.dotted_names import get_last_name, get_parent_name
from annocov.draft.models import SlotKey
from annocov.draft.normalizer import TypeNormalizer
from annocov.draft.variables.store_index import LocatedStore, StoreIndex, find_parameter
from annocov.project import Project
from annocov.scan.facts import FunctionFacts, TypeExpression
from annocov.semantic.modules import get_enclosing_scope
from annocov.semantic.normalized_types import (
    NONE_TYPE,
    get_union_members,
    is_any_or_object,
    make_builtin,
    make_union,
    remove_optional,
)

_NAME_PATTERN = re.compile(r"[^\W\d]\w*")
_CALLEE_PATTERN = re.compile(r"(\w+)\(")
_ATTRIBUTE_PATTERN = re.compile(r"\.(\w+)")

type SlotTypes = Mapping[SlotKey, TypeExpression]


def build_probe(store: LocatedStore, code: str) -> Probe:
    """Return a probe that evaluates `code` just before `store`, where the target gives it no expected type."""
    statement, setup = store.facts.statement, store.facts.setup if code == store.facts.value else ""
    return Probe(statement.offset, statement.offset, setup, code, statement.separator)


def _iter_parameters(store: LocatedStore, code: str) -> Iterator[tuple[FunctionFacts, str]]:
    """Yield each parameter of the innermost function of `store` that `code` mentions."""
    for function in store.functions[:1]:
        yield from ((function, name) for name in dict.fromkeys(_NAME_PATTERN.findall(code)) if name in function.slots)


def _build_entry_probe(index: StoreIndex, path: str, function: FunctionFacts, parameter: str) -> Probe:
    entry = index.files[path].function_scopes[function.offset].entry
    return Probe(entry.offset, entry.offset, "", parameter, entry.separator)


def iter_probes(index: StoreIndex, store: LocatedStore) -> Iterator[Probe]:
    """Yield probes for the keys and the value of `store`, and for their parameters before any narrowing."""
    for code in filter(None, [*store.facts.keys, "" if store.facts.literal_type else store.facts.value]):
        yield build_probe(store, code)
        for function, name in _iter_parameters(store, code):
            yield _build_entry_probe(index, store.path, function, name)


class StoredValueTypes:
    """Reads `revealed`, which mypy found with `assumed_types` as annotations. The draft has `suggested_types`.

    `annotated_members` collects the types that come from annotations, which may have aliases and a nested `Any`.
    """

    def __init__(
        self,
        project: Project,
        index: StoreIndex,
        normalizer: TypeNormalizer,
        revealed: RevealedTypes,
        assumed_types: SlotTypes,
        suggested_types: SlotTypes,
    ) -> None:
        self._project = project
        self._index = index
        self._normalizer = normalizer
        self._revealed = revealed
        self._assumed_types = assumed_types
        self._suggested_types = suggested_types
        self.annotated_members: set[TypeExpression] = set()
        self._return_keys: dict[str, list[SlotKey]] = defaultdict(list)  # by the function's last name
        for path in {path for path, _, _ in assumed_types}:
            for function in project.facts[path].functions:
                if (key := (path, function.line, "return")) in assumed_types:
                    self._return_keys[get_last_name(function.name)].append(key)

    def _get_revealed_type(self, path: str, probe: Probe) -> TypeExpression | None:
        expr = self._revealed.get(path, {}).get(probe)
        return expr and self._normalizer.normalize_fullnames(expr)

    def get_receiver_type(self, store: LocatedStore) -> TypeExpression:
        expr = self._get_revealed_type(store.path, build_probe(store, store.facts.receiver))
        return ANY_TYPE if expr is None or expr == NONE_TYPE else expr

    def find_parameter_type(self, path: str, function: FunctionFacts, name: str) -> TypeExpression | None:
        """Return the annotation that the parameter `name` has after the draft."""
        slots = self._project.facts[path].get_signature(function).annotations_by_slot
        if name not in slots:
            return self._suggested_types.get((path, function.line, name))
        module = self._project.resolver.modules_by_path[path]
        return self._normalizer.normalize_type(module, slots[name].expression, get_enclosing_scope(function.name))

    def _get_preceding_code(self, store: LocatedStore) -> str:
        """Return the body of the outermost function of `store`, up to its statement."""
        entry = self._index.files[store.path].function_scopes[store.functions[-1].offset].entry
        return self._project.get_line_index(store.path).text[entry.offset : store.facts.statement.offset]

    def _is_copied_from_itself(self, store: LocatedStore, parameter: str) -> bool:
        """Return whether `parameter` is rebound to the same attribute of another object: `size = parent.size`."""
        pattern = rf"(?m)^\s*{parameter} = \w+\.{store.facts.name}$"
        return bool(store.facts.receiver and re.search(pattern, self._get_preceding_code(store)))

    def collect_dependencies(self, store: LocatedStore) -> set[SlotKey]:
        """Return the assumed annotations from which the types in `store` may come, judging by names."""
        facts, path = store.facts, store.path
        code = "" if facts.literal_type and not facts.keys else " ".join([facts.setup, facts.value, *facts.keys])
        names = set(_NAME_PATTERN.findall(code))
        if any(self._index.is_assigned(path, function, name) for function in store.functions for name in names):
            code += self._get_preceding_code(store)
            names = set(_NAME_PATTERN.findall(code))
        sources: list[tuple[FunctionFacts, Collection[str]]] = [(function, names) for function in store.functions]
        # An attribute often has the type of the constructor's parameter of the same name.
        if store.functions and (attributes := set(_ATTRIBUTE_PATTERN.findall(code))):
            constructor = f"{get_parent_name(store.functions[-1].name)}.__init__"
            functions = self._project.facts[path].functions
            sources += [(function, attributes) for function in functions if function.name == constructor]
        keys = {
            (path, function.line, find_parameter(function, name) or "") for function, used in sources for name in used
        }
        keys.update(key for name in _CALLEE_PATTERN.findall(code) for key in self._return_keys.get(name, ()))
        return keys & self._assumed_types.keys()

    def get_store_types(self, store: LocatedStore) -> tuple[list[TypeExpression], TypeExpression]:
        """Return the types of the keys of `store`, and that of its value. `Any` stands for an unknown part."""
        dependencies = self.collect_dependencies(store)
        is_current = all(self._assumed_types[key] == self._suggested_types.get(key) for key in dependencies)
        *keys, value = (
            self._get_type(store, code) if is_current else ANY_TYPE for code in (*store.facts.keys, store.facts.value)
        )
        if literal_type := store.facts.literal_type:
            value = NONE_TYPE if literal_type == "None" else make_builtin(literal_type)
        return keys, value

    def _get_type(self, store: LocatedStore, code: str) -> TypeExpression:
        revealed = self._get_revealed_type(store.path, build_probe(store, code))
        if revealed is None or revealed == NONE_TYPE:  # mypy takes an attribute that starts as None to stay None
            return ANY_TYPE
        expr = revealed
        for function, name in _iter_parameters(store, code):
            entry_type = self._get_revealed_type(
                store.path, _build_entry_probe(self._index, store.path, function, name)
            )
            is_unchanged = code == name and not self._index.is_assigned(store.path, function, name)
            annotation = self.find_parameter_type(store.path, function, name)
            if (
                is_unchanged
                and revealed == entry_type
                and self._has_implicit_none(store.path, function, name, revealed)
            ):
                return make_union([ANY_TYPE, NONE_TYPE])
            known = [member for member in get_union_members(expr) if member != ANY_TYPE]
            if annotation and known and code == name and self._is_copied_from_itself(store, name):
                expr = make_union(known)  # mypy gives `Any` for an attribute that it is still inferring
            if entry_type and annotation and (is_unchanged or ANY_TYPE not in get_union_members(entry_type)):
                expr = self._restore_annotation(expr, entry_type, annotation)
        return expr

    def _has_implicit_none(self, path: str, function: FunctionFacts, name: str, revealed: TypeExpression) -> bool:
        default = self._project.facts[path].get_signature(function).slots[function.slots.index(name)].default
        return bool(default and default.expression.name == "None") and NONE_TYPE not in get_union_members(revealed)

    def _restore_annotation(
        self, expr: TypeExpression, parameter_type: TypeExpression, annotation: TypeExpression
    ) -> TypeExpression:
        """Replace `parameter_type` in `expr` with `annotation`, as mypy prints no alias, `Literal` or type variable."""
        members, annotation = get_union_members(expr), remove_optional(annotation)
        replaced = set(get_union_members(remove_optional(parameter_type)))
        if NONE_TYPE in self._normalizer.expand_aliases(annotation):
            replaced.add(NONE_TYPE)
        has_bare_generic = any(
            part.kind == "name" and self._normalizer.needs_type_arguments(part.name) for part in annotation.iter_types()
        )
        if not replaced.issubset(members) or has_bare_generic or is_any_or_object(annotation):
            return expr
        self.annotated_members.update(get_union_members(annotation))
        return make_union([annotation, *(member for member in members if member not in replaced)])
