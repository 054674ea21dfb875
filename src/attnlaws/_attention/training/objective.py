"""The penalised objective in a solver's own variable, and the test that ends a run."""

from typing import NamedTuple

import torch
from torch import Tensor

from attnlaws._attention.data import Stream, generator
from attnlaws._attention.problem import AttentionProblem, decay, width
from attnlaws._attention.training.loss import SampleLoss
from attnlaws._attention.training.products import product


class State(NamedTuple):
    """The objective at one S."""

    matrix: Tensor
    value: float
    slope: Tensor  # Γ, the gradient in S of the objective over d
    scale: float  # the size that Γ has from the penalty and from sampling noise


class Objective:
    """Σℓ + λ‖W‖² with S = WWᵀ/√(pd), or Σℓ + λd·Tr S² with S = V/√d and V symmetric."""

    def __init__(self, problem: AttentionProblem, loss: SampleLoss) -> None:
        self.loss, self.dim, self.width = loss, problem.dim, width(problem)
        self.direct = problem.parametrization == "direct"
        self.beta = problem.inverse_temperature
        #: λ if direct; else λ̃ = λ√κ, since λ‖W‖² = λ̃d·Tr S.
        self.decay = decay(problem) * (1 if self.direct else (self.width / self.dim) ** 0.5)

    def start(self, seed: int) -> Tensor:
        """Return a standard normal W, or V = 0."""
        like = self.loss.chunks[0].basis
        if self.direct:
            return like.new_zeros((self.dim, self.dim))
        drawn = generator(seed, Stream.START).standard_normal((self.dim, self.width))
        return torch.from_numpy(drawn).to(like)

    def at_matrix(self, matrix: Tensor) -> State:
        """Evaluate at S."""
        loss, gradient, roughness = self.loss(matrix)
        slope, scale = gradient.div_(self.dim), self.beta * roughness**0.5 / self.dim
        if self.direct:
            size = float(matrix.square().sum(dtype=torch.float64))
            slope.add_(matrix, alpha=2 * self.decay)
            scale += 2 * self.decay / self.beta
        else:
            size = float(matrix.diagonal().sum(dtype=torch.float64))
            slope.diagonal().add_(self.decay)
            scale += self.decay
        return State(matrix, loss + self.decay * self.dim * size, slope, scale)

    def __call__(self, variable: Tensor) -> tuple[State, Tensor]:
        """Evaluate at W or V, and return the gradient in that variable too."""
        if self.direct:
            state = self.at_matrix(variable / self.dim**0.5)
            return state, state.slope * self.dim**0.5
        norm = (self.width * self.dim) ** -0.5
        state = self.at_matrix(product(variable, variable.T).mul_(norm))
        return state, product(state.slope, variable).mul_(2 * self.dim * norm)

    def stationarity(self, state: State) -> tuple[float, int]:
        """Return how far one projected gradient step moves βS, and the rank after that step.

        The step vanishes exactly when Γ ⪰ 0 and ΓS = 0. It also tells the eigenvalues that are on
        their way to zero from the small ones that stay, so the rank needs no cut-off.
        """
        matrix, push = state.matrix * self.beta, state.slope / state.scale
        if self.direct:
            return float(push.norm()) / self.dim**0.5, self.dim
        if self.width < self.dim:
            values, vectors = torch.linalg.eigh(matrix)
            if values[-self.width] > 1e-4:
                # Every column is in use, so Γ may be negative on the null space of S.
                null = vectors[:, : -self.width]
                push = push - null @ (null.T @ push @ null) @ null.T
        values, vectors = torch.linalg.eigh(matrix - push)
        values[: max(self.dim - self.width, 0)] = 0
        moved = matrix - (vectors * values.clamp_(min=0)) @ vectors.T
        # Under a strong decay even a small S costs much of the objective, so ask for more.
        strictness = max(1, self.decay * self.dim**2 / (3 * self.beta * state.value))
        return strictness * float(moved.norm()) / self.dim**0.5, int((values > 0).sum())
