"""A small statistics library, half-way through its typing campaign."""

from tinystats._summary import mean, quantile, variance
from tinystats.grad import jacobian, slope

__all__ = ["jacobian", "mean", "quantile", "slope", "variance"]
