"""The penalised objective in a solver's own variable, and the test that ends a run."""

import torch
from torch import Tensor

from attnlaws._models.attention.data import Stream, generator
from attnlaws._models.attention.problem import AttentionProblem, decay
from attnlaws._models.attention.students.base import Algebra, State
from attnlaws._models.attention.training.loss import SampleLoss
from attnlaws._models.attention.training.products import product

ALGEBRA = Algebra(
    product, torch.linalg.eigh, lambda gram: torch.cholesky_inverse(torch.linalg.cholesky(gram))
)


class Objective:
    """The summed loss of a training set plus the student's penalty."""

    def __init__(self, problem: AttentionProblem, loss: SampleLoss) -> None:
        self.loss, self.student, self.decay = loss, problem.student, decay(problem)

    def start(self, seed: int) -> Tensor:
        """Return the variable that training starts from."""
        drawn = self.student.start(generator(seed, Stream.START))
        return torch.from_numpy(drawn).to(self.loss.chunks[0].basis)

    def at_matrix(self, matrix: Tensor) -> State:
        """Evaluate at S."""
        (loss, gradient, roughness), student = self.loss(matrix), self.student
        scale = student.beta * roughness**0.5 / student.dim
        return student.penalise(State(matrix, loss, gradient.div_(student.dim), scale), self.decay)

    def __call__(self, variable: Tensor) -> tuple[State, Tensor]:
        """Evaluate at the student's variable, and return the gradient in that variable too."""
        state = self.at_matrix(self.student.matrix(variable, ALGEBRA))
        return state, self.student.gradient(variable, state.slope, ALGEBRA)

    def stationarity(self, state: State) -> tuple[float, int]:
        """Return how far one projected gradient step moves βS, and the rank after that step."""
        return self.student.stationarity(state, self.decay, ALGEBRA)
