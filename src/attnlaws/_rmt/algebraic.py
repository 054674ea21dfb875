"""Laws whose sum with a semicircle solves a polynomial equation."""

from abc import abstractmethod
from functools import cache

import numpy as np

from attnlaws._core.arrays import Complex, Real
from attnlaws._rmt.law import Law, edge_spaced

_POINTS_PER_INTERVAL = 257
_legendre = cache(np.polynomial.legendre.leggauss)


class Algebraic(Law):
    """A law whose edges and subordinate points are roots, found for many points at once."""

    @abstractmethod
    def _subordinate(self, x: Real, noise: float) -> Complex:
        """Return the subordinate point of each x."""

    @abstractmethod
    def _edges(self, noise: float) -> tuple[Real, Real]:
        """Return the rising edges of the sum's support, and their subordinate points."""

    @abstractmethod
    def _dips(self, noise: float) -> Real:
        """Return the real parts of the edges that have become complex."""

    def subordinate(self, x: float, noise: float) -> complex:
        return complex(self._subordinate(np.array([x]), noise)[0])

    def trace(self, noise: float) -> list[Complex]:
        traces: list[Complex] = []
        edges, omega = self._edges(noise)
        for (low, high), ends in zip(edges.reshape(-1, 2), omega.reshape(-1, 2), strict=True):
            inner = self._subordinate(edge_spaced(low, high, _POINTS_PER_INTERVAL)[1:-1], noise)
            traces.append(np.concatenate([ends[:1], inner, ends[1:]]))
        return traces

    def fisher(self, noise: float, points: int = 32) -> float:
        """Return 4∫H²dμ = (4π²/3)∫ρ³dx for the sum, by Gauss–Legendre quadrature in an angle.

        Where a gap has just closed the density has a sharp dip, so the support is cut there too.
        """
        edges, dips = self._edges(noise)[0], self._dips(noise)
        dips = dips[np.searchsorted(edges, dips) % 2 == 1]
        low, high = np.sort(np.concatenate([edges, dips, dips])).reshape(-1, 2).T[..., None]
        nodes, weights = _legendre(points)
        angles = (nodes + 1) * np.pi / 2
        x = low + (high - low) * (1 - np.cos(angles)) / 2
        heights = self._subordinate(x.ravel(), noise).imag.reshape(x.shape) / noise**2
        return float(np.sum(heights**3 * (high - low) * np.sin(angles) * weights) / 3)


def roots(coefficients: list[Complex | Real | float]) -> Complex:
    """Return the roots of zⁿ + c₁zⁿ⁻¹ + … + cₙ, in a row for each set of coefficients."""
    rows = np.stack(np.broadcast_arrays(*coefficients), axis=1)
    companion = np.tile(np.eye(len(coefficients), k=-1, dtype=rows.dtype), (len(rows), 1, 1))
    companion[:, 0] = -rows
    return np.linalg.eigvals(companion).astype(complex)
