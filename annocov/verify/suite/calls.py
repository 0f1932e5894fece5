"""Decide whether a call in a test shows a supported use. Tests also pass dummy values and test doubles."""

import re
from dataclasses import replace

from annocov.checker.diagnostics import TypeMismatch
from annocov.checker.messages import extract_type_names
from annocov.semantic.annotations import FunctionRef
from annocov.verify.annotation_finder import AnnotationFinder
from annocov.verify.models import Attribution, ClassifiedError, Confidence, ConflictKind
from annocov.verify.rules.client_usage import promote_attribution
from annocov.verify.suite.index import SuiteIndex
from annocov.verify.suite.instrumentation import SuiteFile

_NESTED_CONTAINER_PATTERN = re.compile(r"(?:list|dict|set)\[.*\[")
_DOUBLE_TYPES = frozenset({"object", "SimpleNamespace", "Namespace", "Callable", "def", "overloaded", "Module"})
_IMPRECISE_TYPE = "IO[Any]"  # of `open` with a mode that is no literal
_DATA_TYPES = frozenset(
    {"bool", "int", "float", "complex", "str", "bytes", "bytearray", "list", "tuple", "dict", "set", "frozenset"}
    | {"Iterable", "Collection", "Sequence", "Mapping", "MutableMapping", "Literal", "Path", "PathLike"}
)


def _is_double(finder: AnnotationFinder, type_name: str) -> bool:
    classes, index = finder.resolver.classes_by_name.get(type_name, ()), finder.project.get_analyzer(SuiteIndex)
    return type_name in _DOUBLE_TYPES or not all(map(index.is_library_class, classes))


def _is_dummy(finder: AnnotationFinder, callee: FunctionRef, name: str, actual: set[str], expected: set[str]) -> bool:
    """Return whether a value with the type names `actual` only fills the parameter `name`, for `expected`."""
    summary, slot = finder.find_summary(callee), callee.find_parameter(name)
    if actual - expected == {"None"}:
        # A test need not fill a parameter that has a default.
        return not ((slot and slot.default) or (summary and name in summary.none_checked_parameters))
    if actual & _DATA_TYPES and not expected & _DATA_TYPES:
        return not (summary and actual.intersection(summary.isinstance_classes.get(name, ())))
    return False


def _is_imprecise(mismatch: TypeMismatch) -> bool:
    """Return whether mypy may have inferred too wide a type, as for a variable that holds nested containers."""
    is_nested = _NESTED_CONTAINER_PATTERN.match(mismatch.actual) and "[" in mismatch.expected
    is_unpacked = mismatch.actual.startswith("**")  # mypy joins the values of all keywords
    return bool(is_nested) or is_unpacked or mismatch.actual == _IMPRECISE_TYPE


def _is_placeholder_string(finder: AnnotationFinder, file: SuiteFile, error: ClassifiedError) -> bool:
    """Return whether `error` is about a string in a test that mocks, where code that would reject it may not run."""
    functions = finder.find_enclosing_functions(error.path, error.diagnostic.span.line)
    function = file.graph.functions.get(functions[-1].definition.offset) if functions else None
    return error.mismatch.actual == "str" and function is not None and file.uses_mocks(function)


def _is_literal_parameter(finder: AnnotationFinder, file: SuiteFile, error: ClassifiedError) -> bool:
    """Return whether `error` is about a parameter that has the literals of `parametrize` or of a helper's calls."""
    span = error.diagnostic.span
    name = finder.project.get_line_index(error.path).get_line(span.line)[span.column : span.end_column]
    functions = finder.find_enclosing_functions(error.path, span.line)
    return bool(functions) and (functions[0].definition.offset, name) in file.literal_parameters


def attribute_test_call(finder: AnnotationFinder, file: SuiteFile, error: ClassifiedError) -> Attribution:
    """Return the attribution of `error` in the test `file`. It has no candidate unless it is certain."""
    if _is_imprecise(error.mismatch) or _is_placeholder_string(finder, file, error):
        return Attribution()
    # Each member of such a parameter's union does occur. Several candidates are overloads.
    if len(error.attribution.candidates) == 1 and _is_literal_parameter(finder, file, error):
        if "Literal" in error.mismatch.expected:
            return Attribution()  # the parameter has only the classes of the literals
        error = replace(error, attribution=replace(error.attribution, confidence=Confidence.MEDIUM))
    attribution = promote_attribution(finder, error)
    if attribution.confidence < Confidence.HIGH or not attribution.candidates:
        return Attribution()
    candidate = attribution.candidates[0]
    annotation = candidate.annotation
    actual, expected = extract_type_names(error.mismatch.actual), extract_type_names(error.mismatch.expected)
    is_double = any(name in file.class_names or _is_double(finder, name) for name in actual)
    if is_double or candidate.conflict_kind is not ConflictKind.CALL:
        return Attribution()
    line, _ = finder.project.get_line_index(annotation.path).get_position(annotation.located.start)
    callees = finder.find_enclosing_functions(annotation.path, line)
    is_dummy = not callees or _is_dummy(finder, callees[0], annotation.slot.lstrip("*"), actual, expected)
    return Attribution() if is_dummy else Attribution([candidate], Confidence.HIGH)
