"""Output side: what one sample's loss feeds back to the heads, and to their values."""

from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.masks import MASKS
from attnlaws._models.layer.floor import moments
from attnlaws._models.layer.problem import LayerProblem, value_root
from attnlaws._models.layer.symmetric import Spread, inverse_root, root
from attnlaws._models.layer.theory.nodes import Nodes, nodes
from attnlaws._models.layer.theory.sample import SampleLoss, logits_of, losses
from attnlaws._models.layer.theory.targets import TargetLayer

# The least spread of the logits along any axis: as a share of the largest, and in itself.
_LEAST_SHARE, _LEAST_SPREAD = 0.04, 1e-4
_LEAST_VARIANCE = 1e-7


class Learned(NamedTuple):
    """The heads as their logits know them."""

    along: Real  # (H, directions)
    noise: Real  # (H, H): ⟨N, N⟩ of the parts N that are orthogonal to all directions


class Feedback(NamedTuple):
    """Averages over one sample at its proximal point, with g = −∇ℓ, summed over the coordinates."""

    roughness: Real  # E ggᵀ
    stiffness: Real  # −E ∂g/∂z
    pull: Real  # the mean of g along each direction, plus the stiffness times the student's part
    cross: Real  # E Tr AᵀÂ
    gram: Real  # E Tr ÂᵀÂ
    loss: float
    spread: float  # the size of what the student's logits have besides the labels'


class Labels:
    """The target's side of some nodes: z₀ = V^½a + Σ s_j φ_j, with the noise in V."""

    def __init__(self, problem: LayerProblem, target: TargetLayer, at: Nodes, noise: float) -> None:
        self.logits, self.nodes = logits_of(MASKS[problem.mask], problem.tokens), at
        self._rest, strong = np.hsplit(target.along, [target.gaussian])
        variance = self._rest @ self._rest.T + noise / 2 * np.eye(len(strong))
        #: Turns weights on the Gaussian directions into factors of a.
        self.slopes = self._rest.T @ inverse_root(variance)
        self.coordinates = self._combined(root(variance), strong)
        self.attention = self.logits.attention(self.coordinates)
        #: The same against independent value maps.
        self.mixed = value_root(problem).astype(at.a.dtype) @ self.attention

    def _combined(self, on_a: Real, on_modes: Real) -> Real:
        total = on_a.astype(self.nodes.a.dtype) @ self.nodes.a
        return total + on_modes.astype(total.dtype) @ self.nodes.modes if on_modes.size else total

    def target_coordinates(self, along: Real) -> Real:
        """Return those of the target heads themselves, without the noise."""
        return self.student(Learned(along, np.zeros((len(along), len(along)))))[0]

    def student(self, learned: Learned, least_share: float = 0) -> tuple[Real, Spread]:
        """Return the student's coordinates z on a fresh sample, and their factor of b."""
        rest, strong = np.hsplit(learned.along, [len(self.slopes)])
        slope = rest @ self.slopes
        unexplained = rest @ rest.T - slope @ slope.T + learned.noise
        spread = Spread(unexplained, least_share, _LEAST_SPREAD)
        b = self.nodes.b[:, : len(rest)]
        return self._combined(slope, strong) + spread.matrix.astype(b.dtype) @ b, spread


def fresh_labels(
    problem: LayerProblem, target: TargetLayer, heads: int, count: float, noise: float
) -> Labels:
    """Return labels on many nodes, for averages that need no proximal point."""
    at = nodes(logits_of(MASKS[problem.mask], problem.tokens), target, heads, count)
    return Labels(problem, target, Nodes(*(x.astype(np.float32) for x in at)), noise)


def training_labels(problem: LayerProblem, target: TargetLayer, heads: int, count: float) -> Labels:
    """Return noisy labels on mirrored nodes."""
    at = nodes(logits_of(MASKS[problem.mask], problem.tokens), target, heads, count / 2)
    return Labels(problem, target, at.mirrored(), problem.noise)


class OutputSide:
    """It follows the minimum of each node from one sweep to the next.

    Of several minima, training finds the one that descends from the labels' logits. `blend` says
    which mixture of those each head starts at.
    """

    def __init__(self, labels: Labels, blend: Real) -> None:
        self.labels, self._start = labels, blend @ labels.coordinates
        self._last: tuple[Real, Real] | None = None

    def respond(self, learned: Learned, response: Real, mixing: Real) -> Feedback:
        """Return the averages, given Σ, the response of the logits to a sample of their own, and c."""
        labels, (a, modes, b) = self.labels, self.labels.nodes
        variances, axes = np.linalg.eigh(response)
        column = np.tile(np.maximum(variances, _LEAST_VARIANCE), len(a))[:, None]
        loss = SampleLoss(labels.logits, mixing, axes)
        fresh, spread = labels.student(learned, _LEAST_SHARE)
        centre = loss.turned(fresh)
        minima, before = self._last or (self._start, fresh)
        # A logit stays with its label where Σ is large, and moves with its centre where it is small.
        start = loss.turned(minima) + loss.turned(fresh - (before if self._last else minima)) / (
            1 + column / 4
        )
        start = np.where(column < 1e-3, centre, start)
        found = loss.proximal(labels.mixed, centre, column, start).point
        attention, self._last = loss.attention(found), (loss.by_head(found), fresh)
        g = (found - centre) / column
        if column.min() < 0.5:
            g = np.where(column < 0.5, -loss.gradient(attention, labels.mixed), g)
        g = loss.by_head(g)
        stiffness = spread.divide(-moments(g, b[:, : len(response)]))
        rest, strong = np.hsplit(stiffness @ learned.along, [len(labels.slopes)])
        on_rest = (moments(g, a) + rest @ labels.slopes) @ labels.slopes.T
        return Feedback(
            roughness=moments(g, g),
            stiffness=stiffness,
            pull=np.hstack([on_rest, strong + moments(g, modes) if strong.size else strong]),
            cross=moments(labels.mixed, attention),
            gram=moments(attention, attention),
            loss=float(losses(attention, labels.mixed, mixing).mean()),
            spread=spread.largest,
        )
