"""The learning rate of one run, as a function of its steps."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.integrate import cumulative_trapezoid

from attnlaws._core.arrays import Real

_MOST_KNOTS, _GRID = 4000, 1000
#: A rate within this share of another counts as the same.
SAME_RATE = 0.02


class Rates:
    """Rates that are linear between knots, from x = 0 on. After the last knot, nothing is learnt."""

    def __init__(self, x: Real, rates: Real) -> None:
        """Two knots at one x make a jump. Before the first, a rising rate is taken to start at 0."""
        order = np.argsort(x, kind="stable")
        x, rates = x[order], rates[order]
        #: The first x at which the rate was given.
        self.known_from = float(x[0])
        if x[0] > 0:
            rising = rates.size > 1 and rates[1] > (1 + SAME_RATE) * rates[0]
            x, rates = np.append(0, x), np.append(0 if rising else rates[0], rates)
        if x.size > _MOST_KNOTS:
            even = np.linspace(0, x[-1], _MOST_KNOTS // 2)
            knots = np.union1d(even, x[np.geomspace(1, x.size, _MOST_KNOTS // 4).astype(int) - 1])
            x, rates = knots, np.interp(knots, x, rates)
        self.x, self.rates = x, rates
        self.end, self.peak, self.last = float(x[-1]), float(rates.max()), float(rates[-1])

    def __call__(self, x: Real | float) -> Real:
        return np.asarray(np.interp(x, self.x, self.rates))

    @cached_property
    def warm_up(self) -> float:
        """The x at which the rate first comes close to its peak."""
        return float(self.x[np.argmax(self.rates >= (1 - SAME_RATE) * self.peak)])

    @cached_property
    def decay_start(self) -> float:
        """The last x at which the rate is at its peak."""
        return float(self.x[self.rates >= (1 - 1e-4) * self.peak][-1])

    @cached_property
    def fine(self) -> tuple[Real, Real, Real]:
        """Close knots, the rates there, and the sums of the rates so far."""
        grid = np.setdiff1d(np.linspace(0, self.end, _GRID), self.x)
        x, rates = np.append(self.x, grid), np.append(self.rates, self(grid))
        order = np.argsort(x, kind="stable")
        return x[order], rates[order], cumulative_trapezoid(rates[order], x[order], initial=0)

    def progress(self, x: Real | float) -> Real:
        """Return the sum of the rates up to x."""
        return np.asarray(np.interp(x, self.fine[0], self.fine[2]))

    def until(self, end: float) -> Self:
        """Return the first part."""
        kept = self.x < end
        return self._of(np.append(self.x[kept], end), np.append(self.rates[kept], self(end)))

    def then(self, x: Real, rates: Real) -> Self:
        """Go on with those of some knots that lie beyond the end."""
        later = x > self.end
        return self._of(np.append(self.x, x[later]), np.append(self.rates, rates[later]))

    def stopped(self) -> Self:
        """Return the same rates, with a drop to zero at their end."""
        return self._of(np.append(self.x, self.end), np.append(self.rates, 0))

    def _of(self, x: Real, rates: Real) -> Self:
        found = type(self)(x, rates)
        found.known_from = self.known_from
        return found

    def agrees_until(self, other: "Rates") -> float:
        """Return the x up to which both have the same rates, where both are known."""
        start, end = max(self.known_from, other.known_from), min(self.end, other.end)
        if start > end:  # The other only says how these go on.
            return end
        # Logs and plans differ by a step in the warm-up, and by rounding after it.
        start = max(start, min(1.5 * max(self.warm_up, other.warm_up), (start + end) / 2))
        x = np.linspace(min(start, end), end, _GRID // 4)
        apart = np.abs(self(x) - other(x)) > 2.5 * SAME_RATE * self.peak
        lasting = np.flatnonzero(apart[:-1] & apart[1:])
        return end if not lasting.size else float(x[lasting[0]]) if lasting[0] else 0.0
