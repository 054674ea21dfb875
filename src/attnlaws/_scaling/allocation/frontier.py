"""What each way of finding the best sizes returns."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._scaling.profile import Profile
from attnlaws._scaling.shapes import SHAPES

#: An interval of the size exponent that is wider than this says nothing.
WIDEST_INTERVAL = 0.6


class Frontier(NamedTuple):
    """The best size is factor·compute^exponent."""

    exponent: float
    #: Half the width of its 95% interval, to each side.
    below: float
    above: float
    factor: float
    budgets: Real
    #: For some budgets: the best size, the two ends of its interval and the loss, as four rows.
    at: Callable[[Real], Real]


def through_minima(
    budgets: Real, minima: Real, reach: Callable[[Real], Real], exponent_reach: float
) -> Frontier:
    """Join the log size and log loss of each budget's minimum. `reach` is the doubt in log size."""
    exponent, level = np.polyfit(np.log(budgets), minima[:, 0], 1)
    losses = Profile(SHAPES["power_law"], budgets, np.exp(minima[:, 1]))

    def at(compute: Real) -> Real:
        size, loss = level + exponent * np.log(compute), losses.log_fit(np.log(compute))
        low, high = size - reach(np.log(compute)), size + reach(np.log(compute))
        own = np.isin(compute, budgets)
        size[own], loss[own] = minima[np.searchsorted(budgets, compute[own])].T
        rows = [size, np.minimum(low, size), np.maximum(high, size), loss]
        return np.exp(np.clip(rows, -700, 700))

    return Frontier(exponent, exponent_reach, exponent_reach, math.exp(level), budgets, at)
