"""The records that a draft's stages exchange. For the form of their types, see `semantic/normalized_types.py`."""

from typing import NamedTuple

from annocov.coverage.models import MeasuredFunction
from annocov.scan.facts import TypeExpression

SlotKey = tuple[str, int, str]  # path, def line and slot name

DEFAULT_MIN_CONFIDENCE = 0.7
MIN_ACCURACY = 0.92  # on the project's own annotations; below it, the default confidence is raised


class SlotRef(NamedTuple):
    """A slot to write. `function.path` is the file to write to, which is the stub if there is one."""

    function: MeasuredFunction
    slot: str

    @property
    def key(self) -> tuple[str, int, str]:
        return self.function.path, self.function.line, self.slot


class Suggestion(NamedTuple):
    """An inferred type. `evidence` names the sources that support it; `documented_type` is the docstring's text."""

    slot_ref: SlotRef
    type: TypeExpression
    confidence: float
    evidence: tuple[str, ...]
    documented_type: str = ""
    is_replacement: bool = False  # it replaces the annotation that the slot has
    needs_trace: bool = False  # without the trace, the slot would not get this type


class SkippedSlot(NamedTuple):
    """A slot that stays unannotated, with the reason. `consumer` names the code that may read its annotation."""

    slot_ref: SlotRef
    reason: str
    documented_type: str = ""
    consumer: str | None = None


class Accuracy(NamedTuple):
    """How well existing annotations are predicted when each file is held out in turn."""

    slots: int
    filled: int
    exact: int


class InferenceResult(NamedTuple):
    """The outcome for each slot. `accuracy` is None if too few slots are annotated to measure it."""

    suggestions: list[Suggestion]
    skipped: list[SkippedSlot]
    accuracy: Accuracy | None
    threshold: float  # the minimum confidence that was applied
