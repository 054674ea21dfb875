"""Output side: what one sample's softmax loss feeds back to the matrix."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from attnlaws._core.arrays import Real
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.softmax import label_loss
from attnlaws._models.attention.students.base import Learned
from attnlaws._models.attention.theory.nodes import Nodes

# Below this, the proximal point is the centre to rounding, and s is a safe difference step.
_TINY_VARIANCE = 1e-13
_TINY_SPREAD = 1e-7
# Within this distance of a solve from the labels, its minima are followed instead of sought anew.
_FOLLOW = 0.03


class Feedback(NamedTuple):
    """The conjugate order parameters, with one value for each block of nodes."""

    q_hat: Real
    m_hat: Real
    sigma_hat: Real


class OutputSide:
    """Averages over the label's logits √V·a and the student's (m/√V)·a + s·b."""

    def __init__(self, problem: AttentionProblem, power: float, nodes: Nodes) -> None:
        self.problem, self.power, self.nodes = problem, power, nodes
        self.loss = label_loss(problem.tokens)
        self.label_variance = power + problem.noise / 2
        self.label_logits = problem.target_inverse_temperature * self.label_variance**0.5 * nodes.a
        self.labels = self.loss.attention(self.label_logits)
        #: Nodes at which the last inner solve ran out of steps.
        self.unfinished = 0
        self._anchor = np.full(3, np.inf)
        self._minima = self.label_logits

    def _spread(self, learned: Learned, label_variance: float) -> float:
        explained = learned.overlap**2 * (1 / self.power - 1 / label_variance)
        return float(np.sqrt(learned.orthogonal + explained))

    def _logits(self, learned: Learned, label_variance: float, spread: float) -> Real:
        beta = self.problem.inverse_temperature
        slope = learned.overlap / label_variance**0.5
        return np.asarray(beta * slope * self.nodes.a + beta * spread * self.nodes.b)

    def respond(self, learned: Learned, variance: float) -> Feedback:
        """Return (q̂, m̂, Σ̂) for the given order parameters and Σ."""
        nodes, beta, v = self.nodes, self.problem.inverse_temperature, self.label_variance
        spread = max(self._spread(learned, v), _TINY_SPREAD)
        centre = self._logits(learned, v, spread)
        variance = max(variance * beta**2, _TINY_VARIANCE)
        here = np.array([beta * learned.overlap / v**0.5, beta * spread, np.log1p(variance)])
        if np.abs(here - self._anchor).max() > _FOLLOW:
            # The inner problem is not convex. The minimum that descends from the label's own
            # logits is the one that training finds.
            self._anchor, self._minima = here, self.label_logits
        start = centre if variance < 0.5 else self._minima  # Convex: either start will do.
        self._minima, self.unfinished = self.loss.proximal(self.labels, centre, variance, start)
        if variance < 0.5:
            g = -beta * self.loss.gradient(self.loss.attention(self._minima), self.labels)
        else:
            g = beta / variance * (self._minima - centre)
        gg, ga, gb = (
            2 * self.problem.sample_ratio * nodes.means(np.einsum("kn,kn->n", g, other))
            for other in (g, nodes.a, nodes.b)
        )
        sigma_hat = -gb / spread
        return Feedback(gg, ga / v**0.5 + learned.overlap / v * sigma_hat, sigma_hat)

    def fit_error(self) -> float:
        """Return the mean loss of a training sample, after `respond`."""
        errors = self.loss.value(self.loss.attention(self._minima), self.labels)
        return float(self.nodes.means(errors).mean())

    def competing_share(self, learned: Learned, variance: float, blocks: int = 1) -> float:
        """After `respond`, return the share of nodes with a lower minimum near the centre."""
        variance *= self.problem.inverse_temperature**2
        if variance < 0.5:
            return 0.0
        weights = self.nodes.weights[:blocks].ravel() / blocks
        centre = self._logits(
            learned, self.label_variance, self._spread(learned, self.label_variance)
        )
        labels, centre, ours = (x[..., : weights.size] for x in (self.labels, centre, self._minima))
        theirs = self.loss.proximal(labels, centre, variance, centre).point
        kept, other = (
            self.loss.objective(u, self.loss.attention(u), labels, centre, variance)
            for u in (ours, theirs)
        )
        return float(weights @ ((other < kept) & (np.abs(ours - theirs).max(axis=0) > 1e-2)))

    def test_errors(self, learned: Learned, clean: bool = False) -> Real:
        """Return each block's test error, against noisy labels or clean ones."""
        v, labels = self.label_variance, self.labels
        if clean and self.problem.noise:
            v, labels = self.power, self.loss.attention(self.label_logits * (self.power / v) ** 0.5)
        attention = self.loss.attention(self._logits(learned, v, self._spread(learned, v)))
        return self.nodes.means(self.loss.value(attention, labels))

    def scaled_target_error(self, scale: float) -> float:
        """Return e(c), the test error of S = c·S₀."""
        return float(self.test_errors(Learned(scale * self.power, 0.0, 0.0, 0.0, 0.0)).mean())

    def floor(self) -> float:
        """Return the smallest e(c), which is the test error with unlimited data."""
        if not self.problem.noise:
            return 0.0
        top = 1.5 * self.problem.target_inverse_temperature / self.problem.inverse_temperature
        options = {"xatol": 1e-6 * top}
        return float(
            minimize_scalar(self.scaled_target_error, bounds=(0, top), options=options).fun
        )
