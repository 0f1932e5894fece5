"""Attribute errors in the use of a value: as an operand, a callback, or something to unpack or raise."""

import builtins

from annocov.checker.diagnostics import ErrorKind
from annocov.checker.messages import extract_type_names
from annocov.dotted_names import get_last_name
from annocov.verify.error_context import ErrorContext, make_candidates
from annocov.verify.models import AnnotationCandidate, Attribution, Confidence, ConflictKind
from annocov.verify.rules.operators import find_operator_candidates


def reduce_confidence(attribution: Attribution) -> Attribution:
    return Attribution(attribution.candidates, min(attribution.confidence, Confidence.MEDIUM))


def has_no_project_class(context: ErrorContext) -> bool:
    """Return whether the mismatch involves no project class, whose declaration could be the real cause."""
    mismatch = context.error.mismatch
    return not any(map(context.finder.has_class, extract_type_names(f"{mismatch.actual} {mismatch.expected}")))


def _has_explicit_type(candidates: list[AnnotationCandidate], type_text: str) -> bool:
    """Return whether `type_text` appears in the text of `candidates`, rather than only through an alias."""
    type_names = extract_type_names(
        " ".join(candidate.annotation.located.expression.text for candidate in candidates).lower()
    )
    return extract_type_names(type_text.partition("[")[0].lower()) <= type_names


def attribute_usage(context: ErrorContext, names: tuple[str, ...]) -> Attribution:
    candidates = make_candidates(map(context.find_declaration, names), ConflictKind.USAGE)
    confidence = context.estimate_confidence(names)
    if len(names) != 1 or "." in names[0] or not has_no_project_class(context):
        confidence = min(confidence, Confidence.MEDIUM if len(candidates) == len(names) else Confidence.LOW)
    # If only one member of a union fails, the code is as likely to be wrong as the annotation.
    members = [member for candidate in candidates for member in candidate.annotation.located.expression.flatten_union()]
    if sum(member.name != "None" for member in members) > 1 and " | " not in context.error.mismatch.actual:
        confidence = min(confidence, Confidence.MEDIUM)
    if set(names) & context.name_usage.condition_names and not _has_explicit_type(
        candidates, context.error.mismatch.actual
    ):
        confidence = min(confidence, Confidence.MEDIUM)
    # Code that tests an object from another package often knows that it is a subclass instance.
    may_be_narrowed = set(names) & context.name_usage.condition_names and not hasattr(
        builtins, context.error.mismatch.actual.partition("[")[0]
    )
    return Attribution(candidates, Confidence.LOW if may_be_narrowed else confidence)


def _is_module_name(context: ErrorContext, name: str) -> bool:
    """Return whether the parameter `name` shadows a module that has the missing attribute."""
    resolver, attribute = context.finder.resolver, context.error.mismatch.name
    modules = (module for module in resolver.modules.values() if get_last_name(module.name) == name)
    return any(attribute in module.bindings for module in modules)


def attribute_unsupported_names(context: ErrorContext, names: tuple[str, ...]) -> Attribution:
    """Attribute a use of `names` whose message may omit their type, and so whether only a union member fails."""
    result = attribute_usage(context, names)
    if context.error.mismatch.actual:
        return result
    if any(len(context.finder.list_union_members(candidate.annotation)) > 1 for candidate in result.candidates):
        return Attribution(result.candidates)
    return reduce_confidence(result) if set(names) & context.name_usage.condition_names else result


def attribute_unsupported_value(context: ErrorContext) -> Attribution:
    if context.expression.call_name:
        return Attribution(context.find_value_candidates())
    return attribute_unsupported_names(context, (context.expression.name,))


def attribute_missing_key(context: ErrorContext) -> Attribution:
    name = context.expression.subscript_base
    candidates = make_candidates([context.find_declaration(name)], ConflictKind.USAGE)
    is_union = any(len(context.finder.list_union_members(candidate.annotation)) > 1 for candidate in candidates)
    if is_union or name in context.name_usage.condition_names:  # the code may test for the key
        return Attribution(candidates)
    return Attribution(candidates, context.estimate_confidence([name]))


def attribute_related_usage(context: ErrorContext) -> Attribution:
    expression = context.expression
    names = (*expression.operands, *expression.arguments, expression.subscript_base)
    return Attribution(make_candidates(map(context.find_declaration, names), ConflictKind.USAGE))


def attribute_callback(context: ErrorContext, name: str) -> Attribution:
    """Attribute an error in a call to the annotation of `name`, if that is a parameter or an attribute."""
    declaration = None if context.error.diagnostic.callee else context.find_declaration(name)
    if declaration is None:
        return Attribution()
    # Code that accepts several signatures usually inspects the callback first.
    is_union = sum(member.name != "None" for member in context.finder.list_union_members(declaration)) > 1
    # mypy does not know how many arguments `*values` supplies.
    is_uncertain = is_union or context.expression.starred or name in context.name_usage.rebound_names
    candidates = [AnnotationCandidate(declaration, ConflictKind.USAGE)]
    return Attribution(candidates, Confidence.LOW if is_uncertain else Confidence.HIGH)


def add_receiving_annotations(context: ErrorContext, result: Attribution, receivers: Attribution) -> Attribution:
    """Add to `result` the `receivers` of the value: a callback, or the parameter of a special method."""
    if not receivers.candidates:
        return result
    confidence = min(context.estimate_confidence([context.expression.name]), receivers.confidence)
    if context.expression.is_literal:
        return Attribution([*receivers.candidates, *result.candidates], confidence)
    confidence = max(result.confidence if result.candidates else Confidence.LOW, min(confidence, Confidence.MEDIUM))
    return Attribution([*result.candidates, *receivers.candidates], confidence)


def add_special_method(context: ErrorContext, result: Attribution) -> Attribution:
    return add_receiving_annotations(context, result, Attribution(find_operator_candidates(context), Confidence.HIGH))


def attribute_operand(context: ErrorContext) -> Attribution:
    return add_special_method(context, _attribute_operand_declarations(context))


def _attribute_operand_declarations(context: ErrorContext) -> Attribution:
    names = context.expression.operands
    result = attribute_unsupported_names(context, names)
    if context.error.mismatch.kind is ErrorKind.MISSING_ATTRIBUTE and result.confidence is Confidence.HIGH:
        return reduce_confidence(result) if _is_module_name(context, names[0]) else result
    if container := context.find_declaration(context.expression.subscript_base):
        result = Attribution(
            [*result.candidates, AnnotationCandidate(container, ConflictKind.USAGE)], result.confidence
        )
        return reduce_confidence(result) if len(container.located.expression.flatten_union()) > 1 else result
    return result
