"""Numerical derivatives."""


def slope(function, point, step=1e-6):
    """The derivative of a function at a point.

    >>> round(slope(lambda x: x * x, 3))
    6
    """
    return (function(point + step) - function(point - step)) / (2 * step)


def jacobian(functions, point: float):
    return [slope(function, point) for function in functions]
