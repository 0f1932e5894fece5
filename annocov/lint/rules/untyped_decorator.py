"""`untyped-decorator`: an annotated function that one of the project's decorators turns into `Any`."""

from collections.abc import Iterator
from functools import cache, partial

from annocov.coverage.models import MeasuredFunction
from annocov.lint.context import LintContext, Violation
from annocov.semantic.modules import get_enclosing_scope
from annocov.semantic.resolver import Symbol


def _find_untyped_source(context: LintContext, symbol: Symbol) -> str | None:
    """Describe the function whose missing return annotation makes the decorator `symbol` untyped, if any."""
    if symbol.kind not in ("def", "call"):
        return None
    module, calculator = context.resolver.modules[symbol.module], context.project.calculator
    if symbol.kind == "call":  # as in `cached = make_decorator(...)`
        if any(variable.name == symbol.name for facts in module.facts_by_path.values() for variable in facts.variables):
            return None
        callees = context.resolver.resolve(module, module.bindings[symbol.name][-1].binding.target)
        is_single_function = len(callees) == 1 and callees[0].kind == "def"
        return _find_untyped_source(context, callees[0]) if is_single_function else None
    measured = (function for path in module.facts_by_path for function in calculator.measure_functions(path))
    functions = [function for function in measured if function.name == symbol.name]
    if functions and all(map(_returns_unknown, functions)):
        return f"{functions[0].name} at {functions[0].path}:{functions[0].line}"
    return None


def _returns_unknown(function: MeasuredFunction) -> bool:
    # A decorator that is itself decorated, such as by `contextmanager`, has a different type than its signature.
    return "return" in function.missing and set(function.facts.decorators) <= {"staticmethod", "classmethod"}


def find_violations(context: LintContext) -> Iterator[Violation]:
    resolver, find_source = context.resolver, cache(partial(_find_untyped_source, context))
    for path in context.facts_by_path:
        for function in context.project.calculator.measure_functions(path):
            if not any(function.facts.annotations):
                continue
            for decorator in function.facts.decorators:
                name = decorator.removesuffix("()")
                symbols = resolver.resolve(resolver.modules_by_path[path], name, get_enclosing_scope(function.name))
                sources = list(map(find_source, symbols))
                if sources and all(sources):
                    message = f"the signature of {function.name} is lost to @{name}; annotate {sources[0]}"
                    column = context.project.get_line_index(path).get_position(function.facts.offset)[1]
                    yield Violation(path, function.line, column, message, function.name)
                    break
