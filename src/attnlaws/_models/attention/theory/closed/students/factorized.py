"""The theory of a student that trains factors of S."""

import math

import numpy as np

from attnlaws._core.roots import falling_root, root_between
from attnlaws._models.attention.theory.closed.students.base import Denoiser, Learned, StudentTheory
from attnlaws._rmt.deformed import Deformed, semicircle_tail
from attnlaws._rmt.folded import Folded
from attnlaws._rmt.law import Law


class SoftThreshold(StudentTheory):
    """Its f(x) is η(x − ε)₊, kept on at most the top fraction κ of the spectrum."""

    def penalty(self, decay: float) -> float:
        return float(self.student.copies * decay * self.student.width_ratio**0.5)

    def cost(self, decay: float, learned: Learned, power: float) -> float:
        return self.penalty(decay) / self.student.copies * learned.trace

    def cut(self, noisy: Deformed, denoiser: Denoiser) -> float:
        shrinkage, room = denoiser.shrinkage, self.student.width_ratio
        if room < 1 and noisy.at(np.array([shrinkage])).mass_above[0] > room:
            return noisy.cut(room)
        return shrinkage

    def line(self, denoiser: Denoiser) -> tuple[float, float]:
        return denoiser.gain, denoiser.shrinkage

    def learn(self, noisy: Deformed, denoiser: Denoiser) -> Learned:
        power, cut = noisy.law.second_moment, self.cut(noisy, denoiser)
        slope, zero = self.line(denoiser)
        if cut + denoiser.noise < 0.05 * power**0.5:
            overlap, orthogonal, response, trace, rank = self._nearly_all(noisy, cut, zero)
        else:
            rank, trace, second, hilbert = noisy.tail(cut, zero)
            overlap = second + zero * trace - 2 * denoiser.noise**2 * hilbert
            orthogonal, response = max(second - overlap**2 / power, 0), 2 * hilbert
        return Learned(
            slope * overlap, slope**2 * orthogonal, slope * response, slope * trace, rank
        )

    def _nearly_all(self, noisy: Deformed, cut: float, zero: float) -> Learned:
        """Where S is close to a multiple of S₀, integrate the little that f removes; here η = 1."""
        law, a, below = noisy.law, noisy.noise**2, noisy.head(cut, zero)
        power, removed = law.second_moment, zero**2 + 2 * zero * below.first + below.second
        bias = 2 * a * below.hilbert - zero * (law.mean + below.first) - below.second
        orthogonal = max(a * (1 - 4 * below.hilbert) + removed - bias**2 / power, 0)
        trace = law.mean - zero - below.first
        return Learned(power + bias, orthogonal, 1 - 2 * below.hilbert, trace, 1 - below.mass)

    def exact(self, gain: float) -> Denoiser:
        return Denoiser(1e-7, 3e-7, gain)

    def interpolation(self, law: Law, rank: float, noise: float) -> float:
        if not noise and self.student.width_ratio >= rank:
            return self._noise_free(rank, shrink=False)

        def unshrunk(delta: float) -> Learned:
            return self.learn(self.noisy(law, delta), Denoiser(delta, 0.0, 1.0))

        def unexplained(delta: float) -> float:
            learned = unshrunk(delta)
            error = learned.distance(law.second_moment) + noise / 2
            return math.log(error / (learned.response * delta**2))

        # For a very narrow student these equations allow more labels than it has parameters.
        room = min(self.student.width_ratio, 1)
        response = unshrunk(falling_root(unexplained, 1.0, 1e-12)).response
        return min(response, 2 * room - room**2) / self.student.copies

    def recovery(self, rank: float) -> float:
        return math.inf if self.student.width_ratio < rank else self._noise_free(rank, shrink=True)

    def _noise_free(self, rank: float, shrink: bool) -> float:
        """Return ᾱ as δ → 0, where only the semicircle in the target's null space is left to cut."""
        if rank == 1:
            return 1 / self.student.copies
        null, sides = 1 - rank, self.noisy.sides
        room = (self.student.width_ratio - rank) / (null * sides)
        lowest = (
            root_between(lambda t: semicircle_tail(t)[0] - room, 0, 2, 1e-14) if room < 0.5 else 0
        )

        def slope(c: float) -> float:
            mass, first, _ = semicircle_tail(max(c, lowest))
            return rank * c - null * sides * (first - c * mass)

        c = root_between(slope, 0, 2, 1e-14) if shrink else 0.0
        _, first, second = semicircle_tail(max(c, lowest))
        return (1 - null**2 + null**2 * sides * (second - c * first)) / self.student.copies


class UntiedSoftThreshold(SoftThreshold):
    """The same f, on singular values."""

    noisy = Folded

    def _nearly_all(self, noisy: Deformed, cut: float, zero: float) -> Learned:
        assert isinstance(noisy, Folded)
        a, power, above = noisy.noise**2, noisy.law.second_moment, noisy.tail(cut, zero)
        second, hilbert = noisy.inner(cut)
        # f removes ψ(x) = x below the cut, and `zero` above it. In all, ∫xH dμ = ½.
        removed_hilbert = hilbert + zero * noisy.hilbert_above(cut)
        removed = second + zero**2 * above.mass
        bias = 2 * a * removed_hilbert - removed - zero * above.first
        orthogonal = max(a * (1 - 4 * removed_hilbert) + removed - bias**2 / power, 0)
        return Learned(power + bias, orthogonal, 1 - 2 * removed_hilbert, above.first, above.mass)

    def interpolation(self, law: Law, rank: float, noise: float) -> float:
        return 1.0 if self.student.width_ratio >= 1 else super().interpolation(law, rank, noise)
