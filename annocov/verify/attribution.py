"""Decide which annotation, if any, each mypy error is attributed to."""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from functools import cached_property

from annocov.checker.diagnostics import ErrorKind
from annocov.checker.messages import extract_type_names
from annocov.dotted_names import get_last_name
from annocov.project import Project
from annocov.semantic.annotations import AnnotationRef
from annocov.verify.annotation_finder import AnnotationFinder
from annocov.verify.models import AnnotationCandidate, AnnotationEdit, ClassifiedError, Confidence, ConflictKind
from annocov.verify.proximity import ProximityScorer

ErrorsByAnnotation = dict[AnnotationRef, list[tuple[ConflictKind, ClassifiedError]]]
_SHARED_CAUSE_THRESHOLD = 4  # this many locations with the same mismatch suggest a common cause
_MAJORITY_THRESHOLD = 3  # this many matching annotations outweigh one that contradicts them
_LOCAL_ERROR_KINDS = (
    ErrorKind.UNDEFINED_NAME,
    ErrorKind.INVALID_TYPE,
    ErrorKind.MISSING_MODULE_ATTRIBUTE,
    ErrorKind.INCOMPATIBLE_DEFAULT,
)
_COMMON_TYPE_NAMES = frozenset({"Any", "Optional", "Union", "Callable", "Literal"})


