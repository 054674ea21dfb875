"""Attention without a softmax."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from attnlaws._core.arrays import Real
from attnlaws._models.attention.outputs.base import Compare, Quadratic, Weigh
from attnlaws._models.attention.outputs.curvature import Constant, Curvature

if TYPE_CHECKING:
    from torch import Tensor


class Linear(Quadratic):
    """ℓ = ‖h − label‖², where the label holds the target's noisy logits."""

    self_scatter = 2

    def pull_back(self, rows: Real, slopes: Real) -> Real:
        return slopes

    def curvature(self, rows: Real, labels: Real) -> Curvature:
        return Constant(2.0, rows)

    def stiffness(self, length: int) -> float:
        return length

    def comparison(
        self, labels: "Tensor", lengths: Sequence[int], weigh: Weigh | None = None
    ) -> Compare:
        hidden = labels.new_tensor([[b >= n for b in range(len(labels))] for n in lengths]).bool()

        def compare(logits: "Tensor") -> tuple["Tensor", "Tensor"]:
            miss = logits.sub_(labels).masked_fill_(hidden[..., None], 0)
            weighed = weigh(miss).masked_fill_(hidden[..., None], 0) if weigh else miss
            return miss * weighed, weighed

        return compare
