"""The model size that gives the least loss for a budget of compute."""

import math

import numpy as np
from scipy.optimize import least_squares
from scipy.special import stdtrit

from attnlaws._core.arrays import Mask, Real
from attnlaws._scaling.results import Allocation
from attnlaws._scaling.surface import fit_with_resamples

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


def _minimum(log_size: Real, log_loss: Real) -> tuple[float, float] | None:
    """Return a budget's best log size and its log loss; None unless sizes on both sides are worse."""
    sizes, centre = np.unique(log_size), float(log_size[log_loss.argmin()])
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


def _from_minima(budgets: Real, minima: Real, notes: str) -> Allocation:
    centred = np.log(budgets) - np.log(budgets).mean()
    exponent, level = np.polyfit(centred, minima[:, 0], 1)
    misses, freedom = minima[:, 0] - level - exponent * centred, budgets.size - 2
    reach = stdtrit(freedom, 0.975) * math.sqrt(misses @ misses / freedom / (centred @ centred))
    return Allocation(
        identified=True,
        method=f"parabolas at {budgets.size} budgets{notes}",
        size_exponent=exponent,
        size_exponent_low=exponent - reach,
        size_exponent_high=exponent + reach,
        size_factor=math.exp(level - exponent * np.log(budgets).mean()),
        budget=budgets,
        best_size=np.exp(minima[:, 0]),
        best_loss=np.exp(minima[:, 1]),
    )


def _from_law(size: Real, compute: Real, loss: Real, notes: str) -> Allocation:
    fit, resampled = fit_with_resamples(
        np.transpose([size, compute / (6 * size)]), loss, None, np.arange(loss.size)
    )
    budgets = np.unique(np.geomspace(compute.min(), compute.max(), 8))
    method = f"the two-variable law with compute = 6·N·D{notes}"
    if not fit.identified:
        blank = budgets * math.nan
        return Allocation(
            reason=fit.reason, method=method, budget=budgets, best_size=blank, best_loss=blank
        )
    (a, b), (on_size, on_data) = fit.exponent, fit.amplitude
    factor = (a * on_size / (b * on_data)) ** (1 / (a + b)) / 6 ** (b / (a + b))
    best = factor * budgets ** (b / (a + b))
    low, high = np.quantile(resampled[:, 1] / resampled.sum(axis=1), [0.025, 0.975])
    return Allocation(
        identified=True,
        method=method,
        size_exponent=b / (a + b),
        size_exponent_low=low,
        size_exponent_high=high,
        size_factor=factor,
        budget=budgets,
        best_size=best,
        best_loss=fit.floor + on_size * best**-a + on_data * (budgets / (6 * best)) ** -b,
    )


def allocate(size: Real, compute: Real, loss: Real) -> Allocation:
    """Use the minima of shared budgets if there are three, and otherwise the two-variable law."""
    found, open_ended, kept = {}, [], np.ones(size.size, bool)
    for shared in _budgets(compute):
        kept[shared] = ~_diverged(np.log(size[shared]), np.log(loss[shared]))
        runs = shared[kept[shared]]
        if np.unique(size[runs]).size >= _LEAST_SIZES:
            budget = float(np.median(compute[runs]))
            if minimum := _minimum(np.log(size[runs]), np.log(loss[runs])):
                found[budget] = minimum
            else:
                open_ended.append(f"{budget:.3g}")
    notes = f" (no minimum within the sizes at {', '.join(open_ended[:8])})" * bool(open_ended)
    if gone := [f"size {size[i]:.3g} at {compute[i]:.3g}" for i in np.flatnonzero(~kept)]:
        notes += (
            f" ({len(gone)} left out as diverged: {', '.join(gone[:4])}{', …' * (len(gone) > 4)})"
        )
    if len(found) < _LEAST_BUDGETS:
        return _from_law(size[kept], compute[kept], loss[kept], notes)
    return _from_minima(np.array(list(found)), np.array(list(found.values())), notes)
