"""Generate the header that binds the free names of an example module."""

import builtins
import re
from collections.abc import Sequence
from typing import NamedTuple

from annocov.checker.comments import REPL_INLINE_CONFIG
from annocov.checker.stripped_source import CORE_MODULES
from annocov.dotted_names import get_root_name
from annocov.examples.models import ExampleModule
from annocov.scan.queries.facts import InjectedGlobal
from annocov.semantic.modules import Module
from annocov.semantic.resolver import NameResolver

_STAR_IMPORT = re.compile(r"^from ([\w.]+) import \*", re.MULTILINE)
_BUILTINS = frozenset(dir(builtins)) - {"_"}


class HeaderLine(NamedTuple):
    text: str
    use_line_index: int | None = None  # the example line that uses the name


def find_star_imports(example: ExampleModule) -> list[str]:
    return _STAR_IMPORT.findall(example.code)


def build_header(
    resolver: NameResolver, module: Module | None, example: ExampleModule, injected: Sequence[InjectedGlobal]
) -> tuple[HeaderLine, ...]:
    """Return the header of `example`, which may use the names of `module` and `injected`."""
    header = []
    # Inline configuration makes a module slower to check, so it is added only where needed.
    if example.defined_names or example.needs_redefinition:
        header.append(HeaderLine(REPL_INLINE_CONFIG))
    any_names = []
    stars = find_star_imports(example)
    for name, line_index in example.free_names:
        # mypy would keep the header's binding, as for `datetime` after `from datetime import *`.
        if any(name == star or name in resolver.exports.get_star_exports(star) for star in stars):
            continue
        statement = _build_binding(resolver, module, injected, name)
        if statement:
            header.append(HeaderLine(statement, line_index))
        elif statement is not None or (name in example.any_names and name not in _BUILTINS):
            any_names.append(name)
    # Always emit a statement: an ignore before a module's first statement suppresses the whole module.
    header.append(HeaderLine("import typing as _annocov_typing" if any_names else "pass"))
    header += [HeaderLine(f"{name}: _annocov_typing.Any") for name in any_names]
    return tuple(header)


def _build_binding(
    resolver: NameResolver, module: Module | None, injected: Sequence[InjectedGlobal], name: str
) -> str | None:
    """Return the statement that binds `name`: empty if its value is unknown, None if it is undefined."""
    for entry in reversed(injected):
        if entry.name == name:
            return _build_injected_binding(entry)
    if module and name == module.name and f"{name}.{name}" in resolver.modules and not resolver.has_name(module, name):
        return f"import {name}"  # and not its submodule of the same name
    if module and _is_in_module(resolver, module, name):
        return _copy_import(module, name) or _build_from_import(module, name) or ""
    stars = [entry.module for entry in reversed(injected) if entry.name == "*"]
    for star in stars:
        if star in resolver.modules and _is_in_module(resolver, resolver.modules[star], name):
            return f"from {star} import {name}"
    external = [star for star in stars if star not in resolver.modules and not star.startswith(".")]
    if external and name not in _BUILTINS:
        return f"from {external[0]} import {name}"
    return None


def _build_injected_binding(injected: InjectedGlobal) -> str:
    if not injected.module:
        return f"{injected.name} = {injected.suffix}" if injected.suffix else ""
    if not all(part.isidentifier() for part in injected.module.split(".")):
        return ""
    source = f"from {injected.module} import {injected.member}" if injected.member else f"import {injected.module}"
    if not injected.suffix:
        return f"{source} as {injected.name}"
    alias = f"_annocov_given_{injected.name}"
    return f"{source} as {alias}; {injected.name} = {alias}{injected.suffix}"


def _copy_import(module: Module, name: str) -> str | None:
    """Return a copy of `module`'s import of `name`, which works even if `name` is not re-exported."""
    bindings = [ordered.binding for ordered in module.bindings.get(name, ())]
    if any(binding.kind != "import" for binding in bindings):
        return None
    if len({(binding.target, binding.member) for binding in bindings}) != 1:
        return None
    source, member = module.resolve_import(bindings[0].target), bindings[0].member
    if not all(part.isidentifier() for part in source.split(".")):
        return None
    if member:
        return f"from {source} import {member} as {name}"
    if source == name:
        return f"import {', '.join(dict.fromkeys(binding.fullname for binding in bindings))}"
    return f"import {source} as {name}"


def _build_from_import(module: Module, name: str) -> str | None:
    if module.is_importable and get_root_name(module.name) not in CORE_MODULES:
        return f"from {module.name} import {name}"
    return None


def _is_in_module(resolver: NameResolver, module: Module, name: str) -> bool:
    if resolver.has_name(module, name) or f"{module.name}.{name}" in resolver.modules:
        return True
    # The names from an external star import are unknown here; mypy resolves them.
    has_external_star = resolver.exports.has_external_star_import(module)
    return name not in _BUILTINS and (has_external_star or name in module.runtime_names)
