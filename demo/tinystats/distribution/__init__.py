"""Probability distributions."""

from tinystats.distribution.base import Distribution
from tinystats.distribution.bernoulli import Bernoulli
from tinystats.distribution.normal import Normal
from tinystats.distribution.uniform import Uniform

__all__ = ["Bernoulli", "Distribution", "Normal", "Uniform"]
