"""Normalize the names in an annotation or docstring, so that they mean the same in every file."""

import builtins
import sys
from collections import Counter, defaultdict
from functools import cache, cached_property

from annocov.checker.printed_types import ANY_TYPE
from annocov.dotted_names import get_parent_name, get_root_name
from annocov.draft.writing.fullnames import FullnameResolver
from annocov.draft.writing.style import TYPING_ABC_ALIASES, TYPING_GENERIC_ALIASES
from annocov.runtime.stdlib import is_public_stdlib_name
from annocov.scan.facts import TypeExpression
from annocov.semantic.generics import GenericClassAnalyzer
from annocov.semantic.modules import Module
from annocov.semantic.normalized_types import NONE_TYPE, get_short_name, get_union_members, make_union
from annocov.semantic.resolver import NameResolver, Symbol

_MODERN_NAMES = {old: new for new, old in (TYPING_GENERIC_ALIASES | TYPING_ABC_ALIASES).items()}
_MODERN_NAMES["typing.Text"] = "builtins.str"
_LOWER_CASE_CLASSES = frozenset(
    {"socket.socket", "numpy.ndarray", "numpy.dtype", "collections.defaultdict", "collections.deque"}
    | {f"datetime.{name}" for name in ("date", "datetime", "time", "timedelta", "tzinfo")}
)
_MAX_ALIAS_DEPTH = 12  # an alias may be recursive


def _translate_name(name: str) -> str | None:
    name = name.replace("typing_extensions.", "typing.")
    if name.startswith("builtins.") and not isinstance(getattr(builtins, name[9:], None), type):
        return None
    return _MODERN_NAMES.get(name, name)


