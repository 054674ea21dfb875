"""An output that training evaluates one row at a time, which is all that a new loss needs."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from attnlaws._models.attention.outputs.base import Compare, Output, Weigh

if TYPE_CHECKING:
    from torch import Tensor


class ByRows(Output):
    """A subclass needs `value`, `gradient` and `curvature` for arrays, and `compare` for tensors."""

    @abstractmethod
    def compare(self, logits: "Tensor", labels: "Tensor") -> tuple["Tensor", "Tensor"]:
        """Return each sample's loss and its gradient in the logits, which are (L, samples)."""

    def comparison(
        self, labels: "Tensor", lengths: Sequence[int], weigh: Weigh | None = None
    ) -> Compare:
        def compare(logits: "Tensor") -> tuple["Tensor", "Tensor"]:
            losses, slopes = logits.new_zeros(logits.shape[1:]), logits.new_zeros(logits.shape)
            for a, length in enumerate(lengths):
                if length >= self.shortest_row:
                    row = self.compare(logits[a, :length], labels[a, :length])
                    losses[a], slopes[a, :length] = row[0], row[1] / 2
            return losses, slopes

        return compare
