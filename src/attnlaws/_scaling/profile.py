"""Least squares on log y for one shape, profiled over everything but the exponent."""

import math
from functools import cached_property

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import fdtri

from attnlaws._core.arrays import Real
from attnlaws._scaling.shapes import Shape

_EXPONENTS = np.geomspace(1e-3, 20, 81)
_CHUNK_VALUES = 2**21


class Profile:
    """One shape's fit to one curve."""

    def __init__(self, shape: Shape, x: Real, y: Real) -> None:
        self.shape, self.centre = shape, float(np.log(x).mean())
        self.log_x, self.log_y = np.log(x) - self.centre, np.log(y)
        self.freedom = x.size - shape.parameters
        self._bends = shape.bends(self.log_x)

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
        level = miss.mean(axis=-1, keepdims=True)
        miss -= level
        fitted = level + self.shape.offset(at, p, b)
        leverage = np.full(fitted.shape, 1 / self.log_x.size)
        if self.shape.column:
            column = self.shape.column(self.log_x, b)
            mean = column.mean(axis=-1, keepdims=True)
            column, there = column - mean, self.shape.column(at, b) - mean
            size = np.sum(column**2, axis=-1, keepdims=True)
            slope = np.sum(column * miss, axis=-1, keepdims=True) / size
            miss, fitted, leverage = (
                miss - slope * column,
                fitted + slope * there,
                leverage + there**2 / size,
            )
        return np.sum(miss**2, axis=-1), fitted, leverage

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
        return float(self.best[2] * (1 + fdtri(1, self.freedom, 0.95) / self.freedom) + 1e-24)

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
        reach = np.sqrt((self._limit - squares[inside])[:, None] * (1 + leverage[inside]))
        return (fitted[inside] - reach).min(axis=0), (fitted[inside] + reach).max(axis=0)
