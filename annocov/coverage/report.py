"""Aggregate coverage into report rows by package, file or task."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from annocov.config import Scope
from annocov.coverage.models import Counts, Coverage, MeasuredFunction, MeasuredSymbol, MeasuredVariable, compute_counts
from annocov.findings import FileIssue
from annocov.source.paths import iter_path_prefixes

GroupBy = Literal["package", "file", "task", "function"]
SortOrder = Literal["name", "coverage", "gaps", "size"]
_MAX_SPLIT_COUNT = 8


class ReportRow(Struct, frozen=True):
    """One row of a report. `status` and `paths` are set only for a task."""

    name: str
    counts: Counts
    status: str | None = None
    paths: tuple[str, ...] = ()


class ReportNotes(Struct, frozen=True):
    """Notes that accompany the counts.

    `left_out` has the file count of each excluded non-library path. `task_scope` is the scope of the task rows,
    if it differs from the scope of the total.
    """

    left_out: dict[str, int]
    without_py_typed: list[str]
    compiled_without_stub: list[str]
    task_scope: Scope | None


class ReportData(Struct, frozen=True):
    """A report's data. `total` covers all measured files. `errors` are unreadable files; `warnings` are not fatal."""

    by: GroupBy
    scope: Scope
    rows: list[ReportRow]
    total: Counts
    notes: ReportNotes
    errors: list[FileIssue]
    warnings: list[FileIssue]


class Report(ReportData, frozen=True):
    """A report with the `functions` and `variables` to list individually."""

    functions: Sequence[MeasuredFunction] = ()
    variables: Sequence[MeasuredVariable] = ()
    get_task_id: Callable[[MeasuredSymbol], str | None] = lambda symbol: None


def count_by_file(coverage: Coverage) -> dict[str, Counts]:
    functions: dict[str, list[MeasuredFunction]] = defaultdict(list)
    variables: dict[str, list[MeasuredVariable]] = defaultdict(list)
    for function in coverage.functions:
        functions[function.path].append(function)
    for variable in coverage.all_variables:
        variables[variable.path].append(variable)
    return {path: compute_counts(functions[path], variables[path]) for path in coverage.files}


def count_by_directory(files: Mapping[str, Counts]) -> dict[str, Counts]:
    directories: dict[str, Counts] = defaultdict(Counts)
    for path, counts in files.items():
        directories[path.rpartition("/")[0] or "."] += counts
    return dict(sorted(directories.items()))


def group_by_main_package(directories: Mapping[str, Counts]) -> dict[str, Counts]:
    """Sum `directories` by top-level directory, expanding any that has over half of the functions."""
    total = sum(counts.functions for counts in directories.values())
    expanded = {"", *(path for name in directories for path in iter_path_prefixes(name) if f"/{path}".endswith("/src"))}
    for _ in range(_MAX_SPLIT_COUNT):
        groups: dict[str, Counts] = defaultdict(Counts)
        for directory, counts in directories.items():
            parts = directory.split("/")
            prefixes = ("/".join(parts[:size]) for size in range(1, len(parts)))
            groups[next((prefix for prefix in prefixes if prefix not in expanded), directory)] += counts
        large = {name for name, counts in groups.items() if counts.functions * 2 > total} - expanded
        if not large:
            break
        expanded |= large
    return groups


def _compute_coverage_key(counts: Counts) -> tuple[float, ...]:
    """Return a key that sorts the least covered rows first and empty rows last. Filled slots break ties."""
    if not counts.functions:
        return (math.inf,)
    filled_ratio = counts.filled / (counts.slots + 1)
    return ((counts.complete + filled_ratio / 1000) / counts.functions,)


def get_sort_key(sort: SortOrder) -> Callable[[str, Counts], tuple[str | float, ...]]:
    """Return the key function for `sort`. Names ascend; the other orders put the most remaining work first."""
    keys: dict[SortOrder, Callable[[str, Counts], tuple[str | float, ...]]] = {
        "name": lambda name, counts: (name,),
        "coverage": lambda name, counts: _compute_coverage_key(counts),
        "gaps": lambda name, counts: (-counts.gaps, counts.filled - counts.slots),
        "size": lambda name, counts: (-counts.functions, -counts.slots),
    }
    return keys[sort]
