"""Two ways in which a log's first rows bend a law: a warm-up, and a count from zero."""

from typing import Annotated

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.results import Quantity, Result
from attnlaws._scaling.binning import binned
from attnlaws._scaling.fit import LEAST_RANGE, fit_curve, hopeless
from attnlaws._scaling.profile import Profile
from attnlaws._scaling.results import CurveFit
from attnlaws._scaling.schedules.points import scatter
from attnlaws._scaling.shapes import SHAPES

_LEAST_POINTS, _BINS = 20, 200
#: A relative miss below this is of no account, however exact the data.
_HARMLESS = 0.004


class LateStart(Result):
    """The fit without the first rows."""

    holds_from: Annotated[float, Quantity("x from which the shape describes the curve")]
    exponent_from_there: Annotated[float, Quantity("exponent of the rows from there on")]


class CountFromOne(Result):
    """The fit if x counts from 1."""

    exponent_from_one: Annotated[float, Quantity("exponent if 1 is added to x")]
    exponent_from_one_low: Annotated[float, Quantity("lower end of its 95% interval")]
    exponent_from_one_high: Annotated[float, Quantity("upper end of its 95% interval")]


def _exponent(fit: CurveFit, shape: str) -> str:
    interval = f"95% interval {fit.exponent_low:.3g} to {fit.exponent_high:.3g}"
    floor = f", floor {fit.floor:.4g}" if shape == "power_law" else ""
    return f"p = {fit.exponent:.4g} ({interval}){floor}"


def _start(x: Real, y: Real, shape: str) -> float | None:
    """Return the least x from which the shape misses no stretch, if that is not the first."""
    curve = binned(x, y, _BINS)
    places, values = np.exp(curve.log_x), np.exp(curve.log_y)
    noise = scatter(np.log(y[np.argsort(x, kind="stable")]))
    allowed = np.hypot(4 * noise / np.sqrt(curve.counts), _HARMLESS)

    def holds(first: int) -> bool:
        if hopeless(places[first:], values[first:], SHAPES[shape]):
            return False
        law = Profile(SHAPES[shape], places[first:], values[first:])
        misses = np.abs(law.log_fit(curve.log_x[first:]) - curve.log_y[first:]) > allowed[first:]
        return not misses[:3].any() and misses.mean() <= 0.05

    low = 0
    high = min(int(np.searchsorted(places, places[-1] / LEAST_RANGE / 1.1)) - 1, places.size - 10)
    if high < 1 or holds(low) or not holds(high):
        return None
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return float(x[np.log(x) > curve.log_x[high - 1 : high + 1].mean()].min())


def late_start(
    x: Real, y: Real, fit: CurveFit, shape: str, name: str
) -> tuple[LateStart | None, str]:
    """Say where the law starts to hold, if a long curve's first rows do not follow it."""
    if not fit.scatter > _HARMLESS or np.unique(x).size < max(_LEAST_POINTS, x.size / 2):
        return None, ""
    if (start := _start(x, y, shape)) is None:
        return None, ""
    later = fit_curve(x[x >= start], y[x >= start], shape)
    if not later.identified or abs(later.exponent / fit.exponent - 1) < 0.02:
        return None, ""
    words = (
        f"The first rows do not follow the law. It holds from about x = {start:.6g}, and there "
        f"{_exponent(later, shape)}. To fit only those rows, add --where '{name}>={start:.6g}'."
    )
    return LateStart(holds_from=start, exponent_from_there=later.exponent), words


def count_from_one(
    x: Real, y: Real, at_zero: Real, fit: CurveFit, shape: str, name: str
) -> tuple[CountFromOne | None, str]:
    """Give the other reading of an x that counts 0, 1, 2, …; `at_zero` has the y of its zeros."""
    at_zero = at_zero[at_zero > 0]
    if not at_zero.size or np.unique(x)[:3].tolist() != [1, 2, 3]:
        return None, ""
    other = fit_curve(np.append(x + 1, np.ones(at_zero.size)), np.append(y, at_zero), shape)
    words = (
        f"Note: {name} counts from 0, which is ambiguous. The fit above takes 0 for the untrained "
        "model. If it numbers the first logged row or epoch, as in W&B, Keras and Lightning, it "
        "should be counted from 1"
    )
    if not other.identified:
        return None, f"{words}; but then {other.reason}."
    better = "better" if not other.scatter >= fit.scatter else "worse"
    found = CountFromOne(
        exponent_from_one=other.exponent,
        exponent_from_one_low=other.exponent_low,
        exponent_from_one_high=other.exponent_high,
    )
    return found, f"{words}, and then {_exponent(other, shape)}. That fits {better}."
