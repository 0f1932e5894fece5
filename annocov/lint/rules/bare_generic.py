"""`bare-generic`: a generic type without its arguments, which makes them `Any`."""

from collections.abc import Iterator

from annocov.lint.context import LintContext, Violation
from annocov.lint.type_uses import iter_type_uses
from annocov.semantic.generics import GenericClassAnalyzer

_NON_GENERIC = frozenset({"None", "bool", "bytes", "float", "int", "str"})


def find_violations(context: LintContext) -> Iterator[Violation]:
    resolver, generics = context.resolver, GenericClassAnalyzer(context.resolver)
    for use in iter_type_uses(context):
        module = resolver.modules_by_path[use.path]
        for name in use.located.expression.collect_leaf_names():
            symbols = () if name in _NON_GENERIC else resolver.resolve(module, name, use.scope)
            if symbols and all(map(generics.needs_type_arguments, symbols)):
                yield use.make_violation(context, name, f"{name} needs type arguments; without them they are Any")
