"""The loss of one row of attention. Rows are independent unless the head is tied and unmasked."""

from functools import cache

import numpy as np

from attnlaws._core.arrays import Mask, Real
from attnlaws._models.attention.proximal import Loss


class RowLoss(Loss):
    """ℓ(u) = ‖softmax(h) − label‖² on L logits. Attention and labels have the shape (L, samples).

    h = u, except that a tied head's self logit comes first and is √2·u.
    """

    def __init__(self, length: int, self_logit: bool) -> None:
        self.coordinates, self.normals = length, length + (not self_logit)
        self._self_logit, self._scale = self_logit, np.ones((length, 1))
        self._scale[0] = 2**0.5 if self_logit else 1

    def mode_logits(self, y: Real) -> Real:
        products = y[:, :1] * y[:, -self.coordinates :]
        products[:, 0] -= self._self_logit
        return np.asarray(products / self._scale)

    def attention(self, u: Real) -> Real:
        logits = u * self._scale
        logits -= logits.max(axis=0)
        np.exp(logits, out=logits)
        logits /= logits.sum(axis=0)
        return logits

    def value(self, attention: Real, labels: Real) -> Real:
        miss = attention - labels
        return _dots(miss, miss)

    def _slope(self, p: Real, labels: Real) -> Real:
        miss = p - labels
        miss -= _dots(p, miss)
        miss *= p
        return miss

    def gradient(self, attention: Real, labels: Real) -> Real:
        return 2 * self._scale * self._slope(attention, labels)

    def step_length(self, step: Real) -> Real:
        """The loss changes with each logit by itself, however many others move too."""
        return np.asarray(np.abs(step).max(axis=0))

    def newton(self, p: Real, labels: Real, pull: Real, precision: float) -> Real:
        slope = self._slope(p, labels)
        force = pull - 2 * self._scale * slope
        step, convex = self._solve(p, slope, force, precision)
        if not convex.all():  # Gauss–Newton always descends.
            step[:, ~convex] = self._solve(p[:, ~convex], 0.0, force[:, ~convex], precision)[0]
        return step

    def _solve(self, p: Real, slope: Real | float, force: Real, ridge: float) -> tuple[Real, Mask]:
        """Solve with the Hessian D − vwᵀ − wvᵀ in O(L), and tell where it is positive definite."""
        bend = p * p + slope
        v, w = (2 * bend - _dots(p, p) * p) * self._scale, p * self._scale
        diagonal = bend * (2 * self._scale**2) + ridge
        v_over, w_over = v / diagonal, w / diagonal
        # Woodbury's 2 × 2 matrix. By Haynsworth, it and D have one negative eigenvalue too many.
        a, b, c = -_dots(v, v_over), 1 - _dots(v, w_over), -_dots(w, w_over)
        determinant = a * c - b * b
        negative = np.where(determinant < 0, 1, 2 * (c < 0)) + (diagonal < 0).sum(axis=0)
        determinant[determinant == 0] = -1e-300
        on_v, on_w = _dots(v_over, force) / determinant, _dots(w_over, force) / determinant
        step = force / diagonal
        step += v_over * (c * on_v - b * on_w)
        step += w_over * (a * on_w - b * on_v)
        return step, negative == 1


def _dots(x: Real, y: Real) -> Real:
    return np.asarray(np.einsum("ln,ln->n", x, y))


row_loss = cache(RowLoss)
