"""Attribute errors in methods whose annotations are incompatible with those of the method that they override."""

from annocov.checker.diagnostics import ErrorKind
from annocov.checker.messages import extract_type_names
from annocov.dotted_names import get_last_name
from annocov.semantic.annotations import AnnotationRef, FunctionRef
from annocov.semantic.resolver import Symbol
from annocov.verify.annotation_finder import AnnotationFinder
from annocov.verify.error_context import ErrorContext, make_candidates
from annocov.verify.models import AnnotationCandidate, Attribution, Confidence, ConflictKind

_EQUALITY_METHODS = ("__eq__", "__ne__")


def _find_base_method(context: ErrorContext) -> FunctionRef | None:
    method, finder = context.enclosing_functions[0], context.finder
    base_name = get_last_name(context.error.mismatch.owner)
    bases: list[Symbol] = finder.resolver.get_mro(finder.get_enclosing_class(method))[1:]
    for base in bases:
        if get_last_name(base.name) == base_name and (
            base_methods := finder.find_functions(base, get_last_name(method.name))
        ):
            return base_methods[0]
    return None


def _find_differing_classes(finder: AnnotationFinder, candidates: list[AnnotationCandidate]) -> list[Symbol | None]:
    """Return the project classes at the first position where the annotations of a method and its base differ."""
    if len(candidates) != 2:
        return []
    override, inherited = (candidate.annotation for candidate in candidates)
    for method_type, base_type in zip(
        override.located.expression.iter_types(), inherited.located.expression.iter_types(), strict=False
    ):
        if method_type.short_name != base_type.short_name:
            return [
                finder.find_class(method_type.name, override.path),
                finder.find_class(base_type.name, inherited.path),
            ]
    return []


def _get_max_confidence(context: ErrorContext, candidates: list[AnnotationCandidate]) -> Confidence:
    """Return the confidence limit. An override that specializes its base is unsound but usually intentional."""
    finder, mismatch = context.finder, context.error.mismatch
    match _find_differing_classes(finder, candidates):
        case [Symbol() as narrow, Symbol() as wide]:
            return Confidence.LOW if wide in finder.resolver.get_mro(narrow) else Confidence.MEDIUM
    if "Never" in extract_type_names(mismatch.expected):  # a type variable that mypy could not solve
        return Confidence.LOW
    narrows_union = mismatch.kind is ErrorKind.PARAMETER_OVERRIDE and " | " in mismatch.expected.replace(" | None", "")
    return Confidence.MEDIUM if narrows_union else Confidence.HIGH


def _is_different_parameter(method: FunctionRef, base: FunctionRef, position: int) -> bool:
    """Return whether `method` and `base` have different parameters at `position`, not just a renamed one."""
    override, inherited = method.map_argument(position, ""), base.map_argument(position, "")
    if override is None or inherited is None or override.name == inherited.name:
        return False
    is_reordered = base.find_parameter(override.name) or method.find_parameter(inherited.name)
    return bool(is_reordered) or len(method.signature.slots) != len(base.signature.slots)


def _get_tuple_length(candidate: AnnotationCandidate) -> int:
    """Return the item count if the annotation of `candidate` is a fixed-length tuple, otherwise 0."""
    expression = candidate.annotation.located.expression
    is_fixed = expression.short_name.lower() == "tuple" and all(
        argument.name != "..." for argument in expression.arguments
    )
    return len(expression.arguments) if is_fixed else 0


def _attribute_return_override(method: FunctionRef, candidates: list[AnnotationCandidate]) -> Attribution:
    if not method.return_annotation:
        return Attribution(candidates)
    if method.name.endswith(_EQUALITY_METHODS):  # arrays and query builders deliberately return other types
        return Attribution(candidates, Confidence.MEDIUM)
    override_length, base_length = map(_get_tuple_length, candidates) if len(candidates) == 2 else (0, 0)
    if override_length > 1 and base_length == 1:  # `tuple[X]` is a common mistake for `tuple[X, ...]`
        return Attribution(candidates[::-1], Confidence.HIGH)
    # Two explicit, different tuple lengths are probably intentional.
    is_intentional = override_length > 1 and base_length > 1 and override_length != base_length
    return Attribution(candidates, Confidence.MEDIUM if is_intentional else Confidence.HIGH)


def attribute_override_error(context: ErrorContext) -> Attribution:
    if not context.enclosing_functions:
        return Attribution()
    mismatch, method, base = context.error.mismatch, context.enclosing_functions[0], _find_base_method(context)

    def select_annotations(function: FunctionRef | None) -> list[AnnotationRef | None]:
        if function is None:
            return []
        if mismatch.kind is ErrorKind.PARAMETER_OVERRIDE:
            return [function.get_annotation(function.map_argument(mismatch.position, mismatch.name))]
        return (
            [function.return_annotation]
            if mismatch.kind is ErrorKind.RETURN_OVERRIDE
            else [*function.list_annotations()]
        )

    candidates = [
        *make_candidates(select_annotations(method), ConflictKind.BASE_CLASS),
        *make_candidates(select_annotations(base), ConflictKind.SUBCLASS),
    ]
    if mismatch.kind is ErrorKind.RETURN_OVERRIDE:
        attribution = _attribute_return_override(method, candidates)
        return Attribution(
            attribution.candidates, min(attribution.confidence, _get_max_confidence(context, candidates))
        )
    if mismatch.kind is ErrorKind.PARAMETER_OVERRIDE:
        if not any(select_annotations(method)) or (base and _is_different_parameter(method, base, mismatch.position)):
            return Attribution(candidates)
        return Attribution(candidates, _get_max_confidence(context, candidates))
    # Only for a property is the error certainly about types rather than about the parameter list.
    is_property = all(
        function and any("property" in name for name in function.definition.decorators) for function in (method, base)
    )
    return Attribution(candidates, Confidence.HIGH if is_property and method.return_annotation else Confidence.LOW)
