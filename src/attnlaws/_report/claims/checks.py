"""Single comparisons of a measurement with what a claim allows."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._report.claims.evidence import Point
from attnlaws._scaling.extrapolation import extrapolate


class Check(NamedTuple):
    """One comparison. It passes if what was measured lies between `low` and `high`."""

    place: str
    measured: float
    error: float  # the standard error of what was measured, or NaN
    low: float = -math.inf
    high: float = math.inf
    predicted: float = math.nan  # unless the claim sets only a limit
    part: str = ""  # which of the claim's parts it tests

    @property
    def study(self) -> str:
        """A place starts with its study's name, which has no comma or semicolon."""
        return re.split("[,;]", self.place)[0]

    @property
    def passes(self) -> bool:
        return self.low <= self.measured <= self.high

    @property
    def strain(self) -> float:
        """How much of its tolerance it uses: over 1 if it fails, and most if it has no result."""
        if math.isnan(self.measured):
            return math.inf
        if not math.isnan(self.predicted):
            return abs(self.measured - self.predicted) / (self.high - self.predicted + 1e-300)
        if math.isinf(self.low):
            return self.measured / (self.high + 1e-300)
        return self.low / max(self.measured, 1e-300)

    @property
    def expected(self) -> str:
        if math.isnan(self.predicted):
            return f"< {self.high:.4g}" if math.isinf(self.low) else f"> {self.low:.4g}"
        return f"{self.predicted:.4g}"

    @property
    def found(self) -> str:
        if math.isnan(self.measured):
            return "no result"
        return f"{self.measured:.4g}" + ("" if math.isnan(self.error) else f" ± {self.error:.2g}")

    @property
    def difference(self) -> str:
        """The miss beside the tolerance, both as a share of the prediction unless that is small."""
        if math.isnan(self.measured):
            return "runs did not converge, or gave no value"
        if math.isnan(self.predicted):
            return "within the limit" if self.passes else "beyond the limit"
        miss, allowed = self.measured - self.predicted, self.high - self.predicted
        side = "high" if miss > 0 else "low"
        if allowed >= abs(self.predicted):
            return f"{abs(miss):.2g} {side}; {allowed:.2g} is allowed"
        scale = abs(self.predicted)
        return f"{abs(miss) / scale:.1%} {side}; {allowed / scale:.1%} is allowed"


class Estimate(NamedTuple):
    """A number with its standard error."""

    value: float
    error: float = math.nan


def jackknife(statistic: Callable[..., Any], *runs: Real) -> Estimate:
    """Return a statistic of some arrays of repeats, with the error from leaving out one at a time."""
    count = min(map(len, runs))
    others = [statistic(*(np.delete(each, i, axis=0) for each in runs)) for i in range(count)]
    return Estimate(float(statistic(*runs)), float(np.std(others) * math.sqrt(count - 1)))


def _around(place: str, measured: Estimate, predicted: float, reach: float) -> Check:
    return Check(place, *measured, predicted - reach, predicted + reach, predicted)


def near(place: str, predicted: float, runs: Any, slack: float) -> Check:
    """Check that a mean lies within three standard errors plus a slack of its prediction."""
    values = np.atleast_1d(runs)
    error = values.std(ddof=1) / math.sqrt(values.size) if values.size > 1 else 0
    measured = Estimate(float(values.mean()), float(error) or math.nan)
    return _around(place, measured, float(predicted), float(3 * np.nan_to_num(error) + slack))


def in_the_limit(family: list[Point], name: str, slack: float) -> Check:
    """Extrapolate measurement over prediction in 1/d, and check it against 1 as `near` does."""
    family = sorted(family, key=lambda point: point.problem["dim"])
    dims, predicted = [point.problem["dim"] for point in family], float(family[-1].theory(name))
    ratios = [point.runs(name) / point.theory(name) for point in family]
    place = f"{family[0].place}; extrapolated from d = {', '.join(map(str, dims))}"
    if not all(np.isfinite(each).all() for each in ratios):
        return near(place, predicted, math.nan, slack * abs(predicted))
    limit = extrapolate(dims, ratios)
    measured = Estimate(limit.value * predicted, limit.error * abs(predicted))
    return _around(place, measured, predicted, 3 * measured.error + slack * abs(predicted))


def below(place: str, measured: Estimate, limit: float, part: str = "") -> Check:
    """Check an upper limit. One that could not be measured leaves the check without a result."""
    measured = Estimate(math.nan) if math.isnan(limit) else measured
    return Check(place, *measured, high=limit, part=part)


def above(place: str, measured: Estimate, limit: float, part: str = "") -> Check:
    """Check a lower limit."""
    return Check(place, *measured, low=limit, part=part)
