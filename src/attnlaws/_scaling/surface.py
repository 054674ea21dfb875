"""The two-variable law L = floor + A·N^(−a) + B·D^(−b), by a summed Huber loss on log L."""

import itertools
import math

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._scaling.dependence import Labels, inflation
from attnlaws._scaling.fit import LEAST_RANGE, WIDEST_INTERVAL
from attnlaws._scaling.results import Band, SurfaceFit

HUBER_WIDTH = 1e-3
_RESAMPLES = 400
_LEAST_POINTS, _MOST_POINTS = 10, 1500
#: With fewer runs than this, resampling them whole gives intervals that are too narrow.
_MANY_RUNS = 25


def log_law(theta: Real, log_x: Real) -> tuple[Real, Real]:
    """Return log L and its gradient, for each row (log floor, log A, log B, a, b) of theta."""
    terms = theta[:, None, :3] - np.pad(theta[:, None, 3:] * log_x, ((0, 0), (0, 0), (1, 0)))
    top = terms.max(axis=2, keepdims=True)
    shares = np.exp(terms - top)
    total = shares.sum(axis=2, keepdims=True)
    shares /= total
    return (top + np.log(total))[..., 0], np.concatenate([shares, -shares[..., 1:] * log_x], axis=2)


def _minimise(
    theta: Real, log_x: Real, log_y: Real, widths: Real, counts: Real | float = 1.0
) -> tuple[Real, Real]:
    """Run reweighted Levenberg–Marquardt on many starts or resamples at once.

    SciPy's solvers take one problem at a time, which would make the intervals take seconds.
    """

    def loss(theta: Real, width: float) -> Real:
        size = np.abs(log_law(theta, log_x)[0] - log_y)
        clipped = np.minimum(size, width)
        return np.sum(counts * clipped * (size - clipped / 2), axis=1)

    damping = np.full(len(theta), 1e-3)
    for width in widths:
        fitted, slopes = log_law(theta, log_x)
        miss = fitted - log_y
        weighed = (slopes * (counts * width / np.maximum(np.abs(miss), width))[..., None]).swapaxes(
            1, 2
        )
        step = np.linalg.solve(
            weighed @ slopes + damping[:, None, None] * np.eye(5), -weighed @ miss[..., None]
        )[..., 0]
        # Reweighting takes steps that are too short near the end, so longer ones are tried too.
        trials = np.array([theta + length * step.clip(-1, 1) for length in (0, 1, 4)])
        losses = np.array([loss(trial, width) for trial in trials])
        best = losses.argmin(axis=0)
        theta = trials[best, np.arange(len(theta))]
        damping = np.clip(damping * np.where(best, 0.3, 10), 1e-10, 1e3)
    return theta, losses.min(axis=0)


def _best_fit(log_x: Real, log_y: Real) -> Real:
    starts = [
        (*(log_y.mean() + np.log([floor, (1 - floor) / 2, (1 - floor) / 2])), a, b)
        for floor, a, b in itertools.product((0.1, 0.5, 0.9), (0.1, 0.4, 1), (0.1, 0.4, 1))
    ]
    widths = np.append(np.geomspace(0.1, HUBER_WIDTH, 40), np.full(200, HUBER_WIDTH))
    theta, losses = _minimise(np.array(starts), log_x, log_y, widths)
    return theta[[losses.argmin()]]


def _hopeless(log_x: Real) -> str:
    distinct = len(np.unique(log_x, axis=0))
    if distinct < _LEAST_POINTS or min(np.unique(column).size for column in log_x.T) < 3:
        return f"too few points: {_LEAST_POINTS} are needed, with 3 values of each variable"
    if np.ptp(log_x, axis=0).min() < math.log(LEAST_RANGE):
        return f"narrow range: a variable spans less than a factor {LEAST_RANGE:g}"
    if np.abs(np.corrcoef(log_x.T)).min() > 0.999:
        return "the two variables grow together, so their effects cannot be told apart"
    return ""


