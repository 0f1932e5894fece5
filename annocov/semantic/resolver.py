"""Resolve names to symbols through imports, aliases and class members."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from annocov.dotted_names import get_last_name, get_parent_name
from annocov.findings import FileIssue
from annocov.scan.facts import LAZY_IMPORT_PREFIX, FunctionFacts, ModuleFacts, TypeExpression
from annocov.semantic.exports import ExportResolver
from annocov.semantic.module_finder import ModuleLocation
from annocov.semantic.modules import END_OF_MODULE, ClassDefinition, Module, get_enclosing_scope
from annocov.semantic.symbol_table import OrderedBinding
from annocov.source.paths import to_source_path

_MAX_ATTRIBUTE_COUNT = 32  # cyclic aliases would otherwise extend an attribute chain indefinitely

# `call` is a variable that holds a call's result, and `value` is any other variable.
SymbolKind = Literal["module", "def", "class", "call", "value", "external"]


class Symbol(NamedTuple):
    """A resolved name. For an external symbol, `module` is empty and `name` is fully qualified."""

    kind: SymbolKind
    module: str
    name: str

    def is_typing_name(self, *names: str) -> bool:
        if self.kind == "external":
            package, _, name = self.name.partition(".")
        else:  # the project may be the standard library or vendor a copy of `typing`
            package, name = get_last_name(self.module), self.name
        return name in names and package in ("typing", "typing_extensions")


class _SymbolQuery(NamedTuple):
    """A lookup of `module.name.attributes` before the statement at `before_order`. An empty `name` is the module."""

    module: str
    name: str
    before_order: int
    attributes: tuple[str, ...]


class NameResolver:
    def __init__(self, facts: Mapping[str, ModuleFacts], locations: Mapping[str, ModuleLocation]) -> None:
        self.modules: dict[str, Module] = {}
        self.modules_by_path: dict[str, Module] = {}
        by_source: dict[str, Module] = {}
        # External stubs come last because they override the module's other files.
        pairs = sorted(locations.items(), key=lambda pair: pair[1].source_path != to_source_path(pair[0]))
        for path, (name, root, source_path) in pairs:
            module = by_source.setdefault(source_path, Module(name, root, is_package=False))
            module.is_package |= to_source_path(path).rpartition("/")[2] == "__init__.py"
            module.paths.append(path)
            self.modules_by_path[path] = module
            if path in facts:
                module.facts_by_path[path] = facts[path]
        # A package shadows a module of the same name, which is then named by its path.
        for path, module in sorted(by_source.items(), key=lambda pair: not pair[1].is_package):
            if module.name in self.modules:
                module.name = f"{module.name.rpartition('.')[0]}.<{path.replace('.', '_')}>"
            self.modules[module.name] = module
        self._add_namespace_packages()
        self.exports = ExportResolver(self.modules, self._resolve_modules)
        self._query_cache: dict[_SymbolQuery, tuple[Symbol, ...]] = {}
        self._mro_cache: dict[Symbol, list[Symbol]] = {}

    def _add_namespace_packages(self) -> None:
        for name in list(self.modules):
            parent = get_parent_name(name)
            while parent and parent not in self.modules:
                self.modules[parent] = Module(parent, ".", is_package=True)
                parent = get_parent_name(parent)

    def resolve(self, module: Module, name: str, scope: str = "", before: int = END_OF_MODULE) -> tuple[Symbol, ...]:
        """Return every symbol that `name` may refer to in `scope`, such as `A.` or `f.<locals>.`."""
        entries = module.bindings.get(name)
        # Fast path for the most common case: a top-level function or class that is bound once.
        if entries and len(entries) == 1 and not scope and not module.bindings.star_imports:
            order, binding = entries[0]
            if binding.kind in ("def", "class") and order < before:
                return (Symbol(binding.kind, module.name, name),)
        head, *attrs = name.split(".")
        while scope and scope + head not in module.bindings:
            scope = get_enclosing_scope(scope.removesuffix("."))
        if module.may_define(scope + head):  # most other names are locals, which are not worth caching
            symbols = self._resolve_query(_SymbolQuery(module.name, scope + head, before, tuple(attrs)))
            if symbols or head in module.bindings:
                return symbols
        sources = ["builtins", *module.bindings.star_sources]
        return tuple(Symbol("external", "", f"{source}.{name}") for source in sources if source not in self.modules)

    def resolve_fullname(self, dotted_name: str) -> tuple[Symbol, ...]:
        package, *attrs = dotted_name.split(".")
        return self._resolve_query(_SymbolQuery(package, "", END_OF_MODULE, tuple(attrs)))

    def _resolve_query(self, root_query: _SymbolQuery) -> tuple[Symbol, ...]:
        """Resolve `root_query` iteratively, since an import chain may exceed the recursion limit."""
        if (cached := self._query_cache.get(root_query)) is not None:
            return cached
        symbols: dict[Symbol, None] = {}
        seen = set()
        pending = [root_query]
        submodules: list[_SymbolQuery] = []  # fallbacks, used only if no statement binds the name
        equivalents = [root_query]  # the queries that were the only way forward, and so have the same result
        while pending or (submodules and not symbols):
            query = pending.pop() if pending else submodules.pop()
            if not (pending or submodules or symbols or query in seen):
                if (cached := self._query_cache.get(query)) is not None:
                    symbols = dict.fromkeys(cached)
                    break
                equivalents.append(query)
            if query not in seen and len(query.attributes) <= _MAX_ATTRIBUTE_COUNT:
                seen.add(query)
                for result in self._expand_query(query, submodules):
                    if isinstance(result, Symbol):
                        symbols[result] = None
                    else:
                        pending.append(result)
        self._query_cache |= dict.fromkeys(equivalents, tuple(symbols))
        return self._query_cache[root_query]

    def _expand_query(self, query: _SymbolQuery, submodules: list[_SymbolQuery]) -> Iterator[Symbol | _SymbolQuery]:
        """Yield the symbols and follow-up queries for `query`, and append fallback queries to `submodules`."""
        module_name, name, before, attrs = query
        module = self.modules.get(module_name)
        if module is None:
            yield Symbol("external", "", ".".join(filter(None, (module_name, name, *attrs))))
        elif name:
            if module.is_package and f"{module_name}.{name}" in self.modules:
                submodules.append(_SymbolQuery(f"{module_name}.{name}", "", END_OF_MODULE, attrs))
            live = self._find_live_bindings(module, name, before)
            for entry in live:
                yield from self._expand_binding(module, name, entry, attrs)
            # A declaration without a value, such as `name: Any`, leaves the name to `__getattr__`.
            if before == END_OF_MODULE and all(entry.binding.kind == "value" for entry in live):
                yield from self._expand_dynamic_name(module, name, attrs, is_bound=bool(live))
        elif attrs:
            yield _SymbolQuery(module_name, attrs[0], END_OF_MODULE, attrs[1:])
        else:
            yield Symbol("module", module_name, "")

    def _expand_dynamic_name(
        self, module: Module, name: str, attrs: tuple[str, ...], is_bound: bool
    ) -> Iterator[_SymbolQuery]:
        """Yield queries for a `name` that `module` provides through `__getattr__` or `globals()`."""
        if LAZY_IMPORT_PREFIX + name in module.bindings:
            yield _SymbolQuery(module.name, LAZY_IMPORT_PREFIX + name, END_OF_MODULE, attrs)
        elif not is_bound and self._is_dynamic_export(module, name):
            for module_name in self._find_nearest_definitions(module, name):
                yield _SymbolQuery(module_name, name, END_OF_MODULE, attrs)

    def _is_dynamic_export(self, module: Module, name: str) -> bool:
        is_submodule = f"{module.name}.{name}" in self.modules
        return module.may_have_dynamic_names and not is_submodule and name in self.exports.get_dunder_all(module)

    @cached_property
    def _defining_modules(self) -> dict[str, list[str]]:
        """The modules that define each name, excluding those that only import it."""
        modules: dict[str, list[str]] = {}
        for module in self.modules.values():
            for facts in module.facts_by_path.values():
                for binding in facts.bindings:
                    if binding.kind not in ("import", "del"):
                        modules.setdefault(binding.name, []).append(module.name)
        return modules

    def _find_nearest_definitions(self, module: Module, name: str) -> list[str]:
        """Return the modules that define `name`, searching outwards from the package of `module`."""
        package = module.name
        while package:
            candidates = self._defining_modules.get(name, ())
            if nearest := [fullname for fullname in candidates if f"{fullname}.".startswith(f"{package}.")]:
                return nearest
            package = get_parent_name(package)
        return []

    def find_export_issues(self, module: Module) -> list[FileIssue]:
        """Return the issues with the `__all__` of `module`: dynamic values and unresolvable names."""
        names = self.exports.get_dunder_all(module)
        dynamic_issues = self.exports.dynamic_all_issues
        issues = [dynamic_issues[module.name]] if module.name in dynamic_issues else []
        path, operations = module.get_dunder_all_operations()
        may_be_missing = names and operations and module.may_have_dynamic_names
        if not may_be_missing or self.exports.has_external_star_import(module, transitive=True):
            return issues
        unbound = names - module.bindings.keys() - module.runtime_names
        if unresolved := sorted(name for name in unbound if not self.resolve_fullname(f"{module.name}.{name}")):
            message = f"__all__ lists names that cannot be found, and so are not counted: {', '.join(unresolved)}"
            issues.append(FileIssue(path, message, operations[0].line))
        return issues

    def _expand_binding(
        self, module: Module, name: str, entry: OrderedBinding, attrs: tuple[str, ...]
    ) -> Iterator[Symbol | _SymbolQuery]:
        order, binding = entry
        if binding.kind == "import":
            source = module.resolve_import(binding.target)
            member = name if binding.member == "*" else binding.member
            yield _SymbolQuery(source, member, order if source == module.name else END_OF_MODULE, attrs)
        elif binding.kind == "alias":
            yield from self._expand_alias(module, name, entry, attrs)
        elif binding.kind == "class" and attrs:
            yield from self._expand_member(Symbol("class", module.name, name), attrs)
        elif binding.kind == "call" and attrs:  # a bound method, as in `seed = _generator.seed`
            head, *tail = binding.target.split(".")
            yield _SymbolQuery(module.name, head, order, (*tail, *attrs))
        elif binding.kind != "del" and not attrs:
            yield Symbol(binding.kind, module.name, name)

    def _expand_alias(
        self, module: Module, name: str, alias: OrderedBinding, attrs: tuple[str, ...]
    ) -> Iterator[Symbol | _SymbolQuery]:
        head, *tail = alias.binding.target.split(".")
        owner = get_parent_name(name)
        if head in module.class_members.get(owner, ()):
            yield from self._expand_member(Symbol("class", module.name, owner), (head, *tail, *attrs))
        elif self._find_live_bindings(module, head, END_OF_MODULE) or f"{module.name}.{head}" in self.modules:
            is_forward = head != name and not self._find_live_bindings(module, head, alias.order)
            yield _SymbolQuery(module.name, head, END_OF_MODULE if is_forward else alias.order, (*tail, *attrs))
        elif head != name:
            yield from self.resolve(module, ".".join((head, *tail, *attrs)))

    def _expand_member(self, owner: Symbol, attrs: tuple[str, ...]) -> Iterator[Symbol | _SymbolQuery]:
        for base in self.get_mro(owner):
            if base.kind != "class":
                continue
            module, name = self.modules[base.module], f"{base.name}.{attrs[0]}"
            if name in module.bindings:
                yield _SymbolQuery(base.module, name, END_OF_MODULE, attrs[1:])
                return
            if attrs[0] in module.class_members.get(base.name, ()):
                if len(attrs) == 1:
                    yield Symbol("def", base.module, name)
                return

    def _find_live_bindings(self, module: Module, name: str, before: int) -> list[OrderedBinding]:
        """Return the bindings of `name` that may be live at the statement order `before`, latest first."""
        live = []
        for entry in reversed(module.bindings.find_bindings(name, self.exports.is_star_exported)):
            binding = entry.binding
            if entry.order >= before:
                continue
            if binding.kind != "del":
                live.append(entry)
            # `f = wrap(f)` keeps the function live, and a circular star import may bind nothing.
            keeps_earlier = binding.is_conditional or binding.kind in ("call", "value")
            if not keeps_earlier and not self.exports.is_circular_reexport(module, binding, name):
                break
        return live

    def _resolve_modules(self, module: Module, dotted_name: str) -> list[str]:
        return [symbol.module for symbol in self.resolve(module, dotted_name) if symbol.kind == "module"]

    def has_name(self, module: Module, name: str) -> bool:
        return bool(self._find_live_bindings(module, name, END_OF_MODULE))

    @cached_property
    def classes_by_name(self) -> dict[str, list[Symbol]]:
        """The project's classes by unqualified name, which is how mypy reports them."""
        classes: dict[str, list[Symbol]] = {}
        for module in self.modules.values():
            for name in module.classes:
                classes.setdefault(get_last_name(name), []).append(Symbol("class", module.name, name))
        return classes

    def get_class_definitions(self, symbol: Symbol) -> list[ClassDefinition]:
        if symbol.kind != "class":
            return []
        return self.modules[symbol.module].classes.get(symbol.name, [])

    def get_alias_value(self, symbol: Symbol) -> TypeExpression | None:
        """Return the last value of the module-level variable `symbol`, if it is a union or has type arguments."""
        is_variable = symbol.kind == "value" and symbol.module
        return self.modules[symbol.module].aliases.get(symbol.name) if is_variable else None

    def find_functions(self, symbol: Symbol, method: str = "") -> list[tuple[str, FunctionFacts]]:
        """Return the definitions of the function `symbol`, or of its own or inherited `method`. Stubs take priority."""
        if symbol.kind != ("class" if method else "def"):
            return []
        for owner in self.get_mro(symbol) if method else [symbol]:
            name = f"{owner.name}.{method}" if method else owner.name
            if owner.module and (functions := self.modules[owner.module].functions.get(name)):
                return functions
        return []

    def resolve_bases(self, symbol: Symbol) -> list[Symbol]:
        bases: list[Symbol] = []
        for definition in self.get_class_definitions(symbol):
            for base in definition.facts.bases:
                bases += self._resolve_base(self.modules[symbol.module], definition, base.partition("[")[0])
        return [base for base in dict.fromkeys(bases) if base != symbol]

    def _resolve_base(self, module: Module, subclass: ClassDefinition, base_name: str) -> tuple[Symbol, ...]:
        """Resolve `base_name`. Except in stubs, earlier bindings win: the base in `class A(A)` is the previous `A`."""
        scope = get_enclosing_scope(subclass.facts.name)
        if subclass.path.endswith(".py") and (earlier := self.resolve(module, base_name, scope, subclass.facts.line)):
            return earlier
        return self.resolve(module, base_name, scope) or (Symbol("value", "", base_name),)

    def get_mro(self, symbol: Symbol) -> list[Symbol]:
        """Return an approximate MRO: `symbol` and all its bases, each class before its own bases."""
        if symbol not in self._mro_cache:
            self._mro_cache[symbol] = [symbol]  # breaks cycles
            postorder: list[Symbol] = []
            seen = {symbol}
            stack = [(symbol, self.resolve_bases(symbol))]
            while stack:
                current, bases = stack[-1]
                if not bases:
                    postorder.append(current)
                    stack.pop()
                elif (base := bases.pop()) not in seen:
                    seen.add(base)
                    stack.append((base, self.resolve_bases(base)))
            self._mro_cache[symbol] = postorder[::-1]
        return self._mro_cache[symbol]
