"""List the type expressions of a file, for the rules that check the names in them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from annocov.dotted_names import get_root_name
from annocov.lint.context import LintContext, Violation
from annocov.scan.facts import AliasFacts, LocatedExpression
from annocov.semantic.modules import get_enclosing_scope

_TYPE_MODULES = ("builtins", "collections", "typing", "typing_extensions")


class TypeUse(NamedTuple):
    """An annotation, base class or alias value. Its names are looked up in `scope`."""

    path: str
    located: LocatedExpression
    scope: str
    symbol: str

    def make_violation(self, context: LintContext, name: str, message: str, hint: str | None = None) -> Violation:
        """Return a violation at `name`, preferring an occurrence that has no type arguments."""
        lines, start, end = context.project.get_line_index(self.path), self.located.start, self.located.end
        matches = re.compile(rf"(?<![\w.]){re.escape(name)}(?![\w.])(\[?)").finditer(lines.text, start, end)
        _, offset = min(((match[1], match.start()) for match in matches), default=("", start))
        return Violation(self.path, *lines.get_position(offset), message, self.symbol, hint=hint)


def _is_type_alias(context: LintContext, path: str, alias: AliasFacts) -> bool:
    """Return whether `alias` defines a type, as opposed to `handler = HANDLERS[list]` or `flags = re.I | re.M`."""
    resolver = context.resolver
    return alias.is_explicit or any(
        symbol.kind == "class" or get_root_name(symbol.name) in _TYPE_MODULES
        for member in alias.value.expression.flatten_union()
        for symbol in resolver.resolve(resolver.modules_by_path[path], member.name, alias.scope)
    )


def _iter_file_uses(context: LintContext, path: str) -> Iterator[TypeUse]:
    facts = context.facts_by_path[path]
    for definition in facts.functions:
        if any(definition.annotations) and not definition.is_runtime_only:
            for annotation in facts.get_signature(definition).annotations_by_slot.values():
                yield TypeUse(path, annotation, get_enclosing_scope(definition.name), definition.name)
    for class_facts in facts.classes:
        for base in facts.get_bases(class_facts):
            if base.expression.text != class_facts.name:
                yield TypeUse(path, base, get_enclosing_scope(class_facts.name), class_facts.name)
    for variable in facts.variables:
        function = variable.scope.removesuffix(".<locals>.")
        symbol = variable.scope + variable.name if function == variable.scope else function
        yield TypeUse(path, variable.annotation, variable.scope, symbol)
    for alias in facts.aliases:
        if _is_type_alias(context, path, alias):
            yield TypeUse(path, alias.value, alias.scope, alias.scope + alias.name)


def iter_type_uses(context: LintContext) -> Iterator[TypeUse]:
    return (use for path in context.facts_by_path for use in _iter_file_uses(context, path))
