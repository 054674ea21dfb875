"""The spectrum of S + noise·Z, where Z is a GOE matrix that fills [−2, 2]."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from attnlaws._core.arrays import Complex, Real
from attnlaws._core.roots import root_between
from attnlaws._rmt.law import Law, Path


def semicircle_tail(cut: float) -> tuple[float, float, float]:
    """Return ∫ tⁿ dσ over t > cut for n = 0, 1, 2, where σ is the semicircle law on [−2, 2]."""
    theta = math.acos(min(cut, 2) / 2)
    mass = (theta - math.sin(2 * theta) / 2) / math.pi
    first = 4 * math.sin(theta) ** 3 / (3 * math.pi)
    return mass, first, (theta - math.sin(4 * theta) / 4) / math.pi


class Tail(NamedTuple):
    """Integrals over the part of a law on one side of a cut, with r = x − shift and H = Re G."""

    mass: float
    first: float  # ∫ r dμ
    second: float  # ∫ r² dμ
    hilbert: float  # ∫ r H dμ


class Samples(NamedTuple):
    """The law at a rising list of points, such as one interval of the support from edge to edge."""

    x: Real
    density: Real
    mass_above: Real
    signal: Real  # ξ = x − 2·noise²·H, the mean of vᵀSv over the eigenvectors v at x


@dataclass(frozen=True)
class Deformed:
    """The free sum μ of a law and a semicircle of radius 2·noise."""

    law: Law
    noise: float
    _paths: dict[float, tuple[Path, Complex, Complex]] = field(default_factory=dict, compare=False)
    _cuts: dict[float, float] = field(default_factory=dict, compare=False)
    #: How many points of the law stand for one mode of the matrix.
    sides: ClassVar[int] = 1

    def share_above(self, strength: float) -> float:
        """Return the share of the modes of S that are stronger than this."""
        return self.sides * float(self.law.angle(np.array([strength + 0j]))[0])

    def power(self, share: float) -> float:
        """Return the part of ‖S‖²/d that the given top share of its modes holds."""
        return self.sides * self.law.power(share / self.sides)

    def tail(self, cut: float, shift: float | None = None) -> Tail:
        """Integrate over x > cut; `shift` defaults to the cut.

        Since dμ = −Im G dx/π and H dμ = −Im G² dx/(2π), each is the imaginary part of a contour
        integral. In the subordinate variable the integrand is explicit and the contour can leave
        the axis, so neither the edges nor the density are needed.
        """
        if cut > self.law.top + 2 * self.noise:
            return Tail(0.0, 0.0, 0.0, 0.0)
        a = self.noise**2
        path, g, slope = self._upwards(cut)
        w = path.nodes - cut
        r = w + a * g
        term = path.weights * g
        stretched = term * g * (1 + a * slope)
        rest = np.array([slope, g + r * slope, g * (w + r) + r * r * slope]) @ term
        mass, first, second = self.law.ramp_moments(cut, path, g) - a * rest.imag / np.pi
        level, hilbert = -np.array([stretched.sum(), stretched @ r]).imag / (2 * np.pi)
        if mass < 1e-11:  # Rounding is all that is left beyond the top edge.
            return Tail(0.0, 0.0, 0.0, 0.0)
        jump = 0.0 if shift is None else cut - shift
        return Tail(
            float(min(mass, 1)),
            float(max(first + jump * mass, 0)),
            float(max(second + 2 * jump * first + jump**2 * mass, 0)),
            float(max(hilbert + jump * level, 0)),
        )

    def ramp_on(self, atoms: Real, cut: float, shift: float) -> Real:
        """Return vᵀf(S + noise·Z)v for eigenvectors v of S, where f is x − shift above the cut.

        An eigenvector with the eigenvalue t has the local transform 1/(ω − t) in place of G.
        """
        if cut == -np.inf:
            return atoms - shift
        if cut > self.law.top + 2 * self.noise:
            return 0 * atoms
        (path, g, slope), a = self._upwards(cut), self.noise**2
        term = path.weights * (path.nodes + a * g - shift) * (1 + a * slope)
        return np.maximum(-(1 / (path.nodes - atoms[:, None]) @ term).imag / np.pi, 0)

    def _upwards(self, cut: float) -> tuple[Path, Complex, Complex]:
        """Return the path from a cut to beyond the top edge, with g and its derivative on it."""
        if cut not in self._paths:
            start = self.law.subordinate(cut, self.noise)
            path = self._path(start, max(self.law.top, start.real) + self.law.top + 4 * self.noise)
            self._paths[cut] = path, *self.law.transform(path.nodes)
        return self._paths[cut]

    def head(self, cut: float, shift: float) -> Tail:
        """Integrate over x < cut. For a cut near 0 this stays accurate however small the noise."""
        a = self.noise**2
        start = self.law.subordinate(cut, self.noise)
        path = self._path(start, -abs(start.real) - 4 * self.noise)
        g, slope = self.law.transform(path.nodes)
        r = path.nodes + a * g - shift
        term = path.weights * g * (1 + a * slope)
        return Tail(*(np.array([r**0, r, r * r, r * g / 2]) @ term).imag / np.pi)

    def _path(self, start: complex, end: complex) -> Path:
        """Return a half circle to a point outside the support, with its quadrature rule.

        The rule is double-exponential. Its nodes are geometric in the distance from the start,
        as the law may have structure on every scale from a thousandth of the noise upwards.
        """
        chord = end - start
        finest = np.log(max(start.imag, 1e-3 * self.noise) / abs(chord)) - 1.5
        step = 0.24
        tau = np.arange(5, finest - 3.6, -step)
        near, far = np.exp(finest - tau), np.exp(tau - 1.5)
        y = 1j * np.sign(chord.real) * np.exp(tau - near + far)
        weights = step * chord * y * (1 + near + far) / (1 + y) ** 2
        return Path(start, start + chord * y / (1 + y), weights)

    def at(self, x: Real) -> Samples:
        """Return the law at the given points."""
        return self._sample(np.array([self.law.subordinate(point, self.noise) for point in x]))

    def _sample(self, omega: Complex) -> Samples:
        a = self.noise**2
        g = self.law.transform(omega)[0]
        mass = self.law.angle(omega) + a * (g * g).imag / (2 * np.pi)
        u = omega.real
        return Samples(u + a * g.real, omega.imag / (np.pi * a), mass, u - a * g.real)

    def cut(self, mass: float) -> float:
        """Return the point that has the given mass above it."""

        def at(place: float) -> Samples:
            return self._sample(np.array([self.law.on_boundary(place, self.noise)]))

        if mass not in self._cuts:
            low, high = -2.001 * self.noise, self.law.top + 2.001 * self.noise
            place = root_between(
                lambda t: at(t).mass_above[0] - mass, low, high, 1e-13 * self.noise
            )
            self._cuts[mass] = float(at(place).x[0])
        return self._cuts[mass]

    @cached_property
    def intervals(self) -> list[Samples]:
        """The intervals of the support, from left to right."""
        return self._all_intervals()

    def _all_intervals(self) -> list[Samples]:
        traces = self.law.trace(self.noise)
        columns = np.array(self._sample(np.concatenate(traces)))
        ends = np.cumsum([trace.size for trace in traces])[:-1]
        return [Samples(*part) for part in np.split(columns, ends, axis=1)]

    def quantiles(self, mass_above: Real) -> Real:
        """Return the points that have the given fractions of the spectrum above them."""
        x, _, mass, _ = np.concatenate(self.intervals, axis=1)[:, ::-1]
        return np.asarray(np.interp(mass_above, np.maximum.accumulate(mass), x))
