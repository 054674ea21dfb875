"""The free product of two Marchenko–Pastur laws of mean 1, and the outliers of its spikes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from attnlaws._core.arrays import Complex, Real
from attnlaws._rmt.law import edge_spaced


@dataclass(frozen=True)
class ProductLaw:
    """MP_δ ⊠ MP_γ, for positive ratios δ = `first` and γ = `second`; `spike` allows γ = 0 too.

    Its Stieltjes transform is s(z) = −(1 + t)/z, where z = (1 + t)(1 + δt)(1 + γt)/t.
    """

    first: float
    second: float

    @property
    def _coefficients(self) -> tuple[float, float]:
        """A = δ + γ + δγ and B = δγ."""
        both = self.first * self.second
        return self.first + self.second + both, both

    @cached_property
    def _turning_points(self) -> Real:
        """The three real roots of ℓ³ − Aℓ − 2B, rising. There z(1/ℓ) turns, and so has its edges."""
        a, b = self._coefficients
        third = np.arccos(min(b * (3 / a) ** 1.5, 1)) / 3
        return np.sort(2 * np.sqrt(a / 3) * np.cos(third + 2 * np.pi / 3 * np.arange(3)))

    @property
    def critical_strength(self) -> float:
        """ℓ_c: a stronger spike leaves the bulk."""
        return float(self._turning_points[-1])

    def _position(self, strength: float) -> float:
        return (1 + strength) * (1 + self.first / strength) * (1 + self.second / strength)

    @property
    def edges(self) -> tuple[float, float]:
        """The ends of the continuous part."""
        low = max(self._position(float(self._turning_points[0])), 0.0)
        return low, self._position(self.critical_strength)

    @property
    def atom(self) -> float:
        """The mass at zero."""
        return 1 - 1 / max(1, self.first, self.second)

    def spike(self, strength: float) -> tuple[float, float]:
        """Return a spike's eigenvalue and squared overlap: the right edge and 0 if it is too weak."""
        if strength <= self.critical_strength:
            return self.edges[1], 0.0
        a, b = self._coefficients
        overlap = (strength**3 - a * strength - 2 * b) / (strength**2 * (strength + self.second))
        return self._position(strength), overlap

    def _roots(self, z: Real | Complex) -> Complex:
        """Solve for 1/t, whose cubic stays monic however small δγ is."""
        a, b = self._coefficients
        companion = np.zeros((z.size, 3, 3), z.dtype)
        companion[:, 0] = np.array([0, -a, -b])
        companion[:, 0, 0] = z - 1 - self.first - self.second
        companion[:, 1, 0] = companion[:, 2, 1] = 1
        return 1 / np.linalg.eigvals(companion).astype(complex)

    def stieltjes(self, z: complex) -> complex:
        """Return ∫dF(x)/(x − z) for Im z > 0. The sign of Im t alone does not single out the root."""
        t = self._roots(np.array([z], complex))[0]
        turns = np.angle([1 + t, 1 + self.first * t, 1 + self.second * t]).sum(axis=0) - np.angle(t)
        return complex(
            -(1 + t[np.where(t.imag < 0, np.abs(turns - np.angle(z)), np.inf).argmin()]) / z
        )

    def curve(self, points: int) -> tuple[Real, Real, Real]:
        """Return x from edge to edge, the density there, and the mass above each x."""
        low, high = self.edges
        # Spacing by singular value follows the density where it diverges at a hard edge.
        x = edge_spaced(low**0.5, high**0.5, points) ** 2
        roots = self._roots(x[1:-1])
        t = roots[np.arange(points - 2), roots.imag.argmin(axis=1)]
        t = t.real - 1j * np.abs(t.imag)
        # The antiderivative of −s in z is 2t − log t + Σ (1 − 1/c)·log(1 + ct), over c = δ, γ.
        turns = sum((1 - 1 / c) * -np.abs(np.angle(1 + c * t)) for c in (self.first, self.second))
        mass = (2 * t.imag + np.abs(np.angle(t)) + turns) / np.pi
        density = np.pad(np.abs(t.imag) / (np.pi * x[1:-1]), 1)
        return x, density, np.concatenate([[1 - self.atom], mass, [0]])

    def quantiles(self, mass_above: Real) -> Real:
        """Return the points that have the given fractions of the spectrum above them."""
        x, _, mass = self.curve(1025)
        return np.interp(mass_above, mass[::-1], x[::-1], right=0.0)
