"""The penalised objective in a solver's own variable, and the test that ends a run."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor

from attnlaws._models.attention.data import Stream, generator
from attnlaws._models.attention.problem import AttentionProblem, decay
from attnlaws._models.attention.sizes import coordinates, stiffness
from attnlaws._models.attention.training.loss import DataLoss, Evaluation
from attnlaws._models.attention.training.students import training_of
from attnlaws._models.attention.training.students.base import State


class Evaluated(Protocol):
    """What a solver needs to know of a state."""

    @property
    def value(self) -> float: ...
    @property
    def scale(self) -> float: ...


class Estimated(NamedTuple):
    """The objective, or one batch's estimate of it, at a step that does not give Γ."""

    matrix: Tensor
    value: float


class Visit(Protocol):
    """What a run records of each step. Only a `State` can be tested for stationarity."""

    @property
    def matrix(self) -> Tensor: ...
    @property
    def value(self) -> float: ...


Visited = TypeVar("Visited", bound=Evaluated, covariant=True)
Map = Callable[[Tensor], Tensor]


class Surface(Protocol[Visited]):
    """What a solver descends on."""

    def __call__(self, variable: Tensor) -> tuple[Visited, Tensor]:
        """Return the state, and the gradient in the variable."""

    def preconditioner(self, variable: Tensor, scale: float) -> Map:
        """Return an estimate of the inverse Hessian, where Γ has this scale."""


class Objective:
    """The summed loss of a training set plus the student's penalty."""

    def __init__(self, problem: AttentionProblem, loss: DataLoss) -> None:
        self.loss, self.student, self.decay = loss, problem.student, decay(problem)
        self.problem, self.form = problem, training_of(self.student)
        #: About how fast Γ changes with S: the value at uniform attention, less some saturation.
        #: Along the gradient it is larger with few samples, as those are the samples' own directions.
        rows = self.student.copies * stiffness(problem) * 0.7 * self.student.beta**2
        self.curvature = rows * problem.sample_ratio
        self.steepest = self.curvature + rows / (2 * coordinates(problem))
        #: ᾱ, the number of logits that the labels fix, over d².
        self.labels_per_entry = coordinates(problem) * problem.sample_ratio

    def start(self, seed: int) -> Tensor:
        """Return the variable that training starts from."""
        drawn = self.form.start(generator(seed, Stream.START))
        return torch.from_numpy(drawn).to(self.loss.like)

    def at_matrix(self, matrix: Tensor) -> State:
        """Evaluate at S."""
        return self.state(matrix, self.loss(matrix))

    def bare(self, matrix: Tensor, found: Evaluation, share: float = 1.0) -> State:
        """Return the state without its penalty, from the loss of a share of the samples."""
        slope = found.gradient.div_(self.student.dim * share)
        return State(matrix, found.loss / share, slope, self.noise(found) / share**0.5)

    def state(self, matrix: Tensor, found: Evaluation) -> State:
        """Add the penalty to the loss at S."""
        return self.form.penalise(self.bare(matrix, found), self.decay)

    def pull(self) -> float:
        """Return the size that Γ has from the penalty."""
        zero = self.loss.like.new_zeros((1, 1))
        return self.form.penalise(State(zero, 0.0, zero.clone(), 0.0), self.decay).scale

    def noise(self, found: Evaluation) -> float:
        """Return the size that Γ has from sampling noise."""
        return self.student.beta * found.roughness**0.5 / self.student.dim

    def preconditioner(self, variable: Tensor, scale: float) -> Map:
        return self.form.preconditioner(variable, self.curvature, scale)

    def __call__(self, variable: Tensor) -> tuple[State, Tensor]:
        """Evaluate at the student's variable, and return the gradient in that variable too."""
        matrix = self.form.matrix(variable)
        bare = self.bare(matrix, self.loss(matrix))
        return self.form.descend(variable, bare, self.decay)

    def stationarity(self, state: State) -> tuple[float, int]:
        """Return how far one projected gradient step moves βS, and the rank after that step."""
        return self.form.stationarity(state, self.decay)
