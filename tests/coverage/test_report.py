"""Test the aggregation, grouping and sorting of report rows."""

import pytest

from annocov.coverage.models import Counts
from annocov.coverage.report import count_by_directory, count_by_file, get_sort_key, group_by_main_package

CODE = """
    from typing import Any
    class A:
        typed: int
        bare = 1
    def complete(a: Any) -> int: ...
    def partial(a: int, b): ...
    def untyped(): ...
    def untyped_too(): ...
"""


def test_count_by_directory_sums_file_counts(build_project):
    counts_by_file = count_by_file(
        build_project({"m.py": CODE, "p/q/a.py": CODE, "p/q/b.py": CODE}).measure_coverage("all")
    )
    file_counts = Counts(
        functions=4,
        complete=1,
        partial=1,
        untyped=2,
        slots=7,
        filled=3,
        any=1,
        attributes=2,
        annotated_attributes=1,
        variables=2,
    )
    assert counts_by_file["m.py"] == file_counts
    assert count_by_directory(counts_by_file) == {".": file_counts, "p/q": file_counts + file_counts}


@pytest.mark.parametrize(
    ("function_counts", "expected"),
    [
        ({"a/x": 1, "a/y": 1, "b/z": 2}, {"a": 2, "b": 2}),
        ({"a": 1, "a/x": 1, "a/x/deep": 1, "b/z": 2}, {"a": 1, "a/x": 2, "b": 2}),
        ({"src/p/x": 1, "src/p/y/z": 1}, {"src/p/x": 1, "src/p/y": 1}),
    ],
)
def test_group_by_main_package_splits_package_with_majority_of_functions(function_counts, expected):
    groups = group_by_main_package({name: Counts(functions=count) for name, count in function_counts.items()})
    assert {name: counts.functions for name, counts in groups.items()} == expected


@pytest.mark.parametrize(
    ("sort_order", "expected"), [("name", "abcde"), ("coverage", "cbeda"), ("gaps", "ecbad"), ("size", "debca")]
)
def test_get_sort_key_orders_rows(sort_order, expected):
    rows = {
        "a": Counts(),
        "c": Counts(functions=1, slots=2),
        "b": Counts(functions=1, slots=3, filled=2),
        "e": Counts(functions=4, complete=2, slots=4, filled=2),
        "d": Counts(functions=5, complete=5, slots=5, filled=5),
    }
    assert "".join(sorted(rows, key=lambda name: get_sort_key(sort_order)(name, rows[name]))) == expected
