"""A target whose keys are whitened by a covariance of their own.

A row's softmax cancels what the keys of a sequence share, but its query keeps that part. So the
logits see S̃ = C^½ S K^½, where K is the covariance within a sequence. A query that does not see itself
is taken as independent of its keys, and each side of S̃ can then have its own eigenbasis.
"""

from functools import lru_cache

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.heads import Head
from attnlaws._models.attention.inputs.base import Inputs
from attnlaws._models.attention.modes import Choice, strong_modes
from attnlaws._models.attention.problem import AttentionProblem, head_of
from attnlaws._models.attention.targets.base import Target
from attnlaws._models.attention.theory.channels.target import Logits, SplitTarget
from attnlaws._models.attention.typical import Typical, typical

# The least eigenvalue of K, as a share of the largest of C.
_LEAST_VARIANCE = 1e-8


class TwoSidedTarget(SplitTarget):
    """Its matrix errors are still those of C^½ S C^½, as training reports them."""

    def _whitened(self, head: Head, target: Target, inputs: Inputs) -> Typical:
        self._plain = plain = typical(head, target, inputs, self.dim)
        keys, key_axes = np.linalg.eigh(inputs.covariance_within(self.dim))
        self.key_variances = np.maximum(keys, _LEAST_VARIANCE * plain.variances.max())
        axes = inputs.principal(self.dim)[1]
        turn = key_axes if axes is None else axes.T @ key_axes
        ratios = np.sqrt(self.key_variances / plain.variances[:, None])
        self._back = (turn / ratios).T
        return plain.with_matrix(plain.matrix @ (turn * ratios))

    def moments(self, logits: Logits, matrices: Real) -> tuple[float, float, float]:
        learned, target = matrices @ self._back, self._plain.matrix
        error, overlap, power = (
            float(np.mean(products)) * self.dim
            for products in ((learned - target) ** 2, learned * target, learned**2)
        )
        return error, overlap, power


_split = lru_cache(maxsize=2)(TwoSidedTarget)


def two_sided_target(problem: AttentionProblem, choice: Choice) -> TwoSidedTarget:
    """Return a problem's target."""
    count = strong_modes(problem, choice).count
    return _split(head_of(problem), problem.target, problem.inputs, problem.dim, count)
