"""The spectrum of W Wᵀ/√(pd), for a standard normal d × p matrix W."""

from typing import Any

import numpy as np

from attnlaws._core.arrays import Complex, Real
from attnlaws._rmt.algebraic import Algebraic, roots
from attnlaws._rmt.law import edge_spaced


class Wishart(Algebraic):
    """The Marchenko–Pastur law with p/d = k², whose transform solves ω = 1/g + k²/(k − g)."""

    def __init__(self, rank_ratio: float) -> None:
        self.rank_ratio = rank_ratio
        self.mean = k = rank_ratio**0.5
        self.second_moment = 1 + rank_ratio
        self.bottom, self.top = (1 - k) ** 2 / k, (1 + k) ** 2 / k

    def transform(self, omega: Complex) -> tuple[Complex, Complex]:
        k = self.mean
        linear = omega * k + 1 - k * k
        root = k * np.sqrt(omega - self.bottom) * np.sqrt(omega - self.top)
        plus, minus = linear + root, linear - root
        # Two forms of one root of a quadratic: take the one that does not cancel.
        stable = np.abs(plus) >= np.abs(minus)
        g: Any = np.where(stable, 2 * k, minus) / np.where(stable, plus, 2 * omega)
        return g, g * (g - k) / np.where(root == 0, 1e-300, root)

    def _subordinate(self, x: Real, noise: float) -> Complex:
        k, a = self.mean, noise**2
        found = roots([-(k + x / a), (x * k + 1 - k * k) / a, -k / a])
        # Inside the support G has a negative imaginary part. Outside, x(G) falls at G alone.
        slope = found.real**2 * (a + k * k / ((k - found.real) ** 2 + 1e-100))
        inside = found.imag.any(axis=1, keepdims=True)
        g = found[np.arange(x.size), np.where(inside, found.imag, slope).argmin(axis=1)]
        return x - a * g.real + 1j * a * np.abs(g.imag)

    def _turning(self, noise: float) -> Complex:
        """The edges are the values of x(G) at the real zeros of its derivative, a quartic."""
        k, a = self.mean, noise**2
        return np.roots([a, -2 * a * k, a * k * k + k * k - 1, 2 * k, -k * k]).astype(complex)

    def _edges(self, noise: float) -> tuple[Real, Real]:
        k, a, zeros = self.mean, noise**2, self._turning(noise)
        g = zeros[zeros.imag == 0].real
        return np.sort(a * g + 1 / g + k * k / (k - g)), np.sort(1 / g + k * k / (k - g))

    def _dips(self, noise: float) -> Real:
        k, zeros = self.mean, self._turning(noise)
        g = zeros[zeros.imag > 0]
        return np.asarray((noise**2 * g + 1 / g + k * k / (k - g)).real)

    def angle(self, omega: Complex) -> Real:
        k = self.mean
        g = self.transform(omega)[0]
        below = np.abs(g.imag)
        # The antiderivative of g is ωg − log g + k² log(k − g).
        turns = np.arctan2(below, g.real) + k * k * np.arctan2(below, k - g.real)
        return np.asarray(((omega * g).imag + turns) / np.pi)

    def quantiles(self, mass_above: Real) -> Real:
        """Return the points that have the given fractions of the spectrum above them."""
        x = edge_spaced(self.top, self.bottom, 2049)
        masses = np.append(self.angle(x[:-1].astype(complex)), min(self.rank_ratio, 1))
        return np.interp(mass_above, masses, x, right=0.0)

    def power(self, mass: float) -> float:
        # With x = (top + bottom)/2 + 2 cos θ, x² times the density is 2k·x·sin²θ dθ/π.
        angles = np.linspace(0, np.pi, 2049)
        x = (self.top + self.bottom) / 2 + 2 * np.cos(angles[:-1])
        masses = np.append(self.angle(x.astype(complex)), min(self.rank_ratio, 1))
        theta = np.interp(mass, masses, angles)
        even = (self.top + self.bottom) / 4 * (theta - np.sin(2 * theta) / 2)
        return float(2 * self.mean / np.pi * (even + 2 * np.sin(theta) ** 3 / 3))
