"""The students of an untied head. Their f acts on singular values."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.students.base import Algebra, Learned, State
from attnlaws._models.attention.students.direct import Direct
from attnlaws._models.attention.students.factorized import Factorized
from attnlaws._rmt.deformed import Deformed
from attnlaws._rmt.folded import Folded
from attnlaws._rmt.law import Law

if TYPE_CHECKING:
    from torch import Tensor

    from attnlaws._rmt.null import Kind


class UntiedDirect(Direct):
    """S = V/√d for any V, with the penalty λd‖S‖²."""

    copies, noisy = 1, Folded

    def null(self) -> "Kind":
        return "square"


class TwoFactors(Factorized):
    """S = W_Q W_Kᵀ/√(pd), with the penalty λ(‖W_Q‖² + ‖W_K‖²)/2, whose least value is λ√κ·d‖S‖_*.

    The trained variable has the shape (2, d, p).
    """

    copies, noisy = 1, Folded

    def null(self) -> "Kind":
        return "independent"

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
        return 1.0 if self.width_ratio >= 1 else super().interpolation(law, rank, noise)

    def start(self, rng: np.random.Generator) -> Real:
        """Both factors are standard normal, with one Gram matrix as they have at the minimum."""
        queries = super().start(rng)
        turn, upper = np.linalg.qr(rng.standard_normal((self.dim, self.dim)))
        return np.stack([queries, turn * np.sign(upper.diagonal()) @ queries])

    def matrix(self, variable: "Tensor", algebra: Algebra) -> "Tensor":
        return algebra.product(variable[0], variable[1].T).mul_(self.unit)

    def gradient(self, variable: "Tensor", slope: "Tensor", algebra: Algebra) -> "Tensor":
        gradient = variable.new_empty(variable.shape)
        gradient[0] = algebra.product(slope, variable[1])
        gradient[1] = algebra.product(slope.T, variable[0])
        return gradient.mul_(self.dim * self.unit)

    def penalise(self, state: State, decay: float) -> State:
        """The nuclear norm has no gradient, so Γ stays that of the loss."""
        return self._with_penalty(state, decay, float(state.matrix.svd(compute_uv=False).S.sum()))

    def _with_penalty(self, state: State, decay: float, size: float) -> State:
        strength = self.strength(decay)
        value = state.value + strength * self.dim * size
        return state._replace(value=value, scale=state.scale + strength)

    def descend(
        self, variable: "Tensor", bare: State, decay: float, algebra: Algebra
    ) -> tuple[State, "Tensor"]:
        size = self.unit * float(variable.square().double().sum()) / 2
        gradient = self.gradient(variable, bare.slope, algebra).add_(variable, alpha=decay)
        return self._with_penalty(bare, decay, size), gradient

    def stationarity(self, state: State, decay: float, algebra: Algebra) -> tuple[float, int]:
        """The step soft-thresholds the singular values, and vanishes only at a minimum."""
        matrix, push = state.matrix * self.beta, state.slope / state.scale
        if self.width < self.dim:
            left, values, right = matrix.svd()
            if values[self.width - 1] > 1e-4:  # Every column is in use.
                left, right = left[:, self.width :], right[:, self.width :]
                push = push - left @ (left.T @ push @ right) @ right.T
        left, values, right = (matrix - push).svd()
        values = (values - self.strength(decay) / state.scale).clamp_(min=0)
        values[self.width :] = 0
        moved = matrix - (left * values) @ right.T
        strictness = self.strictness(state.value, decay)
        return strictness * float(moved.norm()) / self.dim**0.5, int((values > 0).sum())

    def preconditioner(
        self, variable: "Tensor", curvature: float, scale: float, algebra: Algebra
    ) -> Callable[["Tensor"], "Tensor"]:
        """Each factor is as stiff as the other one is large."""
        both = variable.reshape(-1, self.width) * 0.5**0.5
        solve = super().preconditioner(both, curvature, scale, algebra)
        return lambda direction: solve(direction.view_as(both)).view_as(direction)
