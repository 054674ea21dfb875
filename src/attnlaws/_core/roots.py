"""Roots of functions of one number."""

import math
from collections.abc import Callable


def root_between(
    function: Callable[[float], float], low: float, high: float, tolerance: float
) -> float:
    """Return a root in a bracket. SciPy is imported only now, as planning must do without it."""
    from scipy.optimize import brentq

    return float(brentq(function, low, high, xtol=tolerance))


def falling_root(function: Callable[[float], float], guess: float, tolerance: float) -> float:
    """Return the x > 0 where a function falls through zero, to a relative tolerance.

    If the sign has not changed within a factor e^±44 of the guess, return that end.
    """
    known: dict[float, float] = {}

    def in_logs(log_x: float) -> float:
        if log_x not in known:
            known[log_x] = function(math.exp(log_x))
        return known[log_x]

    near = math.log(guess)
    step = math.copysign(0.35, in_logs(near))
    for _ in range(7):
        far = near + step
        if in_logs(far) * step <= 0:
            return math.exp(root_between(in_logs, near, far, tolerance))
        near, step = far, 2 * step
    return math.exp(near)
