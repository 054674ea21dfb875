"""Trains a factor with few columns, and adds more until it is the minimiser over all of them.

A stationary W is that minimiser if Γ, the gradient in S, has no negative eigenvalue. Otherwise those
eigenvectors are the columns to add. Only this test needs products of the full size.
"""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, NamedTuple

import torch
from torch import Tensor

from attnlaws._models.attention.data import Stream, generator
from attnlaws._models.attention.training.loss import Evaluation, SampleLoss
from attnlaws._models.attention.training.objective import Map, Objective, Surface
from attnlaws._models.attention.training.students.base import State
from attnlaws._models.attention.training.students.factorized import Factor

#: Yields the states that a solver visits on a surface, from a start.
Descend = Callable[[Surface[Any], Tensor], Iterator[Any]]
# With the top modes fitted, Γ tells the rank far better than at S = 0. At large d that takes a
# small part of one full evaluation.
_SCOUTING_DIM, _DIMS_PER_SCOUT, _SCOUTING_STEPS = 192, 64, 10
_FIRST_STEPS = 30


class Thin(NamedTuple):
    """The objective at one thin factor."""

    matrix: Tensor
    value: float
    scale: float
    variable: Tensor
    gradient: Tensor
    found: Evaluation


class Growth:
    """One run. `patience` is the solver's number of steps in units of L-BFGS's."""

    def __init__(self, objective: Objective, solver: Descend, patience: int) -> None:
        assert isinstance(objective.loss, SampleLoss)
        form = objective.form
        assert isinstance(form, Factor)
        self.objective, self.student, self.form, self.solver = objective, form.student, form, solver
        self._loss = objective.loss
        self._slack: tuple[Tensor, Tensor] | None = None
        self._strength, self._patience = form.strength(objective.decay), patience

    def __call__(self, variable: Tensor) -> tuple[Thin, Tensor]:
        """Evaluate at W, and return the gradient in it too."""
        student, factor = self.student, variable * self.form.unit**0.5
        found, weight = self._loss.at_factor(factor), self._strength * student.dim
        gradient = found.gradient.add(factor, alpha=2 * weight).mul_(self.form.unit**0.5)
        value = found.loss + weight * float(factor.square().sum(dtype=torch.float64))
        scale = self.objective.noise(found) + self._strength
        matrix = self.form.matrix(variable)
        return Thin(matrix, value, scale, variable, gradient, found), gradient

    def preconditioner(self, variable: Tensor, scale: float) -> Map:
        """Moving column j along Γ's eigenvector i has the stiffness γ_i + curvature·s_j.

        Both are small for the modes at the edge of the noise, which are otherwise the last to settle.
        """
        if self._slack is None:
            return self.objective.preconditioner(variable, scale)
        (slack, left), unit = self._slack, self.form.unit
        lengths, right = torch.linalg.eigh(variable.T @ variable)
        bends = lengths.clamp_(min=0) * (self.objective.curvature * unit) + 0.1 * scale
        stiffness = (slack[:, None] + bends) * (2 * self.student.dim * unit)
        # Within the span of W both factors of S move, which doubles the stiffness.
        span = variable @ right * ((1 - 0.5**0.5) * self.objective.curvature * unit / bends).sqrt()

        def solve(direction: Tensor) -> Tensor:
            direction = direction - span @ (span.T @ direction)
            direction = left @ (left.T @ direction @ right / stiffness) @ right.T
            return direction - span @ (span.T @ direction)

        return solve

    def states(self, seed: int, tolerance: float) -> Iterator[State | Thin]:
        """Yield a thin state for each evaluation, and a full one whenever the columns are revised."""
        objective, dim = self.objective, self.student.dim
        length, like = self._loss.length, self._loss.like
        # A thin evaluation takes T products each way, and a full one T − 1.
        variable, most = like.new_zeros((dim, 0)), int(0.8 * dim * (length - 1) / length)
        if dim >= _SCOUTING_DIM:
            shape = dim, min(dim // _DIMS_PER_SCOUT, self.student.width)
            drawn = torch.from_numpy(generator(seed, Stream.START).standard_normal(shape))
            variable = drawn.to(like) / (self.form.unit * dim * self.student.beta) ** 0.5
        for round_ in count():
            if variable.numel():
                steps = _FIRST_STEPS << round_ - 1 if round_ else _SCOUTING_STEPS
                goal = 1.3 * tolerance / max(round_, 1)  # The estimate is about twice too high.
                for step, thin in enumerate(self.solver(self, variable), 1):
                    yield thin
                    if step >= steps * self._patience or self._residual(thin) < goal:
                        break
                variable = thin.variable
                state = objective.state(thin.matrix, self._loss.in_matrix(thin.found))
            else:
                state = objective.state(like.new_zeros((dim, dim)), self._loss.at_zero())
            yield state
            variable = self._revised(variable, state, most)
            if variable.shape[1] > most:
                yield from self.solver(objective, variable)
                return

    def _residual(self, thin: Thin) -> float:
        """Return about the part of the stationarity residual that the present columns can remove."""
        student = self.student
        lengths, turn = torch.linalg.eigh(thin.variable.T @ thin.variable)
        pushes = (thin.gradient @ turn).norm(dim=0) / (
            2 * student.dim * self.form.unit * thin.scale
        )
        pushes *= 2**0.5 / lengths.clamp_(min=1e-30).sqrt()
        moves = torch.minimum(pushes, lengths * (self.form.unit * student.beta))
        strictness = self.form.strictness(thin.value, self.objective.decay)
        return strictness * float(moves.norm()) / student.dim**0.5

    def _revised(self, variable: Tensor, state: State, most: int) -> Tensor:
        """Drop the columns that a gradient step would remove, and add those that it would create.

        Beyond `most`, thin products no longer pay, and all d are returned if there is room for them.
        """
        dim, unit, curvature = self.student.dim, self.form.unit, self.objective.steepest
        modes, sizes, _ = torch.linalg.svd(variable, full_matrices=False)
        alive = unit * sizes**2 * curvature > ((state.slope @ modes) * modes).sum(0).clamp(min=0)
        modes, sizes, kept = modes[:, alive], sizes[alive], int(alive.sum())
        # Γ on the other directions. The kept ones get an eigenvalue that sorts them last.
        across = state.slope - modes @ (modes.T @ state.slope)
        across -= (across @ modes - 2 * state.slope.norm() * modes) @ modes.T
        slack, vectors = torch.linalg.eigh(across)
        self._slack = torch.cat([slack[: dim - kept].clamp(min=0), slack.new_zeros(kept)]), vectors
        # A few spare columns catch the modes that are about to appear.
        wanted = round(1.1 * (kept + int((slack < 0).sum()))) + 2
        added = min(wanted if wanted <= most else dim, self.student.width, dim) - kept
        strengths = (-slack[:added]).clamp(min=0) + 0.02 * state.scale
        fresh = vectors[:, :added] * (strengths / (curvature * unit)).sqrt()
        return torch.cat([modes * sizes, fresh], dim=1)
