"""Find the stores in each variable: in its class or module, in subclasses, and elsewhere in the measured files."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import NamedTuple

from annocov.checker.printed_types import ANY_TYPE
from annocov.coverage.models import MeasuredVariable
from annocov.dotted_names import get_last_name, get_parent_name, get_root_name
from annocov.project import Project
from annocov.scan.facts import FunctionFacts, TypeExpression
from annocov.scan.queries.store_facts import STORES_JOB, FileStores, VariableStore
from annocov.semantic.normalized_types import get_union_members
from annocov.semantic.resolver import Symbol

_DOTTED_NAME_PATTERN = re.compile(r"[\w.]+")
_IMPLICIT_CLASS_METHODS = ("__new__", "__init_subclass__", "__class_getitem__")


class LocatedStore(NamedTuple):
    """A store in `path`, inside `functions` (innermost first).

    `owner` is the class or module that has the variable, or None if that depends on the type of the receiver.
    """

    path: str
    facts: VariableStore
    functions: tuple[FunctionFacts, ...]
    owner: Symbol | None = None
    is_through_instance: bool = True

    @property
    def is_binding(self) -> bool:
        """Whether it assigns the variable itself, as opposed to an item of its value."""
        return not self.facts.keys and self.facts.operation in ("assign", "bind")


def get_owner(variable: MeasuredVariable) -> Symbol:
    return Symbol("class" if variable.class_name else "module", variable.module, variable.class_name)


class StoreIndex:
    """The stores that may belong to `variables`. Call `assign_receivers` before `list_stores`."""

    def __init__(self, project: Project, variables: Collection[MeasuredVariable]) -> None:
        self._project = project
        self._resolver = project.resolver
        self._targets: dict[str, dict[Symbol, MeasuredVariable]] = defaultdict(dict)  # by name, then by owner
        for variable in variables:
            self._targets[get_last_name(variable.name)][get_owner(variable)] = variable
        paths = [path for path in project.facts if path.endswith(".py") and project.is_included(path)]
        self.files: dict[str, FileStores] = project.runner.run_job(
            STORES_JOB, project.tree, paths if variables else []
        )[0]
        self._get_functions = cache(lambda path: {facts.offset: facts for facts in project.facts[path].functions})
        self._by_owner: dict[tuple[Symbol, str], list[LocatedStore]] = defaultdict(list)
        self._by_target: dict[tuple[Symbol, str], list[LocatedStore]] = defaultdict(list)
        self.unresolved_stores: list[LocatedStore] = []
        for path in sorted(self.files):
            for facts in self.files[path].stores:
                if facts.name in self._targets:
                    self._add_store(self._locate_store(path, facts))

    def _locate_store(self, path: str, facts: VariableStore) -> LocatedStore:
        functions = tuple(filter(None, map(self._get_functions(path).get, facts.functions)))
        store, module = LocatedStore(path, facts, functions), self._resolver.modules_by_path[path]
        if not facts.receiver and facts.class_name:
            return store._replace(owner=Symbol("class", module.name, facts.class_name), is_through_instance=False)
        if facts.receiver and not _DOTTED_NAME_PATTERN.fullmatch(facts.receiver):
            return store
        root_name = get_root_name(facts.receiver or facts.name)
        for function in functions:
            if facts.receiver == function.self_name:
                is_class = (
                    "classmethod" in function.decorators or get_last_name(function.name) in _IMPLICIT_CLASS_METHODS
                )
                owner = Symbol("class", module.name, get_parent_name(function.name))
                return store._replace(owner=owner, is_through_instance=not is_class)
            if root_name == function.self_name or self.is_local(path, function, root_name):
                return store
        if facts.receiver:
            owners = self._resolver.resolve(module, facts.receiver)
        elif store.is_binding:
            owners = (Symbol("module", module.name, ""),)
        else:  # the name may be imported
            symbols = self._resolver.resolve(module, facts.name)
            owners = tuple(Symbol("module", symbol.module, "") for symbol in symbols if symbol.name == facts.name)
        for owner in owners:
            if owner.kind in ("class", "module"):
                owner = owner if owner.kind == "class" else Symbol("module", owner.module, "")
                return store._replace(owner=owner, is_through_instance=False)
        return store

    def is_local(self, path: str, function: FunctionFacts, name: str) -> bool:
        return find_parameter(function, name) is not None or self.is_assigned(path, function, name)

    def is_assigned(self, path: str, function: FunctionFacts, name: str) -> bool:
        return name in self.files[path].function_scopes[function.offset].assigned_names

    def _list_bases(self, owner: Symbol) -> Collection[Symbol]:
        """Return `owner` and, for a class, its bases."""
        return self._resolver.get_mro(owner) if owner.kind == "class" else (owner,)

    def _add_store(self, store: LocatedStore) -> None:
        if store.owner is None:
            self.unresolved_stores += [store] if store.facts.receiver else []
            return
        name = store.facts.name
        self._by_owner[store.owner, name].append(store)
        for base in self._list_bases(store.owner):
            if base in self._targets[name]:
                self._by_target[base, name].append(store)

    def assign_receivers(self, get_receiver_type: Callable[[LocatedStore], TypeExpression]) -> None:
        """Give each of `unresolved_stores` to the classes of its receiver."""
        stores, self.unresolved_stores = self.unresolved_stores, []
        for store in stores:
            for member in get_union_members(get_receiver_type(store)):
                for owner in self._iter_receiver_classes(store, member):
                    self._add_store(store._replace(owner=owner))

    def _iter_receiver_classes(self, store: LocatedStore, receiver_type: TypeExpression) -> Iterator[Symbol]:
        """Yield the class of `receiver_type`. An unknown one may be any in the file, or the only one with the name."""
        if receiver_type.name == "builtins.type" and receiver_type.arguments:
            receiver_type = receiver_type.arguments[0]
        module_name, colon, class_name = receiver_type.name.partition(":")
        if colon:
            yield Symbol("class", module_name, class_name)
        elif receiver_type == ANY_TYPE:
            targets = self._targets[store.facts.name]
            for owner, variable in targets.items():
                if owner.kind == "class" and (len(targets) == 1 or variable.path == store.path):
                    yield owner

    def list_stores(self, variable: MeasuredVariable) -> list[LocatedStore]:
        """Return the stores in `variable`, with those in its subclasses and its bases."""
        owner, name = get_owner(variable), get_last_name(variable.name)
        bases = (base for base in self._list_bases(owner) if base != owner)
        return [*self._by_target[owner, name], *(store for base in bases for store in self._by_owner[base, name])]

    def match_assignments(self, variable: MeasuredVariable) -> list[LocatedStore | None]:
        """Return the store for each of the assignments of `variable`, or None for one of another form, such as `:=`."""
        lines = self._project.get_line_index(variable.path)
        stores = {
            lines.get_position(store.facts.statement.offset): store
            for store in self._by_owner[get_owner(variable), get_last_name(variable.name)]
            if store.path == variable.path and not store.facts.keys
        }
        return [stores.get((assignment.line, assignment.column)) for assignment in variable.assignments]


def find_parameter(function: FunctionFacts, name: str) -> str | None:
    """Return the slot of the parameter `name` of `function`, which has its stars."""
    return next((slot for slot in function.slots if slot.lstrip("*") == name != "return"), None)
