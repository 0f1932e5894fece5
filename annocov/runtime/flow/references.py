"""Find where other modules of a project use a function, class, variable or module as a value."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from annocov.dotted_names import get_last_name, get_root_name
from annocov.runtime.flow.program import Program, Use
from annocov.runtime.flow.values import Value, ValueResolver
from annocov.runtime.known_consumers import ITEM_METHODS
from annocov.scan.execution.flow_facts import Call, Reference
from annocov.scan.facts import ModuleFacts
from annocov.semantic.modules import Module, is_dunder
from annocov.semantic.resolver import Symbol

# It skips comments, strings and imports, and captures each dotted name with the `(` that may follow.
_NAME_PATTERN = re.compile(
    r"""\#.*+|\"\"\"(?s:.*?)\"\"\"|'''(?s:.*?)'''|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
    r"""|import\ (?:\([^)]*+\)|[^;\n]*+)|([\w.]++\(?)"""
)
_ALIAS_PATTERN = re.compile(r"\b(\w++) as (\w++)")


class _NameIndex(NamedTuple):
    """The paths by the names that they use other than by calling them."""

    imported: dict[str, list[tuple[str, str]]]  # with the dotted name, which starts with an imported one
    attributes: dict[str, list[str]]


class Occurrence(NamedTuple):
    """A use in `module`. The first `depth` attributes of its value lead to the object in question."""

    module: Module
    use: Use
    depth: int


def _iter_passed_names(text: str) -> Iterator[list[str]]:
    """Yield the parts of each dotted name in `text` whose value may be passed on or introspected."""
    for name in dict.fromkeys(_NAME_PATTERN.findall(text)):
        parts = name.removesuffix("(").split(".")
        if name.endswith("(") and parts.pop() not in ITEM_METHODS:
            continue
        while len(parts) > 1 and is_dunder(parts[-1]) and parts[-1] not in ("__init__", "__call__"):
            parts.pop()
        if parts:
            yield parts


def _map_imported_names(facts: ModuleFacts, text: str) -> dict[str, str]:
    """Map each name that an import binds to the last part of what it imports. With `*`, any name may be imported."""
    imports = (binding for binding in facts.bindings if binding.kind == "import")
    names = {get_last_name(binding.name): binding.member or get_last_name(binding.target) for binding in imports}
    main_block = text.partition("__main__")[2]
    if "import " in main_block:  # `facts` omit the imports under `if __name__ == "__main__"`
        names |= {"*": "*"} | {alias: name for name, alias in _ALIAS_PATTERN.findall(main_block)}
    return names


