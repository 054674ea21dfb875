"""The lower envelope of each size's own curve of loss against compute. It assumes no joint law.

A run that stopped while it was still the best would make the next size look better than it is, so
each curve is carried on by its own forecast.
"""

import numpy as np
from scipy.special import stdtrit

from attnlaws._core.arrays import Real
from attnlaws._scaling.allocation.frontier import Frontier, through_minima
from attnlaws._scaling.allocation.parabolas import minimum
from attnlaws._scaling.fit import LEAST_RANGE
from attnlaws._scaling.forecast import LEAST_POINTS, forecast

_LEAST_SIZES, _MOST_SIZES, _BUDGETS = 4, 100, 40
#: The curve of the best size is carried on to at most this many times its compute.
_FURTHEST = 10


def _minima(log_sizes: Real, losses: Real, trusted: Real) -> Real:
    """Return the log size and log loss at each budget (a column of `losses`), or NaN."""
    found = np.full((losses.shape[1], 2), np.nan)
    for index, column in enumerate(losses.T):
        if (known := np.isfinite(column)).sum() >= 3 and trusted[column.argmin(), index]:
            found[index] = minimum(log_sizes[known], column[known]) or np.nan
    return found


def _line(budgets: Real, minima: Real) -> Real | None:
    found = budgets[known := np.isfinite(minima[:, 0])]
    if found.size < 3 or found[-1] < LEAST_RANGE * found[0]:
        return None
    return np.polyfit(np.log(found), minima[known, 0], 1)


def envelope(size: Real, compute: Real, loss: Real) -> Frontier | None:
    """Return None unless enough sizes have curves. The interval leaves out one size at a time."""
    if (sizes := np.unique(size)).size > _MOST_SIZES:
        return None
    curves = {n: (compute[size == n], loss[size == n]) for n in sizes}
    curves = {n: curve for n, curve in curves.items() if np.unique(curve[0]).size >= LEAST_POINTS}
    if (count := len(curves)) < _LEAST_SIZES:
        return None
    budgets, log_sizes = np.geomspace(compute.min(), compute.max(), _BUDGETS), np.log([*curves])
    losses = np.full((count, _BUDGETS), np.inf)
    for row, (x, y) in zip(losses, curves.values(), strict=True):
        row[budgets >= x.min()] = np.log(forecast(x, y, budgets[budgets >= x.min()]).forecast)
    trusted = np.array([budgets <= _FURTHEST * x.max() for x, _ in curves.values()])
    minima = _minima(log_sizes, losses, trusted)
    if (line := _line(budgets, minima)) is None:
        return None
    without = (
        _line(budgets, _minima(log_sizes[kept], losses[kept], trusted[kept]))
        for kept in ~np.eye(count, dtype=bool)
    )
    if len(others := [other - line for other in without if other is not None]) < 2:
        return None
    spread = np.array(others) * stdtrit(count - 2, 0.975) * ((count - 1) / len(others)) ** 0.5
    known = np.isfinite(minima[:, 0])
    return through_minima(
        budgets[known],
        minima[known],
        lambda log_compute: np.linalg.norm(spread @ np.vander(log_compute, 2).T, axis=0),
        float(np.linalg.norm(spread[:, 0])),
    )
