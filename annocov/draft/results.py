"""The result of `annocov draft`. Line numbers refer to the files before the draft."""

from msgspec import Struct

from annocov.draft.models import DEFAULT_MIN_CONFIDENCE, Accuracy
from annocov.findings import Definition, FileIssue

WITHDRAWN_REASON = "withdrawn by the checks"


class FilledSlot(Struct, frozen=True):
    path: str
    line: int
    function: str
    slot: str
    annotation: str
    confidence: float
    evidence: tuple[str, ...]
    documented: str | None
    trace_only: bool = False  # it would not be written without the trace


class Withdrawal(Struct, frozen=True):
    """A withdrawn annotation and the finding that it would cause, which has no line as the draft was not written."""

    annotation: str
    code: str
    message: str
    path: str
    symbol: str | None
    source: str
    hint: str | None


class UnfilledSlot(Struct, frozen=True):
    path: str
    line: int
    function: str
    slot: str
    reason: str
    documented: str | None
    withdrawn: Withdrawal | None = None
    consumer: str | None = None


class DeclaredVariable(Struct, frozen=True):
    path: str
    line: int
    name: str
    annotation: str
    evidence: tuple[str, ...]


class UndeclaredVariable(Struct, frozen=True):
    path: str
    line: int
    name: str
    reason: str
    withdrawn: Withdrawal | None = None
    consumer: str | None = None


class DraftVariables(Struct, frozen=True):
    """The variables that were `missing`. `resolved` ones get their type from another new annotation."""

    declared: list[DeclaredVariable]
    resolved: list[Definition]
    left: list[UndeclaredVariable]
    left_by_reason: dict[str, int]


class DraftSummary(Struct, frozen=True):
    """The totals. `left_by_reason` is in descending order of count; `rounds` counts the validated drafts."""

    filled: int
    left: int
    left_by_reason: dict[str, int]
    files: int
    rounds: int
    assumed_python: str | None = None  # the target version of the changed files that have no `requires-python`
    confidence: float = DEFAULT_MIN_CONFIDENCE  # the minimum that was applied
    is_calibrated: bool = False  # `confidence` was raised to reach `MIN_ACCURACY`


class TraceUsage(Struct, frozen=True):
    """The number of functions whose records were used, and of those that have changed since they were recorded."""

    functions: int
    outdated: int


class DraftResult(Struct, frozen=True):
    """A draft's outcome. `typed` has the functions that it completes, and `tasks` the ids of the finished tasks."""

    summary: DraftSummary
    filled: list[FilledSlot]
    left: list[UnfilledSlot]
    variables: DraftVariables
    typed: list[Definition]
    tasks: list[str]
    accuracy: Accuracy | None
    errors: list[FileIssue]
    warnings: list[FileIssue]
    patch: bytes | None  # only with `--diff`
    trace: TraceUsage | None = None
