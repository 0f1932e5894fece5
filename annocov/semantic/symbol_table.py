"""Index the bindings of a module by name, and follow its imports."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from annocov.scan.facts import Binding

MAX_IMPORT_DEPTH = 40  # of nested imports, aliases and bases; it keeps a lookup within the recursion limit


class OrderedBinding(NamedTuple):
    """A binding and its position in the module's execution order."""

    order: int
    binding: Binding


class SymbolTable(dict[str, list[OrderedBinding]]):
    """The bindings of each name in execution order, in one view of a module.

    `Module.bindings` is the type checker's view, and `RuntimeModule.bindings` is the interpreter's.
    `star_imports` has the absolute source module and the binding of each star import.
    """

    def __init__(self, resolve_import: Callable[[str], str], bindings: Iterable[Binding] = ()) -> None:
        self._resolve_import = resolve_import
        self.star_imports: list[tuple[str, OrderedBinding]] = []
        self.add_bindings(bindings)

    def add_bindings(self, bindings: Iterable[Binding], offset: int = 0) -> None:
        """Add `bindings`, each ordered by its line plus `offset`."""
        for binding in bindings:
            self.setdefault(binding.name, []).append(OrderedBinding(offset + binding.line, binding))
        self.star_imports = [(self._resolve_import(star.binding.target), star) for star in self.get("*", ())]

    @property
    def star_sources(self) -> list[str]:
        return [source for source, _ in self.star_imports]

    def find_bindings(self, name: str, is_star_exported: Callable[[str, str], bool]) -> list[OrderedBinding]:
        """Return the bindings of `name`, including each star import for which `is_star_exported(source, name)`."""
        entries = self.get(name, [])
        stars = [star for source, star in self.star_imports if is_star_exported(source, name)]
        return sorted(entries + stars, key=lambda entry: entry.order) if stars else entries


class RecursiveLookupCache[K, V]:
    """A cache for lookups that recurse through imports, which may be cyclic or deeper than `MAX_IMPORT_DEPTH`."""

    def __init__(self) -> None:
        self._values: dict[K, V] = {}
        self._depth = 0

    def get_or_compute(self, key: K, compute: Callable[[], V], fallback: V) -> V:
        """Return the cached result of `compute` for `key`, or `fallback` within a cycle or beyond the depth limit."""
        if key not in self._values and self._depth < MAX_IMPORT_DEPTH:
            self._values[key] = fallback
            self._depth += 1
            self._values[key] = compute()
            self._depth -= 1
        return self._values.get(key, fallback)
