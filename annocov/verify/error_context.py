"""Describe the code around a mypy error, and estimate how reliable the inferred types are there."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from annocov.checker.diagnostics import TypeMismatch
from annocov.checker.messages import extract_type_names
from annocov.scan.queries.facts import ExpressionContext, LocalNameUsage
from annocov.semantic.annotations import AnnotationRef, FunctionRef
from annocov.verify.annotation_finder import AnnotationFinder
from annocov.verify.models import AnnotationCandidate, ClassifiedError, Confidence, ConflictKind

# Types that mypy infers as the join of mixed items, or from too little information.
_IMPRECISE_TYPES = frozenset({"object", "Any", "Never", "function", "signedinteger", "floating", "GenericAlias"})
_STRING_JOIN_TYPES = ("Sequence[str]", "Collection[str]")
_MULTI_ITEM_TUPLE_PATTERN = re.compile(r"tuple\[[^\[\]]*, (?!\.\.\.)|tuple\[.*\], (?!\.\.\.)")
_NESTED_NONE_PATTERN = re.compile(r"(?:\[|, )None\b")


def make_candidates(annotations: Iterable[AnnotationRef | None], kind: ConflictKind) -> list[AnnotationCandidate]:
    return [AnnotationCandidate(annotation, kind) for annotation in annotations if annotation]


def _is_imprecise_inference(mismatch: TypeMismatch) -> bool:
    """Return whether `mismatch` may only result from mypy inferring an imprecise type."""
    type_names = extract_type_names(mismatch.actual)
    is_too_wide = mismatch.actual.startswith(("str", "int", "dict")) and "Literal" in mismatch.expected
    is_plain_dict = mismatch.actual.startswith("dict[") and "[" not in mismatch.expected
    is_joined = type_names & _IMPRECISE_TYPES or mismatch.actual in _STRING_JOIN_TYPES or "tuple[()]" in mismatch.actual
    is_joined = is_joined or "<typing special form>" in mismatch.actual
    may_be_none = mismatch.actual == "None" or ("| None" in mismatch.actual and "None" not in mismatch.expected)
    return bool(may_be_none or is_joined or is_too_wide or is_plain_dict)


def _is_tuple_length_mismatch(mismatch: TypeMismatch) -> bool:
    """Return whether only a tuple's length is unknown. `tuple[int]` is excluded: it often means `tuple[int, ...]`."""
    return ", ...]" in mismatch.actual and bool(_MULTI_ITEM_TUPLE_PATTERN.search(mismatch.expected))


@dataclass(eq=False)
class ErrorContext:
    """An error and the code around it. `enclosing_functions` is ordered innermost first."""

    finder: AnnotationFinder
    error: ClassifiedError
    offset: int
    enclosing_functions: list[FunctionRef]
    expression: ExpressionContext
    name_usage: LocalNameUsage

    def find_parameter_annotation(self, name: str) -> AnnotationRef | None:
        for function in self.enclosing_functions:
            if slot := function.find_parameter(name):
                return function.get_annotation(slot)
        return None

    def find_declaration(self, name: str) -> AnnotationRef | None:
        """Return the annotation that declares the type of `name`, a parameter or an attribute of `self`."""
        root_name, _, attribute = name.partition(".")
        if not attribute:
            return self.find_parameter_annotation(name)
        method = next(
            (function for function in self.enclosing_functions if function.definition.self_name == root_name), None
        )
        return self.finder.find_attribute_annotation(method, attribute) if method else None

    def find_value_candidates(self) -> list[AnnotationCandidate]:
        """Return the annotations that determine the type of the expression at the error's position."""
        if self.expression.call_name:
            callees = self.finder.resolve_callee(self.error.path, self.enclosing_functions, self.expression.call_name)
            annotations = [callee.return_annotation for callee in callees if not callee.name.endswith(".__init__")]
            return make_candidates(annotations, ConflictKind.RESULT_USAGE)
        return make_candidates([self.find_declaration(self.expression.name)], ConflictKind.USAGE)

    def is_unchecked_local_union(self) -> bool:
        """Return whether the expression is a local with a union type, which is assigned once and never tested."""
        name, usage, mismatch = self.expression.name, self.name_usage, self.error.mismatch
        if not (mismatch.is_union and name.isidentifier()) or _is_imprecise_inference(mismatch):
            return False
        is_assigned = usage.assigned_names is None or name in usage.assigned_names
        return is_assigned and name not in usage.rebound_names | usage.condition_names

    def estimate_confidence(self, names: Iterable[str]) -> Confidence:
        """Estimate how likely it is that `names` have, at run time, the types that mypy reports."""
        names, mismatch = set(names), self.error.mismatch
        if names & self.name_usage.rebound_names or "<subclass" in mismatch.actual:
            return Confidence.LOW
        is_inferred = not (self.expression.is_literal or all(map(self.find_parameter_annotation, names)))
        if is_inferred and _is_imprecise_inference(mismatch):
            return Confidence.LOW
        # A local initialized to None keeps that type if mypy cannot follow a later assignment.
        if (is_inferred and _NESTED_NONE_PATTERN.search(mismatch.actual)) or _is_tuple_length_mismatch(mismatch):
            return Confidence.MEDIUM
        if not (mismatch.is_union or (mismatch.actual == "None" and not self.expression.is_literal)):
            return Confidence.HIGH
        # The actual member of a union often depends on invariants that mypy cannot see.
        slots = [self.enclosing_functions[0].find_parameter(name) for name in names if self.enclosing_functions]
        is_unchecked = (
            slots and all(slot and not slot.default for slot in slots) and not names & self.name_usage.condition_names
        )
        return Confidence.MEDIUM if is_unchecked else Confidence.LOW
