"""Output side: what one sample's loss feeds back to the matrix."""

from copy import copy
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from attnlaws._core.arrays import Real
from attnlaws._models.attention.problem import AttentionProblem, output_of
from attnlaws._models.attention.theory.closed.average import Average
from attnlaws._models.attention.theory.closed.matrix import Logits, MatrixSide
from attnlaws._models.attention.theory.closed.terms import terms

BLOCKS = 4


class Floor(NamedTuple):
    """The test error with unlimited data, and the rescaled target that has it, with m = Q₀."""

    error: float
    shape: Logits


class OutputSide:
    """The sum of the averages over a sample's independent terms, with a column for each block."""

    def __init__(
        self, problem: AttentionProblem, matrix: MatrixSide, refine: float = 1, blocks: int = BLOCKS
    ) -> None:
        self.problem, self.matrix = problem, matrix
        self.label_variance = matrix.law.second_moment + problem.noise / 2
        self.parts = [Average(problem, matrix, t) for t in terms(problem, matrix, refine, blocks)]
        self._counts = np.array([part.count for part in self.parts])

    def at(self, problem: AttentionProblem) -> "OutputSide":
        """Return the same averages for a problem that differs only in α and λ."""
        other = copy(self)
        other.problem, other.parts = problem, [copy(part) for part in self.parts]
        for part in other.parts:
            part.effort = 0.0
        return other

    def _sum(self, values: list[Real] | list[float]) -> Real:
        return np.tensordot(self._counts, values, 1)

    @property
    def unfinished(self) -> float:
        """The share of nodes at which the last inner solve ran out of steps."""
        return max(part.unfinished for part in self.parts)

    @property
    def effort(self) -> float:
        """Newton steps for each node, over all inner solves so far."""
        return max(part.effort for part in self.parts)

    def respond(self, logits: Logits, variance: float) -> Real:
        """Return q̂, m̂, Σ̂ and each strong mode's cα·E[g·φ_i] as rows."""
        per_sample = self._sum([part.respond(logits, variance) for part in self.parts])
        return self.matrix.student.copies * self.problem.sample_ratio * per_sample

    def fit_error(self) -> float:
        """Return the mean loss of a training sample, after `respond`."""
        return float(self._sum([part.fit_error() for part in self.parts]))

    def stiffness(self, variance: float) -> float:
        """After `respond`, return E‖Σ·∂g/∂z‖²_F."""
        return float(self._sum([part.stiffness(variance) for part in self.parts]))

    def competing_share(self, logits: Logits, variance: float, blocks: int = 1) -> float:
        """After `respond`, return the share of terms with a lower minimum near the centre."""
        shares = [part.competing_share(logits, variance, blocks) for part in self.parts]
        return float(self._sum(shares) / self._counts.sum())

    def test_errors(self, logits: Logits, clean: bool = False) -> Real:
        """Return the test error, against noisy labels or clean ones."""
        return self._sum([part.test_errors(logits, clean) for part in self.parts])

    def label_distance(self, correlation: float) -> float:
        """Return the mean squared distance between two labels whose logits are correlated."""
        return float(self._sum([part.label_distance(correlation) for part in self.parts]))

    def scaled_error(self, shape: Logits, scale: float) -> float:
        """Return e(c), the test error of a multiple of a rescaled target."""
        return float(
            self.test_errors(Logits(scale * shape.weights, scale * shape.scale, 0.0)).mean()
        )

    def floor(self) -> Floor:
        """Find the best scale for each group of strong modes, and for the rest."""
        amplitudes, members = self.matrix.amplitudes, self.matrix.modes.members()
        if not self.problem.noise and output_of(self.problem).vanishes:
            return Floor(0.0, Logits(amplitudes, 1.0, 0.0))
        groups = [Logits(amplitudes * row, 0.0, 0.0) for row in members]
        groups.append(Logits(0 * amplitudes, 1.0, 0.0))
        powers = np.append(members @ amplitudes**2, self.matrix.rest_power)
        # With each direction at the labels' size, all are about equally curved.
        sizes = self.problem.inverse_temperature * np.sqrt(powers + self.parts[0].probe)
        errors = [part.error_along(groups, sizes) for part in self.parts]

        def error(lengths: Real) -> tuple[float, Real]:
            values, slopes = zip(*(each(lengths) for each in errors), strict=True)
            return float(self._sum(list(values))), self._sum(list(slopes))

        # The best multiple of the labels' clean part, for a quadratic loss, is where this starts.
        start = self.problem.target_inverse_temperature * np.sqrt(powers)
        start *= self.matrix.law.second_moment / self.label_variance
        best = minimize(error, start, jac=True, method="BFGS", options={"gtol": 1e-9})
        scales = best.x / sizes
        scales /= scales @ powers / powers.sum()
        return Floor(float(best.fun), Logits(amplitudes * (scales[:-1] @ members), scales[-1], 0.0))
