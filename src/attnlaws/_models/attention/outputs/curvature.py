"""The Hessians of many rows' losses in their logits. Vectors have the shape (L, samples)."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from attnlaws._core.arrays import Mask, Real

Solve = Callable[[Real], Real]


def dots(x: Real, y: Real) -> Real:
    """Return the inner product of each pair of rows."""
    return np.asarray(np.einsum("ln,ln->n", x, y))


class Curvature(ABC):
    """One Hessian H for each sample."""

    @abstractmethod
    def times(self, direction: Real) -> Real:
        """Return H·direction."""

    @abstractmethod
    def diagonal(self) -> Real:
        """Return the diagonal of H."""

    @abstractmethod
    def solver(self, ridge: Real | float) -> Solve:
        """Return the product with (H + ridge)⁻¹, or with a positive stand-in where that is not."""


class DiagonalLessTwo(Curvature):
    """H = D − vwᵀ − wvᵀ, as for losses of a softmax. Everything takes O(L).

    `convex` gives the D, v and w of a stand-in for some samples, if H can be indefinite.
    """

    def __init__(
        self,
        diagonal: Real,
        v: Real,
        w: Real,
        convex: Callable[[Mask], tuple[Real, Real, Real]] | None = None,
    ) -> None:
        self._diagonal, self._v, self._w, self._convex = diagonal, v, w, convex

    def times(self, direction: Real) -> Real:
        v, w = self._v, self._w
        return self._diagonal * direction - v * dots(w, direction) - w * dots(v, direction)

    def diagonal(self) -> Real:
        return self._diagonal - 2 * self._v * self._w

    def solver(self, ridge: Real | float) -> Solve:
        solve, positive = _woodbury(self._diagonal + ridge, self._v, self._w)
        if self._convex is None or positive.all():
            return solve
        diagonal, v, w = self._convex(others := ~positive)
        instead = _woodbury(diagonal + ridge, v, w)[0]

        def mended(force: Real) -> Real:
            step = solve(force)
            step[:, others] = instead(force[:, others])
            return step

        return mended


def _woodbury(diagonal: Real, v: Real, w: Real) -> tuple[Solve, Mask]:
    """Return the solve with D − vwᵀ − wvᵀ, and where that is positive definite."""
    v_over, w_over = v / diagonal, w / diagonal
    # Woodbury's 2 × 2 matrix. By Haynsworth, it and D have one negative eigenvalue too many.
    a, b, c = -dots(v, v_over), 1 - dots(v, w_over), -dots(w, w_over)
    determinant = a * c - b * b
    negative = np.where(determinant < 0, 1, 2 * (c < 0)) + (diagonal < 0).sum(axis=0)
    determinant[determinant == 0] = -1e-300

    def solve(force: Real) -> Real:
        on_v, on_w = dots(v_over, force) / determinant, dots(w_over, force) / determinant
        step = force / diagonal
        step += v_over * (c * on_v - b * on_w)
        step += w_over * (a * on_w - b * on_v)
        return step

    return solve, negative == 1


class DiagonalLessOne(Curvature):
    """H = diag p − ppᵀ, for a softmax p."""

    def __init__(self, p: Real) -> None:
        self._p = p

    def times(self, direction: Real) -> Real:
        return self._p * (direction - dots(self._p, direction))

    def diagonal(self) -> Real:
        return self._p * (1 - self._p)

    def solver(self, ridge: Real | float) -> Solve:
        diagonal = self._p + ridge
        over = self._p / diagonal
        # 1 − Σp²/(p + ridge), in a form that a small ridge does not cancel.
        rest = np.sum(over * ridge, axis=0)
        return lambda force: force / diagonal + over * (dots(over, force) / rest)


class Dense(Curvature):
    """Any H, of shape (L, L, samples)."""

    def __init__(self, hessians: Real) -> None:
        self._hessians = hessians

    def times(self, direction: Real) -> Real:
        return np.asarray(np.einsum("lmn,mn->ln", self._hessians, direction))

    def diagonal(self) -> Real:
        return np.asarray(np.einsum("lln->ln", self._hessians))

    def solver(self, ridge: Real | float) -> Solve:
        size = len(self._hessians)
        factor = cholesky(self._hessians[np.triu_indices(size)], size, ridge)
        return lambda force: substitute(factor, force.copy())


class Constant(Curvature):
    """H is one multiple of the identity."""

    def __init__(self, multiple: float, like: Real) -> None:
        self._multiple, self._shape = multiple, like.shape

    def times(self, direction: Real) -> Real:
        return self._multiple * direction

    def diagonal(self) -> Real:
        return np.full(self._shape, self._multiple)

    def solver(self, ridge: Real | float) -> Solve:
        return lambda force: force / (self._multiple + ridge)


def cholesky(lower: Real, size: int, ridge: Real | float) -> list[Real]:
    """Factor many matrices plus a ridge; column j of L is stored from its diagonal down.

    A negative pivot is replaced by its size, so the factor always gives a descent direction.
    """
    factor = np.empty((size, size, lower.shape[1]))
    first = 0
    for j, own in enumerate(np.broadcast_to(np.ravel(ridge), size)):
        column = lower[first : first + size - j]
        first += size - j
        if j:
            column -= np.einsum("min,mn->in", factor[:j, j:], factor[:j, j])
        column[0] = np.maximum(np.abs(column[0] + own), 1e-3 * own)
        np.divide(column, np.sqrt(column[0]), out=factor[j, j:])
    return [factor[j, j:] for j in range(size)]


def substitute(columns: list[Real], x: Real) -> Real:
    """Solve L Lᵀ y = x in place."""
    for j, column in enumerate(columns):
        x[j] /= column[0]
        x[j + 1 :] -= column[1:] * x[j]
    for j, column in reversed(list(enumerate(columns))):
        x[j] -= np.einsum("in,in->n", column[1:], x[j + 1 :])
        x[j] /= column[0]
    return x
