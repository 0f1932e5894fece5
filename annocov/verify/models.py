"""Define the records that link a mypy error to its candidate annotations and a confidence level."""

from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto

from annocov.checker.diagnostics import Diagnostic, TypeMismatch
from annocov.semantic.annotations import AnnotationRef

INVALID_ANNOTATION, WRONG_ANNOTATION, BREAKS_IMPORT = ("invalid-annotation", "wrong-annotation", "breaks-import")
NOT_VERIFIED = "not-verified"


class ConflictKind(Enum):
    """What contradicts an annotation. The value is the last clause of the finding's message."""

    INVALID_TYPE = "which is not a valid type"
    INVALID_ALIAS = "which is not a valid type alias"
    UNDEFINED_NAME = "which names something that does not exist"
    DEFAULT = "but its default contradicts that"
    ASSIGNED_VALUE = "but its value contradicts that"
    RETURN_VALUE = "but what it returns contradicts that"
    MISSING_RETURN = "but it can end without returning a value"
    IMPLICIT_RETURN = "but it can return"
    USAGE = "but the use of it contradicts that"
    RESULT_USAGE = "but the use of its result contradicts that"
    CALL = "but a call contradicts that"
    OVERLOAD_CALL = "but neither this overload nor another accepts a call"
    ASSIGNMENT = "but an assignment contradicts that"
    ASSERTION = "but an assertion in a test contradicts that"
    BASE_CLASS = "but its base class contradicts that"
    SUBCLASS = "but a subclass contradicts that"
    PROTOCOL = "but a protocol that the class is used as contradicts that"
    OVERLOADS = "but its other overloads, or their implementation, contradict that"
    SIGNATURE = "but mypy rejects the signature"
    UNCLASSIFIED = "and mypy now reports an error in that function"
    INDIRECT = "and this change causes type errors elsewhere"


class Confidence(IntEnum):
    """When an error is attributed to an annotation. Each level includes the cases of the lower levels."""

    LOW = auto()  # if a change replaced the annotation and introduced the error
    MEDIUM = auto()  # if a change wrote it
    HIGH = auto()  # always


@dataclass(frozen=True)
class AnnotationEdit:
    """An annotation that a change wrote. `old_text` is None if the slot was unannotated or is new."""

    old_text: str | None
    is_wider: bool = False  # the new type adds union members to the old one


@dataclass(frozen=True)
class AnnotationCandidate:
    annotation: AnnotationRef
    conflict_kind: ConflictKind


@dataclass
class Attribution:
    """The annotations that may have caused an error, most likely first."""

    candidates: list[AnnotationCandidate] = field(default_factory=list)
    confidence: Confidence = Confidence.LOW
    applies_to_all: bool = False


@dataclass(frozen=True, eq=False)
class ClassifiedError:
    """A mypy error with its attribution. `symbol` is the enclosing function, or empty."""

    path: str
    symbol: str
    diagnostic: Diagnostic
    mismatch: TypeMismatch
    attribution: Attribution = field(default_factory=Attribution)
