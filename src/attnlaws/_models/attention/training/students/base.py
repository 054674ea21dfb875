"""A student in training: its variable, its gradient, and the test that ends a run."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

from attnlaws._core.arrays import Real
from attnlaws._models.attention.students.base import Student


class State(NamedTuple):
    """The objective at one S."""

    matrix: Tensor
    value: float
    slope: Tensor  # Γ, the gradient in S of the objective over d
    scale: float  # the size that Γ has from the penalty and from sampling noise


@dataclass(frozen=True)
class StudentTraining(ABC):
    """How one student is trained."""

    student: Student

    @abstractmethod
    def start(self, rng: np.random.Generator) -> Real:
        """Return the first value of the trained variable."""

    def plain_start(self, rng: np.random.Generator) -> Real:
        """Return a start with independent weights, as is usual in practice."""
        return self.start(rng)

    @abstractmethod
    def matrix(self, variable: Tensor) -> Tensor:
        """Return S."""

    @abstractmethod
    def gradient(self, variable: Tensor, slope: Tensor) -> Tensor:
        """Return the objective's gradient in the variable, given Γ."""

    @abstractmethod
    def penalise(self, state: State, decay: float) -> State:
        """Add the penalty to a state of the bare loss. This changes its slope in place."""

    def descend(self, variable: Tensor, bare: State, decay: float) -> tuple[State, Tensor]:
        """Return the state with its penalty and the gradient, from the bare loss at this variable."""
        state = self.penalise(bare, decay)
        return state, self.gradient(variable, state.slope)

    @abstractmethod
    def stationarity(self, state: State, decay: float) -> tuple[float, int]:
        """Return how far one projected gradient step moves βS, and the rank after that step."""

    @abstractmethod
    def preconditioner(
        self, variable: Tensor, curvature: float, scale: float
    ) -> Callable[[Tensor], Tensor]:
        """Return about the inverse Hessian, if Γ has this scale and dΓ = curvature·dS."""

    @abstractmethod
    def denoise(self, field: Tensor, precision: float, decay: float) -> tuple[Tensor, float]:
        """Return F(field) of message passing at Σ̂ = precision, and its mean slope Σ."""
