"""Matrix side: the learned matrix is f(S₀ + δZ), with f applied to the eigenvalues."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from attnlaws._arrays import Real
from attnlaws._attention.problem import AttentionProblem, Target, WishartTarget, decay
from attnlaws._rmt.atoms import Atoms
from attnlaws._rmt.deformed import Deformed
from attnlaws._rmt.law import Law
from attnlaws._rmt.wishart import Wishart


class Denoiser(NamedTuple):
    """Factorized: f(x) = gain·(x − shrinkage)₊. Direct: f(x) = x/(1/gain + shrinkage)."""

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


@lru_cache(maxsize=16)
def target_law(target: Target, dim: int) -> Law:
    """Return the spectrum of S₀: the large-d law for a Wishart target, else its d eigenvalues."""
    if isinstance(target, WishartTarget):
        return Wishart(target.rank_ratio)
    return Atoms(target.spectrum(dim))


def penalty(problem: AttentionProblem) -> float:
    """Return the product of the shrinkage and m̂: 2λ√κ if factorized, 4λ if direct."""
    if problem.parametrization == "direct":
        return 4 * decay(problem)
    return float(2 * decay(problem) * problem.width_ratio**0.5)


@dataclass(frozen=True)
class MatrixSide:
    """Maps a denoiser to the order parameters of the matrix that it returns."""

    law: Law
    direct: bool
    width_ratio: float

    @classmethod
    def of(cls, problem: AttentionProblem) -> "MatrixSide":
        """Return the matrix side of a problem."""
        law = target_law(problem.target, problem.dim)
        return cls(law, problem.parametrization == "direct", problem.width_ratio)

    def cut(self, denoiser: Denoiser) -> float:
        """Return the x below which f is zero: the shrinkage, or what a narrow student can hold."""
        if self.direct:
            return -np.inf
        noisy = Deformed(self.law, denoiser.noise)
        shrinkage, room = denoiser.shrinkage, self.width_ratio
        if room < 1 and noisy.at(np.array([shrinkage])).mass_above[0] > room:
            return noisy.cut(room)
        return shrinkage

    def line(self, denoiser: Denoiser) -> tuple[float, float]:
        """Return the slope and the zero of f above its cut."""
        if self.direct:
            return 1 / (1 / denoiser.gain + denoiser.shrinkage), 0.0
        return denoiser.gain, denoiser.shrinkage

    def apply(self, denoiser: Denoiser, x: Real) -> Real:
        """Return f(x)."""
        slope, zero = self.line(denoiser)
        return np.where(x > self.cut(denoiser), slope * (x - zero), 0.0)

    def learn(self, denoiser: Denoiser) -> Learned:
        """Return the order parameters of f(S₀ + δZ)."""
        law, a = self.law, denoiser.noise**2
        power = law.second_moment
        slope, zero = self.line(denoiser)
        if self.direct:
            return Learned(slope * power, slope**2 * a, slope, slope * law.mean, 1.0)
        noisy, cut = Deformed(law, denoiser.noise), self.cut(denoiser)
        if cut + denoiser.noise < 0.05 * power**0.5:
            # S is close to a multiple of S₀, so integrate the little that f removes.
            below = noisy.head(cut, zero)
            removed = zero**2 + 2 * zero * below.first + below.second
            bias = 2 * a * below.hilbert - zero * (law.mean + below.first) - below.second
            overlap = power + bias
            orthogonal = a * (1 - 4 * below.hilbert) + removed - bias**2 / power
            hilbert, trace, rank = (
                0.5 - below.hilbert,
                law.mean - zero - below.first,
                1 - below.mass,
            )
        else:
            rank, trace, second, hilbert = noisy.tail(cut, zero)
            overlap = second + zero * trace - 2 * a * hilbert
            orthogonal = second - overlap**2 / power
        return Learned(
            slope * overlap, slope**2 * max(orthogonal, 0), 2 * slope * hilbert, slope * trace, rank
        )

    def distance(self, learned: Learned, scale: float = 1.0) -> float:
        """Return ‖S − scale·S₀‖²/d."""
        power = self.law.second_moment
        return (learned.overlap - scale * power) ** 2 / power + learned.orthogonal
