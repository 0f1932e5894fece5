"""Find the positions of `Any` behind every kind of alias, in the arguments of generic aliases, and in bounds."""

from typing import override

from annocov.dotted_names import get_last_name
from annocov.scan.facts import TypeExpression
from annocov.scan.queries.type_definition_facts import TypeParameterFacts
from annocov.semantic.any_analysis import FAMILY_BY_NAME, AnyAnalyzer, PathCollector, TypeContext
from annocov.semantic.modules import Module
from annocov.semantic.resolver import NameResolver, Symbol
from annocov.semantic.symbol_table import MAX_IMPORT_DEPTH
from annocov.semantic.type_definitions import ScopedDefinition, TypeAliasDefinition, TypeDefinitionIndex

_IMPLICIT_ANY = TypeExpression("name", "builtins.Any")


class ExpandingAnyAnalyzer(AnyAnalyzer):
    """Expands all that `definitions` has. The bound of a type variable has the path `bound.0`."""

    def __init__(self, resolver: NameResolver, definitions: TypeDefinitionIndex) -> None:
        super().__init__(resolver)
        self._definitions = definitions

    @override
    def _normalize_scope(self, module: Module, scope: str) -> str:
        return self._definitions.normalize_scope(module, scope)

    @override
    def _get_depth(self, context: TypeContext, path: str) -> int:
        return path.count("/")

    @override
    def _needs_type_arguments(self, symbol: Symbol) -> bool:
        """Assume that an external class does: that matters only where an earlier annotation gave it arguments."""
        is_unknown = symbol.kind == "external" and get_last_name(symbol.name).lower() not in FAMILY_BY_NAME
        return is_unknown or super()._needs_type_arguments(symbol)

    @override
    def _get_form_name(self, context: TypeContext, expr: TypeExpression) -> str:
        symbols = self._resolver.resolve(context.module, expr.name, context.scope) if expr.kind == "subscript" else ()
        return get_last_name(symbols[0].name) if symbols and symbols[0].kind == "external" else expr.short_name

    @override
    def _visit_name(self, context: TypeContext, expr: TypeExpression, path: str, collector: PathCollector) -> None:
        scoped = self._definitions.find_definition(context.module, expr.name, context.scope)
        if expr is _IMPLICIT_ANY:
            collector.is_any_by_path[path] = True
        elif scoped is None:
            self._visit_class(context, expr, path, collector)
        elif (key := (scoped.module, scoped.name)) in context.arguments:
            for argument_context, argument in context.arguments[key]:
                self._visit(argument_context, argument, path, collector)
        elif key not in context.expanding and len(context.expanding) < MAX_IMPORT_DEPTH:
            inner = TypeContext(scoped.module, scoped.scope, expanding=(*context.expanding, key))
            if isinstance(scoped.definition, TypeParameterFacts):
                collector.add_member(expr.short_name, path)
                bound = scoped.definition.bound
                for member in () if bound is None else bound.arguments if bound.kind == "tuple" else (bound,):
                    self._visit(inner, member, f"{path}bound.0/", collector)
            elif expr.arguments or (key, path) not in collector.expanded_aliases:
                if not expr.arguments:  # a repeated expansion adds nothing, and could take exponential time
                    collector.expanded_aliases.add((key, path))
                inner = self._bind_arguments(inner, scoped.definition, context, expr.arguments)
                self._visit(inner, scoped.definition.value, path, collector)

    def _list_parameters(self, inner: TypeContext, alias: TypeAliasDefinition) -> list[ScopedDefinition]:
        names = alias.value.collect_leaf_names() if alias.parameter_names is None else alias.parameter_names
        found = (self._definitions.find_definition(inner.module, name, inner.scope) for name in names)
        return [scoped for scoped in found if scoped and isinstance(scoped.definition, TypeParameterFacts)]

    def _bind_arguments(
        self, inner: TypeContext, alias: TypeAliasDefinition, outer: TypeContext, arguments: tuple[TypeExpression, ...]
    ) -> TypeContext:
        """Return `inner` with the parameters of `alias` bound to `arguments`, their defaults, or else `Any`."""
        parameters, remaining = self._list_parameters(inner, alias), [(outer, argument) for argument in arguments]
        for index, scoped in enumerate(parameters):
            assert isinstance(scoped.definition, TypeParameterFacts)
            count = max(0, len(remaining) - len(parameters[index + 1 :])) if scoped.definition.is_variadic else 1
            values, remaining = remaining[:count], remaining[count:]
            if not values and not (arguments and scoped.definition.is_variadic):
                default_context = inner._replace(module=scoped.module, scope=scoped.scope)
                values = [(default_context, scoped.definition.default or _IMPLICIT_ANY)]
            inner = inner._replace(arguments={**inner.arguments, (scoped.module, scoped.name): values})
        return inner