class TypeNormalizer:
    def __init__(self, resolver: NameResolver) -> None:
        self._resolver = resolver
        self._fullnames = FullnameResolver(resolver)
        self._generics = GenericClassAnalyzer(resolver)
        self.resolve_name = cache(self._resolve_name)
        self.normalize_type = cache(self._normalize_type)
        self.normalize_fullnames = cache(self._normalize_fullnames)
        self.resolve_documented_name = cache(self._resolve_documented_name)
        self.expand_aliases = cache(self._expand_aliases)

    def _resolve_name(self, module: Module, dotted_name: str, scope: str = "") -> str | None:
        """Return the normalized form of `dotted_name`. A type alias keeps its name, as the project writes it."""
        for symbol in self._resolver.resolve(module, dotted_name, scope)[:1]:
            is_same_name = get_short_name(symbol.name) == get_short_name(dotted_name)
            if symbol.kind in ("class", "value", "call") and is_same_name and "<locals>" not in symbol.name:
                return f"{symbol.module}:{symbol.name}"
            if symbol.kind == "external" and is_same_name and not self._is_internal(symbol.name):
                return _translate_name(symbol.name)
        return self._follow_imports(module.name, dotted_name)

    def _is_internal(self, dotted_name: str) -> bool:
        return get_root_name(dotted_name) in self._resolver.modules

    def _follow_imports(self, module_name: str, dotted_name: str) -> str | None:
        """Return the normalized name of the class or variable that `dotted_name` refers to in `module_name`."""
        fullname = self._fullnames.resolve_member(module_name, dotted_name) or ""
        defining_module, colon, name = fullname.partition(":")
        if not colon:
            return _translate_name(fullname) if "." in fullname and not self._is_internal(fullname) else None
        module = self._resolver.modules.get(defining_module)
        entries = module.bindings.get(name) if module else None
        return fullname if entries and entries[-1].binding.kind in ("alias", "value", "call", "class") else None

    def _normalize_type(self, module: Module, expr: TypeExpression, scope: str = "") -> TypeExpression | None:
        """Return `expr` normalized, or None if a part of it is not a type or cannot be resolved."""
        if expr.name == "None":
            return NONE_TYPE
        if expr.kind == "constant":
            return expr
        name = self.resolve_name(module, expr.name, scope) if expr.kind in ("name", "subscript") else ""
        if name is None or expr.kind not in ("name", "subscript", "union", "list"):
            return None
        normalized = [self.normalize_type(module, arg, scope) for arg in expr.arguments]
        args = [arg for arg in normalized if arg]
        if len(args) < len(normalized) or name == "typing.Annotated":
            return None
        if expr.kind == "union" or (args and name in ("typing.Union", "typing.Optional")):
            return make_union([*args, NONE_TYPE] if name == "typing.Optional" else args)
        return TypeExpression(expr.kind, name, tuple(args))

    def _normalize_fullnames(self, expr: TypeExpression) -> TypeExpression:
        """Normalize `expr`, which has dotted full names, as from mypy. A class without a usable name becomes `Any`."""
        args = tuple(map(self.normalize_fullnames, expr.arguments))
        if expr.kind == "union":
            return make_union(args)
        if expr == NONE_TYPE or expr.kind not in ("name", "subscript"):
            return TypeExpression(expr.kind, expr.name, args, constant_type=expr.constant_type)
        name = self._normalize_fullname(expr.name)
        return TypeExpression(expr.kind, name, args) if name else ANY_TYPE

    def _normalize_fullname(self, fullname: str) -> str | None:
        module_name = get_parent_name(fullname)
        while module_name and module_name not in self._resolver.modules:
            module_name = get_parent_name(module_name)
        if module_name:
            qualname = fullname.removeprefix(f"{module_name}.")
            is_class = qualname in self._resolver.modules[module_name].classes and "<locals>" not in qualname
            return f"{module_name}:{qualname}" if is_class else None
        *modules, name = fullname.split(".")
        if get_root_name(fullname) not in sys.stdlib_module_names:
            return None if "._" in f".{fullname}" else _translate_name(fullname)
        # The standard library defines `io.BytesIO` in `_io`, and `json.JSONDecoder` in `json.decoder`.
        prefixes = (".".join(modules[:count]).lstrip("_") for count in range(1, len(modules) + 1))
        return next(
            (_translate_name(f"{prefix}.{name}") for prefix in prefixes if is_public_stdlib_name(prefix, name)), None
        )

    def get_symbol(self, name: str) -> Symbol:
        module_name, colon, qualname = name.partition(":")
        if not colon:
            return Symbol("external", "", name)
        is_class = qualname in self._resolver.modules[module_name].classes
        return Symbol("class" if is_class else "value", module_name, qualname)

    def needs_type_arguments(self, name: str) -> bool:
        return self._generics.needs_type_arguments(self.get_symbol(name))

    def _expand_aliases(self, expr: TypeExpression, depth: int = 0) -> tuple[TypeExpression, ...]:
        """Return the union members of `expr`, with the project's type aliases expanded."""
        expanded: list[TypeExpression] = []
        for member in get_union_members(expr):
            symbol = self.get_symbol(member.name)
            aliased = self._resolver.get_alias_value(symbol) if depth < _MAX_ALIAS_DEPTH else None
            parts = aliased.flatten_union() if aliased else []
            values = [self.normalize_type(self._resolver.modules[symbol.module], part) or member for part in parts]
            inner = [nested for value in values if value != member for nested in self.expand_aliases(value, depth + 1)]
            expanded += [*inner, member] if member in values or not inner else inner
        return tuple(expanded)

    @cached_property
    def _classes_by_name(self) -> dict[str, set[str]]:
        fullnames = defaultdict(set)
        for module in self._resolver.modules.values():
            for name in module.classes:
                if "<locals>" not in name:
                    fullnames[get_short_name(name)].add(f"{module.name}:{name}")
        return fullnames

    @cached_property
    def _common_imports(self) -> dict[str, str]:
        """The most common fullname of each name imported from other packages, such as `np`."""
        counts: Counter[tuple[str, str]] = Counter()
        for module in self._resolver.modules.values():
            for facts in module.facts_by_path.values():
                for binding in facts.bindings:
                    if binding.kind == "import" and not (
                        binding.target.startswith(".") or self._is_internal(binding.target)
                    ):
                        counts[get_short_name(binding.name), f"{binding.target}.{binding.member}".rstrip(".")] += 1
                        counts[binding.target, binding.target] += 1
        return {name: fullname for (name, fullname), _ in reversed(counts.most_common())}

    def _resolve_documented_name(self, module: Module, dotted_name: str) -> str | None:
        """Resolve a class name from a docstring, which `module` need not import."""
        top_package, short_name = get_root_name(module.name), get_short_name(dotted_name)
        head, dot, rest = dotted_name.partition(".")
        modules = [module, *filter(None, [self._resolver.modules.get(top_package)])]
        fullnames = [self.resolve_name(scope, dotted_name) for scope in modules]
        fullnames.append(self._follow_imports(head, rest) if dot and self._is_internal(head) else None)
        if len(self._classes_by_name.get(short_name, ())) == 1 and (not dot or head not in self._common_imports):
            fullnames += self._classes_by_name[short_name]
        if head in self._common_imports:
            fullnames.append(_translate_name(f"{self._common_imports[head]}{dot}{rest}"))
        return next((name for name in fullnames if name and self._may_be_class(name)), None)

    def _may_be_class(self, name: str) -> bool:
        short_name = get_short_name(name)
        if ":" in name:
            return self.get_symbol(name).kind == "class" or (short_name[:1].isupper() and not short_name.isupper())
        is_listed_class = name.startswith("builtins.") or name in _LOWER_CASE_CLASSES
        return is_listed_class or ("." in name and short_name[:1].isupper() and not short_name.isupper())
