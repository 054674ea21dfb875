"""Training S itself."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from attnlaws._core.arrays import Real
from attnlaws._models.attention.training.students.base import State, StudentTraining


class WholeMatrix(StudentTraining):
    """The variable is √d·S."""

    def start(self, rng: np.random.Generator) -> Real:
        return np.zeros((self.student.dim, self.student.dim))

    def matrix(self, variable: Tensor) -> Tensor:
        return variable / self.student.dim**0.5

    def gradient(self, variable: Tensor, slope: Tensor) -> Tensor:
        return slope * self.student.dim**0.5

    def penalise(self, state: State, decay: float) -> State:
        decay = self.student.strength(decay)
        size = float(state.matrix.square().double().sum())
        state.slope.add_(state.matrix, alpha=2 * decay)
        value, scale = (
            state.value + decay * self.student.dim * size,
            state.scale + 2 * decay / self.student.beta,
        )
        return state._replace(value=value, scale=scale)

    def stationarity(self, state: State, decay: float) -> tuple[float, int]:
        return float((state.slope / state.scale).norm()) / self.student.dim**0.5, self.student.dim

    def preconditioner(
        self, variable: Tensor, curvature: float, scale: float
    ) -> Callable[[Tensor], Tensor]:
        return lambda direction: direction / (curvature + scale * self.student.beta)

    def denoise(self, field: Tensor, precision: float, decay: float) -> tuple[Tensor, float]:
        slope = 1 / (precision + 2 * self.student.copies * self.student.strength(decay))
        return field * slope, slope
