"""The spectrum that words with the eigenvalues k give to a covariance of N sequences in d dimensions.

With m(y) = Σ k/(y − k), the map z(y) = y(d + m)(1 + m/N) says it all. Where it rises, it takes a
mode y to its outlier. Its inverse at a complex z gives the bulk.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.roots import falling_root
from attnlaws._models.pooling.results import DENSITY_POINTS

#: The bulk is followed down to this share of its top edge.
_LOWEST = 1e-6


@dataclass(frozen=True)
class Noise:
    """Eigenvalues with their counts. With infinitely many `samples`, this is the population."""

    values: Real
    counts: Real
    dim: int
    samples: float

    def _map(self, y: Any) -> tuple[Any, Any, Any, Any]:
        """Return z, m, and the derivatives in y of y(d + m) and of z."""
        ratios = self.values / (np.asarray(y)[..., None] - self.values)
        m, squares = ratios @ self.counts, (ratios * ratios) @ self.counts
        spread, rise = 1 + m / self.samples, self.dim - squares
        slope = rise * spread - (self.dim + m) * (m + squares) / self.samples
        return y * (self.dim + m) * spread, m, rise, slope

    def outliers(self, y: Any) -> tuple[Real, Real]:
        """Return each mode's eigenvalue, and the share of its eigenvector that lies along the mode.

        That share is 0 for a mode that stays in the bulk.
        """
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            z, m, rise, slope = self._map(y)
            spread = 1 + m / self.samples
            detached = (rise > 0) & (slope > 0) & (spread > 0) & (z > 0)
            return z, np.where(detached, slope / (self.dim * spread), 0.0)

    @cached_property
    def critical(self) -> float:
        """The y above which a mode leaves the top of the bulk."""
        top = self.values.max()
        return top * (1 + falling_root(lambda t: -self._map(top * (1 + t))[3], 1.0, 1e-12))

    @property
    def edge(self) -> float:
        """The top of the bulk."""
        return float(self._map(self.critical)[0])

    def curve(self) -> tuple[Real, Real, Real]:
        """Return x up to the edge, the density there, and how many eigenvalues lie above each x."""
        # Even in log x for the many small eigenvalues, and closer and closer towards the edge.
        towards_edge = np.sin(np.linspace(0, np.pi / 2, DENSITY_POINTS - 248))
        shares = np.union1d(np.geomspace(_LOWEST, 1, 250), towards_edge)
        x = self.edge * shares[1:-1]
        y = self._inverse(x)
        m, dim, samples = self._map(y)[1], self.dim, self.samples
        # The imaginary part of log det(z − S), which has a closed form in y.
        turns = np.abs(np.angle(1 - self.values / y[:, None])) @ self.counts - 2 * np.abs(m.imag)
        turns += dim * np.abs(np.angle(1 + m / dim)) + samples * np.abs(np.angle(1 + m / samples))
        density = np.abs(m.imag) / (np.pi * dim)
        density = np.where(density > 1e-7, density / x, 0)
        above = np.minimum.accumulate(np.maximum(turns / np.pi, 0))
        return np.append(x, self.edge), np.append(density, 0), np.append(above, 0)

    def _inverse(self, x: Real) -> Any:
        """Follow y down from far above the real axis, by Newton's method."""
        heights = [*np.geomspace(4 * self.edge, 1e-4 * x, 28), *np.outer([1e-6, 1e-8, 1e-10], x)]
        y = (x + 1j * heights[0]) / self.dim
        for height in heights:
            for _ in range(2):
                z, _, _, slope = self._map(y)
                y = y + (x + 1j * height - z) / slope
                y = y.real + 1j * np.abs(y.imag)
        return y
