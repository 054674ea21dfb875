"""Least squares on log y for one shape, profiled over everything but the exponent."""

import math
from functools import cached_property

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import fdtri

from attnlaws._core.arrays import Real
from attnlaws._scaling.binning import Binned, binned
from attnlaws._scaling.shapes import Shape

_EXPONENTS = np.geomspace(1e-3, 20, 81)
_CHUNK_VALUES, _LONG, _BINS = 2**21, 400, 200


class Profile:
    """One shape's fit to one curve. A long one is fitted through the means of narrow bins."""

    def __init__(self, shape: Shape, x: Real, y: Real) -> None:
        curve = binned(x, y, _BINS) if x.size > _LONG else Binned(np.log(x), np.log(y), x**0, 0.0)
        self.shape, self.centre = shape, float(shape.origin(np.log(x)))
        self.log_x, self.log_y = curve.log_x - self.centre, curve.log_y
        self.counts, self.within, self.points = curve.counts, curve.within, x.size
        self.freedom = x.size - shape.parameters
        self._bends = shape.bends(self.log_x)
        #: The factor on the exponent's variance. Set it before asking for an interval.
        self.inflation = 1.0

    def _total(self, values: Real) -> Real:
        return np.asarray(np.sum(values * self.counts, axis=-1, keepdims=True))

    def linear(self, exponents: Real, bends: Real, at: Real) -> tuple[Real, Real, Real]:
        """Solve the linear part for each exponent (a row) and bend (a column).

        Return the sums of squares and, along a further axis for the scaled log x in `at`, the
        fitted log y and its leverage.
        """
        if exponents.size > 1 and bends.size * self.log_x.size > _CHUNK_VALUES:
            parts = [self.linear(exponents[[i]], bends[[i]], at) for i in range(exponents.size)]
            squares, fitted, leverage = map(np.concatenate, zip(*parts, strict=True))
            return squares, fitted, leverage
        p, b = exponents[:, None, None], bends[..., None]
        miss = self.log_y - self.shape.offset(self.log_x, p, b)
        level = self._total(miss) / self.points
        miss -= level
        fitted = level + self.shape.offset(at, p, b)
        leverage = np.full(fitted.shape, 1 / self.points)
        if self.shape.column:
            column = self.shape.column(self.log_x, b)
            mean = self._total(column) / self.points
            column, there = column - mean, self.shape.column(at, b) - mean
            size = self._total(column**2)
            slope = self._total(column * miss) / size
            miss, fitted, leverage = (
                miss - slope * column,
                fitted + slope * there,
                leverage + there**2 / size,
            )
        return self._total(miss**2)[..., 0] + self.within, fitted, leverage

    def _best_bends(self, exponents: Real) -> tuple[Real, Real]:
        """Return the least sums of squares and their bends, by zooming in on a grid."""
        rows = np.arange(exponents.size)
        bends = np.tile(self._bends, (rows.size, 1))
        for _ in range(9 if self._bends.size > 1 else 1):
            squares = self.linear(exponents, bends, np.zeros(0))[0]
            best = squares.argmin(axis=1)
            found = squares[rows, best], bends[rows, best]
            low, high = (bends[rows, np.clip(best + i, 0, bends.shape[1] - 1)] for i in (-1, 1))
            bends = low[:, None] + (high - low)[:, None] * np.linspace(0, 1, 21)
        return found

    def _squares(self, exponent: float) -> float:
        return float(self._best_bends(np.array([exponent]))[0][0])

    @cached_property
    def _scan(self) -> Real:
        return self._best_bends(_EXPONENTS)[0]

    @cached_property
    def best(self) -> tuple[float, float, float]:
        """The best exponent, its bend and its sum of squares."""
        index = int(self._scan.argmin())
        bounds = _EXPONENTS[max(index - 1, 0)], _EXPONENTS[min(index + 1, _EXPONENTS.size - 1)]
        exponent = minimize_scalar(self._squares, bounds=bounds, options={"xatol": 1e-10}).x
        squares, bends = self._best_bends(np.array([exponent]))
        return float(exponent), float(bends[0]), float(squares[0])

    @property
    def _limit(self) -> float:
        allowed = self.inflation * fdtri(1, self.freedom, 0.95) / self.freedom
        return float(self.best[2] * (1 + allowed) + 1e-24)

    @cached_property
    def interval(self) -> tuple[float, float]:
        """The exponents that an F test at 5% does not reject; an open end is 0 or infinity."""
        limit = self._limit
        inside = np.append(_EXPONENTS[self._scan <= limit], self.best[0])
        below, above = _EXPONENTS[inside.min() > _EXPONENTS], _EXPONENTS[inside.max() < _EXPONENTS]

        def crossing(first: float, second: float) -> float:
            return float(brentq(lambda p: self._squares(p) - limit, first, second, xtol=1e-10))

        low = crossing(below[-1], inside.min()) if below.size else 0.0
        return low, crossing(inside.max(), above[0]) if above.size else math.inf

    def log_fit(self, log_x: Real) -> Real:
        """Return the best fit's log y at unscaled log x."""
        exponent, bend, _ = self.best
        return self.linear(np.array([exponent]), np.array([[bend]]), log_x - self.centre)[1][0, 0]

    def jacobian(self, log_x: Real) -> Real:
        """Return how the fit at unscaled log x moves with each parameter, the exponent first."""
        (exponent, bend, _), t = self.best, log_x - self.centre

        def curve(p: float, b: float) -> Real:
            return self.shape.offset(t, np.array(p), np.array(b))

        columns = [curve(exponent + 1e-5, bend) - curve(exponent - 1e-5, bend), t**0]
        if self.shape.column:
            columns += [self.shape.column(t, np.array(bend)), (t < bend) * 1.0]
        elif self._bends.size > 1:
            # Far out, a bend changes nothing; but the data could still ask for one.
            near = float(np.clip(bend, -12, 12))
            columns.append(curve(exponent, near + 1e-3) - curve(exponent, near - 1e-3))
        return np.transpose([column / (np.linalg.norm(column) or 1) for column in columns])

    def log_band(self, log_x: Real) -> tuple[Real, Real]:
        """Return the 95% prediction band: the new values that the same F test would accept."""
        low, high = np.clip(self.interval, *_EXPONENTS[[0, -1]])
        exponents = np.append(np.geomspace(low, high, 33), self.best[0])
        offsets = np.geomspace(1e-4, 90, 60)
        bends = self._best_bends(exponents)[1][:, None] + np.concatenate([[0], offsets, -offsets])
        squares, fitted, leverage = self.linear(
            exponents, bends.clip(*self._bends[[0, -1]]), log_x - self.centre
        )
        inside = squares <= self._limit
        reach = np.sqrt(
            (self._limit - squares[inside])[:, None] * (1 / self.inflation + leverage[inside])
        )
        return (fitted[inside] - reach).min(axis=0), (fitted[inside] + reach).max(axis=0)
