"""The best size by the two-variable law, with compute = 6·N·D, and how well that law fits."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.special import stdtrit

from attnlaws._core.arrays import Mask, Real
from attnlaws._scaling.allocation.frontier import WIDEST_INTERVAL, Frontier
from attnlaws._scaling.dependence import Labels
from attnlaws._scaling.schedules.points import scatter
from attnlaws._scaling.surface import best_law, fit_with_resamples, log_law

#: An outlier misses by this many robust standard deviations, and by this share of its loss.
_FAR, _LEAST_MISS, _MOST_OUTLIERS = 6, 0.04, 0.15
#: Misses under the first share are harmless. Over the second, the law describes nothing.
_HARMLESS, _GROSS = 0.004, 0.05
_LEAST_RUNS, _MOST_FOLDS, _MOST_ROWS = 4, 30, 3000


class JointLaw(NamedTuple):
    """The law's frontier, or why it has none."""

    frontier: Frontier | None
    reason: str
    outliers: Mask
    worst_miss: float = math.nan
    #: Whether the misses along a size's curve are far from independent noise.
    systematic: bool = False


def _outliers(compute: Real, misses: Real, runs: Labels | None) -> Mask:
    """The first rows of a run that later joins the law are no outliers, but the law's fault."""
    far = np.abs(misses) > max(_FAR * 1.4826 * np.median(np.abs(misses)), _LEAST_MISS)
    if runs is not None:
        joins = np.full(runs.max() + 1, np.inf)
        np.minimum.at(joins, runs[~far], compute[~far])
        far &= np.isinf(joins[runs]) | (compute > joins[runs])
    return far & (far.mean() <= _MOST_OUTLIERS)


def _systematic(size: Real, compute: Real, misses: Real) -> bool:
    """An offset of a whole size does not count, as seeds and tuning differ by that much."""
    order = np.lexsort((compute, size))
    curves = np.split(misses[order], np.flatnonzero(np.diff(size[order])) + 1)
    if not (curves := [curve for curve in curves if curve.size >= 6]):
        return False
    within = np.concatenate([curve - curve.mean() for curve in curves]).std()
    return bool(within > max(3 * np.median([scatter(curve) for curve in curves]), _HARMLESS))


class _Estimate(NamedTuple):
    """The parameters (log floor, log A, log B, a, b), and others that the data allow."""

    theta: Real
    others: Real
    #: From a quantity's deviations under the others, the two ends of its interval as deviations.
    ends: Callable[[Real], Real]


def _of_rows(x: Real, loss: Real) -> _Estimate | str:
    """Resample the rows. The result is why nothing is identified, if so."""
    fit, resampled = fit_with_resamples(x, loss, x[:1], np.arange(loss.size))  # No band is needed.
    if not fit.identified:
        return fit.reason
    theta = np.concatenate([np.log([max(fit.floor, 1e-300), *fit.amplitude]), fit.exponent])
    return _Estimate(theta, resampled, lambda apart: np.quantile(apart, [0.025, 0.975], axis=0))


def _of_runs(x: Real, loss: Real, runs: Labels, start: Real, misses: Real) -> _Estimate | str:
    """Give each run a random offset, by generalised least squares, and leave out one run at a time."""
    some = np.lexsort((x[:, 1], runs))[:: 1 + loss.size // _MOST_ROWS]
    x, loss, misses = x[some], loss[some], misses[some]
    runs = np.unique(runs[some], return_inverse=True)[1]
    if (folds := min((counts := np.bincount(runs)).size, _MOST_FOLDS)) < _LEAST_RUNS:
        return f"{folds} runs are too few to tell their own offsets from the effect of the size"
    offsets = np.bincount(runs, misses) / counts
    within = max(float(np.std(misses - offsets[runs])), 1e-5)
    removed = (1 - within / np.sqrt(within**2 + counts * np.mean(offsets**2))) / counts
    centre = np.log(x).mean(axis=0)
    log_x, log_y = np.log(x) - centre, np.log(loss)

    def fit(theta: Real, rows: Mask) -> Real:
        def whitened(values: Real) -> Real:
            return (values - (removed * np.bincount(runs, values))[runs])[rows] / within

        return least_squares(
            lambda t: whitened(log_law(t[None], log_x)[0][0] - log_y),
            theta,
            lambda t: np.transpose([*map(whitened, log_law(t[None], log_x)[1][0].T)]),
            max_nfev=200,
        ).x

    theta = fit(start - np.pad(start[3:] * centre, (1, 2)), runs >= 0)
    fits = np.array([theta, *(fit(theta, runs % folds != fold) for fold in range(folds))])
    fits[:, 1:3] += fits[:, 3:] * centre
    if fits[:, 3:].min() < 1e-3:
        return "without some run, the loss does not fall with both size and tokens"
    reach = stdtrit(folds - 1, 0.975) * (folds - 1) ** 0.5
    return _Estimate(
        fits[0], fits[1:], lambda apart: np.multiply.outer([-reach, reach], apart.std(axis=0))
    )


def _optimum(theta: Real, compute: Real) -> Real:
    """Return the best log size for each row (log floor, log A, log B, a, b) and each budget."""
    _, on_size, on_data, a, b = theta.T[..., None]
    ratio = np.log(np.maximum(a, 1e-9) / np.maximum(b, 1e-9))
    return (ratio + on_size - on_data + b * np.log(compute / 6)) / (a + b)


def _frontier(estimate: _Estimate, compute: Real) -> Frontier:
    (theta, others, ends), exponent = estimate, estimate.theta[4] / estimate.theta[3:].sum()
    below, above = np.abs(ends(others[:, 4] / others[:, 3:].sum(axis=1) - exponent))

    def at(budgets: Real) -> Real:
        best = _optimum(theta[None], budgets)[0]
        least = log_law(theta[None], np.transpose([best, np.log(budgets / 6) - best]))[0][0]
        low, high = best + ends(_optimum(others, budgets) - best)
        return np.exp(
            np.clip([best, np.minimum(low, best), np.maximum(high, best), least], -700, 700)
        )

    budgets = np.unique(np.geomspace(compute.min(), compute.max(), 8))
    return Frontier(exponent, below, above, float(at(np.ones(1))[0, 0]), budgets, at)


def joint_law(size: Real, compute: Real, loss: Real, runs: Labels | None) -> JointLaw:
    """Fit it without its outliers. Rows with one number in `runs` may share their errors."""
    x = np.transpose([size, compute / (6 * size)])
    start, misses, reason = best_law(x, loss)
    kept = ~(outliers := _outliers(compute, misses, runs))
    if reason:
        return JointLaw(None, reason, outliers)
    x, misses, loss = x[kept], misses[kept], loss[kept]
    worst = float(np.abs(np.expm1(misses)).max())
    found = JointLaw(None, "", outliers, worst, _systematic(size[kept], compute[kept], misses))
    if misses.std() > _GROSS:
        return found._replace(reason=f"it misses the rows by {misses.std():.0%} on average")
    estimate = _of_rows(x, loss) if runs is None else _of_runs(x, loss, runs[kept], start, misses)
    if isinstance(estimate, str):
        return found._replace(reason=estimate)
    frontier = _frontier(estimate, compute)
    if frontier.below + frontier.above > WIDEST_INTERVAL:
        low, high = frontier.exponent - frontier.below, frontier.exponent + frontier.above
        allowed = f"{max(low, 0):.2g} to {min(high, 1):.2g}"
        return found._replace(reason=f"the data allow any size exponent from {allowed}")
    return found._replace(frontier=frontier)
