"""One round trip through the matrix side and the output side, and Newton's method on it.

The unknowns x are log(δ, m̂, η), and then log(t/s) for each group of strong modes.
"""

import math
from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.theory.closed.matrix import Estimate, Logits, MatrixSide, penalty
from attnlaws._models.attention.theory.closed.output import OutputSide
from attnlaws._models.attention.theory.closed.students.base import Denoiser

_NEWTON_STEPS = 15
# Inner Newton steps for each node, after which a search is given up. A usual one takes under 100.
_MOST_EFFORT = 2000
#: A larger share of nodes with a lower minimum marks a point; it is about one node's weight.
COMPETING_SHARE = 1e-4
#: The image where no denoiser has the conjugate values. Any step to here is refused.
UNDEFINED = 1e3


class Point(NamedTuple):
    """The round trip from one x."""

    x: Real
    denoiser: Denoiser
    estimate: Estimate
    variance: float
    feedback: Real  # rows as in `OutputSide.respond`, with a column for each block of nodes
    residual: Real
    units: Real  # the scale of each unknown

    @property
    def size(self) -> float:
        return float(np.linalg.norm(self.residual / self.units))


class Equations:
    """The fixed-point equations on one set of nodes."""

    def __init__(self, matrix: MatrixSide, output: OutputSide) -> None:
        self.matrix, self.output, self.penalty = matrix, output, penalty(output.problem)
        pooled = matrix.modes.members() * matrix.amplitudes
        self._to_ratios = pooled / (pooled @ matrix.amplitudes)[:, None]

    def denoiser(self, x: Real) -> Denoiser:
        noise, m_hat, gain = map(math.exp, x[:3])
        return Denoiser(noise, self.penalty / m_hat, gain)

    def estimate(self, x: Real) -> Estimate:
        return self.matrix.estimate(self.denoiser(x), np.exp(x[3:]))

    def image(self, feedback: Real, logits: Logits) -> Real:
        """Return the x that one column of feedback asks for."""
        (q_hat, m_hat, sigma_hat), pulls = feedback[:3], feedback[3:]
        if min(q_hat, m_hat, sigma_hat) > 0:
            ratios = self._to_ratios @ (pulls + sigma_hat * logits.weights) / m_hat
            if (ratios > 0).all():
                return np.log([q_hat**0.5 / m_hat, m_hat, m_hat / sigma_hat, *ratios])
        return np.full(3 + len(self._to_ratios), UNDEFINED)

    def at(self, x: Real) -> Point:
        denoiser, estimate = self.denoiser(x), self.estimate(x)
        variance = estimate.learned.response / math.exp(x[1])
        feedback = self.output.respond(estimate.logits, variance)
        residual = self.image(feedback.mean(axis=1), estimate.logits) - x
        if self.output.unfinished > 0.1:
            residual[:] = (
                UNDEFINED - x
            )  # The logits are so large that the inner solve gets nowhere.
        # Near perfect recovery, the scales matter to within the little error that is left.
        left = 3 * (denoiser.noise + denoiser.shrinkage) + self.output.problem.noise**0.5
        units = np.append([1, 1], np.full(x.size - 2, min(1, left)))
        self._latest = Point(x, denoiser, estimate, variance, feedback, residual, units)
        return self._latest

    @property
    def exhausted(self) -> bool:
        return self.output.effort > _MOST_EFFORT

    def close(self, point: Point, tolerance: float) -> bool:
        """Tell whether the latest point is near a solution, or as near as jumps let it come."""
        if point.size <= tolerance:
            return True
        share = self.output.competing_share(point.estimate.logits, point.variance)
        return share > COMPETING_SHARE and point.size < 30 * tolerance

    def jacobian(self, point: Point, step: float = 1e-4) -> Real:
        steps = step * point.units
        shifted = [self.at(point.x + step).residual for step in np.diag(steps)]
        return np.asarray((np.array(shifted) - point.residual).T / steps)

    def newton(self, x: Real, tolerance: float, jacobian: Real | None) -> tuple[Point, Real]:
        """Take Broyden steps, and renew the Jacobian whenever they stop making good progress."""
        point, fresh = self.at(x), jacobian is None
        if point.residual[0] > UNDEFINED / 2:
            return point, -np.eye(x.size)
        jacobian = self.jacobian(point) if jacobian is None else jacobian
        for _ in range(_NEWTON_STEPS):
            if point.size <= tolerance or self.exhausted:
                break
            step = -np.linalg.lstsq(jacobian, point.residual)[0]
            step /= max(1, np.abs(step / point.units).max())
            for _ in range(4 if fresh else 1):
                trial = self.at(point.x + step)
                if trial.size < point.size:
                    break
                step = step / 3
            if trial.size >= point.size and fresh:
                break
            if trial.size < 0.6 * point.size:
                surprise = trial.residual - point.residual - jacobian @ step
                point, fresh = trial, False
                direction = step / point.units**2
                jacobian = jacobian + np.outer(surprise, direction) / (direction @ step)
            else:
                point = min(point, trial, key=lambda candidate: candidate.size)
                jacobian, fresh = self.jacobian(point), True
        return (point if point is self._latest else self.at(point.x)), jacobian
