"""The loss by which attention maps are distilled."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.outputs.base import Compare, Output, Weigh, softmax
from attnlaws._models.attention.outputs.curvature import Curvature, DiagonalLessOne, dots

if TYPE_CHECKING:
    from torch import Tensor


class CrossEntropy(Output):
    """ℓ = KL(label ‖ softmax(h)), the cross-entropy less the label's own entropy. It is convex in h."""

    on_contrasts = True

    def activate(self, logits: Real) -> Real:
        return softmax(logits)

    def value(self, rows: Real, labels: Real) -> Real:
        tiny = np.finfo(rows.dtype).tiny
        return dots(labels, np.log(labels + tiny) - np.log(rows + tiny))

    def gradient(self, rows: Real, labels: Real) -> Real:
        return rows - labels

    def curvature(self, rows: Real, labels: Real) -> Curvature:
        return DiagonalLessOne(rows)

    def stiffness(self, length: int) -> float:
        return (length - 1) / (2 * length)

    def comparison(
        self, labels: "Tensor", lengths: Sequence[int], weigh: Weigh | None = None
    ) -> Compare:
        logs = labels.clamp(min=1e-37).log_()

        def compare(logits: "Tensor") -> tuple["Tensor", "Tensor"]:
            learned = logits.log_softmax(1)
            slopes = learned.exp().sub_(labels).mul_(0.5)
            # A hidden logit is −∞, and its label 0.
            return (logs - learned.clamp_(min=-1e30)).mul_(labels), slopes

        return compare
