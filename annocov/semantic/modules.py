"""Represent a project module: a source file, its stubs, or both."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from annocov.scan.facts import (
    LAZY_IMPORT_PREFIX,
    STUB_IMPORTS_MARKER,
    Binding,
    ClassFacts,
    DunderAllOperation,
    FunctionFacts,
    ModuleFacts,
    TypeExpression,
)
from annocov.semantic.symbol_table import OrderedBinding, SymbolTable

END_OF_MODULE = 2**40  # ordered after every statement
_STUB_OFFSET = 2**30  # a stub's statements are ordered after its source's, and so override them


class ClassDefinition(NamedTuple):
    path: str
    facts: ClassFacts


def get_enclosing_scope(name: str) -> str:
    """Return the scope in which the annotations and decorators of `name` are resolved: `A.` for `A.f`."""
    return name[: name.rfind(".") + 1]


def is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def is_private(name: str) -> bool:
    return name.startswith("_") and not is_dunder(name)


def _is_deletion(binding: Binding) -> bool:
    return binding.kind == "del" and not binding.is_conditional


@dataclass(eq=False)
class Module:
    """A module. `paths` lists its source, adjacent stub and external stub; each overrides the preceding ones.

    `facts_by_path` has the facts of the readable files, in the same order.
    """

    name: str
    root: str
    is_package: bool
    facts_by_path: dict[str, ModuleFacts] = field(default_factory=dict)
    paths: list[str] = field(default_factory=list)

    def get_overriding_stubs(self, path: str) -> list[str]:
        """Return the stubs that a type checker reads instead of `path`."""
        return self.paths[self.paths.index(path) + 1 :]

    @property
    def is_importable(self) -> bool:
        return all(part.isidentifier() for part in self.name.split("."))

    @property
    def is_public(self) -> bool:
        return self.is_importable and not self.name.startswith("_") and "._" not in self.name

    @cached_property
    def bindings(self) -> SymbolTable:
        """The type checker's view: the bindings of the source, then those of each stub."""
        table = SymbolTable(self.resolve_import)
        offset = 0
        for path, facts in self.facts_by_path.items():
            if path.endswith(".pyi"):
                offset += _STUB_OFFSET
            table.add_bindings(facts.bindings, offset)
        return table

    @cached_property
    def classes(self) -> dict[str, list[ClassDefinition]]:
        """The definitions of each class, with those from stubs last."""
        classes: dict[str, list[ClassDefinition]] = {}
        for path, facts in self.facts_by_path.items():
            for definition in facts.classes:
                classes.setdefault(definition.name, []).append(ClassDefinition(path, definition))
        return classes

    @cached_property
    def functions(self) -> dict[str, list[tuple[str, FunctionFacts]]]:
        """The (path, facts) of each function visible to type checkers. A stub's definitions replace the source's."""
        functions: dict[str, list[tuple[str, FunctionFacts]]] = {}
        for path, facts in self.facts_by_path.items():
            file_functions: dict[str, list[tuple[str, FunctionFacts]]] = {}
            for function in facts.functions:
                if not function.is_runtime_only:
                    file_functions.setdefault(function.name, []).append((path, function))
            functions |= file_functions
        return functions

    @cached_property
    def aliases(self) -> dict[str, TypeExpression]:
        return {
            alias.name: alias.value.expression
            for facts in self.facts_by_path.values()
            for alias in facts.aliases
            if not alias.scope
        }

    @cached_property
    def class_members(self) -> dict[str, set[str]]:
        """The names of the functions and classes defined directly in each class."""
        if not self.classes:
            return {}
        members: dict[str, set[str]] = {name: set() for name in self.classes}
        functions = (function for facts in self.facts_by_path.values() for function in facts.functions)
        function_names = [function.name for function in functions if not function.is_runtime_only]
        for name in (*function_names, *self.classes):
            owner, _, member = name.rpartition(".")
            if owner in members:
                members[owner].add(member)
        return members

    @cached_property
    def runtime_names(self) -> set[str]:
        return {name for facts in self.facts_by_path.values() for name in facts.runtime_only_names}

    @property
    def decorated_exports(self) -> list[str]:
        return [name for facts in self.facts_by_path.values() for name in facts.decorated_exports]

    @property
    def has_static_all(self) -> bool:
        """Whether the module has an `__all__` that can be evaluated statically."""
        _, operations = self.get_dunder_all_operations()
        return bool(operations) and all(operation.is_static for operation in operations)

    @property
    def may_write_globals(self) -> bool:
        return any(facts.may_write_globals for facts in self.facts_by_path.values())

    @cached_property
    def may_have_dynamic_names(self) -> bool:
        """Whether the module may have names that no statement binds."""
        return "__getattr__" in self.bindings or self.may_write_globals

    def may_define(self, name: str) -> bool:
        return name in self.bindings or "*" in self.bindings or self.is_package or self.may_have_dynamic_names

    def iter_lazy_imports(self) -> Iterator[tuple[str, list[OrderedBinding]]]:
        """Yield the name and bindings of each import in the module's `__getattr__`."""
        if "__getattr__" in self.bindings:
            for name, entries in self.bindings.items():
                if name.startswith(LAZY_IMPORT_PREFIX) and entries[-1].binding.kind == "import":
                    yield name.removeprefix(LAZY_IMPORT_PREFIX), entries

    def iter_rebound_by_stub(self) -> Iterator[Binding]:
        """Yield the source's functions and classes that a stub redefines as an import, alias or variable."""
        if len(self.facts_by_path) < 2:
            return
        for _, entries in self.iter_top_level_bindings():
            if entries[-1].order >= _STUB_OFFSET and entries[-1].binding.kind not in ("def", "class"):
                yield from (binding for _, binding in entries if binding.kind in ("def", "class"))

    def get_dunder_all_operations(self) -> tuple[str, tuple[DunderAllOperation, ...]]:
        """Return the path and the operations that build `__all__`. A stub's operations replace the source's."""
        candidates = [
            (path, facts.dunder_all_operations)
            for path, facts in self.facts_by_path.items()
            if facts.dunder_all_operations
        ]
        if not candidates:
            return "", ()
        _, first_operations = candidates[0]
        # `attach_stub` exports the stub's imports, regardless of the stub's own `__all__`.
        is_attached = any(STUB_IMPORTS_MARKER in operation.referenced_lists for operation in first_operations)
        return candidates[0] if is_attached else candidates[-1]

    def iter_top_level_bindings(self) -> Iterator[tuple[str, list[OrderedBinding]]]:
        """Yield each top-level name with its bindings, omitting names that are unconditionally deleted."""
        for name, entries in self.bindings.items():
            if name.isidentifier() and not _is_deletion(entries[-1].binding):
                yield name, entries

    def is_deleted(self, name: str) -> bool:
        return name in self.bindings and _is_deletion(self.bindings[name][-1].binding)

    def resolve_import(self, target: str) -> str:
        """Return the absolute module name of the possibly relative import `target`."""
        name = target.lstrip(".")
        if name == target:
            return name
        package = self.name.split(".")
        if not self.is_package:
            package.pop()
        levels_up = len(target) - len(name) - 1
        parents = package[: max(0, len(package) - levels_up)]
        return ".".join(filter(None, [*parents, name]))
