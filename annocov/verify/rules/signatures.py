"""Attribute errors to entire signatures, where no single annotation is known to be the cause."""

from annocov.semantic.annotations import FunctionRef
from annocov.semantic.resolver import Symbol
from annocov.verify.error_context import ErrorContext, make_candidates
from annocov.verify.models import Attribution, Confidence, ConflictKind


def _attribute_to_signatures(functions: list[FunctionRef], kind: ConflictKind) -> Attribution:
    return Attribution(
        make_candidates([annotation for function in functions for annotation in function.list_annotations()], kind)
    )


def attribute_unclassified(context: ErrorContext) -> Attribution:
    """Attribute an error of unknown meaning to any annotation that a change wrote in the enclosing functions."""
    candidates = _attribute_to_signatures(context.enclosing_functions, ConflictKind.UNCLASSIFIED).candidates
    return Attribution(candidates, Confidence.MEDIUM)


def attribute_overloads(context: ErrorContext) -> Attribution:
    if not context.enclosing_functions:
        return Attribution()
    path, name = context.enclosing_functions[0].path, context.enclosing_functions[0].name
    overloads = context.finder.find_functions(Symbol("def", context.finder.resolver.modules_by_path[path].name, name))
    return _attribute_to_signatures(overloads, ConflictKind.OVERLOADS)


def attribute_invalid_signature(context: ErrorContext) -> Attribution:
    """Attribute an error about an entire signature, e.g. that its variants under `if` and `else` differ."""
    if not context.enclosing_functions or context.enclosing_functions[0].definition.offset != context.offset:
        return Attribution()
    finder, path, name = context.finder, context.enclosing_functions[0].path, context.enclosing_functions[0].name
    variants = [
        finder.make_function_ref(path, function)
        for function in finder.project.facts[path].functions
        if function.name == name
    ]
    return _attribute_to_signatures(variants, ConflictKind.SIGNATURE)
