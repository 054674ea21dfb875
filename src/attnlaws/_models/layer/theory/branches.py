"""Finds a layer's fixed points: each start on few nodes, and then the best of each branch on all."""

from functools import cached_property, lru_cache

import numpy as np

from attnlaws._core.anderson import Anderson
from attnlaws._core.arrays import Real
from attnlaws._models.attention.masks import MASKS
from attnlaws._models.layer.matching import Overlaps
from attnlaws._models.layer.problem import LayerProblem, head_count
from attnlaws._models.layer.theory.equations import Equations, Sweep
from attnlaws._models.layer.theory.output import (
    Labels,
    OutputSide,
    fresh_labels,
    training_labels,
)
from attnlaws._models.layer.theory.sample import logits_of, losses
from attnlaws._models.layer.theory.starts import starts
from attnlaws._models.layer.theory.targets import target_layer

# Nodes times coordinates: of a rough solution, of a final one, and of its test error.
_FEW, _MANY, _FRESH = 1500, 32_000, 60_000
_ROUGH, TOLERANCE = 0.015, 0.004
#: The inner problem is not convex, and nodes that jump between its minima leave this much.
SETTLED = 0.02
_TIE = 1.002


class FixedPoint:
    """The end of one iteration."""

    def __init__(
        self, equations: Equations, sweep: Sweep, labels: Labels, memory: Anderson
    ) -> None:
        self.equations, self.sweep, self.labels, self._memory = equations, sweep, labels, memory
        self.converged = self.sweep.size <= SETTLED
        self.train_loss = equations.train_loss(self.sweep)
        self.overlaps: Overlaps = equations.overlaps(self.sweep)

    def continued(self, problem: LayerProblem, labels: Labels, tolerance: float) -> "FixedPoint":
        """Return the fixed point near this one, for other nodes or another α."""
        equations = Equations(problem, self.equations.target, self.equations.start)
        output, memory = OutputSide(labels, equations.start.blend), self._memory.copy()
        sweep = equations.settle(self.sweep.image, output, tolerance, memory)
        return FixedPoint(equations, sweep, labels, memory)

    def attention(self, labels: Labels) -> Real:
        """Return that of the distinct heads on fresh samples."""
        learned = self.equations.matrix.learned(self.sweep.image.matrices)
        return labels.logits.attention(labels.student(learned)[0])

    def test_losses(self, labels: Labels) -> Real:
        """Return ℓ at each node."""
        mixing = self.sweep.image.mixing.astype(labels.mixed.dtype)
        return losses(self.attention(labels), labels.mixed, mixing).astype(float)


def _rank(point: FixedPoint) -> float:
    """A point that did not converge still comes before one whose train loss is clearly higher."""
    if not np.isfinite(point.sweep.size + point.train_loss):
        return np.inf
    # Where heads specialise gradually, the two branches' losses differ by less than their error.
    tie = _TIE if point.overlaps.branch == "mixed" else 1.0
    return point.train_loss * tie * (1.0 if point.converged else 1 + point.sweep.size)


def _by_branch(points: list[FixedPoint]) -> dict[str, FixedPoint]:
    """Return the best point of each branch, with the best of all first."""
    found: dict[str, FixedPoint] = {}
    for point in sorted(points, key=_rank):
        found.setdefault(point.overlaps.branch, point)
    return found


class Branches:
    """The fixed points of one problem. A point belongs to the branch that it ends on."""

    def __init__(self, problem: LayerProblem, rough: float = _ROUGH) -> None:
        self.problem, self.target = problem, target_layer(problem)
        self._coordinates = logits_of(MASKS[problem.mask], problem.tokens).coordinates
        few, known, points = self._training_labels(_FEW), "", []
        for start in starts(problem, self.target):
            equations, memory = Equations(problem, self.target, start), Anderson()
            output = OutputSide(few, start.blend)
            sweep = equations.settle(equations.guess(few), output, rough, memory, known)
            points.append(point := FixedPoint(equations, sweep, few, memory))
            if point.converged and point.overlaps.branch == "specialised":
                known = "specialised"
        #: On few nodes, with the minimiser first.
        self.rough = sorted(points, key=_rank)
        self._rough_of: dict[FixedPoint, FixedPoint] = {}

    def _training_labels(self, entries: int) -> Labels:
        count = max(entries / self._coordinates, entries / 16)
        return training_labels(self.problem, self.target, head_count(self.problem), count)

    def fresh(self, noise: float) -> Labels:
        """Return the labels that test errors are averaged over."""
        count = max(_FRESH / self._coordinates, _FRESH / 16)
        heads = max(head_count(self.problem), len(self.problem.targets))  # The floor has H₀.
        return fresh_labels(self.problem, self.target, heads, count, noise)

    @cached_property
    def final(self) -> dict[str, FixedPoint]:
        """By branch, with the minimiser first."""
        many = self._training_labels(_MANY)
        for point in self.rough:
            done = [each.overlaps.branch for each in self._rough_of if each.converged]
            given_up = point is not self.rough[0] and np.isinf(_rank(point))
            if point.overlaps.branch not in done and not given_up:
                self._rough_of[point.continued(self.problem, many, TOLERANCE)] = point
        return _by_branch(list(self._rough_of))

    def with_fewer(self, point: FixedPoint, share: float) -> tuple[FixedPoint, FixedPoint]:
        """Return the rough form of a final point, and the same without a share of the samples."""
        rough, ratio = self._rough_of[point], self.problem.sample_ratio * (1 - share)
        fewer = self.problem.model_copy(update={"sample_ratio": ratio})
        return rough, rough.continued(fewer, rough.labels, _ROUGH)


#: The predictions of a problem's two branches share their work.
branches_of = lru_cache(maxsize=1)(Branches)
