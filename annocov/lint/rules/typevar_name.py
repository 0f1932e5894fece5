"""`typevar-name`: a type variable that is unconventionally named or accidentally public."""

import re
from collections.abc import Iterator

from annocov.lint.context import LintContext, Violation
from annocov.semantic.generics import find_type_variable
from annocov.semantic.resolver import NameResolver, Symbol

_VALID_NAME_PATTERN = re.compile(r"[A-Z]\d*s?(?:_co|_contra)?$")
_NAME_PARTS_PATTERN = re.compile(r"_*(?:[TP]s?_|T(?=[A-Z][a-z]))?(\w*?)(?:Type|_[Tt])?(_co|_contra)?$")
_SUFFIX_BY_KIND = {"TypeVar": "T", "ParamSpec": "P", "TypeVarTuple": "Ts"}


def suggest_name(name: str, kind: str, is_exported: bool) -> str:
    stem = name.lstrip("_")
    if not _VALID_NAME_PATTERN.search(name) and (parts := _NAME_PARTS_PATTERN.match(name)):
        words = "".join(word[:1].upper() + word[1:] for word in parts[1].split("_"))
        stem = words + ("" if _VALID_NAME_PATTERN.search(words) else _SUFFIX_BY_KIND[kind]) + (parts[2] or "")
    return stem if is_exported and not name.startswith("_") else f"_{stem}"


def _is_exported(resolver: NameResolver, symbol: Symbol) -> bool:
    return any(
        symbol.name in resolver.exports.get_dunder_all(module) and symbol in resolver.resolve(module, symbol.name)
        for module in resolver.modules.values()
    )


def find_violations(context: LintContext) -> Iterator[Violation]:
    resolver = context.resolver
    for path, facts in context.facts_by_path.items():
        for binding in facts.bindings:
            symbol = Symbol("call", resolver.modules_by_path[path].name, binding.name)
            if binding.kind != "call" or not (variable := find_type_variable(resolver, symbol)):
                continue
            is_exported = not binding.name.startswith("_") and _is_exported(resolver, symbol)
            errors = [] if _VALID_NAME_PATTERN.search(binding.name) else ["does not end in a capital such as T"]
            if not (is_exported or binding.name.startswith("_")):
                errors.append("is not exported but has no leading underscore")
            if errors:
                suggestion = suggest_name(binding.name, variable[0], is_exported)
                message = f"type variable {binding.name} {', and '.join(errors)}; name it {suggestion}"
                column = context.project.get_line_index(path).get_line(binding.line).find(binding.name)
                yield Violation(path, binding.line, max(0, column), message, binding.name)
