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

    @abstractmethod
    def typical_spectrum(self, dim: int) -> Real:
        """Return the d eigenvalues of a typical draw, largest first."""

    @abstractmethod
    def concentration(self, dim: int) -> float:
        """Return Σs⁴/(Σs²)², which is 1/r for r equal modes. The logits are Gaussian if it is small."""

    def is_extensive(self) -> bool:
        """Tell whether a fair share of all modes is about as strong as the top one.

        Any concentration is then just one of several corrections of order 1/d.
        """
        return False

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

    def typical_spectrum(self, dim: int) -> Real:
        return self.spectrum(dim)

    def concentration(self, dim: int) -> float:
        squares = self.spectrum(dim) ** 2
        return float(np.sum((squares / squares.sum()) ** 2))

    def law(self, dim: int) -> Law:
        return Atoms.of(self.spectrum(dim))

    def draw(self, dim: int, rng: np.random.Generator) -> Real:
        basis = np.linalg.qr(rng.standard_normal((dim, dim)))[0]
        return np.asarray((basis * self.spectrum(dim)) @ basis.T)

    def rank_fraction(self, dim: int) -> float:
        return float(np.mean(self.spectrum(dim) > 0))
