"""Resolve names that have no binding at hand: those that mypy prints unqualified, and undefined ones."""

import builtins
import re
from collections import defaultdict
from functools import cache, cached_property

from annocov.checker.printed_types import ANY_TYPE, parse_printed_type
from annocov.dotted_names import get_last_name, get_parent_name, get_root_name
from annocov.project import Project
from annocov.runtime.stdlib import is_public_stdlib_name
from annocov.scan.facts import TypeExpression
from annocov.semantic.annotations import AnnotationRef
from annocov.semantic.modules import get_enclosing_scope
from annocov.semantic.normalized_types import NONE_TYPE, make_union
from annocov.semantic.resolver import Symbol

_TYPING_MODULES = ("collections.abc", "typing")  # in order of preference
_UNQUALIFIED_PREFIX = "unqualified."  # `parse_printed_type` accepts only dotted names
_UNQUALIFIED_NAME_PATTERN = re.compile(
    r"""'[^']*'|(?<![\w.])(?!(?:Any|None|Never|Literal|True|False)\b)([^\W\d]\w*+)(?![.=])"""
)


def normalize_symbol(symbol: Symbol) -> str:
    return f"{symbol.module}:{symbol.name}" if symbol.module else symbol.name


def _find_typing_name(name: str) -> str | None:
    modules = ("typing",) if name == "Set" else _TYPING_MODULES  # `collections.abc.Set` is another type
    return next((f"{module}.{name}" for module in modules if is_public_stdlib_name(module, name)), None)


class TypeNameResolver:
    """Each method returns a normalized name or type, and abstains if a name has several meanings in the project."""

    def __init__(self, project: Project) -> None:
        self._resolver = project.resolver
        self.parse_message_type = cache(self._parse_message_type)

    @cached_property
    def _external_names(self) -> dict[str, set[str]]:
        """The full names that each name is imported as from other packages. Those of `typing` have one spelling."""
        fullnames = defaultdict(set)
        for module in self._resolver.modules.values():
            for facts in module.facts_by_path.values():
                for binding in facts.bindings:
                    is_external = binding.kind == "import" and not (
                        binding.target.startswith(".") or get_root_name(binding.target) in self._resolver.modules
                    )
                    fullname: str | None = f"{binding.target}.{binding.member}".rstrip(".")
                    if binding.target in (*_TYPING_MODULES, "typing_extensions"):
                        fullname = _find_typing_name(binding.member) if binding.member else binding.target
                    if is_external and fullname:
                        fullnames[get_last_name(binding.name)].add(fullname)
        return fullnames

    @cached_property
    def _aliases(self) -> dict[str, set[str]]:
        fullnames = defaultdict(set)
        for module in self._resolver.modules.values():
            for name, bindings in module.iter_top_level_bindings():
                is_alias = name in module.aliases or any(entry.binding.kind == "alias" for entry in bindings)
                if is_alias and not any(entry.binding.kind == "import" for entry in bindings):
                    fullnames[name].add(f"{module.name}:{name}")
        return fullnames

    def _list_classes(self, name: str) -> list[str]:
        return [normalize_symbol(symbol) for symbol in self._resolver.classes_by_name.get(name, ())]

    def _select_unique(self, name: str, own_names: list[str]) -> str | None:
        """Return the only one of `own_names` and the imports of `name`. Without any, `name` may be from `typing`."""
        fullnames = {*own_names, *self._external_names.get(name, ())}
        if not fullnames:
            return _find_typing_name(name)
        fullname, *others = fullnames
        return None if others or "<locals>" in fullname else fullname

    def find_definition(self, dotted_name: str) -> str | None:
        """Return the only class or alias that the undefined `dotted_name` can mean."""
        head, dot, rest = dotted_name.partition(".")
        if dot:
            if head in self._resolver.modules:
                return self._find_class(dotted_name)
            if is_public_stdlib_name(get_parent_name(dotted_name), get_last_name(dotted_name)):
                return dotted_name
            modules = self._external_names.get(head, ())
            return f"{next(iter(modules))}.{rest}" if len(modules) == 1 else None
        top_level = [name for name in self._list_classes(head) if name.endswith(f":{head}")]
        return self._select_unique(head, [*top_level, *self._aliases.get(head, ())])

    def _find_class(self, fullname: str) -> str | None:
        symbols = self._resolver.resolve_fullname(fullname)
        return normalize_symbol(symbols[0]) if len(symbols) == 1 and symbols[0].kind == "class" else None

    def resolve_in_annotation(self, annotation: AnnotationRef, dotted_name: str) -> Symbol | None:
        """Return what `dotted_name` refers to in `annotation`, if that is certain."""
        module = self._resolver.modules_by_path[annotation.path]
        symbols = self._resolver.resolve(module, dotted_name, get_enclosing_scope(annotation.symbol))
        return symbols[0] if len(symbols) == 1 else None

    def find_module_class(self, module: Symbol) -> str | None:
        """Return the class that has the name of its `module`, such as `datetime.datetime`."""
        module_name = module.module or module.name
        name = get_last_name(module_name)
        if module.kind == "module":
            return self._find_class(f"{module_name}.{name}")
        return f"{module_name}.{name}" if is_public_stdlib_name(module_name, name) else None

    def _normalize_printed_name(self, name: str) -> str | None:
        short_name = get_last_name(name)
        if name.startswith(_UNQUALIFIED_PREFIX):
            if isinstance(getattr(builtins, short_name, None), type):
                return None if self._list_classes(short_name) else f"builtins.{short_name}"
            return self._select_unique(short_name, self._list_classes(short_name))
        if get_root_name(name) in self._resolver.modules:
            return self._find_class(name)
        if get_parent_name(name) == "typing":
            return _find_typing_name(short_name)
        return None if "._" in f".{name}" else name

    def normalize_printed_type(self, expr: TypeExpression) -> TypeExpression:
        """Normalize `expr`, a result of `parse_printed_type`. A class that cannot be named becomes `Any`."""
        arguments = tuple(map(self.normalize_printed_type, expr.arguments))
        if expr.kind == "union":
            return make_union(arguments)
        if expr == NONE_TYPE or expr.kind == "constant":
            return expr
        name = self._normalize_printed_name(expr.name)
        return TypeExpression(expr.kind, name, arguments) if name else ANY_TYPE

    def _parse_message_type(self, text: str) -> TypeExpression:
        """Return the type `text` from an error message."""
        qualified = _UNQUALIFIED_NAME_PATTERN.sub(lambda match: _UNQUALIFIED_PREFIX * bool(match[1]) + match[0], text)
        return self.normalize_printed_type(parse_printed_type(qualified))
