"""Adjust an attribution to an example or a test, which shows a supported use and has few inferred types."""

import builtins
from collections import abc, defaultdict

from annocov.checker.diagnostics import TypeMismatch
from annocov.checker.messages import extract_type_names
from annocov.dotted_names import get_last_name
from annocov.project import Project
from annocov.scan.queries.type_definition_facts import TypeParameterFacts
from annocov.semantic.annotations import AnnotationRef
from annocov.verify.annotation_finder import AnnotationFinder
from annocov.verify.models import Attribution, ClassifiedError, Confidence, ConflictKind

UNCERTAIN_TYPES = frozenset({"Never", "None", "object"})  # a value with one of these often has another at run time
# By lowercase name, which includes aliases such as `typing.List`.
_STANDARD_CLASSES = {name.lower(): cls for name, cls in (vars(abc) | vars(builtins)).items() if isinstance(cls, type)}


def find_type_variables(finder: AnnotationFinder, annotation: AnnotationRef) -> set[str]:
    """Return the names in `annotation` that are type variables."""
    return {
        name
        for name in annotation.located.expression.collect_leaf_names()
        if isinstance(finder.find_type_definition(annotation.path, name, f"{annotation.symbol}."), TypeParameterFacts)
    }


def _is_excluded_by_class(actual: str, annotation: AnnotationRef) -> bool:
    """Return whether the built-in type `actual` matches no member of `annotation`, whatever its type arguments are."""
    actual_class = _STANDARD_CLASSES.get(actual.partition("[")[0].lower())
    members = [
        _STANDARD_CLASSES.get(member.short_name.lower()) for member in annotation.located.expression.flatten_union()
    ]
    return bool(actual_class and all(member and not issubclass(actual_class, member) for member in members))


def _depends_on_inference(finder: AnnotationFinder, annotation: AnnotationRef, error: ClassifiedError) -> bool:
    """Return whether `error` may only result from the type that mypy chose for a type variable of `annotation`."""
    variables = find_type_variables(finder, annotation)
    if not variables or _is_excluded_by_class(error.mismatch.actual, annotation):
        return False
    members = annotation.located.expression.flatten_union()
    if any(member.name in variables for member in members) or error.attribution.confidence < Confidence.HIGH:
        return True
    return "Never" in error.mismatch.expected and len(members) > 1


def _index_narrower_classes(project: Project) -> dict[str, set[str]]:
    """Return, for the name of each class, the names of its subclasses and of their additional bases."""
    narrower: dict[str, set[str]] = defaultdict(set)
    for classes in project.resolver.classes_by_name.values():
        for mro in map(project.resolver.get_mro, classes):
            for base in mro:
                if base.kind == "class":
                    narrower[get_last_name(base.name)].update(
                        get_last_name(other.name) for other in set(mro).difference(project.resolver.get_mro(base))
                    )
    return narrower


def _may_be_subclass_instance(project: Project, mismatch: TypeMismatch) -> bool:
    """Return whether the actual type has a subclass in the project that is of the expected type."""
    narrower, actual = project.get_analyzer(_index_narrower_classes), extract_type_names(mismatch.actual)
    expected = extract_type_names(mismatch.expected) - actual
    return any(not expected.isdisjoint(narrower.get(name, ())) for name in actual)


def _is_imprecise_only_by_any(error: ClassifiedError) -> bool:
    """Return whether the confidence is LOW only for an `Any` inside the actual type, which cannot cause an error."""
    mismatch, names = error.mismatch, extract_type_names(error.mismatch.actual)
    is_inferred = mismatch.is_union or not names.isdisjoint({*UNCERTAIN_TYPES, "dict", "function"})
    return "Any" in names and not is_inferred and len(error.attribution.candidates) == 1


def promote_attribution(finder: AnnotationFinder, error: ClassifiedError) -> Attribution:
    """Return the attribution of `error`, in which the evidence against a receiving annotation has HIGH confidence."""
    attribution, mismatch = error.attribution, error.mismatch
    candidate = next(iter(attribution.candidates), None)
    if candidate is None or candidate.conflict_kind not in (ConflictKind.CALL, ConflictKind.ASSIGNMENT):
        return attribution
    if _depends_on_inference(finder, candidate.annotation, error):
        return Attribution()
    is_uncertain = (
        (attribution.confidence is Confidence.LOW and not _is_imprecise_only_by_any(error))
        or mismatch.is_variance_error  # below HIGH, the callee mutates the argument, which needs an annotation
        or _may_be_subclass_instance(finder.project, mismatch)
    )
    return attribution if is_uncertain else Attribution([candidate], Confidence.HIGH)
