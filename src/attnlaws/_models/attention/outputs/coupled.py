"""The theory's loss of a whole sample without a mask, in which h_ab and h_ba join two rows.

The coordinates are the upper triangle of the symmetric part of h, with h_aa = √2·u_aa, and then that
of its antisymmetric part, if it has one. There are too many for a factorisation, so the Newton step
is found by conjugate gradients, from products with the rows' own Hessians.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.outputs.curvature import dots
from attnlaws._models.attention.outputs.proximal import Loss, square_logits

if TYPE_CHECKING:
    from attnlaws._models.attention.outputs.base import Output

# The share of its square that the residual of a Newton step keeps, and the most products for it.
_RESIDUAL, _MOST_PRODUCTS = 1e-3, 30


class CoupledLoss(Loss):
    """Attention and labels have the shape (column, row, samples)."""

    def __init__(self, output: "Output", tokens: int, symmetric: bool) -> None:
        from scipy.sparse import csr_array

        self._output, self.normals = output, tokens
        (a, b), (c, e) = np.triu_indices(tokens), np.triu_indices(1 if symmetric else tokens, 1)
        self.coordinates, self.symmetric_coordinates = a.size + c.size, a.size
        own, one = np.where(a == b, 0.5**0.5, 1.0), np.ones(c.size)
        places = np.hstack([b * tokens + a, e * tokens + c, a * tokens + b, c * tokens + e])
        columns = np.tile(np.arange(self.coordinates), 2)
        self._embed = csr_array((np.hstack([own, one, own, -one]), (places, columns)))
        self._gather = csr_array(self._embed.T)  # Its product with `_embed` is twice the identity.
        self._squares = self._gather.power(2)

    def _rows(self, x: Real) -> Real:
        return x.reshape(self.normals, -1)

    def _pulled(self, rows: Real) -> Real:
        return np.asarray(self._gather @ rows.reshape(self.normals**2, -1))

    def coordinates_of(self, logits: Real) -> Real:
        """Return the coordinates of logits with the shape (column, row, samples)."""
        return self._pulled(logits) / 2

    def mode_logits(self, left: Real, right: Real, traces: Real | float) -> Real:
        logits = square_logits(right, left, traces)
        return np.array([self.coordinates_of(each) for each in logits])

    def attention(self, u: Real) -> Real:
        rows = self._output.activate(self._rows(self._embed @ u))
        return rows.reshape(self.normals, self.normals, -1)

    def value(self, attention: Real, labels: Real) -> Real:
        values = self._output.value(self._rows(attention), self._rows(labels))
        return np.asarray(self._rows(values).sum(axis=0))

    def gradient(self, attention: Real, labels: Real) -> Real:
        return self._pulled(self._output.gradient(self._rows(attention), self._rows(labels)))

    def step_length(self, step: Real) -> Real:
        return np.asarray(np.abs(step).max(axis=0))

    def newton(self, p: Real, labels: Real, pull: Real, precision: Real | float) -> Real:
        curvature = self._output.curvature(self._rows(p), self._rows(labels))

        def times(direction: Real) -> Real:
            bent = self._pulled(curvature.times(self._rows(self._embed @ direction)))
            bent += precision * direction
            return bent

        if self.coordinates > self.symmetric_coordinates:
            # With equal precisions in both parts, each row could be solved by itself.
            by_rows = curvature.solver(float(np.sqrt(np.min(precision) * np.max(precision))) / 2)

            def guess(force: Real) -> Real:
                return self._pulled(by_rows(self._rows(self._embed @ force)))
        else:
            bends = np.abs(curvature.diagonal()).reshape(self.normals**2, -1)
            diagonal = self._squares @ bends + precision

            def guess(force: Real) -> Real:
                return np.asarray(force / diagonal)

        return conjugate_gradients(times, guess, pull - self.gradient(p, labels))


def conjugate_gradients(
    times: Callable[[Real], Real], guess: Callable[[Real], Real], residual: Real
) -> Real:
    """Solve for each sample. One that meets negative curvature goes that way once, and stops."""
    step, direction = np.zeros_like(residual), guess(residual)
    size = dots(residual, direction)
    goal = _RESIDUAL * size
    going, tiny = size > 0, np.finfo(size.dtype).tiny
    for _ in range(_MOST_PRODUCTS):
        bent = times(direction)
        bend = dots(direction, bent)
        length = going * size / (np.abs(bend) + tiny)
        step += length * direction
        residual -= length * bent
        fresh = guess(residual)
        size, before = dots(residual, fresh), size
        going &= (bend > 0) & (size > goal)
        if going.mean() < 0.02:  # Those few take another Newton step.
            break
        direction *= going * size / (before + tiny)
        direction += fresh
    return step
