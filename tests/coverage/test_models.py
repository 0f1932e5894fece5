"""Test the formatting and comparison of coverage ratios."""

import pytest

from annocov.coverage.models import Counts, format_percent


@pytest.mark.parametrize(
    ("count", "total", "expected"),
    [(9999, 10000, "99.9%"), (1, 10000, "0.1%"), (0, 5, "0.0%"), (5, 5, "100%"), (0, 0, "-")],
)
def test_format_percent_never_rounds_to_0_or_100(count, total, expected):
    assert format_percent(count, total) == expected


def test_meets_threshold_compares_without_rounding():
    assert not Counts(functions=3, complete=2).meets_threshold(66.67)
    assert Counts(functions=1000, complete=573).meets_threshold(57.3)
