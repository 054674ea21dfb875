"""The target and the noise, in the forms in which thin factors can meet them."""

from typing import Any, NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.problem import AttentionProblem, head_of
from attnlaws._models.attention.theory.channels.target import SplitTarget


class Law(NamedTuple):
    """The coefficients of a batch's gradient, which are 0 in a channel that the student lacks."""

    stiffness: Real  # a/d, for each channel
    pull: Real  # over d, along each direction
    variance: Real  # v/2B, for each channel
    scatter: Real  # the rows of `token_scatter`


class Frame:
    """Adam treats each entry by itself, so the weights stay in the basis that training has them in.

    The target lies in the whitened eigenbasis of C, and M = diag(√c)·axesᵀ leads there.
    """

    def __init__(
        self, problem: AttentionProblem, target: SplitTarget, strong: int, rng: np.random.Generator
    ) -> None:
        self.target, self.dim, self.rng = target, target.dim, rng
        self.dtype: Any = target.dtype
        self.head = head_of(problem)
        #: The student's channels.
        self.channels = range(1 if self.head.symmetric else 2)
        axes, variances = problem.inputs.principal(self.dim)[1], target.typical.variances
        self._map: Real | None = (
            None if axes is None else (axes * np.sqrt(variances)).T.astype(self.dtype)
        )
        #: The diagonal of C, as a column.
        self.token_variances = (
            np.ones((1, 1), self.dtype) if self._map is None else np.sum(self._map**2, 0)[:, None]
        )
        units = np.eye(target.along.size)
        #: By channel, the direction that the strong modes leave, unless there is none.
        self.rests = {c: target.matrix(units[c]) for c in self.channels if target.along[c]}
        sides = np.hstack([side[:, :strong] for side in target.typical.modes[1:]])
        basis, sizes, _ = np.linalg.svd(sides, full_matrices=False)
        #: A basis of the strong modes' span, and each of their directions in it.
        self.span: Real = basis[:, sizes > 1e-5].astype(self.dtype)
        within = [self.span.T @ target.matrix(unit) @ self.span for unit in units[2:]]
        self.strong = np.reshape(within, (len(within), self.span.shape[1] ** 2))
        upper = np.triu(self._signs(self.dim, self.dim), 1) / self.dim**0.5
        self._patterns = upper + upper.T, upper - upper.T

    def _signs(self, *shape: int) -> Real:
        return np.copysign(1, self.rng.random(shape, self.dtype) - 0.5)

    def whitened(self, weights: Real) -> Real:
        """Return M times some matrices."""
        return weights if self._map is None else self._map @ weights

    def pulled_back(self, gradients: Real) -> Real:
        """Return Mᵀ times some matrices."""
        return gradients if self._map is None else self._map.T @ gradients

    def noise_on(self, columns: Real, channel: int, size: float) -> Real:
        """Return size·Z·columns, with a new Z for each index of the first of their four axes.

        Z is one pattern of ±1/√d whose rows and columns get new random signs. Its entries then have
        the means and covariances of a new Gaussian matrix, for d random numbers in place of d².
        """
        signs = self._signs(len(columns), 1, self.dim + 1, 1)
        inner, outer = signs[:, :, 1:], signs[:, :, 1:] * (size * signs[:, :, :1])
        noise = self._patterns[channel] @ (inner * columns)
        noise *= outer
        if not channel:
            diagonal = self.rng.standard_normal(inner.shape, self.dtype)
            noise += (size * (2 / self.dim) ** 0.5 * diagonal) * columns
        return noise
