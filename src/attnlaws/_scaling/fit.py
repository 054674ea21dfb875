"""Least squares on log y, with a profile-F interval for the exponent."""

import math
from typing import Any

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import fdtri, stdtrit

from attnlaws._arrays import Real
from attnlaws._quantities import Record
from attnlaws._scaling.shapes import SHAPES, Shape

_EXPONENTS = np.geomspace(1e-3, 20, 81)
_LEAST_RANGE = 3.0
_WIDEST_INTERVAL = 3.0


def positive_values(values: Any, name: str) -> Real:
    """Return a list of positive numbers as an array, or say which entry is not one."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from None
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but has shape {array.shape}")
    bad = np.flatnonzero(~(np.isfinite(array) & (array > 0)))
    if bad.size:
        raise ValueError(
            f"{name}[{bad[0]}] is {array[bad[0]]:g}; values must be positive and finite"
        )
    return array


class Profile:
    """The least sum of squares at each exponent, over the constant and the bend."""

    def __init__(self, shape: Shape, log_x: Real, log_y: Real) -> None:
        self.shape, self.log_x, self.log_y = shape, log_x, log_y
        self._bends = shape.bends(log_x)

    def best_bend(self, exponents: Real) -> tuple[Real, Real]:
        """Return the sums of squares and the bends, by zooming in on a grid for all at once."""
        rows = np.arange(exponents.size)
        bends = np.tile(self._bends, (rows.size, 1))
        for _ in range(9 if self._bends.size > 1 else 1):
            miss = self.log_y - self.shape.curve(
                self.log_x, exponents[:, None, None], bends[..., None]
            )
            squares = miss.var(axis=-1) * self.log_x.size
            best = squares.argmin(axis=1)
            found = squares[rows, best], bends[rows, best]
            low, high = (bends[rows, np.clip(best + i, 0, bends.shape[1] - 1)] for i in (-1, 1))
            bends = low[:, None] + (high - low)[:, None] * np.linspace(0, 1, 21)
        return found

    def __call__(self, exponent: float) -> float:
        return float(self.best_bend(np.array([exponent]))[0][0])


def fit_curve(x: Any, y: Any, shape: str) -> Record:
    """Fit one shape. Where the data do not determine the exponent, say why and give no value."""
    if shape not in SHAPES:
        raise ValueError(f"shape is {shape!r}; choose from {', '.join(SHAPES)}")
    x, y = positive_values(x, "x"), positive_values(y, "y")
    if x.size != y.size:
        raise ValueError(f"x has {x.size} values but y has {y.size}")
    record: Record = dict.fromkeys(("exponent", "floor", "amplitude", "scatter"), math.nan)
    record |= {
        "exponent_low": 0.0,
        "exponent_high": math.inf,
        "points": x.size,
        "identified": False,
    }
    family = SHAPES[shape]
    if reason := _hopeless(x, y, family.parameters):
        return record | {"reason": reason}

    centre = float(np.log(x).mean())
    profile = Profile(family, np.log(x) - centre, np.log(y))
    exponent, least, low, high = _search(profile, x.size - family.parameters)
    record |= {"exponent_low": low, "exponent_high": high}
    if high > _WIDEST_INTERVAL * low:
        return record | {"reason": f"the data allow any exponent from {low:.3g} to {high:.3g}"}
    bend = profile.best_bend(np.array([exponent]))[1]
    level = math.exp(np.mean(profile.log_y - family.curve(profile.log_x, np.array(exponent), bend)))
    return record | {
        "identified": True,
        "reason": "",
        "exponent": exponent,
        "floor": level * family.floor(exponent, bend[0]),
        "amplitude": level * math.exp(exponent * centre),
        "scatter": math.sqrt(least / (x.size - family.parameters)),
    }


def _hopeless(x: Real, y: Real, parameters: int) -> str:
    """Return why no fit of this size can give an exponent, or nothing."""
    if (distinct := np.unique(x).size) <= parameters:
        return f"too few points: {distinct} distinct x for {parameters} parameters"
    if x.max() < _LEAST_RANGE * x.min():
        return f"narrow range: x spans a factor {x.max() / x.min():.3g}, under {_LEAST_RANGE:g}"
    log_x, log_y = np.log(x) - np.log(x).mean(), np.log(y) - np.log(y).mean()
    slope = log_x @ log_y / (log_x @ log_x)
    error = math.sqrt(np.sum((log_y - slope * log_x) ** 2) / (x.size - 2) / (log_x @ log_x))
    if abs(slope) <= stdtrit(x.size - 2, 0.975) * error + 1e-12:
        return "the curve is flat within its scatter"
    return "the curve rises" if slope > 0 else ""


def _search(profile: Profile, freedom: int) -> tuple[float, float, float, float]:
    """Return the best exponent, its sum of squares and the ends of the 95% interval."""
    squares = profile.best_bend(_EXPONENTS)[0]
    best = int(squares.argmin())
    bounds = _EXPONENTS[max(best - 1, 0)], _EXPONENTS[min(best + 1, _EXPONENTS.size - 1)]
    found = minimize_scalar(profile, bounds=bounds, options={"xatol": 1e-10})
    exponent, least = float(found.x), float(found.fun)
    limit = least * (1 + fdtri(1, freedom, 0.95) / freedom) + 1e-24
    inside = np.append(_EXPONENTS[squares <= limit], exponent)
    below, above = _EXPONENTS[inside.min() > _EXPONENTS], _EXPONENTS[inside.max() < _EXPONENTS]

    def crossing(first: float, second: float) -> float:
        return float(brentq(lambda p: profile(p) - limit, first, second, xtol=1e-10))

    low = crossing(below[-1], inside.min()) if below.size else 0.0
    high = crossing(inside.max(), above[0]) if above.size else math.inf
    return exponent, least, low, high
