"""Output side: what one sample's softmax loss feeds back to the matrix."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from attnlaws._core.arrays import Real
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.softmax import label_loss
from attnlaws._models.attention.theory.matrix import Logits, MatrixSide
from attnlaws._models.attention.theory.nodes import Nodes

# Below this, the proximal point is the centre to rounding, and s is a safe difference step.
_TINY_VARIANCE = 1e-13
_TINY_SPREAD = 1e-7
# Where all modes are strong and the labels exact, this share of Q₀ probes the response to them.
_PROBE = 1e-9
# Within this distance of a solve from the labels, its minima are followed instead of sought anew.
_FOLLOW = 0.03


class Floor(NamedTuple):
    """The test error with unlimited data, and the rescaled target that has it, with m = Q₀."""

    error: float
    shape: Logits


class OutputSide:
    """Averages over the logits of the label and of the student.

    The label's are Σ(s_i/√d)φ_i + √V·a, and the student's Σ(σ_i/√d)φ_i + (m/√V)·a + s·b. Here V and
    m leave out the strong modes.
    """

    def __init__(self, problem: AttentionProblem, matrix: MatrixSide, nodes: Nodes) -> None:
        self.problem, self.matrix, self.nodes = problem, matrix, nodes
        self.loss, self._power = label_loss(problem.tokens), matrix.rest_power
        self._probe = _PROBE * matrix.law.second_moment
        self._variance = max(self._power + problem.noise / 2, self._probe)
        self.label_variance = matrix.law.second_moment + problem.noise / 2
        self.label_logits = self._label_logits(self._variance)
        self.labels = self.loss.attention(self.label_logits)
        #: Nodes at which the last inner solve ran out of steps.
        self.unfinished = 0
        #: Newton steps for each node, over all inner solves so far.
        self.effort = 0.0
        self._anchor = np.full(3 + matrix.modes.count, np.inf)
        self._minima = self.label_logits

    def _label_logits(self, variance: float) -> Real:
        beta = self.problem.target_inverse_temperature
        return self.nodes.combine(beta * self.matrix.amplitudes, beta * variance**0.5, 0)

    def _mixture(self, logits: Logits, variance: float) -> tuple[float, float]:
        """Return the factors of a and b in the student's logits, for labels of this variance."""
        explained = logits.scale**2 * self._power * (1 - self._power / variance)
        return logits.scale * self._power / variance**0.5, (logits.orthogonal + explained) ** 0.5

    def _centre(self, logits: Logits, variance: float, least_spread: float = 0) -> Real:
        beta, (slope, spread) = self.problem.inverse_temperature, self._mixture(logits, variance)
        return self.nodes.combine(
            beta * logits.weights, beta * slope, beta * max(spread, least_spread)
        )

    def respond(self, logits: Logits, variance: float) -> Real:
        """Return q̂, m̂, Σ̂ and each strong mode's 2α·E[g·φ_i] as rows, with a column for each block."""
        nodes, beta, v = self.nodes, self.problem.inverse_temperature, self._variance
        (slope, spread), centre = self._mixture(logits, v), self._centre(logits, v, _TINY_SPREAD)
        variance = max(variance * beta**2, _TINY_VARIANCE)
        here = np.array([beta * slope, beta * spread, np.log1p(variance), *beta * logits.weights])
        if np.abs(here - self._anchor).max() > _FOLLOW:
            # The inner problem is not convex. The minimum that descends from the label's own
            # logits is the one that training finds.
            self._anchor, self._minima = here, self.label_logits
        start = centre if variance < 0.5 else self._minima  # Convex: either start will do.
        self._minima, self.unfinished, steps = self.loss.proximal(
            self.labels, centre, variance, start
        )
        self.effort += steps / centre.shape[1]
        if variance < 0.5:
            g = -beta * self.loss.gradient(self.loss.attention(self._minima), self.labels)
        else:
            g = beta / variance * (self._minima - centre)
        gg, ga, gb = (
            nodes.means(np.einsum("kn,kn->n", g, other)) for other in (g, nodes.a, nodes.b)
        )
        sigma_hat = -gb / max(spread, _TINY_SPREAD)
        rows = [gg, (ga + slope * sigma_hat) / v**0.5, sigma_hat, *nodes.on_modes(g)]
        return 2 * self.problem.sample_ratio * np.array(rows)

    def fit_error(self) -> float:
        """Return the mean loss of a training sample, after `respond`."""
        errors = self.loss.value(self.loss.attention(self._minima), self.labels)
        return float(self.nodes.means(errors).mean())

    def stiffness(self, variance: float) -> float:
        """After `respond`, return E‖Σ·∂g/∂z‖²_F. Two vectors of signs probe each Jacobian."""
        precision = 1 / max(variance * self.problem.inverse_temperature**2, _TINY_VARIANCE)
        p = self.loss.attention(self._minima)
        slope, total = self.loss.gradient(p, self.labels), 0.0
        signs = np.random.default_rng(0).choice([-1.0, 1.0], self._minima.shape)
        # They are orthogonal, which for two tokens makes this exact.
        for probe in (signs, signs * (-1) ** np.arange(len(signs))[:, None]):
            resisted = probe - self.loss.newton(
                p, self.labels, slope + precision * probe, precision
            )
            total += float(self.nodes.means(np.sum(resisted**2, axis=0)).mean())
        return total / 2

    def competing_share(self, logits: Logits, variance: float, blocks: int = 1) -> float:
        """After `respond`, return the share of nodes with a lower minimum near the centre."""
        variance *= self.problem.inverse_temperature**2
        if variance < 0.5:
            return 0.0
        weights = self.nodes.weights[:blocks].ravel() / blocks
        labels, centre, ours = (
            x[..., : weights.size]
            for x in (self.labels, self._centre(logits, self._variance), self._minima)
        )
        theirs = self.loss.proximal(labels, centre, variance, centre).point
        kept, other = (
            self.loss.objective(u, self.loss.attention(u), labels, centre, variance)
            for u in (ours, theirs)
        )
        return float(weights @ ((other < kept) & (np.abs(ours - theirs).max(axis=0) > 1e-2)))

    def test_errors(self, logits: Logits, clean: bool = False) -> Real:
        """Return each block's test error, against noisy labels or clean ones."""
        v, labels = self._variance, self.labels
        if clean and self.problem.noise:
            v = max(self._power, self._probe)
            labels = self.loss.attention(self._label_logits(v))
        return self.nodes.means(
            self.loss.value(self.loss.attention(self._centre(logits, v)), labels)
        )

    def scaled_error(self, shape: Logits, scale: float) -> float:
        """Return e(c), the test error of a multiple of a rescaled target."""
        return float(
            self.test_errors(Logits(scale * shape.weights, scale * shape.scale, 0.0)).mean()
        )

    def floor(self) -> Floor:
        """Find the best scale for each group of strong modes, and for the rest."""
        amplitudes, members = self.matrix.amplitudes, self.matrix.modes.members()
        if not self.problem.noise:
            return Floor(0.0, Logits(amplitudes, 1.0, 0.0))
        parts = [Logits(amplitudes * row, 0.0, 0.0) for row in members]
        parts.append(Logits(0 * amplitudes, 1.0, 0.0))
        powers = np.append(members @ amplitudes**2, self._power)
        # With each direction at the labels' size, all are about equally curved.
        sizes = self.problem.inverse_temperature * np.sqrt(powers + self._probe)
        directions = np.array([self._centre(part, self._variance) for part in parts])
        directions /= sizes[:, None, None]
        weights = self.nodes.weights.ravel() / len(self.nodes.weights)

        def error(lengths: Real) -> tuple[float, Real]:
            p = self.loss.attention(np.tensordot(lengths, directions, 1))
            slopes = np.tensordot(directions, self.loss.gradient(p, self.labels) * weights)
            return float(self.loss.value(p, self.labels) @ weights), slopes

        # The best multiple of the labels' clean part, for a quadratic loss, is where this starts.
        start = self.problem.target_inverse_temperature * np.sqrt(powers)
        start *= self.matrix.law.second_moment / self.label_variance
        best = minimize(error, start, jac=True, method="BFGS", options={"gtol": 1e-9})
        scales = best.x / sizes
        scales /= scales @ powers / powers.sum()
        return Floor(float(best.fun), Logits(amplitudes * (scales[:-1] @ members), scales[-1], 0.0))
