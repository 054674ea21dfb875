"""Gaussian averages of one term of a sample's loss, at its proximal point."""

from collections.abc import Callable

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.theory.closed.matrix import Logits, MatrixSide
from attnlaws._models.attention.theory.closed.terms import Term

# Below this, the proximal point is the centre to rounding, and s is a safe difference step.
_TINY_VARIANCE = 1e-13
_TINY_SPREAD = 1e-7
# Where all modes are strong and the labels exact, this share of Q₀ probes the response to them.
_PROBE = 1e-9
# Within this distance of a solve from the labels, its minima are followed instead of sought anew.
_FOLLOW = 0.03


class Average:
    """Averages over the logits of the label and of the student.

    The label's are Σ(s_i/√d)φ_i + √V·a, and the student's Σ(σ_i/√d)φ_i + (m/√V)·a + s·b. Here V and
    m leave out the strong modes.
    """

    def __init__(self, problem: AttentionProblem, matrix: MatrixSide, term: Term) -> None:
        self.problem, self.matrix, self._power = problem, matrix, matrix.rest_power
        self.loss, self.count, self.nodes = term
        self.probe = _PROBE * matrix.law.second_moment
        self._variance = max(self._power + problem.noise / 2, self.probe)
        self.label_logits = self._label_logits(self._variance)
        self.labels = self.loss.attention(self.label_logits)
        self.unfinished = self.effort = 0.0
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
        """Return this term's part in `OutputSide.respond`, without the factor cα."""
        nodes, beta, v = self.nodes, self.problem.inverse_temperature, self._variance
        (slope, spread), centre = self._mixture(logits, v), self._centre(logits, v, _TINY_SPREAD)
        variance = max(variance * beta**2, _TINY_VARIANCE)
        here = np.array([beta * slope, beta * spread, np.log1p(variance), *beta * logits.weights])
        if np.abs(here - self._anchor).max() > _FOLLOW:
            # The inner problem is not convex. The minimum that descends from the label's own
            # logits is the one that training finds.
            self._anchor, self._minima = here, self.label_logits
        start = centre if variance < 0.5 else self._minima  # Convex: either start will do.
        self._minima, unfinished, steps = self.loss.proximal(self.labels, centre, variance, start)
        self.unfinished = unfinished / centre.shape[1]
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
        return np.array(rows)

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

    def competing_share(self, logits: Logits, variance: float, blocks: int) -> float:
        """After `respond`, return the share of nodes with a lower minimum near the centre."""
        variance *= self.problem.inverse_temperature**2
        if variance < 0.5:
            return 0.0
        weights = self.nodes.weights[:blocks].ravel() / blocks
        labels, centre, ours = (
            x[..., : weights.size]
            for x in (self.labels, self._centre(logits, self._variance), self._minima)
        )
        return float(weights @ self.loss.has_lower_minimum(labels, centre, variance, ours))

    def test_errors(self, logits: Logits, clean: bool) -> Real:
        """Return each block's test error, against noisy labels or clean ones."""
        v, labels = self._variance, self.labels
        if clean and self.problem.noise:
            v = max(self._power, self.probe)
            labels = self.loss.attention(self._label_logits(v))
        return self.nodes.means(
            self.loss.value(self.loss.attention(self._centre(logits, v)), labels)
        )

    def label_distance(self, correlation: float) -> float:
        """Return the mean loss of a label against another, with this correlation of their logits."""
        variance = self.matrix.law.second_moment + self.problem.noise / 2
        spread = self.problem.target_inverse_temperature * (variance * (1 - correlation**2)) ** 0.5
        other = self.loss.attention(correlation * self.label_logits + spread * self.nodes.b)
        return float(self.nodes.means(self.loss.value(other, self.labels)).mean())

    def error_along(self, parts: list[Logits], units: Real) -> Callable[[Real], tuple[float, Real]]:
        """Return the test error with its gradient, as a function of a length for each part."""
        directions = np.array([self._centre(part, self._variance) for part in parts])
        directions /= units[:, None, None]
        weights = self.nodes.weights.ravel() / len(self.nodes.weights)

        def error(lengths: Real) -> tuple[float, Real]:
            p = self.loss.attention(np.tensordot(lengths, directions, 1))
            slopes = np.tensordot(directions, self.loss.gradient(p, self.labels) * weights)
            return float(self.loss.value(p, self.labels) @ weights), slopes

        return error