class ErrorAttributor:
    """The attribution policy. `edits` are the annotations that a change wrote; without any, only HIGH errors count.

    `already_reported` had findings before the change. A new use of such an invalid alias is itself a finding.
    `newly_checked` has the path and name of each function to which the change gave its first annotation.
    """

    def __init__(
        self,
        project: Project,
        errors: Sequence[ClassifiedError],
        edits: Mapping[AnnotationRef, AnnotationEdit],
        already_reported: Container[AnnotationRef | None] = (),
        newly_checked: Container[tuple[str, str]] = (),
    ) -> None:
        self._newly_checked = newly_checked
        self._already_reported = already_reported
        self._project = project
        self._finder = AnnotationFinder(project)
        self._proximity = ProximityScorer(self._finder)
        self._edits = edits
        # A wider return type is not wrong merely because callers do not handle it.
        self._widened_returns = {ref for ref, edit in edits.items() if edit.is_wider and ref.slot == "return"}
        self._replaced = [ref for ref, edit in edits.items() if edit.old_text and ref not in self._widened_returns]
        self._locations_by_cause: dict[Hashable, set[object]] = defaultdict(set)
        self._default_conflicts = {
            candidate.annotation
            for error in errors
            for candidate in error.attribution.candidates
            if candidate.conflict_kind is ConflictKind.DEFAULT
        }
        self._conflicting_overrides: dict[AnnotationRef, set[tuple[str, str]]] = defaultdict(set)
        for error in errors:
            for candidate in error.attribution.candidates:
                if candidate.conflict_kind is ConflictKind.SUBCLASS:
                    self._conflicting_overrides[candidate.annotation].add((error.path, error.symbol))
            annotations = [candidate.annotation for candidate in error.attribution.candidates]
            if (cause := self._get_cause_key(error)) and not any(annotation in edits for annotation in annotations):
                self._locations_by_cause[cause].add(annotations[0] if annotations else (error.path, error.symbol))

    def _get_cause_key(self, error: ClassifiedError) -> Hashable:
        """Return a key for a mismatch that involves a project class, e.g. one that gets its methods at run time."""
        mismatch = error.mismatch
        if mismatch.kind in _LOCAL_ERROR_KINDS:
            return None
        type_names = extract_type_names(mismatch.actual), extract_type_names(mismatch.expected)
        actual, expected = (frozenset(filter(self._finder.has_class, names)) for names in type_names)
        return (actual, expected, mismatch.kind is ErrorKind.MISSING_ATTRIBUTE) if actual else None

    def _get_confidence(self, error: ClassifiedError) -> Confidence:
        is_common = len(self._locations_by_cause.get(self._get_cause_key(error), ())) >= _SHARED_CAUSE_THRESHOLD
        return Confidence.LOW if is_common else error.attribution.confidence

    def _is_edited(self, candidate: AnnotationCandidate) -> bool:
        return candidate.annotation in self._edits and not (
            candidate.annotation in self._widened_returns and candidate.conflict_kind is ConflictKind.RESULT_USAGE
        )

    def _select_candidates(self, error: ClassifiedError) -> list[AnnotationCandidate]:
        candidates, confidence = error.attribution.candidates, self._get_confidence(error)
        if error.attribution.applies_to_all:
            return candidates
        is_alias = candidates and candidates[0].conflict_kind is ConflictKind.INVALID_ALIAS
        if is_alias and candidates[0].annotation not in self._already_reported:
            return candidates[:1]
        edited = [candidate for candidate in candidates if self._is_edited(candidate)]
        # An error in code that mypy checks for the first time may have existed under the old annotations too.
        was_checked = (self._project.get_source_path(error.path), error.symbol) not in self._newly_checked
        replaced = [candidate for candidate in edited if self._edits[candidate.annotation].old_text]
        if replaced and was_checked:
            return replaced[:1]
        if edited and confidence >= Confidence.MEDIUM:
            return edited[:1]
        if was_checked and (indirect := self._find_indirect_cause(error)):
            return [AnnotationCandidate(indirect, ConflictKind.INDIRECT)]
        if confidence < Confidence.HIGH:
            return []
        default_conflicts = [candidate for candidate in candidates if candidate.annotation in self._default_conflicts]
        return (self._select_minority(candidates) or default_conflicts or candidates)[:1]

    @cached_property
    def _annotation_counts(self) -> Counter[tuple[str, str, str | None]]:
        """The function count for each (method name, slot, annotation text). The method name "" covers all functions."""
        counts: Counter[tuple[str, str, str | None]] = Counter()
        for facts in self._project.facts.values():
            for function in facts.functions:
                _, dot, method = function.name.rpartition(".")
                for slot, text in zip(function.slots, function.annotations, strict=True):
                    counts["", slot, text] += 1
                    counts[method, slot, text] += bool(dot)
        return counts

    def _count_uses(self, annotation: AnnotationRef, method: str = "") -> int:
        return self._annotation_counts[method, annotation.slot, annotation.located.expression.text]

    def _is_base_in_minority(self, override: AnnotationRef, inherited: AnnotationRef) -> bool:
        method = get_last_name(override.symbol)
        override_count, base_count = (self._count_uses(override, method), self._count_uses(inherited, method))
        is_outlier = base_count == 1 and len(self._conflicting_overrides[inherited]) > 1
        return is_outlier or (override_count >= _MAJORITY_THRESHOLD and override_count > base_count)

    def _is_caller_in_minority(self, parameter: AnnotationRef, argument: AnnotationRef) -> bool:
        """Compare only simple names: of `Sequence[int]` and `list[int]`, the rarer one may be correct."""
        is_comparable = (
            parameter.slot == argument.slot
            and parameter.located.expression.kind == argument.located.expression.kind == "name"
        )
        return is_comparable and self._count_uses(parameter) > _MAJORITY_THRESHOLD * self._count_uses(argument)

    def _select_minority(self, candidates: list[AnnotationCandidate]) -> list[AnnotationCandidate]:
        """Return the second of two `candidates` if the rest of the project contradicts it."""
        annotations = [candidate.annotation for candidate in candidates]
        match [candidate.conflict_kind for candidate in candidates]:
            case [ConflictKind.BASE_CLASS, ConflictKind.SUBCLASS] if self._is_base_in_minority(*annotations):
                return candidates[1:]
            case [ConflictKind.CALL, ConflictKind.USAGE] if self._is_caller_in_minority(*annotations):
                return candidates[1:]
        return []

    def _find_indirect_cause(self, error: ClassifiedError) -> AnnotationRef | None:
        """Return the nearest replaced annotation whose added or removed type names appear in `error`."""
        error_types = extract_type_names(f"{error.diagnostic.message} {error.diagnostic.hint or ''}")
        scored = []
        for annotation in self._replaced:
            new_types, old_types = (
                extract_type_names(annotation.located.expression.text),
                extract_type_names(self._edits[annotation].old_text or ""),
            )
            if error_types & ((new_types ^ old_types) - _COMMON_TYPE_NAMES) and (
                proximity := self._proximity.score_error(annotation, self._edits[annotation], error)
            ):
                scored.append((proximity, annotation))
        return max(scored, key=lambda pair: pair[0])[1] if scored else None

    def attribute_errors(self, errors: Iterable[ClassifiedError]) -> ErrorsByAnnotation:
        errors_by_annotation: ErrorsByAnnotation = defaultdict(list)
        for error in errors:
            for candidate in self._select_candidates(error):
                errors_by_annotation[candidate.annotation].append((candidate.conflict_kind, error))
        return errors_by_annotation
