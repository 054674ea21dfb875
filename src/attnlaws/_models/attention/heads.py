"""Whether queries and keys share their weights, which makes S symmetric."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.students import STUDENTS, UNTIED_STUDENTS
from attnlaws._models.attention.students.base import Student
from attnlaws._models.attention.targets.base import Target
from attnlaws._rmt.atoms import Atoms
from attnlaws._rmt.law import Law


class Decomposition(NamedTuple):
    """A matrix as Σ values_i·left_i·right_iᵀ, with the largest value first."""

    values: Real
    left: Real
    right: Real


class Head(ABC):
    """What differs between the two kinds of head, apart from their students."""

    #: By the value of `parametrization`.
    students: dict[str, type[Student]]
    #: Whether h_ab = h_ba. A self logit then has twice the variance of the others.
    symmetric: bool

    @abstractmethod
    def check(self, target: Target) -> None:
        """Raise ValueError if this head cannot have the target."""

    @abstractmethod
    def law(self, target: Target, dim: int) -> Law:
        """Return the law that the theory adds a semicircle to."""

    @abstractmethod
    def law_of(self, spectrum: Atoms) -> Atoms:
        """Return the same for a listed spectrum."""

    @abstractmethod
    def draw(self, target: Target, dim: int, rng: np.random.Generator) -> Real:
        """Return one S₀."""

    @abstractmethod
    def label_noise(self, normal: Real, noise: float) -> Real:
        """Turn standard normal T × T matrices into noise on the logits."""

    @abstractmethod
    def doubled(self, gradient: Any) -> Any:
        """Return twice the part of an array or tensor along which S can move."""

    @abstractmethod
    def decompose(self, matrix: Real) -> Decomposition:
        """Return the modes of a matrix."""


class Tied(Head):
    """S is symmetric, and its spectrum is that of its eigenvalues."""

    students, symmetric = STUDENTS, True

    def check(self, target: Target) -> None:
        target.check_tied()

    def law(self, target: Target, dim: int) -> Law:
        return target.law(dim)

    def law_of(self, spectrum: Atoms) -> Atoms:
        return spectrum

    def draw(self, target: Target, dim: int, rng: np.random.Generator) -> Real:
        return target.draw(dim, rng)

    def label_noise(self, normal: Real, noise: float) -> Real:
        return np.asarray((normal + normal.swapaxes(1, 2)) * (noise**0.5 / 2))

    def doubled(self, gradient: Any) -> Any:
        return gradient + gradient.T

    def decompose(self, matrix: Real) -> Decomposition:
        values, vectors = (x[..., ::-1] for x in np.linalg.eigh(matrix))
        return Decomposition(values, vectors, vectors)


class Untied(Head):
    """S is any matrix, and its spectrum is that of its singular values."""

    students, symmetric = UNTIED_STUDENTS, False

    def check(self, target: Target) -> None:
        """Any target will do."""

    def law(self, target: Target, dim: int) -> Law:
        return target.singular_law(dim)

    def law_of(self, spectrum: Atoms) -> Atoms:
        return spectrum.mirrored()

    def draw(self, target: Target, dim: int, rng: np.random.Generator) -> Real:
        return target.draw_untied(dim, rng)

    def label_noise(self, normal: Real, noise: float) -> Real:
        return np.asarray(normal * (noise / 2) ** 0.5)

    def doubled(self, gradient: Any) -> Any:
        return 2 * gradient

    def decompose(self, matrix: Real) -> Decomposition:
        left, values, right = np.linalg.svd(matrix)
        return Decomposition(values, left, right.T)


#: By the value of `head`.
HEADS: dict[str, Head] = {"tied": Tied(), "untied": Untied()}
