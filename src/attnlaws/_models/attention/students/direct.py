"""The student that trains S itself."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.students.base import Algebra, Denoiser, Learned, State, Student
from attnlaws._rmt.deformed import Deformed
from attnlaws._rmt.law import Law

if TYPE_CHECKING:
    from torch import Tensor

    from attnlaws._rmt.null import Kind


class Direct(Student):
    """S = V/√d for any symmetric V, with the penalty λd·Tr S². Its f(x) is x/(1/η + ε)."""

    low_rank = False

    def check(self) -> None:
        if self.width_ratio != 1:
            raise ValueError("width_ratio applies only to the factorized parametrization")

    def null(self) -> "Kind":
        return "symmetric"

    def strength(self, decay: float) -> float:
        """Return the factor of d·Tr S² in the objective."""
        return decay

    def penalty(self, decay: float) -> float:
        return 2 * self.copies * self.strength(decay)

    def cost(self, decay: float, learned: Learned, power: float) -> float:
        return self.strength(decay) * learned.second_moment(power)

    def cut(self, noisy: Deformed, denoiser: Denoiser) -> float:
        return -np.inf

    def line(self, denoiser: Denoiser) -> tuple[float, float]:
        return 1 / (1 / denoiser.gain + denoiser.shrinkage), 0.0

    def learn(self, noisy: Deformed, denoiser: Denoiser) -> Learned:
        slope, law = self.line(denoiser)[0], noisy.law
        orthogonal = slope**2 * denoiser.noise**2
        return Learned(slope * law.second_moment, orthogonal, slope, slope * law.mean, 1.0)

    def exact(self, gain: float) -> Denoiser:
        return Denoiser(1e-7, 0.0, gain)

    def interpolation(self, law: Law, rank: float, noise: float) -> float:
        return 1 / self.copies

    def recovery(self, rank: float) -> float:
        return 1 / self.copies

    def start(self, rng: np.random.Generator) -> Real:
        return np.zeros((self.dim, self.dim))

    def matrix(self, variable: "Tensor", algebra: Algebra) -> "Tensor":
        return variable / self.dim**0.5

    def gradient(self, variable: "Tensor", slope: "Tensor", algebra: Algebra) -> "Tensor":
        return slope * self.dim**0.5

    def penalise(self, state: State, decay: float) -> State:
        decay = self.strength(decay)
        size = float(state.matrix.square().double().sum())
        state.slope.add_(state.matrix, alpha=2 * decay)
        value, scale = state.value + decay * self.dim * size, state.scale + 2 * decay / self.beta
        return state._replace(value=value, scale=scale)

    def stationarity(self, state: State, decay: float, algebra: Algebra) -> tuple[float, int]:
        return float((state.slope / state.scale).norm()) / self.dim**0.5, self.dim

    def preconditioner(
        self, variable: "Tensor", curvature: float, scale: float, algebra: Algebra
    ) -> Callable[["Tensor"], "Tensor"]:
        return lambda direction: direction / (curvature + scale * self.beta)

    def denoise(
        self, field: "Tensor", precision: float, decay: float, algebra: Algebra
    ) -> tuple["Tensor", float]:
        slope = 1 / (precision + self.penalty(decay))
        return field * slope, slope
