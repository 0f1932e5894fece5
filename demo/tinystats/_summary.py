"""Summaries of a sample."""

from collections.abc import Sequence
from typing import Literal


def mean(values: Sequence[float]) -> float:
    """The arithmetic mean.

    >>> mean([1, 2, 6])
    3.0
    """
    return sum(values) / len(values)


def variance(values: Sequence[float]) -> float:
    """The population variance.

    >>> variance([1, 3])
    1.0
    """
    centre = mean(values)
    return mean([(value - centre) ** 2 for value in values])


def quantile(values: Sequence[float], share: float, method: Literal["lower", "higher"] = "lower") -> float:
    """The value below which a share of the sample lies.

    The second call runs, but the annotation of `method` rejects it. `annocov examples` finds that.

    >>> quantile([1, 2, 3, 4], 0.5)
    2
    >>> quantile([1, 2, 3, 4], 0.5, method="midpoint")
    2.5
    """
    ordered = sorted(values)
    position = share * (len(ordered) - 1)
    lower, higher = ordered[int(position)], ordered[-int(-position // 1)]
    return {"lower": lower, "higher": higher, "midpoint": (lower + higher) / 2}[method]
