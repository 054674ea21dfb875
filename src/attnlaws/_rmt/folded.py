"""The singular values of S + noise·Z, where Z has independent entries and they fill [0, 2].

With each value s taken as ±s, their law is that of S, freely added to a semicircle.
"""

from functools import cached_property

import numpy as np

from attnlaws._core.arrays import Complex, Real
from attnlaws._rmt.deformed import Deformed, Samples, Tail


class Folded(Deformed):
    """The positive half of such a sum, with twice its mass. `law` is symmetric about 0."""

    sides = 2

    def tail(self, cut: float, shift: float | None = None) -> Tail:
        mass, *moments = (2 * part for part in super().tail(cut, shift))
        return Tail(min(mass, 1), *moments)

    def inner(self, cut: float) -> tuple[float, float]:
        """Return ∫x²dμ and ∫xH dμ below a cut. On the imaginary axis both contours are real."""
        a, start = self.noise**2, self.law.subordinate(cut, self.noise)
        path = self._path(start, 1j * (abs(start) + 2 * self.noise))
        g, slope = self.law.transform(path.nodes)
        x, term = path.nodes + a * g, path.weights * g * (1 + a * slope)
        second, hilbert = 2 * (np.array([x * x, x * g / 2]) @ term).imag / np.pi
        return float(second), float(hilbert)

    def hilbert_above(self, cut: float) -> float:
        """Return ∫H dμ above a cut."""
        path, g, slope = self._upwards(cut)
        return float(-((g * g * (1 + self.noise**2 * slope)) @ path.weights).imag / np.pi)

    def ramp_on(self, atoms: Real, cut: float, shift: float) -> Real:
        """Return uᵀf(S + noise·Z)v for pairs of singular vectors of S. Here f is odd."""
        own = super().ramp_on(atoms, cut, shift)
        return own if cut == -np.inf else own - super().ramp_on(-atoms, cut, shift)

    def _sample(self, omega: Complex) -> Samples:
        x, density, mass, signal = super()._sample(omega)
        return Samples(x, 2 * density, 2 * mass, signal)

    @cached_property
    def intervals(self) -> list[Samples]:
        # An interval around 0 has an odd number of points, so it keeps its middle one.
        kept = [np.array(part)[:, part.x > -1e-6 * self.noise] for part in self._all_intervals()]
        return [Samples(np.abs(part[0]), *part[1:]) for part in kept if part.size]
