"""Find the positions of `Any` in an annotation, including aliases and omitted type arguments."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from annocov.dotted_names import get_last_name
from annocov.scan.facts import TypeExpression
from annocov.semantic.generics import GenericClassAnalyzer
from annocov.semantic.modules import Module
from annocov.semantic.resolver import NameResolver, Symbol

_WRAPPERS = ("Optional", "Union", "ClassVar", "Final", "Required", "NotRequired", "ReadOnly")
# Similar containers share a family name, so that `list[int]` to `Sequence[Any]` is detected as a weakening.
_FAMILIES = {
    "items": "list set frozenset abstractset deque sequence mutablesequence collection iterable iterator",
    "mapping": "dict frozendict defaultdict ordereddict mapping mutablemapping",
}
FAMILY_BY_NAME = {name: family for family, names in _FAMILIES.items() for name in names.split()}
_MAX_DEPTH = 8  # an alias may be recursive

type _DefinitionKey = tuple[Module, str]


class AnyPositions(NamedTuple):
    """Paths to the type arguments of an annotation, such as `mapping.1/items.0` for `int` in `dict[str, list[int]]`.

    A path in `any_paths` also covers every path below it. The empty path is the entire annotation.
    `member_names` are the lower-case short names of its union members other than `Any`.
    """

    typed_paths: tuple[str, ...]
    any_paths: tuple[str, ...]
    member_names: frozenset[str]

    @property
    def is_any(self) -> bool:
        return "" in self.any_paths

    def has_any_at(self, typed_paths: tuple[str, ...]) -> bool:
        """Return whether the annotation has `Any` at one of `typed_paths`."""
        return any(f"{path}/".startswith(self.any_paths) for path in typed_paths)


def is_any_symbol(symbol: Symbol) -> bool:
    return symbol.is_typing_name("Any") or symbol.name in ("builtins.Any", "_typeshed.Incomplete")


class TypeContext(NamedTuple):
    """Where an expression's names are resolved. `arguments` binds the parameters of the alias that contains it."""

    module: Module
    scope: str = ""
    arguments: Mapping[_DefinitionKey, list[tuple[TypeContext, TypeExpression]]] = frozendict()
    expanding: tuple[_DefinitionKey, ...] = ()  # the aliases that led to the expression


@dataclass
class PathCollector:
    is_any_by_path: dict[str, bool] = field(default_factory=dict)
    member_names: set[str] = field(default_factory=set)
    expanded_aliases: set[tuple[_DefinitionKey, str]] = field(default_factory=set)  # with the path

    def add_member(self, name: str, path: str) -> None:
        if not path:
            self.member_names.add(name.lower())


class AnyAnalyzer:
    """Needs only a scan's facts, and so follows only assigned aliases at module level that get no arguments."""

    def __init__(self, resolver: NameResolver) -> None:
        self._resolver = resolver
        self._generics = GenericClassAnalyzer(resolver)
        self._cache: dict[tuple[Module, str, str], AnyPositions] = {}

    def get_cached_positions(self, module: Module, text: str, scope: str = "") -> AnyPositions | None:
        return self._cache.get((module, self._normalize_scope(module, scope), text))

    def compute_positions(self, module: Module, expression: TypeExpression, scope: str = "") -> AnyPositions:
        scope = self._normalize_scope(module, scope)
        key = module, scope, expression.text
        if key not in self._cache:
            collector = PathCollector()
            self._visit(TypeContext(module, scope), expression, "", collector)
            any_paths = tuple(path for path, is_any in collector.is_any_by_path.items() if is_any)
            typed_paths = (path[:-1] for path in collector.is_any_by_path if path and not path.startswith(any_paths))
            self._cache[key] = AnyPositions(tuple(sorted(typed_paths)), any_paths, frozenset(collector.member_names))
        return self._cache[key]

    def _normalize_scope(self, module: Module, scope: str) -> str:
        return ""

    def _get_depth(self, context: TypeContext, path: str) -> int:
        return len(context.expanding) + path.count("/")

    def _needs_type_arguments(self, symbol: Symbol) -> bool:
        return self._generics.needs_type_arguments(symbol)

    def _get_form_name(self, context: TypeContext, expr: TypeExpression) -> str:
        """Return the name by which `expr` is recognized as a special form, such as `Optional`."""
        return expr.short_name

    def _visit(self, context: TypeContext, expr: TypeExpression, path: str, collector: PathCollector) -> None:
        """Add the paths in `expr`, which is located at `path`, to `collector`."""
        collector.is_any_by_path.setdefault(path, False)
        form = self._get_form_name(context, expr)
        if self._get_depth(context, path) > _MAX_DEPTH:
            return
        if form == "Literal":
            collector.add_member(form, path)
        elif expr.kind in ("union", "list") or form in (*_WRAPPERS, "Annotated"):
            for argument in expr.arguments[:1] if form == "Annotated" else expr.arguments:
                self._visit(context, argument, path, collector)
        elif expr.kind in ("name", "subscript"):
            self._visit_name(context, expr, path, collector)

    def _visit_name(self, context: TypeContext, expr: TypeExpression, path: str, collector: PathCollector) -> None:
        symbols = () if expr.arguments else self._resolver.resolve(context.module, expr.name)
        value = self._resolver.get_alias_value(symbols[0]) if symbols else None
        if value is None or any(map(is_any_symbol, symbols)):
            self._visit_class(context, expr, path, collector)
        else:
            module = self._resolver.modules[symbols[0].module]
            inner = TypeContext(module, expanding=(*context.expanding, (module, symbols[0].name)))
            self._visit(inner, value, path, collector)

    def _visit_class(self, context: TypeContext, expr: TypeExpression, path: str, collector: PathCollector) -> None:
        """Visit a name that is not an alias, and its type arguments."""
        symbols = self._resolver.resolve(context.module, expr.name, context.scope)
        if any(map(is_any_symbol, symbols)):
            collector.is_any_by_path[path] = True
            return
        name = get_last_name(symbols[0].name if symbols else expr.name).lower()
        collector.add_member(name, path)
        prefix = f"{path}{FAMILY_BY_NAME.get(name, name)}."
        if not expr.arguments and any(map(self._needs_type_arguments, symbols)):
            collector.is_any_by_path[prefix] = True
        for index, argument in enumerate(expr.arguments):
            if argument.name != "...":
                self._visit(context, argument, f"{prefix}{index}/", collector)
            elif name == "callable":
                collector.is_any_by_path[f"{prefix}{index}/"] = True
