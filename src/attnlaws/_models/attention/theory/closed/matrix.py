"""Matrix side: the learned matrix is f(T + δZ), with f applied to the eigenvalues.

T is the target as the learner sees it. It is S₀, except that each strong mode has the strength
t_i = ratio·s_i, because the softmax saturates on the tail of that mode's logits.

The closed forms' integrals are contour integrals in the subordinate variable, which need neither
the spectrum's edges nor its density.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.heads import Head
from attnlaws._models.attention.modes import Choice, StrongModes, strong_modes
from attnlaws._models.attention.problem import AttentionProblem, decay, head_of
from attnlaws._models.attention.students.base import Student
from attnlaws._models.attention.targets.base import Target
from attnlaws._models.attention.theory.closed.students import theory_of
from attnlaws._models.attention.theory.closed.students.base import Denoiser, Learned
from attnlaws._rmt.atoms import Atoms
from attnlaws._rmt.deformed import Deformed
from attnlaws._rmt.law import Law


class Logits(NamedTuple):
    """A matrix as its logits know it: Σσ_i v_i v_iᵀ, a multiple of the other modes, and noise."""

    weights: Real  # σ_i/√d on each strong mode
    scale: float  # the multiple
    orthogonal: float  # the squared norm of the noise, over d


class Estimate(NamedTuple):
    """All that one denoiser makes of the target."""

    learned: Learned  # against S₀
    logits: Logits
    seen: Learned  # against T
    noisy: Deformed  # the spectrum of T + δZ
    ratios: Real  # t_i/s_i for each strong mode
    acting: Denoiser  # as it acts on `noisy`


class _Spectra(NamedTuple):
    whole: Law
    rest: Atoms | None  # with the strong modes left out, and so with a mass under 1


@lru_cache(maxsize=16)
def _spectra(head: Head, target: Target, dim: int, count: int) -> _Spectra:
    if not count:
        return _Spectra(head.law(target, dim), None)
    values = target.typical_spectrum(dim)
    rest = Atoms.of(values[count:], dim)
    return _Spectra(head.law_of(rest.joined(values[:count], 1 / dim)), rest)


def penalty(problem: AttentionProblem) -> float:
    """Return the product of the shrinkage and m̂."""
    return theory_of(problem.student).penalty(decay(problem))


@dataclass(frozen=True)
class MatrixSide:
    """Maps a denoiser to the order parameters of the matrix that it returns."""

    law: Law
    student: Student
    modes: StrongModes
    _rest: Atoms | None
    _head: Head

    @classmethod
    def of(cls, problem: AttentionProblem, choice: Choice = 0) -> "MatrixSide":
        """Return the matrix side of a problem on isotropic inputs, with the chosen strong modes."""
        modes = strong_modes(problem, choice)
        whole, rest = _spectra(head_of(problem), problem.target, problem.dim, modes.count)
        return cls(whole, problem.student, modes, rest, head_of(problem))

    @cached_property
    def amplitudes(self) -> Real:
        """s_i/√d for each strong mode."""
        return self.modes.strengths / self.student.dim**0.5

    @property
    def rest_power(self) -> float:
        """The part of Q₀ in the modes that are taken as Gaussian."""
        return (self._rest or self.law).second_moment

    def learn(self, denoiser: Denoiser) -> Learned:
        """Return the order parameters of f(S₀ + δZ), which is the estimate if all ratios are 1."""
        return theory_of(self.student).learn(
            theory_of(self.student).noisy(self.law, denoiser.noise), denoiser
        )

    def distance(self, learned: Learned, scale: float = 1.0) -> float:
        """Return ‖S − scale·S₀‖²/d."""
        return learned.distance(self.law.second_moment, scale)

    def estimate(self, denoiser: Denoiser, group_ratios: Real) -> Estimate:
        """Return f(T + δZ), given t/s for each group of strong modes."""
        dim, ratios = self.student.dim, group_ratios[self.modes.groups]
        strengths = ratios * self.modes.strengths
        law = self._head.law_of(self._rest.joined(strengths, 1 / dim)) if self._rest else self.law
        noisy = theory_of(self.student).noisy(law, denoiser.noise)
        seen = theory_of(self.student).learn(noisy, denoiser)
        along = seen.overlap / law.second_moment
        if not self._rest:
            return Estimate(
                seen, Logits(ratios, along, seen.orthogonal), seen, noisy, ratios, denoiser
            )

        # S − along·T has the squared norm `seen.orthogonal`, and is split into its three parts.
        # Working with it avoids the difference of nearly equal numbers at large α.
        slope, zero = theory_of(self.student).line(denoiser)
        weights = (
            slope
            * noisy.ramp_on(strengths, theory_of(self.student).cut(noisy, denoiser), zero)
            / dim**0.5
        )
        surplus, rest = weights - along * ratios * self.amplitudes, self.rest_power
        left = max(seen.orthogonal - surplus @ surplus, 0)
        most = (left / rest) ** 0.5 if rest else 0.0
        shift = float(np.clip(-surplus @ (ratios * self.amplitudes) / (rest or 1), -most, most))
        logits = Logits(weights, along + shift, max(left - shift**2 * rest, 0))

        overlap = float(weights @ self.amplitudes + logits.scale * rest)
        mean = overlap / self.law.second_moment
        uneven = np.sum((weights - mean * self.amplitudes) ** 2) + (logits.scale - mean) ** 2 * rest
        learned = seen._replace(overlap=overlap, orthogonal=logits.orthogonal + float(uneven))
        return Estimate(learned, logits, seen, noisy, ratios, denoiser)
