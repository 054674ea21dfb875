"""What a spectrum must provide for a semicircle to be added to it."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Complex, Real


class Path(NamedTuple):
    """A quadrature rule for ∫ dω from `start`, through the upper half plane, to beyond a law."""

    start: complex
    nodes: Complex
    weights: Complex


class Law(ABC):
    """A probability law that ends at `top`, with Stieltjes transform g(ω) = E 1/(ω − t).

    Adding a semicircle of radius 2·noise gives the transform G(x) = g(ω), where the subordinate
    point ω solves x = ω + noise²·g(ω) and Im ω ≥ 0.
    """

    top: float
    mean: float
    second_moment: float

    @abstractmethod
    def transform(self, omega: Complex) -> tuple[Complex, Complex]:
        """Return g and its derivative at each point."""

    @abstractmethod
    def subordinate(self, x: float, noise: float) -> complex:
        """Return the subordinate point of a real x."""

    @abstractmethod
    def trace(self, noise: float) -> list[Complex]:
        """Return subordinate points along each interval of the sum's support, edge to edge."""

    @abstractmethod
    def angle(self, omega: Complex) -> Real:
        """Return E arg(ω − t)/π. On the real axis this is the mass to the right of ω."""

    @abstractmethod
    def power(self, mass: float) -> float:
        """Return the part of the second moment that the given top fraction of the law holds."""

    def on_boundary(self, place: float, noise: float) -> complex:
        """Return the subordinate point of an x that rises with `place`, and is within `noise` of it."""
        return self.subordinate(place, noise)

    def ramp_moments(self, cut: float, path: Path, g: Complex) -> Real:
        """Return −Im ∫ (ω − cut)ⁿ g dω/π along the path for n = 0, 1, 2, given g on its nodes."""
        shifted = path.nodes - cut
        term = path.weights * g
        return -np.array([term.sum(), term @ shifted, term @ shifted**2]).imag / np.pi


def edge_spaced(low: float, high: float, points: int) -> Real:
    """Return points that crowd towards both ends, where a density has a square root."""
    return low + (high - low) * (1 - np.cos(np.linspace(0, np.pi, points))) / 2
