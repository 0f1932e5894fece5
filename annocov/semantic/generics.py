"""Identify type variables and the classes that need type arguments."""

from annocov.dotted_names import get_last_name
from annocov.scan.facts import Binding
from annocov.semantic.resolver import NameResolver, Symbol

TYPE_VARIABLE_FACTORIES = ("TypeVar", "ParamSpec", "TypeVarTuple")
_ABC_GENERICS = (
    "AsyncGenerator AsyncIterable AsyncIterator Awaitable Callable Collection Container Coroutine Generator "
    "ItemsView Iterable Iterator KeysView Mapping MutableMapping MutableSequence MutableSet "
    "Reversible Sequence Set ValuesView"
)
_TYPING_GENERICS = (
    f"{_ABC_GENERICS} AbstractSet AsyncContextManager ChainMap ContextManager Counter DefaultDict Deque "
    "Dict FrozenSet IO List Match OrderedDict Pattern SupportsAbs SupportsRound Tuple Type"
)
_GENERICS_BY_MODULE = {
    "asyncio": "Future LifoQueue PriorityQueue Queue Task",
    "builtins": "classmethod dict enumerate filter frozendict frozenset list map reversed set staticmethod tuple zip",
    "collections": "ChainMap Counter OrderedDict UserDict UserList defaultdict deque",
    "collections.abc": _ABC_GENERICS,
    "concurrent.futures": "Future",
    "contextlib": "AbstractAsyncContextManager AbstractContextManager",
    "contextvars": "ContextVar Token",
    "dataclasses": "Field",
    "functools": "cached_property partial",
    "numpy": "ndarray",
    "os": "DirEntry PathLike",
    "queue": "LifoQueue PriorityQueue Queue SimpleQueue",
    "re": "Match Pattern",
    "subprocess": "CompletedProcess Popen",
    "types": "MappingProxyType",
    "typing": _TYPING_GENERICS,
    "typing_extensions": _TYPING_GENERICS,
    "weakref": "ReferenceType WeakKeyDictionary WeakSet WeakValueDictionary ref",
}
_GENERICS = frozenset(f"{module}.{name}" for module, names in _GENERICS_BY_MODULE.items() for name in names.split())


def find_type_variable(resolver: NameResolver, symbol: Symbol) -> tuple[str, Binding] | None:
    """Return the kind (such as `TypeVar`) and binding of `symbol` if it is a project type variable, else None."""
    if symbol.kind != "call":
        return None
    module = resolver.modules[symbol.module]
    for _, binding in module.bindings.get(symbol.name, ()):
        if binding.kind == "call":
            for callee in resolver.resolve(module, binding.target):
                if callee.is_typing_name(*TYPE_VARIABLE_FACTORIES):
                    return get_last_name(callee.name), binding
    return None


class GenericClassAnalyzer:
    def __init__(self, resolver: NameResolver) -> None:
        self.resolver = resolver
        self._cache: dict[Symbol, bool] = {}

    def needs_type_arguments(self, symbol: Symbol) -> bool:
        if symbol not in self._cache:
            is_listed = symbol.kind == "external" and symbol.name in _GENERICS
            self._cache[symbol] = is_listed or self._is_generic_class(symbol)
        return self._cache[symbol]

    def _is_generic_class(self, symbol: Symbol) -> bool:
        if not (definitions := self.resolver.get_class_definitions(symbol)):
            return False
        module, (path, definition) = self.resolver.modules[symbol.module], definitions[-1]
        for base in module.facts_by_path[path].get_bases(definition):
            names = [name for argument in base.expression.arguments for name in argument.collect_leaf_names()]
            if any(self._is_required(leaf) for name in names for leaf in self.resolver.resolve(module, name)):
                return True
        return definition.needs_type_arguments

    def _is_required(self, parameter: Symbol) -> bool:
        variable = find_type_variable(self.resolver, parameter)
        return parameter.is_typing_name("AnyStr") or bool(variable and not variable[1].has_default)
