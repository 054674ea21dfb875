"""What a student answers for: its penalty, its denoiser f and its way of being trained.

The training half works on torch tensors through their own methods and an `Algebra`, and the theory
half is handed its spectra. So a student imports neither torch nor SciPy.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._rmt.deformed import Deformed
from attnlaws._rmt.law import Law

if TYPE_CHECKING:
    from torch import Tensor

    from attnlaws._rmt.null import Kind


class Denoiser(NamedTuple):
    """The three numbers that fix the learned matrix f(S₀ + δZ)."""

    noise: float  # δ
    shrinkage: float  # ε = penalty/m̂
    gain: float  # η


class Learned(NamedTuple):
    """Order parameters of the learned matrix S."""

    overlap: float  # m
    orthogonal: float  # q − m²/Q₀, kept apart because it can be far smaller than q
    response: float  # m̂Σ
    trace: float  # Tr S/d
    rank: float

    def second_moment(self, power: float) -> float:
        """Return q, given the target's Q₀."""
        return self.orthogonal + self.overlap**2 / power

    def distance(self, power: float, scale: float = 1.0) -> float:
        """Return ‖S − scale·S₀‖²/d."""
        return (self.overlap - scale * power) ** 2 / power + self.orthogonal


class State(NamedTuple):
    """The objective at one S."""

    matrix: "Tensor"
    value: float
    slope: "Tensor"  # Γ, the gradient in S of the objective over d
    scale: float  # the size that Γ has from the penalty and from sampling noise


class Algebra(NamedTuple):
    """The operations that are not methods of a tensor."""

    product: Callable[["Tensor", "Tensor"], "Tensor"]
    eigh: Callable[["Tensor"], tuple["Tensor", "Tensor"]]
    inverse: Callable[["Tensor"], "Tensor"]  # of a positive definite matrix


@dataclass(frozen=True)
class Student(ABC):
    """One form of S, in d dimensions and at the inverse temperature β."""

    dim: int
    width_ratio: float
    beta: float
    #: Whether f sets part of the spectrum to zero, and the rest is positive. Only then are there
    #: recovered modes, scaling regimes and a split of the error.
    low_rank: ClassVar[bool]
    #: c, the number of entries of S that each of its free values fills.
    copies: ClassVar[int] = 2
    #: The spectrum of S₀ + δZ, which f acts on.
    noisy: ClassVar[type[Deformed]] = Deformed

    @property
    def width(self) -> int:
        """The number of columns of the trained variable."""
        return round(self.width_ratio * self.dim)

    def check(self) -> None:  # noqa: B027
        """Raise ValueError for settings that this student does not have."""

    @abstractmethod
    def null(self) -> "Kind":
        """Return the kind of random matrix that a trained S is compared with."""

    # Theory

    @abstractmethod
    def penalty(self, decay: float) -> float:
        """Return the product of the shrinkage ε and m̂."""

    @abstractmethod
    def cost(self, decay: float, learned: Learned, power: float) -> float:
        """Return the penalty's part of the objective over d²."""

    @abstractmethod
    def cut(self, noisy: Deformed, denoiser: Denoiser) -> float:
        """Return the x below which f is zero."""

    @abstractmethod
    def line(self, denoiser: Denoiser) -> tuple[float, float]:
        """Return the slope and the zero of f above its cut."""

    @abstractmethod
    def learn(self, noisy: Deformed, denoiser: Denoiser) -> Learned:
        """Return the order parameters of f(S₀ + δZ)."""

    @abstractmethod
    def exact(self, gain: float) -> Denoiser:
        """Return a denoiser that gives gain·S₀, to rounding."""

    @abstractmethod
    def interpolation(self, law: Law, rank: float, noise: float) -> float:
        """Return the largest ᾱ at which every label is fitted, for a target of this rank over d."""

    @abstractmethod
    def recovery(self, rank: float) -> float:
        """Return the ᾱ above which noise-free labels give S₀ exactly, as λ → 0⁺."""

    # Training

    @abstractmethod
    def start(self, rng: np.random.Generator) -> Real:
        """Return the first value of the trained variable."""

    @abstractmethod
    def matrix(self, variable: "Tensor", algebra: Algebra) -> "Tensor":
        """Return S."""

    @abstractmethod
    def gradient(self, variable: "Tensor", slope: "Tensor", algebra: Algebra) -> "Tensor":
        """Return the objective's gradient in the variable, given Γ."""

    @abstractmethod
    def penalise(self, state: State, decay: float) -> State:
        """Add the penalty to a state of the bare loss. This changes its slope in place."""

    def descend(
        self, variable: "Tensor", bare: State, decay: float, algebra: Algebra
    ) -> tuple[State, "Tensor"]:
        """Return the state with its penalty and the gradient, from the bare loss at this variable."""
        state = self.penalise(bare, decay)
        return state, self.gradient(variable, state.slope, algebra)

    @abstractmethod
    def stationarity(self, state: State, decay: float, algebra: Algebra) -> tuple[float, int]:
        """Return how far one projected gradient step moves βS, and the rank after that step."""

    @abstractmethod
    def preconditioner(
        self, variable: "Tensor", curvature: float, scale: float, algebra: Algebra
    ) -> Callable[["Tensor"], "Tensor"]:
        """Return about the inverse Hessian, if Γ has this scale and dΓ = curvature·dS."""

    @abstractmethod
    def denoise(
        self, field: "Tensor", precision: float, decay: float, algebra: Algebra
    ) -> tuple["Tensor", float]:
        """Return F(field) of message passing at Σ̂ = precision, and its mean slope Σ."""
