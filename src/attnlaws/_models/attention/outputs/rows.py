"""The theory's loss of one row. Rows are independent if a mask hides each logit's mirror image."""

from typing import TYPE_CHECKING

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.outputs.proximal import Loss

if TYPE_CHECKING:
    from attnlaws._models.attention.outputs.base import Output


class RowLoss(Loss):
    """An output's loss on L logits. Attention and labels have the shape (L, samples).

    h = u, except that a token's own logit comes first and is √2·u.
    """

    def __init__(self, output: "Output", length: int, self_logit: bool) -> None:
        self.coordinates, self.normals = length, max(length + (not self_logit), 2)
        self._output, self._self_logit, self._scale = output, self_logit, np.ones((length, 1))
        self._scale[0] = 2**0.5 if self_logit else 1

    def mode_logits(self, left: Real, right: Real, traces: Real | float) -> Real:
        products = left[:, :1] * right[:, int(not self._self_logit) :][:, : self.coordinates]
        if self._self_logit:
            products[:, 0] -= np.reshape(traces, (-1, 1))
        return np.asarray(products / self._scale)

    def attention(self, u: Real) -> Real:
        return self._output.activate(u * self._scale)

    def value(self, attention: Real, labels: Real) -> Real:
        return self._output.value(attention, labels)

    def gradient(self, attention: Real, labels: Real) -> Real:
        return self._scale * self._output.gradient(attention, labels)

    def step_length(self, step: Real) -> Real:
        """The loss changes with each logit by itself, however many others move too."""
        return np.asarray(np.abs(step).max(axis=0))

    def newton(self, p: Real, labels: Real, pull: Real, precision: Real | float) -> Real:
        force = pull / self._scale - self._output.gradient(p, labels)
        solve = self._output.curvature(p, labels).solver(precision / self._scale**2)
        return solve(force) / self._scale
