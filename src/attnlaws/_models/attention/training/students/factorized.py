"""Training one factor of a symmetric S."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from attnlaws._core.arrays import Real
from attnlaws._models.attention.training.products import product
from attnlaws._models.attention.training.students.base import State, StudentTraining


class Factor(StudentTraining):
    """The variable is W, of shape (d, p)."""

    @property
    def unit(self) -> float:
        """The factor in S = unit·WWᵀ."""
        return float((self.student.width * self.student.dim) ** -0.5)

    def strength(self, decay: float) -> float:
        """Return λ̃ = λ√κ, for the whole number of columns that training has."""
        return float(decay * (self.student.width / self.student.dim) ** 0.5)

    def start(self, rng: np.random.Generator) -> Real:
        return rng.standard_normal((self.student.dim, self.student.width))

    def matrix(self, variable: Tensor) -> Tensor:
        return product(variable, variable.T).mul_(self.unit)

    def gradient(self, variable: Tensor, slope: Tensor) -> Tensor:
        return product(slope, variable).mul_(2 * self.student.dim * self.unit)

    def penalise(self, state: State, decay: float) -> State:
        strength, size = self.strength(decay), float(state.matrix.diagonal().double().sum())
        state.slope.diagonal().add_(strength)
        value = state.value + strength * self.student.dim * size
        return state._replace(value=value, scale=state.scale + strength)

    def stationarity(self, state: State, decay: float) -> tuple[float, int]:
        """The step vanishes exactly when Γ ⪰ 0 and ΓS = 0. It also tells the eigenvalues that are
        on their way to zero from the small ones that stay, so the rank needs no cut-off.
        """
        matrix, push = state.matrix * self.student.beta, state.slope / state.scale
        if self.student.width < self.student.dim:
            values, vectors = torch.linalg.eigh(matrix)
            if values[-self.student.width] > 1e-4:
                # Every column is in use, so Γ may be negative on the null space of S.
                null = vectors[:, : -self.student.width]
                push = push - null @ (null.T @ push @ null) @ null.T
        values, vectors = torch.linalg.eigh(matrix - push)
        values[: max(self.student.dim - self.student.width, 0)] = 0
        moved = matrix - (vectors * values.clamp_(min=0)) @ vectors.T
        strictness = self.strictness(state.value, decay)
        return strictness * float(moved.norm()) / self.student.dim**0.5, int((values > 0).sum())

    def strictness(self, value: float, decay: float) -> float:
        """Under a strong decay even a small S costs much of the objective, so ask for more."""
        return max(1, self.strength(decay) * self.student.dim**2 / (3 * self.student.beta * value))

    def preconditioner(
        self, variable: Tensor, curvature: float, scale: float
    ) -> Callable[[Tensor], Tensor]:
        """The curvature along a column of W grows with that column's squared length."""
        gram = product(variable.T, variable).mul_(curvature * self.unit)
        gram.diagonal().add_(0.3 * scale + 0.03 * float(gram.diagonal().mean()))
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram)).div_(
            2 * self.student.dim * self.unit
        )
        return lambda direction: product(direction, inverse)

    def denoise(self, field: Tensor, precision: float, decay: float) -> tuple[Tensor, float]:
        values, vectors = torch.linalg.eigh(field.double())
        kept = (values - 2 * self.strength(decay)).clamp(min=0) / precision
        kept[: max(self.student.dim - self.student.width, 0)] = 0
        quotients = (kept[:, None] - kept) / (values[:, None] - values)
        quotients = quotients.where(quotients.isfinite(), (kept > 0) / precision)
        return ((vectors * kept) @ vectors.T).to(field), float(quotients.mean())
