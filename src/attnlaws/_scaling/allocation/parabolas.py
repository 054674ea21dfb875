"""The best size at each budget that several sizes share, from a parabola near its minimum."""

import math

import numpy as np
from scipy.optimize import least_squares
from scipy.special import stdtrit

from attnlaws._core.arrays import Mask, Real
from attnlaws._scaling.allocation.frontier import Frontier, through_minima

_LEAST_BUDGETS, _LEAST_SIZES = 3, 3
#: Runs within this factor of each other have one budget, as real ones are never exactly equal.
_SAME_BUDGET = 1.1
# A parabola is fitted this far, in log size, to either side of its own minimum.
_NEAR = 1.25
#: A run has diverged if its log loss is this much too high, among this many sizes.
_DIVERGED, _LEAST_TO_JUDGE = 0.15, 6


def _budgets(compute: Real) -> list[np.ndarray]:
    """Return the runs of each budget. A chain of ever larger values is none."""
    order = np.argsort(compute)
    groups = np.split(
        order, np.flatnonzero(np.diff(np.log(compute[order])) > math.log(_SAME_BUDGET)) + 1
    )
    return [g for g in groups if compute[g].max() < _SAME_BUDGET**2 * compute[g].min()]


def _diverged(log_size: Real, log_loss: Real) -> Mask:
    """Mark the runs of a budget that lie far above a robust parabola through all of them."""
    if np.unique(log_size).size < _LEAST_TO_JUDGE:
        return np.zeros(log_size.size, bool)
    powers, start = np.vander(log_size - log_size.mean(), 3), [0, 0, np.median(log_loss)]
    above = least_squares(lambda c: log_loss - powers @ c, start, loss="cauchy", f_scale=0.05).fun
    return np.asarray(above > max(_DIVERGED, 8 * np.median(np.abs(above))))


def minimum(log_size: Real, log_loss: Real) -> tuple[float, float] | None:
    """Return a budget's best log size and its log loss; None unless sizes on both sides are worse."""
    sizes, tied = np.unique(log_size), np.unique(log_size[log_loss == log_loss.min()])
    centre = float(tied.mean())
    if 3 <= tied.size < sizes.size:  # Rounding has flattened the bottom, which no parabola fits.
        return centre, float(log_loss.min())
    if not sizes[0] < centre < sizes[-1]:
        return None
    for _ in range(2):
        place = int(np.clip(np.abs(sizes - centre).argmin(), 1, sizes.size - 2))
        low, high = min(sizes[place - 1], centre - _NEAR), max(sizes[place + 1], centre + _NEAR)
        near = (low <= log_size) & (log_size <= high)
        level, slope, bend = np.polynomial.polynomial.polyfit(
            log_size[near] - centre, log_loss[near], 2
        )
        if bend <= 0 or not sizes[0] < (centre := centre - slope / (2 * bend)) < sizes[-1]:
            return None
    return centre, level - slope**2 / (4 * bend)


def _frontier(budgets: Real, minima: Real) -> Frontier:
    middle, freedom = np.log(budgets).mean(), budgets.size - 2
    centred = np.log(budgets) - middle
    misses = minima[:, 0] - np.polyval(np.polyfit(centred, minima[:, 0], 1), centred)
    reach, squares = (
        stdtrit(freedom, 0.975) * math.sqrt(misses @ misses / freedom),
        centred @ centred,
    )
    return through_minima(
        budgets,
        minima,
        lambda log_compute: (
            reach * np.sqrt(1 / budgets.size + (log_compute - middle) ** 2 / squares)
        ),
        reach / math.sqrt(squares),
    )


def parabolas(size: Real, compute: Real, loss: Real) -> tuple[Frontier | None, Mask, list[float]]:
    """Return the frontier of three or more minima, the diverged runs, and budgets without one."""
    found, open_ended, diverged = {}, [], np.zeros(size.size, bool)
    for shared in _budgets(compute):
        diverged[shared] = _diverged(np.log(size[shared]), np.log(loss[shared]))
        runs = shared[~diverged[shared]]
        if np.unique(size[runs]).size >= _LEAST_SIZES:
            budget = float(np.median(compute[runs]))
            if least := minimum(np.log(size[runs]), np.log(loss[runs])):
                found[budget] = least
            else:
                open_ended.append(budget)
    if len(found) < _LEAST_BUDGETS:
        return None, diverged, open_ended
    return _frontier(np.array([*found]), np.array([*found.values()])), diverged, open_ended
