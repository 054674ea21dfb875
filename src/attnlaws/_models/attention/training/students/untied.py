"""Training the two factors of an untied head."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from attnlaws._core.arrays import Real
from attnlaws._models.attention.training.products import product
from attnlaws._models.attention.training.students.base import State
from attnlaws._models.attention.training.students.factorized import Factor


class FactorPair(Factor):
    """The variable holds W_Q and W_K, and has the shape (2, d, p)."""

    def start(self, rng: np.random.Generator) -> Real:
        """Both factors are standard normal, with one Gram matrix as they have at the minimum."""
        queries = super().start(rng)
        turn, upper = np.linalg.qr(rng.standard_normal((self.student.dim, self.student.dim)))
        return np.stack([queries, turn * np.sign(upper.diagonal()) @ queries])

    def plain_start(self, rng: np.random.Generator) -> Real:
        return rng.standard_normal((2, self.student.dim, self.student.width))

    def matrix(self, variable: Tensor) -> Tensor:
        return product(variable[0], variable[1].T).mul_(self.unit)

    def gradient(self, variable: Tensor, slope: Tensor) -> Tensor:
        gradient = variable.new_empty(variable.shape)
        gradient[0] = product(slope, variable[1])
        gradient[1] = product(slope.T, variable[0])
        return gradient.mul_(self.student.dim * self.unit)

    def penalise(self, state: State, decay: float) -> State:
        """The nuclear norm has no gradient, so Γ stays that of the loss."""
        return self._with_penalty(state, decay, float(state.matrix.svd(compute_uv=False).S.sum()))

    def _with_penalty(self, state: State, decay: float, size: float) -> State:
        strength = self.strength(decay)
        value = state.value + strength * self.student.dim * size
        return state._replace(value=value, scale=state.scale + strength)

    def descend(self, variable: Tensor, bare: State, decay: float) -> tuple[State, Tensor]:
        size = self.unit * float(variable.square().double().sum()) / 2
        gradient = self.gradient(variable, bare.slope).add_(variable, alpha=decay)
        return self._with_penalty(bare, decay, size), gradient

    def stationarity(self, state: State, decay: float) -> tuple[float, int]:
        """The step soft-thresholds the singular values, and vanishes only at a minimum."""
        matrix, push = state.matrix * self.student.beta, state.slope / state.scale
        if self.student.width < self.student.dim:
            left, values, right = matrix.svd()
            if values[self.student.width - 1] > 1e-4:  # Every column is in use.
                left, right = left[:, self.student.width :], right[:, self.student.width :]
                push = push - left @ (left.T @ push @ right) @ right.T
        left, values, right = (matrix - push).svd()
        values = (values - self.strength(decay) / state.scale).clamp_(min=0)
        values[self.student.width :] = 0
        moved = matrix - (left * values) @ right.T
        strictness = self.strictness(state.value, decay)
        return strictness * float(moved.norm()) / self.student.dim**0.5, int((values > 0).sum())

    def preconditioner(
        self, variable: Tensor, curvature: float, scale: float
    ) -> Callable[[Tensor], Tensor]:
        """Each factor is as stiff as the other one is large."""
        both = variable.reshape(-1, self.student.width) * 0.5**0.5
        solve = super().preconditioner(both, curvature, scale)
        return lambda direction: solve(direction.view_as(both)).view_as(direction)
