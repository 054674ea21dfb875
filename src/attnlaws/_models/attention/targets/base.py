"""What a target answers for."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.settings import Settings
from attnlaws._rmt.algebraic import Algebraic
from attnlaws._rmt.atoms import Atoms
from attnlaws._rmt.law import Law


class Target(Settings, ABC):
    """A law of d × d matrices, named by its `kind`. Its spectrum is that of its singular values."""

    #: Whether each draw is another matrix, from a law that is the same in every basis.
    random: ClassVar[bool] = True
    #: Whether what `draw` gives a tied head is symmetric and positive semidefinite.
    symmetric: ClassVar[bool] = True

    @abstractmethod
    def law(self, dim: int) -> Law:
        """Return the spectrum that the theory of a tied head works with."""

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

    def singular_law(self, dim: int) -> Law:
        """Return the law of ± its singular values, which an untied head's theory works with."""
        return Atoms.of(self.typical_spectrum(dim)).mirrored()

    def draw_untied(self, dim: int, rng: np.random.Generator) -> Real:
        """Return one S₀ for an untied head."""
        return self.draw(dim, rng)

    def prior(self, symmetric: bool) -> Algebraic | None:
        """Return its law if the Bayes limit is known, for a head that is symmetric or not."""
        return None

    def is_extensive(self) -> bool:
        """Tell whether a fair share of all modes is about as strong as the top one."""
        return False

    def least_dim(self, dim: int, rank: int) -> int:
        """Return the least d at which it has the same spectrum as at `dim`, and at least this rank."""
        return dim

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

    def check_tied(self) -> None:
        """Raise ValueError if a tied head cannot have this target."""

    def check_drawable(self, dim: int) -> None:
        """Raise ValueError if only the theory can have it."""


class FixedSpectrum(Target):
    """A given spectrum in random bases. A subclass needs only `spectrum`."""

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

    def draw_untied(self, dim: int, rng: np.random.Generator) -> Real:
        bases, upper = np.linalg.qr(rng.standard_normal((2, dim, dim)))
        # Without these signs the two bases would not be independent.
        signs = np.sign(upper.diagonal(axis1=1, axis2=2)).prod(axis=0)
        return np.asarray((bases[0] * (signs * self.spectrum(dim))) @ bases[1].T)

    def rank_fraction(self, dim: int) -> float:
        return float(np.mean(self.spectrum(dim) > 0))