def _resamples(
    theta: Real, log_x: Real, miss: Real, runs: Labels | None
) -> tuple[Real, float | None]:
    """Return fits to resampled data, and how much shared errors have widened them."""
    rng, (fitted, slopes) = np.random.default_rng(0), log_law(theta, log_x)
    whole = runs is not None and runs.max() + 1 >= _MANY_RUNS
    if runs is not None and whole:
        count = runs.max() + 1
        counts = rng.multinomial(count, np.full(count, 1 / count), _RESAMPLES)[:, runs].astype(
            float
        )
        targets = np.tile(fitted + miss, (_RESAMPLES, 1))
    else:
        # This loss passes almost exactly through five points, whose residuals say nothing of the noise.
        free = miss[np.argsort(np.abs(miss))[5:]]
        targets = fitted + rng.choice(np.append(free, -free), (_RESAMPLES, miss.size))
        counts = np.ones_like(targets)
    # Each resample starts with a wide Huber loss, or it would stick at the full fit's kinks.
    widths = np.append(np.geomspace(0.1, HUBER_WIDTH, 15), np.full(25, HUBER_WIDTH))
    chunks = np.array_split(np.arange(_RESAMPLES), min(1 + targets.size // 2**18, _RESAMPLES))
    resampled = np.vstack(
        [
            _minimise(theta.repeat(c.size, 0), log_x, targets[c], widths, counts[c])[0]
            for c in chunks
        ]
    )
    if runs is None or whole:
        return resampled, None
    # One factor for all parameters keeps the way in which they make up for each other.
    widening = float(inflation(log_x[:, 1], miss, slopes[0], runs)[3:].max() ** 0.5)
    return theta + widening * (resampled - theta), widening


def best_law(x: Real, y: Real) -> tuple[Real, Real, str]:
    """Return log floor, log A, log B, a and b; the misses of log y; and why there are none."""
    centre, some = np.log(x).mean(axis=0), _sample(y.size)
    log_x = np.log(x) - centre
    if reason := _hopeless(log_x[some]):
        return np.full(5, np.nan), np.zeros(y.size), reason
    theta = _best_fit(log_x[some], np.log(y[some]))
    misses = np.log(y) - log_law(theta, log_x)[0][0]
    theta[:, 1:3] += theta[:, 3:] * centre
    return theta[0], misses, ""


def _sample(count: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(count, min(count, _MOST_POINTS), replace=False))


def fit_surface(x: Real, y: Real, at: Real | None, runs: Labels | None = None) -> SurfaceFit:
    """Fit the law to x of shape (points, 2). Intervals come from a seeded bootstrap.

    The band is given at the data's own points, followed by the point `at` if there is one.
    """
    return fit_with_resamples(x, y, x if at is None else np.vstack([x, at]), runs)[0]


def fit_with_resamples(
    x: Real, y: Real, band_x: Real, runs: Labels | None
) -> tuple[SurfaceFit, Real]:
    """Also return each resample's log floor, log A, log B, a and b. Many points are sampled."""
    unknown = np.full(len(band_x), np.nan)
    fit = SurfaceFit(
        points=y.size,
        exponent=np.full(2, np.nan),
        exponent_low=np.zeros(2),
        exponent_high=np.full(2, np.inf),
        amplitude=np.full(2, np.nan),
        band_x=band_x,
        values=Band(band=unknown, band_low=unknown, band_high=unknown),
    )
    if y.size > _MOST_POINTS:
        some = _sample(y.size)
        x, y, fit = x[some], y[some], fit.replace(points=_MOST_POINTS)
        runs = None if runs is None else np.unique(runs[some], return_inverse=True)[1]
    if reason := _hopeless(np.log(x)):
        return fit.replace(reason=reason), np.zeros((0, 5))
    centre = np.log(x).mean(axis=0)
    log_x, log_y, rng = np.log(x) - centre, np.log(y), np.random.default_rng(0)
    theta = _best_fit(log_x, log_y)
    fitted = log_law(theta, log_x)[0][0]
    miss = log_y - fitted
    scatter = math.sqrt(miss @ miss / (y.size - 5))
    resampled, widening = _resamples(theta, log_x, miss, runs)
    low, high = np.quantile(resampled[:, 3:], [0.025, 0.975], axis=0)
    fit = fit.replace(exponent_low=low, exponent_high=high, scatter=scatter, widening=widening)
    if np.any(high > WIDEST_INTERVAL * low) or low.min() < 1e-3:
        ranges = " and ".join(f"{a:.3g} to {b:.3g}" for a, b in zip(low, high, strict=True))
        return fit.replace(reason=f"the data allow exponents from {ranges}"), np.zeros((0, 5))

    there = np.log(band_x) - centre
    noise = scatter * rng.standard_normal((_RESAMPLES, 1))
    parts = np.array_split(there, 1 + len(there) // 2000)
    ends = [
        np.quantile(log_law(resampled, part)[0] + noise, [0.025, 0.975], axis=0) for part in parts
    ]
    lower, upper = np.exp(np.hstack(ends))
    kept = log_x.sum(axis=1) <= np.quantile(log_x.sum(axis=1), 0.8)
    if not kept.all() and not _hopeless(log_x[kept]):
        predicted = log_law(_best_fit(log_x[kept], log_y[kept]), log_x[~kept])[0]
        fit = fit.replace(held_out_error=np.abs(np.expm1(predicted - log_y[~kept])).max())
    fit = fit.replace(
        identified=True,
        exponent=theta[0, 3:],
        floor=math.exp(theta[0, 0]),
        amplitude=np.exp(theta[0, 1:3] + theta[0, 3:] * centre),
        values=Band(band=np.exp(log_law(theta, there)[0][0]), band_low=lower, band_high=upper),
    )
    resampled[:, 1:3] += resampled[:, 3:] * centre
    return fit, resampled
