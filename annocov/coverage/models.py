"""Define measured functions and variables, and their aggregate counts."""

from collections.abc import Iterable, Sequence
from typing import Literal
lazy from fractions import Fraction

from msgspec import Struct
from msgspec.structs import astuple

from annocov.config import Scope
from annocov.dotted_names import get_parent_name
from annocov.errors import AnnocovError
from annocov.findings import FileIssue
from annocov.scan.facts import AttributeFacts, FunctionFacts
from annocov.semantic.public_api import PublicApi

CoverageStatus = Literal["complete", "partial", "untyped"]
VariableStatus = Literal["annotated", "inferred", "missing"]


class MeasuredSymbol(Struct, frozen=True, gc=False):
    """A measured symbol. `name` is its qualified name, and `import_name` is the name that users import."""

    path: str
    line: int
    name: str
    module: str
    public_api: PublicApi

    def is_in_scope(self, scope: Scope) -> bool:
        return self.public_api.is_in_scope(scope, self.module, self.name)

    @property
    def import_name(self) -> str | None:
        return self.public_api.get_import_name(self.module, self.name)


class MeasuredFunction(MeasuredSymbol, frozen=True):
    """A measured function. `missing` lists unannotated slots. With `strict`, `filled` excludes `any_slots`."""

    status: CoverageStatus
    missing: tuple[str, ...]
    any_slots: tuple[str, ...]
    filled: int
    facts: FunctionFacts

    @property
    def is_gap(self) -> bool:
        return self.status != "complete"

    @property
    def unfilled_slots(self) -> tuple[str, ...]:
        """The slots that count as missing: unannotated ones and, with `strict`, those that are `Any`."""
        if self.filled + len(self.missing) == len(self.facts.slots):
            return self.missing
        return tuple(slot for slot in self.facts.slots if slot in self.missing or slot in self.any_slots)


class MeasuredVariable(MeasuredSymbol, frozen=True):
    """An attribute or module variable, with all its `assignments` in `path`. `name` is `Job.size` or `registry`.

    `is_annotated` means an annotation in the project, whereas `status` also accepts one in a standard library base.
    `is_attribute` is true for a variable of a class, except an alias, a type variable or an enum member.
    """

    status: VariableStatus
    is_annotated: bool
    is_attribute: bool
    assignments: tuple[AttributeFacts, ...]

    @property
    def class_name(self) -> str:
        """The qualified name of the class that owns the variable; empty for a module variable."""
        return get_parent_name(self.name)

    @property
    def is_missing(self) -> bool:
        return self.status == "missing"

    @property
    def import_name(self) -> str | None:
        return self.public_api.get_variable_import_name(self.module, self.name)

    def is_in_scope(self, scope: Scope) -> bool:
        return self.public_api.is_variable_in_scope(scope, self.module, self.name)


def select_attributes(variables: Iterable[MeasuredVariable]) -> list[MeasuredVariable]:
    return [variable for variable in variables if variable.is_attribute]


def select_variables(variables: Iterable[MeasuredVariable]) -> list[MeasuredVariable]:
    """Return `variables` without those under the `__main__` guard, which count only as attributes."""
    return [variable for variable in variables if variable.assignments[0].guard != "main"]


class Counts(Struct, frozen=True):
    functions: int = 0
    complete: int = 0
    partial: int = 0
    untyped: int = 0
    slots: int = 0
    filled: int = 0
    any: int = 0
    attributes: int = 0
    annotated_attributes: int = 0
    variables: int = 0
    missing_variables: int = 0

    def __add__(self, other: Counts) -> Counts:
        return Counts(*(left + right for left, right in zip(astuple(self), astuple(other), strict=True)))

    @property
    def gaps(self) -> int:
        return self.functions - self.complete

    def meets_threshold(self, threshold: float) -> bool:
        """Return whether at least `threshold` percent of the functions are complete, without rounding."""
        return self.complete * 100 >= Fraction(str(threshold)) * self.functions


def compute_counts(functions: Iterable[MeasuredFunction], variables: Sequence[MeasuredVariable] = ()) -> Counts:
    statuses = dict.fromkeys(("complete", "partial", "untyped"), 0)
    slot_count = filled_count = any_count = 0
    for function in functions:
        statuses[function.status] += 1
        slot_count += len(function.facts.slots)
        filled_count += function.filled
        any_count += len(function.any_slots)
    annotated = [attribute.is_annotated for attribute in select_attributes(variables)]
    missing = [variable.is_missing for variable in select_variables(variables)]
    return Counts(
        functions=sum(statuses.values()),
        complete=statuses["complete"],
        partial=statuses["partial"],
        untyped=statuses["untyped"],
        slots=slot_count,
        filled=filled_count,
        any=any_count,
        attributes=len(annotated),
        annotated_attributes=sum(annotated),
        variables=len(missing),
        missing_variables=sum(missing),
    )


def format_percent(count: int, total: int) -> str:
    """Format `count / total` as a percentage, rounded down. 100% means all, and 0% means none."""
    if not total:
        return "-"
    if count == total:
        return "100%"
    tenths = count * 1000 // total
    if count and not tenths:
        return "0.1%"
    return f"{tenths / 10:.1f}%"


class Coverage(Struct, frozen=True):
    """Measurements in path and line order. `errors` are unreadable files; `warnings` do not fail a run."""

    files: list[str]
    functions: list[MeasuredFunction]
    all_variables: list[MeasuredVariable]  # `variables` and `attributes`
    errors: list[FileIssue]
    warnings: list[FileIssue]

    @property
    def variables(self) -> list[MeasuredVariable]:
        return select_variables(self.all_variables)

    @property
    def attributes(self) -> list[MeasuredVariable]:
        return select_attributes(self.all_variables)

    @property
    def counts(self) -> Counts:
        return compute_counts(self.functions, self.all_variables)


def check_threshold(total: Counts, threshold: float | None) -> str | None:
    """Return a failure message if `total` is below `threshold`, else None."""
    if threshold is not None and not total.functions:
        raise AnnocovError("there are no functions in scope, so --fail-under has nothing to measure")
    if threshold is None or total.meets_threshold(threshold):
        return None
    percentage = format_percent(total.complete, total.functions)
    return f"{total.complete:,} of {total.functions:,} functions are complete: {percentage}, below {threshold:g}%"
