"""Define findings, and the issues that prevent a file from being measured."""

from collections.abc import Sequence
from typing import Literal, NewType

from msgspec import Struct

UNREADABLE_FILE_CODE = "unreadable-file"

# A task's objective: one of the constants below, or the name of a lint rule.
Goal = NewType("Goal", str)
ANNOTATIONS_GOAL = Goal("annotations")
VERIFY_GOAL = Goal("verify")
EXAMPLES_GOAL = Goal("examples")
VARIABLES_GOAL = Goal("variables")
MYPY_GOAL = Goal("mypy")

# Why an example has a finding: its code would raise, an annotation rejects it, or neither is known.
Cause = Literal["example", "annotation", "checker"]


class Definition(Struct, frozen=True, order=True):
    """The location of a function or class in the project."""

    path: str
    line: int
    name: str


class Finding(Struct, frozen=True):
    """A diagnostic on one source line. Lines and columns are 1-based, and columns count characters.

    `goal` selects the task to report with it when several tasks share a file.
    """

    path: str
    line: int
    column: int
    code: str
    message: str
    symbol: str | None = None
    task: str | None = None
    source: str = ""
    hint: str | None = None
    definition: Definition | None = None
    goal: Goal = EXAMPLES_GOAL
    cause: Cause | None = None  # only for a finding in an example
    correction: str | None = None  # the annotation that should replace the one at this position


class FileIssue(Struct, frozen=True, order=True):
    """The reason that a file, or part of it, could not be measured."""

    path: str
    message: str
    line: int = 1


def sort_findings(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda f: (f.path, f.line, f.column, f.code, f.message))


def build_unreadable_finding(issue: FileIssue) -> Finding:
    return Finding(issue.path, issue.line, 1, UNREADABLE_FILE_CODE, issue.message)


def pluralize(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    suffix = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{suffix}"


def format_name_list(names: Sequence[str], limit: int = 5) -> str:
    """Join the first `limit` of `names`, followed by the number of omitted names."""
    joined = ", ".join(names[:limit])
    return f"{joined} and {len(names) - limit:,} more" if len(names) > limit else joined
