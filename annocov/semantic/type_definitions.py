"""Find the alias, `NewType` or type variable that a name in an annotation refers to."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from annocov.dotted_names import get_last_name
from annocov.scan.facts import ModuleFacts, TypeExpression
from annocov.scan.queries.type_definition_facts import TypeDefinition, TypeParameterFacts
from annocov.semantic.generics import TYPE_VARIABLE_FACTORIES
from annocov.semantic.modules import Module, get_enclosing_scope
from annocov.semantic.resolver import NameResolver

_ALIAS_FACTORIES = ("NewType", "TypeAliasType")


class TypeAliasDefinition(NamedTuple):
    """A name for `value`. Unless `parameter_names` lists them, its parameters are the type variables in `value`."""

    value: TypeExpression
    parameter_names: tuple[str, ...] | None = None


class ScopedDefinition(NamedTuple):
    """A definition with its qualified `name`, and the `scope` in which its own names are resolved."""

    module: Module
    name: str
    scope: str
    definition: TypeAliasDefinition | TypeParameterFacts


def _iter_scopes(scope: str) -> Iterator[str]:
    """Yield `scope` and the scopes around it, ending with the module's."""
    while scope:
        yield scope
        scope = get_enclosing_scope(scope[:-1])
    yield ""


def _convert_call(
    factory: str | None, name: str, call: TypeExpression
) -> TypeAliasDefinition | TypeParameterFacts | None:
    keywords = {argument.name: argument.arguments[0] for argument in call.arguments if argument.kind == "keyword"}
    positional = tuple(argument for argument in call.arguments if argument.kind != "keyword")
    if factory in TYPE_VARIABLE_FACTORIES:
        bound = TypeExpression("tuple", "", positional) if positional else keywords.get("bound")
        return TypeParameterFacts(name, bound, keywords.get("default"), is_variadic=factory == "TypeVarTuple")
    value = positional[0] if positional else keywords.get("value") or keywords.get("tp")
    parameters = keywords["type_params"].arguments if "type_params" in keywords else ()
    return TypeAliasDefinition(value, tuple(parameter.name for parameter in parameters)) if factory and value else None


class TypeDefinitionIndex:
    """`load_definitions` runs `TYPE_DEFINITIONS_JOB` on a path. It is called only for files that need it."""

    def __init__(self, resolver: NameResolver, load_definitions: Callable[[str], dict[str, TypeDefinition]]) -> None:
        self._resolver = resolver
        self._load_definitions = load_definitions
        self._get_definitions = cache(self._collect_definitions)
        self._get_scopes = cache(self._collect_scopes)
        self.normalize_scope = cache(self._normalize_scope)
        self.find_definition = cache(self._find_definition)

    def _find_factory(self, module: Module, callee: str) -> str | None:
        symbols = self._resolver.resolve(module, callee)
        factories = (symbol for symbol in symbols if symbol.is_typing_name(*TYPE_VARIABLE_FACTORIES, *_ALIAS_FACTORIES))
        return next((get_last_name(symbol.name) for symbol in factories), None)

    def _needs_job(self, module: Module, facts: ModuleFacts) -> bool:
        callees = {binding.target for binding in facts.bindings if binding.kind == "call"}
        return any(facts.iter_pep695_definitions()) or any(self._find_factory(module, name) for name in callees)

    def _iter_file_definitions(self, module: Module, path: str) -> Iterator[ScopedDefinition]:
        facts = module.facts_by_path[path]
        for alias in facts.aliases:
            yield ScopedDefinition(
                module, alias.scope + alias.name, alias.scope, TypeAliasDefinition(alias.value.expression)
            )
        for name, stored in self._load_definitions(path).items() if self._needs_job(module, facts) else ():
            for parameter in stored.parameters:
                yield ScopedDefinition(module, f"{name}.{parameter.name}", f"{name}.", parameter)
            if stored.value and stored.value.kind != "call":
                parameter_names = tuple(parameter.name for parameter in stored.parameters)
                yield ScopedDefinition(module, name, f"{name}.", TypeAliasDefinition(stored.value, parameter_names))
            elif stored.value and (
                definition := _convert_call(self._find_factory(module, stored.value.name), name, stored.value)
            ):
                yield ScopedDefinition(module, name, get_enclosing_scope(name), definition)

    def _collect_definitions(self, module: Module) -> dict[str, ScopedDefinition]:
        return {
            scoped.name: scoped for path in module.facts_by_path for scoped in self._iter_file_definitions(module, path)
        }

    def _collect_scopes(self, module: Module) -> set[str]:
        return {
            "",
            *(get_enclosing_scope(name) for name in (*self._get_definitions(module), *module.bindings) if "." in name),
        }

    def _normalize_scope(self, module: Module, scope: str) -> str:
        """Return the innermost scope that defines any name, from `scope` outwards. Names resolve equally in both."""
        return next(filter(self._get_scopes(module).__contains__, _iter_scopes(scope)))

    def _find_definition(self, module: Module, name: str, scope: str) -> ScopedDefinition | None:
        """Return the definition that the dotted `name` refers to in `scope`."""
        definitions = self._get_definitions(module)
        for prefix in _iter_scopes(scope):
            if prefix and prefix + name in definitions:
                return definitions[prefix + name]
        candidates = [(symbol.module, symbol.name) for symbol in self._resolver.resolve(module, name, scope)]
        owner, _, member = name.rpartition(".")
        if owner and not candidates:  # the resolver does not bind the variables of a class
            classes = (symbol for symbol in self._resolver.resolve(module, owner, scope) if symbol.kind == "class")
            bases = (base for symbol in classes for base in self._resolver.get_mro(symbol))
            candidates = [(base.module, f"{base.name}.{member}") for base in bases]
        for module_name, qualified_name in candidates:
            if module_name and (
                found := self._get_definitions(self._resolver.modules[module_name]).get(qualified_name)
            ):
                return found
        return None
