"""Define the return values of the commands that report findings.

Add a new command's summary class to `Summary`; mypy then reports each renderer that must handle it.
"""

from typing import ClassVar, Literal

from msgspec import Struct

from annocov.config import Scope
from annocov.findings import Definition, FileIssue, Finding


class ExamplesSummary(Struct, frozen=True, omit_defaults=True):
    """Example counts. `unchecked` examples lack a dependency or are templates with placeholders.

    `fixed` counts lines, and is None without `fix` or `diff`.
    """

    command: ClassVar[str] = "examples"

    examples: int
    passed: int
    failed: int
    opted_out: int
    unchecked: int
    passed_untyped: int
    assumed: tuple[str, ...] = ()  # names that many examples use without importing
    unread_docs: tuple[str, ...] = ()  # without examples: the paths that have some, but that `docs` does not select
    fixed: int | None = None


class LintSummary(Struct, frozen=True):
    """Finding counts. `by_code` is ordered most frequent first. `fixed` is None without `fix` or `diff`."""

    command: ClassVar[str] = "lint"

    findings: int
    by_code: dict[str, int]
    fixed: int | None = None


class VerifySummary(Struct, frozen=True):
    """Finding counts. `files` is the number of verified files, and `not_verified` lists the others."""

    command: ClassVar[str] = "verify"

    findings: int
    by_code: dict[str, int]
    files: int
    not_verified: list[str]
    assumed_python: str | None = None  # the target version of the files that have no `requires-python`
    fixed: int | None = None  # None without `fix` or `diff`


class CoverageRatio(Struct, frozen=True):
    complete: int
    functions: int


class IssueCounts(Struct, frozen=True):
    """Gaps and findings by kind. `findings` are those of `verify`, examples and lint rules."""

    functions: int = 0
    variables: int = 0
    mypy_errors: int = 0
    findings: int = 0


class CheckSummary(Struct, frozen=True, omit_defaults=True):
    """Counts of gaps and findings, relative to either a `base` revision or a `baseline` file.

    `root` is the project directory, unless it is the repository root. `is_unchanged` means that no code or
    documentation differs from the base. `reached` is the number of files that mypy checked, unless it checked all.
    """

    command: ClassVar[str] = "check"

    new: int
    fixed: int
    remaining: int
    before: CoverageRatio
    after: CoverageRatio
    fixed_by_kind: IssueCounts
    remaining_by_kind: IssueCounts
    base: str | None = None
    baseline: str | None = None
    root: str | None = None
    is_unchanged: bool = False
    reached: int | None = None


Summary = ExamplesSummary | LintSummary | VerifySummary | CheckSummary


class TaskDelta(Struct, frozen=True):
    """The effect of a change on the gaps and findings of one task."""

    task: str
    new: int
    fixed: int
    remaining: int
    finished: bool


class UnmeasuredFile(Struct, frozen=True):
    """A file that a change removes from the measured set, entirely or in part."""

    path: str
    functions: int
    gaps: int


class CheckResult[T: Summary](Struct, frozen=True):
    findings: list[Finding]
    summary: T
    warnings: list[FileIssue] = []
    silenced: list[Finding] = []  # suppressed by `examples --fix`
    tasks: list[TaskDelta] = []
    typed: list[Definition] = []  # the gaps that the change fully annotates
    unmeasured: list[UnmeasuredFile] = []
    waived: list[Finding] = []  # new findings suppressed by a comment
    vague: list[Finding] = []  # with `check --task`: the task's slots that are `Any` or `object`
    unchecked: list[FileIssue] = []  # the files that `verify`, or the examples that `examples`, did not check
    patch: bytes | None = None  # with `--diff`
    fix_command: str | None = None  # if set, text output gives it and counts in place of the `checker` findings

    @property
    def command(self) -> str:
        return self.summary.command


type StatusRowName = Literal[
    "functions",
    "variables",
    "unknown_types",
    "wrong_annotations",
    "mypy_errors",
    "examples",
    "py_typed",
    "unchecked_files",
]


class StatusRow(Struct, frozen=True):
    """One kind of remaining work: `count` items are left, out of `total` if that is known. `command` lists them."""

    name: StatusRowName
    count: int
    total: int | None
    command: str


class StatusResult(Struct, frozen=True):
    """The result of `status`. `next` is a sentence that recommends the next step."""

    scope: Scope
    rows: list[StatusRow]
    next: str
    warnings: list[FileIssue]

    @property
    def ready(self) -> bool:
        return not any(row.count for row in self.rows)


class SlotOutline(Struct, frozen=True):
    """One slot in a task's details. Only an unannotated slot has a `documented` type, a `proposal` and `observed`.

    `observed` lists the types in the project's trace with their counts, such as `str (28), None (2)`.
    """

    name: str
    annotation: str | None
    default: str | None
    documented: str | None
    proposal: str | None
    observed: str | None = None
