"""The uniform distribution."""

import math

from tinystats.distribution.base import Distribution


class Uniform(Distribution):
    """Every value from `low` to `high` is as likely as any other.

    Examples:
        .. code-block:: python

            >>> Uniform(0, 4).density(1)
            0.25
    """

    def __init__(self, low, high):
        self.low = low
        self.high = high

    def draw(self, generator):
        return generator.uniform(self.low, self.high)

    def density(self, value: float):
        return 1 / (self.high - self.low) if self.low <= value <= self.high else 0.0

    def entropy(self) -> float:
        return math.log(self.high - self.low)
