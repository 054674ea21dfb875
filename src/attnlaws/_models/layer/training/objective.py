"""A layer's penalised objective, in one variable that attention's solvers can move.

The variable stacks each W_h and, if they are learned, each √d·V_h, so all entries have the size 1.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from attnlaws._core.arrays import Real
from attnlaws._models.attention.sizes import stiffness
from attnlaws._models.attention.training.objective import Map
from attnlaws._models.attention.training.students.base import State
from attnlaws._models.attention.training.students.factorized import Factor
from attnlaws._models.layer.problem import LayerProblem, head_count, one_head, values_of
from attnlaws._models.layer.training.loss import LayerLoss


class LayerState(NamedTuple):
    """The objective at one layer."""

    value: float
    scale: float
    heads: list[State]
    maps: Tensor
    #: The gradient in √d·V, and about its Hessian over the heads.
    on_maps: Tensor
    hessian: Tensor


class Objective:
    """The summed loss plus both penalties."""

    def __init__(self, problem: LayerProblem, loss: LayerLoss, maps: Real) -> None:
        """`maps` are the value maps at the start."""
        self._problem, self._loss, self._heads = problem, loss, head_count(problem)
        self._form, self._learned = Factor(one_head(problem).student), values_of(problem).trained
        self._maps = torch.from_numpy(maps).to(loss.like)
        self._curvature = 1.4 * stiffness(one_head(problem)) * problem.sample_ratio

    def start(self, rng: np.random.Generator) -> Tensor:
        """Return the variable that training starts from."""
        drawn = np.array([self._form.start(rng) for _ in range(self._heads)])
        factors = torch.from_numpy(drawn).to(self._maps)
        maps = [self._maps * self._problem.dim**0.5] if self._learned else []
        return torch.cat([factors, *maps])

    def __call__(self, variable: Tensor) -> tuple[LayerState, Tensor]:
        problem, dim, factors = self._problem, self._problem.dim, variable[: self._heads]
        maps = variable[self._heads :] * dim**-0.5 if self._learned else self._maps
        matrices = (factors @ factors.mT).mul_(self._form.unit)
        found = self._loss(matrices, maps)
        slopes, noises = found.in_matrices.div_(dim), (found.roughness.sqrt() / dim).tolist()
        heads = [
            self._form.penalise(State(matrix, 0.0, slope, noise), problem.weight_decay)
            for matrix, slope, noise in zip(matrices, slopes, noises, strict=True)
        ]
        value = found.loss + sum(head.value for head in heads)
        gradient = (slopes @ factors).mul_(2 * dim * self._form.unit)
        on_maps, hessian = maps[:0], found.gram * (2 / dim**2)
        if self._learned:
            ridge = problem.value_decay * dim
            value += ridge * float(maps.square().sum(dtype=torch.float64))
            on_maps = found.in_maps.add_(maps, alpha=2 * ridge).mul_(dim**-0.5)
            hessian.diagonal().add_(2 * problem.value_decay + 1e-4 * float(hessian[0, 0]))
            gradient = torch.cat([gradient, on_maps])
        self._latest = LayerState(value, max(noises), heads, maps, on_maps, hessian)
        return self._latest, gradient

    def preconditioner(self, variable: Tensor, scale: float) -> Map:
        """Return about the inverse Hessian, for each factor by itself and for the values together."""
        state = self._latest
        # A head's logits matter as much as its value map is large.
        sizes = (state.maps.square().sum((1, 2)) / self._problem.dim).tolist()
        each = [
            self._form.preconditioner(factor, self._curvature * size, head.scale)
            for factor, size, head in zip(variable, sizes, state.heads, strict=False)
        ]
        inverse = torch.linalg.inv(state.hessian)

        def precondition(direction: Tensor) -> Tensor:
            factors = torch.stack([own(x) for own, x in zip(each, direction, strict=False)])
            if not self._learned:
                return factors
            return torch.cat([factors, torch.tensordot(inverse, direction[self._heads :], 1)])

        return precondition

    def stationarity(self, state: LayerState) -> tuple[float, list[int]]:
        """Return the most that one step would move any S or V, and the ranks after that step."""
        heads = (head._replace(value=state.value) for head in state.heads)
        tests = [self._form.stationarity(head, self._problem.weight_decay) for head in heads]
        residuals = [residual for residual, _ in tests]
        if self._learned:
            step = torch.linalg.solve(state.hessian, state.on_maps.flatten(1))
            residuals.append(float(step.norm(dim=1).max()) / self._problem.dim)
        return max(residuals), [rank for _, rank in tests]
