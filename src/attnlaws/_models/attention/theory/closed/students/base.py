"""A student in the theory: its penalty, and the function f that it applies to a noisy spectrum."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from attnlaws._models.attention.students.base import Student
from attnlaws._rmt.deformed import Deformed
from attnlaws._rmt.law import Law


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


@dataclass(frozen=True)
class StudentTheory(ABC):
    """The closed forms of one student."""

    student: Student
    #: The spectrum of S₀ + δZ, which f acts on.
    noisy: ClassVar[type[Deformed]] = Deformed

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