class ReferenceFinder:
    """A text search selects the files, so that only those are parsed."""

    def __init__(self, program: Program, values: ValueResolver) -> None:
        self._program = program
        self._project = program.project
        self._resolver = program.project.resolver
        self._values = values
        self._get_local_imports = cache(self._collect_local_imports)
        self._get_imported_members = cache(self._collect_imported_members)
        self._get_imported_names = cache(lambda name: list(self._iter_imported_names(name)))

    @cached_property
    def _index(self) -> _NameIndex:
        return self._project.cache.get_or_compute("passed names", _NameIndex, self._build_index)

    def _build_index(self) -> _NameIndex:
        index = _NameIndex(defaultdict(list), defaultdict(list))
        all_facts = self._project.facts
        function_names = {get_last_name(function.name) for facts in all_facts.values() for function in facts.functions}
        for path, facts in all_facts.items():
            if not path.endswith(".py"):
                continue
            text = self._project.read_text(path)
            imports, names = _map_imported_names(facts, text), list(_iter_passed_names(text))
            for parts in names:
                if parts[0] in imports or "*" in imports:
                    name = parts[-1] if parts[1:] else imports.get(parts[0], parts[0])
                    index.imported[name].append((path, ".".join(parts)))
            for name in function_names.intersection(parts[-1] for parts in names if parts[1:]):
                index.attributes[name].append(path)
        return index

    def _iter_imported_names(self, name: str) -> Iterator[tuple[str, tuple[Symbol, ...] | None]]:
        """Yield each path that uses `name` through an import, with its symbols, or None if the import is local."""
        for path, dotted_name in self._index.imported.get(name, ()):
            module, root = self._resolver.modules_by_path[path], get_root_name(dotted_name)
            is_global = root in module.bindings and root not in self._get_local_imports(path)
            yield path, self._resolver.resolve(module, dotted_name) if is_global else None

    def _collect_local_imports(self, path: str) -> set[str]:
        bindings = self._project.facts[path].bindings
        return {get_last_name(binding.name) for binding in bindings if binding.kind == "import" and "." in binding.name}

    def _collect_imported_members(self, path: str) -> set[str]:
        return {binding.member for binding in self._project.facts[path].bindings}

    @cached_property
    def _texts(self) -> list[str]:
        return list(map(self._project.read_text, self._project.facts))

    def is_only_used_as_decorator(self, name: str) -> bool:
        """Return whether the project applies `name` with `@`, and has no other use for it."""
        prefixes = (
            text[text.rfind("\n", 0, match.start()) + 1 : match.start()].strip()
            for text in self._texts
            if name in text
            for match in _NAME_PATTERN.finditer(text)
            if match[1] and name in match[1].removesuffix("(").split(".")
        )
        uses = (prefix for prefix in prefixes if prefix not in ("def", "class"))
        return next(uses, None) == "@" and all(prefix == "@" for prefix in uses)

    def _load_modules(self, paths: Iterable[str]) -> list[Module]:
        modules = [self._resolver.modules_by_path[path] for path in dict.fromkeys(paths)]
        self._program.prefetch_modules(modules)
        return modules

    def iter_global_uses(self, module: Module, variable: str) -> Iterator[Occurrence]:
        """Yield the uses of the global `variable` in other modules, or those of `module` if `variable` is empty."""
        name = variable or get_last_name(module.name)
        symbols = set(self._resolver.resolve(module, name)) if variable else {Symbol("module", module.name, "")}
        candidates = self._get_imported_names(name)
        paths = (path for path, resolved in candidates if resolved is None or not symbols.isdisjoint(resolved))
        for other in self._load_modules(paths):
            uses = self._program.get_index(other).uses
            occurrences = [
                Occurrence(other, use, use.value.attributes.index(name) + 1) for use in uses.get(f".{name}", ())
            ]
            imports = self._program.get_index(other).flow.imported_variables
            aliases = {alias for alias, target in imports.items() if get_last_name(target) == name}
            if other is not module:
                occurrences += [
                    Occurrence(other, use, 0) for alias in sorted({name, *aliases}) for use in uses.get(alias, ())
                ]
            for occurrence in occurrences:
                value = occurrence.use.value
                resolved = self._program.resolve_variable(other, value.variable, value.attributes[: occurrence.depth])
                if not symbols.isdisjoint(resolved):
                    yield occurrence

    def iter_method_uses(self, module: Module, method: str, relatives: list[Symbol]) -> Iterator[Occurrence]:
        """Yield the uses of `method` as an attribute. `relatives` are its class, and the bases and subclasses."""
        name = get_last_name(method)
        module_names = {symbol.module for symbol in relatives}
        class_names = {get_last_name(symbol.name) for symbol in relatives}
        imported_paths = {
            path
            for path, resolved in self._get_imported_names(name)
            if not resolved or any(symbol.module and "." in symbol.name for symbol in resolved)
        }
        paths = [
            path
            for path in self._index.attributes.get(name, ())
            if path in imported_paths
            or self._resolver.modules_by_path[path].name in module_names
            or not class_names.isdisjoint(self._get_imported_members(path))
        ]
        for other in self._load_modules(paths):
            for use in self._program.get_index(other).uses.get(f".{name}", ()):
                depth = use.value.attributes.index(name) + 1
                if isinstance(use.operation, Call) and not use.argument and depth == len(use.value.attributes):
                    continue
                owners = self._values.evaluate(other, Reference(use.value.variable, use.value.attributes[: depth - 1]))
                if any(self._may_have_method(owner, module, method, relatives) for owner in owners):
                    yield Occurrence(other, use, depth)

    def _may_have_method(self, owner: Value, module: Module, method: str, relatives: list[Symbol]) -> bool:
        """Return whether `owner` may have `method`. An instance may be of a subclass, which overrides it."""
        if owner.kind == "instance" and owner.module and Symbol("class", owner.module.name, owner.name) in relatives:
            return True
        members = self._values.get_attribute(owner, get_last_name(method))
        return any(member.module is module and member.name == method for member in members)
