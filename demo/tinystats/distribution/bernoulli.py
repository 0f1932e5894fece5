"""The Bernoulli distribution."""

from tinystats.distribution.base import Distribution
from tinystats.distribution.uniform import Uniform


class Bernoulli(Distribution):
    def __init__(self, chance):
        self.chance = chance

    def draw(self, generator):
        return float(Uniform(0, 1).draw(generator) < self.chance)
