"""Output side: what one sample's loss feeds back to each channel and direction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from attnlaws._core.arrays import Real
from attnlaws._models.attention.problem import AttentionProblem, head_of, output_of
from attnlaws._models.attention.theory.channels.target import Logits, SplitTarget
from attnlaws._models.attention.theory.channels.terms import Term, terms

# Shares of the labels' size: the least variance and spread that still leave a response to measure.
_TINY_VARIANCE, _TINY_SPREAD = 1e-13, 1e-7
# Within this distance of a solve from the labels, its minima are followed instead of sought anew.
_FOLLOW = 0.1


class Feedback(NamedTuple):
    """Averages over one sample, with g = −∇ℓ, and a last axis for the blocks of nodes.

    A channel's sums weigh each coordinate by its share of that channel.
    """

    roughness: Real  # Σ g², for each channel
    stiffness: Real  # −Σ ∂g/∂z, for each channel
    pull: Real  # the mean of g along each direction, plus the stiffness times the student's part


class Average:
    """One term.

    A coordinate of the label is Σ s_j φ_j + √V·a, and of the student Σ σ_j φ_j + (m/√V)·a + s·b.
    """

    def __init__(self, problem: AttentionProblem, target: SplitTarget, term: Term) -> None:
        self.term, self._target, self._beta = term, target, problem.inverse_temperature
        self._beta_0, self._own = problem.target_inverse_temperature, slice(term.loss.coordinates)
        self._noise = problem.noise * np.array([2, 0] if head_of(problem).symmetric else [1, 1]) / 4
        self._variance = self._label_variance(self._noise)
        self._label_logits = self._labels_at(self._variance)
        self.labels = term.label_loss.attention(self._label_logits)
        self._minima, self._anchor = self._label_logits[self._own], np.array(np.inf)
        self.unfinished = self.effort = 0.0
        self._inner: tuple[Real, Real] = self._minima, np.zeros(1)

    def _label_variance(self, noise: Real) -> Real:
        variance = self.term.shares @ (self._target.along[:2] ** 2 + noise)
        return np.maximum(variance, _TINY_VARIANCE * self._target.power)[:, None]

    def _labels_at(self, variance: Real) -> Real:
        strong = self._beta_0 * self._target.along[2:]
        return self.term.nodes.combine(strong, self._beta_0 * np.sqrt(variance), 0)

    def _mixture(self, logits: Logits, variance: Real) -> tuple[Real, Real]:
        """Return the factors of a and b in the student's coordinates, for labels of this variance."""
        shares, rest = self.term.shares, logits.along[:2]
        slope = (shares @ (rest * self._target.along[:2]))[:, None] / np.sqrt(variance)
        unexplained = np.maximum((shares @ rest**2)[:, None] - slope**2, 0)
        return slope, np.sqrt(unexplained + (shares @ logits.noise)[:, None])

    def _centre(self, logits: Logits, slope: Real, spread: Real) -> Real:
        return self.term.nodes.combine(*(self._beta * x for x in (logits.along[2:], slope, spread)))

    def respond(self, logits: Logits, variances: Real) -> Feedback:
        """Return the averages at the proximal point. With variances of 0, that is the centre itself."""
        loss, nodes, own, beta = self.term.loss, self.term.nodes, self._own, self._beta
        slope, spread = self._mixture(logits, self._variance)
        spread = np.maximum(spread, _TINY_SPREAD * self._target.power**0.5)
        centre, shares = self._centre(logits, slope, spread)[own], self.term.shares[own]
        variance = beta**2 * (shares @ variances)[:, None]
        self._minima = self._proximal(logits, centre, variance) if variance.any() else centre
        g = np.zeros(nodes.a.shape)
        if variance.min() < 0.5:
            g[own] = -beta * loss.gradient(loss.attention(self._minima), self.labels)
        else:
            g[own] = beta / variance * (self._minima - centre)
        weighed = g.reshape(len(g), *nodes.weights.shape) * nodes.weights
        gg, ga, gb = (np.vecdot(weighed, x.reshape(weighed.shape)) for x in (g, nodes.a, nodes.b))
        bend, by_channel = -gb / spread, self.term.shares.T
        stiffness = by_channel @ bend
        rest = by_channel @ ((ga + slope * bend) / np.sqrt(self._variance))
        strong = nodes.on_modes(g) + logits.along[2:, None] * stiffness[self._target.channels[2:]]
        pull = np.vstack([rest * self._target.along[:2, None], strong])
        return Feedback(by_channel @ gg, stiffness, pull)

    def _proximal(self, logits: Logits, centre: Real, variance: Real) -> Real:
        """Of several minima, training finds the one that descends from the label's logits."""
        variance = np.maximum(variance, _TINY_VARIANCE)
        sizes = np.append(logits.along, np.sqrt(logits.noise))
        here = np.append(self._beta * sizes, np.log1p(variance.max()))
        if np.abs(here - self._anchor).max() > _FOLLOW:
            self._anchor, self._minima = here, self._label_logits[self._own]
        start = centre if variance.max() < 0.05 else self._minima
        variance = variance if np.ptp(variance) else variance[0]  # Some losses take only one.
        found = self.term.loss.proximal(self.labels, centre, variance, start)
        self.unfinished, self._inner = found.unfinished / centre.shape[1], (centre, variance)
        self.effort += found.effort / centre.shape[1]
        return found.point

    def fit_error(self) -> float:
        """Return the mean loss of a training sample, after `respond`."""
        loss = self.term.loss
        errors = loss.value(loss.attention(self._minima), self.labels)
        return float(self.term.nodes.means(errors).mean())

    def competing_share(self) -> float:
        """After `respond`, return the share of the first block's nodes that have a lower minimum."""
        (centre, variance), weights = self._inner, self.term.nodes.weights[0]
        if variance.max() < 0.5:
            return 0.0
        labels, centre, ours = (x[..., : weights.size] for x in (self.labels, centre, self._minima))
        return float(weights @ self.term.loss.has_lower_minimum(labels, centre, variance, ours))

    def test_errors(self, logits: Logits, clean: bool) -> Real:
        """Return each block's test error, against noisy labels or clean ones."""
        loss, variance, labels = self.term.label_loss, self._variance, self.labels
        if clean and self._noise.any():
            variance = self._label_variance(np.zeros(2))
            labels = loss.attention(self._labels_at(variance))
        centre = self._centre(logits, *self._mixture(logits, variance))
        return self.term.nodes.means(loss.value(loss.attention(centre), labels))

    def directions(self, parts: Real) -> Real:
        """Return the logits of some parts of the target, whose rest is scaled as a whole."""
        each = (Logits(part, np.zeros(2)) for part in parts)
        return np.array([self._centre(x, *self._mixture(x, self._variance)) for x in each])


