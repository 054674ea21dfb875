"""Finds a start for L-BFGS where a weak decay lets the student fit almost every label.

The samples then hold S far more stiffly than the decay pulls on it, and L-BFGS takes about 1/√λ
steps. The method of multipliers softens them: each row's loss φ(h) is replaced by

    ψ(h) = min over p of φ(p) + g·(h − p) + ½(h − p)ᵀC⁻¹(h − p),

whose curvature is at most C⁻¹ ∝ λ. Setting g to ∇ψ every few steps leads to a stationary point of
the true objective, in a number of steps that hardly depends on λ.
"""

import math
from collections.abc import Iterator
from copy import copy
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor

from attnlaws._models.attention.outputs.squared import Squared
from attnlaws._models.attention.training.lbfgs import Memory, lbfgs
from attnlaws._models.attention.training.loss import Chunk, SampleLoss
from attnlaws._models.attention.training.objective import Estimated, Map, Objective
from attnlaws._models.attention.training.students.base import State

# C times the decay's pull on βS, over the size of the labels' contrasts. A third more or less
# changes little.
_COMPLIANCE = 0.09
# The method pays if ψ keeps less than this part of the loss's curvature, and there are fewer
# labels, over d², than a positive S can fit. Beyond that, or if the labels' contrasts are so large
# that they saturate, some samples are given up, and the start would decide which.
_MOST_KEPT, _MOST_LABELS, _MOST_SIZE = 0.08, 0.3, 6
_FIRST_STEPS, _STEPS = 10, 6
# L-BFGS takes over once a few rounds lower the true objective by less than this part.
_GAIN = 1e-5


def _times(matrices: Tensor, vectors: Tensor) -> Tensor:
    """Multiply for each row and sample; the shapes are (T, k, k, samples) and (T, k, samples)."""
    if vectors.shape[1] == 1:
        return matrices[:, 0] * vectors
    return (matrices * vectors[:, None]).sum(2)


def _composed(left: Tensor, right: Tensor) -> Tensor:
    """The same for two matrices."""
    return (left[:, :, :, None] * right[:, None]).sum(2)


def _inverses(matrices: Tensor) -> Tensor:
    """Where rounding has left a matrix singular, its inverse is not finite."""
    if matrices.shape[1] == 1:
        return matrices.reciprocal()
    inverses: Tensor = torch.linalg.inv_ex(matrices.movedim(3, 0)).inverse
    return inverses.movedim(0, 3).contiguous()


def _contrasts_of(labels: Tensor) -> Tensor:
    logs = labels.clamp(min=1e-7).log()
    return logs[:, :-1] - logs[:, -1:]


class _Softened:
    """ψ on one chunk, with φ (half the loss) taken as quadratic around the latest p."""

    def __init__(self, output: Squared, chunk: Chunk, compliance: float) -> None:
        self._output = output
        self._chunk, self._point = chunk, _contrasts_of(chunk.labels)
        self._identity = torch.eye(self._point.shape[1]).to(chunk.labels)[None, :, :, None]
        # A row's contrasts share their last logit, and C has their covariance.
        self._give = (self._identity + 1) * (compliance / 2)
        self._multipliers = torch.zeros_like(self._point)
        self.due, self.surplus = False, 0.0
        self._expand()

    def _expand(self) -> None:
        chunk = self._chunk
        hessian = self._output.contrast_curvature(self._point, chunk.gram)
        share = _inverses(self._identity + _composed(hessian, self._give))
        slopes = chunk.compare(self._point.clone())[1]
        self._pull = _times(share, slopes + _times(hessian, _times(self._give, self._multipliers)))
        self._hessian = _composed(share, hessian)
        self.kept = float(self._hessian.sum() / hessian.sum().clamp(min=1e-30))

    def _renew(self, contrasts: Tensor) -> None:
        offset = contrasts - self._point
        change = self._pull + _times(self._hessian, offset) - self._multipliers
        self._point += (offset - _times(self._give, change)).clamp_(-1, 1)
        self._multipliers += change
        self.due = False
        self._expand()

    def __call__(self, contrasts: Tensor) -> tuple[Tensor, Tensor]:
        """Compare as a chunk does, and note by how much the true loss is larger."""
        if self.due:
            self._renew(contrasts)
        offset = contrasts - self._point
        slopes = _times(self._hessian, offset).add_(self._pull)
        losses = offset.mul_(slopes + self._pull)
        true = self._chunk.compare(contrasts)[0]
        self.surplus = float(true.sum(dtype=torch.float64) - losses.sum(dtype=torch.float64))
        return losses, slopes


class _Visit(NamedTuple):
    value: float
    scale: float
    variable: Tensor
    true: Estimated


class _Surface:
    """The objective with ψ in place of the loss."""

    def __init__(self, objective: Objective, loss: SampleLoss, compliance: float) -> None:
        assert isinstance(loss.output, Squared)
        self.parts = [_Softened(loss.output, chunk, compliance) for chunk in loss.chunks]
        self._inner = copy(objective)
        self._inner.loss = loss.comparing(self.parts)
        self.kept = self.parts[0].kept
        self._inner.curvature *= self.kept

    def __call__(self, variable: Tensor) -> tuple[_Visit, Tensor]:
        state, gradient = self._inner(variable)
        true = Estimated(state.matrix, state.value + sum(part.surplus for part in self.parts))
        return _Visit(state.value, state.scale, variable, true), gradient

    def preconditioner(self, variable: Tensor, scale: float) -> Map:
        return self._inner.preconditioner(variable, scale)


def with_multipliers(objective: Objective, seed: int) -> Iterator[State | Estimated] | None:
    """Return the true objective at each step of this method and then of L-BFGS, if that pays.

    It does not where the factor is thin anyway: for a narrow student, or fewer samples than d.
    """
    loss, student = objective.loss, objective.student
    if not (isinstance(loss, SampleLoss) and isinstance(loss.output, Squared)):
        return None
    if min(student.width, loss.count) < student.dim:
        return None
    if objective.labels_per_entry > _MOST_LABELS:
        return None
    size = float(_contrasts_of(loss.chunks[0].labels).square().mean().sqrt())
    if size > _MOST_SIZE:
        return None
    compliance = _COMPLIANCE * size * student.beta / max(objective.pull(), 1e-12)
    if not 0 < (surface := _Surface(objective, loss, compliance)).kept < _MOST_KEPT:
        return None
    return _states(objective, surface, objective.start(seed) * (0.1 / student.beta**0.5))


def _states(
    objective: Objective, surface: _Surface, variable: Tensor
) -> Iterator[State | Estimated]:
    # The more the method saves, the longer it is given.
    memory, patience = Memory(variable), int(-math.log(surface.kept))
    steps, values = _FIRST_STEPS, [math.inf] * (patience + 1)
    while min(values[-patience:]) <= min(values[:-patience]) * (1 - _GAIN):
        for visit in islice(lbfgs(surface, variable, memory), steps):
            if not math.isfinite(visit.true.value):  # ψ is too soft for float32.
                yield from lbfgs(objective, variable)
                return
            yield visit.true
        variable, steps = visit.variable, _STEPS
        values.append(visit.true.value)
        for part in surface.parts:
            part.due = True
    yield from lbfgs(objective, variable)
