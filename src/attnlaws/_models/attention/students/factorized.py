"""The student that trains a factor of S, as attention does."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.roots import falling_root, root_between
from attnlaws._models.attention.students.base import Algebra, Denoiser, Learned, State, Student
from attnlaws._rmt.deformed import Deformed, semicircle_tail
from attnlaws._rmt.law import Law

if TYPE_CHECKING:
    from torch import Tensor

    from attnlaws._rmt.null import Kind


class Factorized(Student):
    """S = WWᵀ/√(pd), with the penalty λ‖W‖² = λ√κ·d·Tr S.

    Its f(x) is η(x − ε)₊, kept on at most the top fraction κ of the spectrum.
    """

    low_rank = True

    def null(self) -> "Kind":
        return "tied"

    def penalty(self, decay: float) -> float:
        return float(self.copies * decay * self.width_ratio**0.5)

    def cost(self, decay: float, learned: Learned, power: float) -> float:
        return self.penalty(decay) / self.copies * learned.trace

    def cut(self, noisy: Deformed, denoiser: Denoiser) -> float:
        shrinkage, room = denoiser.shrinkage, self.width_ratio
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
        if not noise and self.width_ratio >= rank:
            return self._noise_free(rank, shrink=False)

        def unshrunk(delta: float) -> Learned:
            return self.learn(self.noisy(law, delta), Denoiser(delta, 0.0, 1.0))

        def unexplained(delta: float) -> float:
            learned = unshrunk(delta)
            error = learned.distance(law.second_moment) + noise / 2
            return math.log(error / (learned.response * delta**2))

        # For a very narrow student these equations allow more labels than it has parameters.
        room = min(self.width_ratio, 1)
        response = unshrunk(falling_root(unexplained, 1.0, 1e-12)).response
        return min(response, 2 * room - room**2) / self.copies

    def recovery(self, rank: float) -> float:
        return math.inf if self.width_ratio < rank else self._noise_free(rank, shrink=True)

    def _noise_free(self, rank: float, shrink: bool) -> float:
        """Return ᾱ as δ → 0, where only the semicircle in the target's null space is left to cut."""
        if rank == 1:
            return 1 / self.copies
        null, sides = 1 - rank, self.noisy.sides
        room = (self.width_ratio - rank) / (null * sides)
        lowest = (
            root_between(lambda t: semicircle_tail(t)[0] - room, 0, 2, 1e-14) if room < 0.5 else 0
        )

        def slope(c: float) -> float:
            mass, first, _ = semicircle_tail(max(c, lowest))
            return rank * c - null * sides * (first - c * mass)

        c = root_between(slope, 0, 2, 1e-14) if shrink else 0.0
        _, first, second = semicircle_tail(max(c, lowest))
        return (1 - null**2 + null**2 * sides * (second - c * first)) / self.copies

    @property
    def unit(self) -> float:
        """The factor in S = unit·WWᵀ."""
        return float((self.width * self.dim) ** -0.5)

    def strength(self, decay: float) -> float:
        """Return λ̃ = λ√κ, for the whole number of columns that training has."""
        return float(decay * (self.width / self.dim) ** 0.5)

    def start(self, rng: np.random.Generator) -> Real:
        return rng.standard_normal((self.dim, self.width))

    def matrix(self, variable: "Tensor", algebra: Algebra) -> "Tensor":
        return algebra.product(variable, variable.T).mul_(self.unit)

    def gradient(self, variable: "Tensor", slope: "Tensor", algebra: Algebra) -> "Tensor":
        return algebra.product(slope, variable).mul_(2 * self.dim * self.unit)

    def penalise(self, state: State, decay: float) -> State:
        strength, size = self.strength(decay), float(state.matrix.diagonal().double().sum())
        state.slope.diagonal().add_(strength)
        value = state.value + strength * self.dim * size
        return state._replace(value=value, scale=state.scale + strength)

    def stationarity(self, state: State, decay: float, algebra: Algebra) -> tuple[float, int]:
        """The step vanishes exactly when Γ ⪰ 0 and ΓS = 0. It also tells the eigenvalues that are
        on their way to zero from the small ones that stay, so the rank needs no cut-off.
        """
        matrix, push = state.matrix * self.beta, state.slope / state.scale
        if self.width < self.dim:
            values, vectors = algebra.eigh(matrix)
            if values[-self.width] > 1e-4:
                # Every column is in use, so Γ may be negative on the null space of S.
                null = vectors[:, : -self.width]
                push = push - null @ (null.T @ push @ null) @ null.T
        values, vectors = algebra.eigh(matrix - push)
        values[: max(self.dim - self.width, 0)] = 0
        moved = matrix - (vectors * values.clamp_(min=0)) @ vectors.T
        strictness = self.strictness(state.value, decay)
        return strictness * float(moved.norm()) / self.dim**0.5, int((values > 0).sum())

    def strictness(self, value: float, decay: float) -> float:
        """Under a strong decay even a small S costs much of the objective, so ask for more."""
        return max(1, self.strength(decay) * self.dim**2 / (3 * self.beta * value))

    def preconditioner(
        self, variable: "Tensor", curvature: float, scale: float, algebra: Algebra
    ) -> Callable[["Tensor"], "Tensor"]:
        """The curvature along a column of W grows with that column's squared length."""
        gram = algebra.product(variable.T, variable).mul_(curvature * self.unit)
        gram.diagonal().add_(0.3 * scale + 0.03 * float(gram.diagonal().mean()))
        inverse = algebra.inverse(gram).div_(2 * self.dim * self.unit)
        return lambda direction: algebra.product(direction, inverse)

    def denoise(
        self, field: "Tensor", precision: float, decay: float, algebra: Algebra
    ) -> tuple["Tensor", float]:
        values, vectors = algebra.eigh(field.double())
        kept = (values - 2 * self.strength(decay)).clamp(min=0) / precision
        kept[: max(self.dim - self.width, 0)] = 0
        quotients = (kept[:, None] - kept) / (values[:, None] - values)
        quotients = quotients.where(quotients.isfinite(), (kept > 0) / precision)
        return ((vectors * kept) @ vectors.T).to(field), float(quotients.mean())