class OutputSide:
    """The sum of the averages over a sample's independent terms. It knows neither α nor λ."""

    def __init__(
        self, problem: AttentionProblem, target: SplitTarget, refine: float, blocks: int
    ) -> None:
        self._problem, self._target = problem, target
        self._parts = [Average(problem, target, t) for t in terms(problem, target, refine, blocks)]
        self._counts = np.array([part.term.times for part in self._parts])

    def _sum(self, values: Sequence[Real | float]) -> Real:
        return np.tensordot(self._counts, np.array(values), 1)

    @property
    def unfinished(self) -> float:
        """The share of nodes at which the last inner solve ran out of steps."""
        return max(part.unfinished for part in self._parts)

    @property
    def effort(self) -> float:
        """Newton steps for each node, over all inner solves so far."""
        return max(part.effort for part in self._parts)

    def respond(self, logits: Logits, variances: Real) -> Feedback:
        """Return the averages, given the response Σ of each channel to a sample of its own."""
        each = [part.respond(logits, variances) for part in self._parts]
        return Feedback(*map(self._sum, zip(*each, strict=True)))

    def fit_error(self) -> float:
        """Return the mean loss of a training sample, after `respond`."""
        return float(self._sum([part.fit_error() for part in self._parts]))

    def competing_share(self) -> float:
        """After `respond`, return the share of terms with a lower minimum near the centre."""
        shares = [part.competing_share() for part in self._parts]
        return max(float(self._sum(shares) / self._counts.sum()), 0.0)

    def test_errors(self, logits: Logits, clean: bool = False) -> Real:
        """Return each block's test error, against noisy labels or clean ones."""
        return self._sum([part.test_errors(logits, clean) for part in self._parts])

    def floor(self, groups: Real) -> tuple[float, Real]:
        """Return the least test error over a scale for each group, and that matrix with m = Q₀."""
        problem, target = self._problem, self._target
        if not problem.noise and output_of(problem).vanishes:
            return 0.0, target.along
        sizes = np.sqrt(np.sum(groups**2, axis=1) + 1e-9 * target.power)
        units = groups / (problem.inverse_temperature * sizes[:, None])  # about equally curved
        directions = [part.directions(units) for part in self._parts]

        def error(lengths: Real) -> tuple[float, Real]:
            values, slopes = [], []
            for part, logits in zip(self._parts, directions, strict=True):
                loss, weights = part.term.label_loss, part.term.nodes.weights
                p, weights = (
                    loss.attention(np.tensordot(lengths, logits, 1)),
                    weights / len(weights),
                )
                values.append(loss.value(p, part.labels) @ weights.ravel())
                slopes.append(np.tensordot(logits, loss.gradient(p, part.labels) * weights.ravel()))
            return float(self._sum(values)), self._sum(slopes)

        clean = target.power / (target.power + problem.noise / 2)
        start = problem.target_inverse_temperature * clean * sizes
        best = minimize(error, start, jac=True, method="BFGS", options={"gtol": 1e-4})
        shape = best.x @ units
        return float(best.fun), shape * target.power / (shape @ target.along or 1)
