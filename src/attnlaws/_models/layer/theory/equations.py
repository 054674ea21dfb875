"""One sweep through the output side and the matrix side, and its acceleration to a fixed point."""

import math
from typing import NamedTuple

import numpy as np

from attnlaws._core.anderson import Anderson
from attnlaws._core.arrays import Real
from attnlaws._models.layer.floor import moments
from attnlaws._models.layer.matching import Overlaps
from attnlaws._models.layer.problem import LayerProblem, head_count, value_root, values_of
from attnlaws._models.layer.symmetric import Spread, applied
from attnlaws._models.layer.theory.matrix import Field, MatrixSide
from attnlaws._models.layer.theory.output import Feedback, Labels, Learned, OutputSide
from attnlaws._models.layer.theory.starts import Start
from attnlaws._models.layer.theory.targets import TargetLayer

_MOST_SWEEPS, _PATIENCE = 150, 25
# A sweep that changes less than this tells which branch it is on.
_NEAR = 0.5
# The rows of each S by whose change the matrix side's own progress is judged.
_WATCHED_ROWS = 12


class Unknowns(NamedTuple):
    """What a sweep maps to itself."""

    matrices: Real
    log_response: Real  # log(1 + Σ)
    mixing: Real  # c, against independent value maps


class Sweep(NamedTuple):
    """The way round from some unknowns, and the size of their change."""

    image: Unknowns
    learned: Learned
    feedback: Feedback
    change: Real
    weights: Real

    @property
    def size(self) -> float:
        return float(np.linalg.norm(self.change * self.weights))


def _evened(matrix: Real) -> Real:
    """Return the mean of a matrix over all orders of the heads."""
    own = np.eye(len(matrix), dtype=bool)
    return np.where(own, matrix[own].mean(), matrix[~own].mean())


class Equations:
    """The fixed-point equations of one arrangement of heads."""

    def __init__(self, problem: LayerProblem, target: TargetLayer, start: Start) -> None:
        self.problem, self.target, self.start = problem, target, start
        self.copies = np.array(start.copies)
        self.matrix = MatrixSide(target, problem.weight_decay * self.copies)
        self.ridge = np.diag(problem.value_decay / problem.sample_ratio / self.copies)
        self._fixed = np.outer(value_root(problem).sum(axis=1), self.copies / head_count(problem))

    def _mixing(self, cross: Real, gram: Real) -> Real:
        return values_of(self.problem).mixing(cross, gram + self.ridge, self._fixed)

    def guess(self, labels: Labels) -> Unknowns:
        """Return heads near their blends, and about the Σ of a quadratic loss."""
        problem, blend = self.problem, self.start.blend
        samples = 2 * labels.logits.coordinates * problem.sample_ratio
        along = blend @ self.target.along * (0.5 + 0.4 * samples / (1 + samples))
        spreads = np.linalg.norm(along, axis=1) * 0.4 / math.sqrt(1 + samples)
        matrices = self.matrix.around(along, np.diag(spreads))
        attention = labels.logits.attention(labels.student(self.matrix.learned(matrices))[0])
        mixing = self._mixing(moments(labels.mixed, attention), moments(attention, attention))
        bends = np.sum(mixing**2, axis=0) * 2 / problem.tokens**2
        decays = problem.weight_decay * self.copies
        precisions = bends * max(samples - 0.4, 0.1 * samples) + decays / (0.4 * samples**0.5)
        return Unknowns(matrices, np.diag(np.log1p(blend.any(axis=1) / precisions)), mixing)

    def sweep(self, x: Unknowns, output: OutputSide) -> Sweep:
        learned = self.matrix.learned(x.matrices)
        if self.start.even:
            along = learned.along.mean(axis=0) + 0 * learned.along
            learned = Learned(along, _evened(learned.noise))
        found = output.respond(learned, applied(np.expm1, x.log_response), x.mixing)
        roughness, stiffness, pull = (2 * self.problem.sample_ratio * part for part in found[:3])
        mixing = self._mixing(found.cross, found.gram)
        if self.start.even:
            roughness, stiffness = _evened(roughness), _evened(stiffness)
            pull, mixing = pull.mean(axis=0) + 0 * pull, mixing.mean(axis=1)[:, None] + 0 * mixing
        field = Field(stiffness, Spread(roughness, 0.01, 1e-30), pull)
        matrices = self.matrix.step(x.matrices, field)
        response = self.matrix.response(matrices, field)
        response = _evened(response) if self.start.even else response
        image = Unknowns(matrices, applied(np.log1p, response), mixing)
        return Sweep(image, learned, found, *self._change(x, image, found))

    def _change(self, x: Unknowns, image: Unknowns, found: Feedback) -> tuple[Real, Real]:
        """Return it with its weights. The heads matter to within the error that they still have."""
        dim, moved = self.target.dim, image.matrices - x.matrices
        rows = moved[:, :, :: max(dim // _WATCHED_ROWS, 1)]
        parts = [
            rows.ravel() * (dim * len(rows) / rows.size) ** 0.5,
            self.target.project(moved.mean(axis=1)).ravel(),
            (image.mixing - x.mixing).ravel(),
            (image.log_response - x.log_response).ravel(),
        ]
        change, unit = np.concatenate(parts), np.clip(2 * found.spread, 0.03, None)
        weights = np.full(change.size, 1 / unit)
        weights[-parts[-1].size :] = 0.5
        return change, weights / len(rows) ** 0.5

    def settle(
        self, x: Unknowns, output: OutputSide, tolerance: float, memory: Anderson, known: str = ""
    ) -> Sweep:
        """Return the first sweep that changes little, or else the one that changed least.

        An iteration that runs onto the `known` branch is given up there.
        """
        memory.restart()
        best, since = None, 0
        for _ in range(_MOST_SWEEPS):
            sweep = self.sweep(x, output)
            size = sweep.size
            if known and size < _NEAR and self.overlaps(sweep).branch == known:
                return sweep._replace(weights=np.array(np.inf), change=np.ones(1))
            best, since = (sweep, 0) if not best or size < best.size else (best, since + 1)
            if not np.isfinite(size) or since > _PATIENCE:
                break
            if size > 3 * best.size:
                memory.forget()
            share = 0.6 if size > 0.5 else 1.0
            damped = [old + share * (new - old) for old, new in zip(x, sweep.image, strict=True)]
            following = Unknowns(*memory.mix(sweep.change, sweep.weights, damped))
            change, weights = self._change(x, following, sweep.feedback)
            step = float(np.linalg.norm(change * weights))
            if max(size, step / 2) <= tolerance:
                return sweep
            if step > (longest := max(0.3, size)):
                pairs = zip(x, following, strict=True)
                following = Unknowns(*(old + longest / step * (new - old) for old, new in pairs))
            x = following
        return best or sweep

    def overlaps(self, sweep: Sweep) -> Overlaps:
        """Return those of all H heads."""
        matrices = sweep.image.matrices.repeat(self.copies, axis=0)
        return Overlaps.of(matrices, self.target.matrices)

    def train_loss(self, sweep: Sweep) -> float:
        """Return the objective over d²."""
        problem, (matrices, _, mixing) = self.problem, sweep.image
        traces = np.einsum("hnii->h", matrices) / (matrices.shape[1] * self.target.dim)
        total = problem.sample_ratio * sweep.feedback.loss + problem.weight_decay * (
            traces @ self.copies
        )
        if values_of(problem).trained:
            total += problem.value_decay * np.sum(mixing**2 / self.copies)
        return float(total)
