"""The normal distribution."""

from random import Random
from typing import Any

from tinystats.distribution.base import Distribution


class Normal(Distribution):
    def __init__(self, centre: float, spread: float):
        self.centre = centre
        self.spread = spread

    def draw(self, generator: Random) -> float:
        return generator.gauss(self.centre, self.spread)

    def standardize(self, value: Any):
        return (value - self.centre) / self.spread
