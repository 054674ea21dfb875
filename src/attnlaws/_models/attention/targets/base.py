"""What a target answers for."""

from abc import ABC, abstractmethod

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.settings import Settings
from attnlaws._rmt.atoms import Atoms
from attnlaws._rmt.law import Law


class Target(Settings, ABC):
    """A law of positive semidefinite d × d matrices. Its `kind` names it in a problem."""

    @abstractmethod
    def law(self, dim: int) -> Law:
        """Return the spectrum that the theory works with."""

    @abstractmethod
    def draw(self, dim: int, rng: np.random.Generator) -> Real:
        """Return one S₀."""

    @abstractmethod
    def rank_fraction(self, dim: int) -> float:
        """Return the rank over d."""

    def strengths(self, dim: int) -> Real | None:
        """Return the eigenvalues, largest first, if every draw has the same ones."""
        return None

    def decay_exponent(self) -> float | None:
        """Return γ if the eigenvalues fall as i^(−γ), so that the scaling laws apply."""
        return None

    def memory(self, dim: int) -> float:
        """Return the bytes that drawing takes, beyond a few d × d matrices."""
        return 0.0

    def check(self, dim: int) -> None:
        """Raise ValueError if there is no such target in this dimension."""

    def check_drawable(self, dim: int) -> None:
        """Raise ValueError if only the theory can have it."""


class FixedSpectrum(Target):
    """Given eigenvalues in a random basis. A subclass needs only `spectrum`."""

    @abstractmethod
    def spectrum(self, dim: int) -> Real:
        """Return the d eigenvalues, largest first."""

    def strengths(self, dim: int) -> Real:
        return self.spectrum(dim)

    def law(self, dim: int) -> Law:
        return Atoms(self.spectrum(dim))

    def draw(self, dim: int, rng: np.random.Generator) -> Real:
        basis = np.linalg.qr(rng.standard_normal((dim, dim)))[0]
        return np.asarray((basis * self.spectrum(dim)) @ basis.T)

    def rank_fraction(self, dim: int) -> float:
        return float(np.mean(self.spectrum(dim) > 0))
