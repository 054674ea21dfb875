"""Predicts where a curve goes next, without trusting one shape for all of it.

Each member of an ensemble fits c + A·x^(−p) with weights (x/x_max)^k, and averages over p. Members
count by how well they would have predicted the curve's own end.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from attnlaws._core.arrays import Real
from attnlaws._scaling.binning import Binned, binned
from attnlaws._scaling.results import Forecast

LEAST_POINTS = 4
_RECENCIES = np.array([0.5, 1, 2, 3, 5])
_EXPONENTS = np.geomspace(0.01, 4, 240)
#: A rising curve may be far from any ceiling, and still grow like a power of x.
_GROWING = -_EXPONENTS[_EXPONENTS < 2]
# Neighbours share their errors, so no fit is credited with more independent points than this.
_MOST_EVIDENCE = 10
_BACKTESTS = np.log([1.4, 2, 2.8])
#: The standard deviation of the predicted change in log y, as a share of it. A curve that has
#: stalled can also take up again a share of the pace that it had over the last factor 20 in x.
_DOUBT, _RESUMED, _PAST = 0.25, 0.15, 3.0
_BINS = 240
#: Each place takes a value for every exponent, so only this many are worked on at once.
_AT_ONCE = 4096


class _Members(NamedTuple):
    means: Real  # of log y, with shape (members, places)
    variances: Real


def _members(curve: Binned, at: Real) -> _Members:
    """For each p the law is linear in c and A. A floor below zero is held at zero."""
    t, y = curve.log_x - curve.log_x[-1], np.exp(curve.log_y - curve.log_y[-1])
    weights = curve.counts * np.exp(np.maximum(_RECENCIES[:, None] * t, -600))
    evidence = np.clip(weights.sum(1) ** 2 / (weights**2 / curve.counts).sum(1), 4, _MOST_EVIDENCE)
    rises = curve.log_y[-1] > np.average(curve.log_y, weights=curve.counts)
    exponents = np.append(_EXPONENTS, _GROWING) if rises else _EXPONENTS
    prior = -(np.log(np.abs(exponents) / 0.5) ** 2) / (2 * 0.7**2) - 2.0 * (exponents < 0)
    basis, there = (
        np.exp(np.minimum(-exponents[:, None] * u, 100)) for u in (t, at - curve.log_x[-1])
    )
    means, variances = [], []
    for own, count in zip(weights / y**2, evidence, strict=True):
        own = own / own.sum()
        centred = basis - (basis @ own)[:, None]
        amplitude = centred @ (own * (y - y @ own)) / (centred**2 @ own + 1e-300)
        floor = y @ own - amplitude * (basis @ own)
        amplitude = np.where(floor < 0, basis @ (own * y) / (basis**2 @ own), amplitude)[:, None]
        floor = np.maximum(floor, 0)[:, None]
        belief = prior - count / 2 * np.log((floor + amplitude * basis - y) ** 2 @ own + 1e-20)
        belief = np.exp(belief - belief.max())
        logs = np.log(np.maximum(floor + amplitude * there, 1e-12)) + curve.log_y[-1]
        means.append(belief @ logs / belief.sum())
        variances.append(belief @ (logs - means[-1]) ** 2 / belief.sum())
    return _Members(np.array(means), np.array(variances))


def _ensemble(curve: Binned, weights: Real, at: Real) -> Real:
    """Return the mean and the variance of log y, as two rows."""
    members = _members(curve, at)
    centre = weights @ members.means
    return np.array([centre, weights @ (members.variances + (members.means - centre) ** 2)])


def _backtest(curve: Binned) -> tuple[Real, float]:
    """Return each member's weight, and the ensemble's squared miss for each unit of (log x)²."""
    misses, last = [], curve.log_x[-1]
    for size in set(np.searchsorted(curve.log_x, last - _BACKTESTS + 1e-3)) - {curve.log_x.size}:
        if size >= LEAST_POINTS:
            early = Binned(curve.log_x[:size], curve.log_y[:size], curve.counts[:size], 0.0)
            miss = _members(early, curve.log_x[size:]).means - curve.log_y[size:]
            misses.append(miss / ((last - early.log_x[-1]) * math.sqrt(miss.shape[1])))
    if not misses:
        return np.full(_RECENCIES.size, 1 / _RECENCIES.size), math.nan
    both = np.hstack(misses) / math.sqrt(len(misses))
    weights = 1 / (np.sum(both**2, axis=1) + 1e-12)
    return weights / weights.sum(), float(np.sum((weights @ both / weights.sum()) ** 2))


def _scatter(x: Real, y: Real, curve: Binned, fitted: Real) -> tuple[float, int]:
    """Return the variance of log y about the fit near the end, and its degrees of freedom."""
    first = min(curve.log_x[-1] - math.log(2), curve.log_x[-min(5, curve.log_x.size)])
    late = np.log(x) >= first - 1e-9
    miss = np.log(y[late]) - np.interp(np.log(x[late]), curve.log_x, fitted)
    return float(miss @ miss) / max(miss.size - 2.5, 1), min(x.size - 2, 30)


def forecast(x: Real, y: Real, at: Real) -> Forecast:
    """Return the forecast of one new measurement at each of `at`. Within the data it interpolates."""
    if (distinct := np.unique(x).size) < LEAST_POINTS:
        raise ValueError(f"a forecast needs {LEAST_POINTS} different x, but there are {distinct}")
    if at.size and at.min() < x.min():
        raise ValueError(
            f"a forecast looks ahead, but {at.min():g} lies before the first x, {x.min():g}"
        )
    curve, places = binned(x, y, _BINS), np.log(at)
    (weights, drift), size = _backtest(curve), curve.log_x.size
    both = np.append(curve.log_x, places)
    parts = np.split(both, range(_AT_ONCE, both.size, _AT_ONCE))
    centre, spread = np.hstack([_ensemble(curve, weights, part) for part in parts])
    noise, freedom = _scatter(x, y, curve, centre[:size])
    ahead, change = places - curve.log_x[-1], centre[size:] - centre[size - 1]
    # A curve too short for a backtest is doubted twice as much. Far ahead, a drift levels off.
    untested = (
        (_DOUBT * change) ** 2 * 3 if math.isnan(drift) else drift * np.log1p(np.abs(ahead)) ** 2
    )
    then = max(curve.log_x[-1] - _PAST, curve.log_x[0])
    pace = (centre[size - 1] - np.interp(then, curve.log_x, curve.log_y)) / (curve.log_x[-1] - then)
    doubt = np.maximum(_DOUBT * np.abs(change), _RESUMED * np.abs(pace * ahead))
    variance = noise + spread[size:] + doubt**2 + untested
    steps = np.abs(np.diff(curve.log_y))[
        np.clip(np.searchsorted(curve.log_x, places) - 1, 0, size - 2)
    ]
    inside = ahead < 0
    centre = np.where(inside, np.interp(places, curve.log_x, curve.log_y), centre[size:])
    variance = np.where(inside, 2 * noise + (_DOUBT * steps) ** 2, variance)
    reach = stdtrit(freedom, 0.975) * np.sqrt(variance) + 1e-9
    value, low, high = np.exp(np.clip([centre, centre - reach, centre + reach], -700, 700))
    return Forecast(at=at, forecast=value, forecast_low=low, forecast_high=high)
