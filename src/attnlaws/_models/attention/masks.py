"""Which tokens each token may attend to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from attnlaws._core.arrays import Real


class AttentionMask(NamedTuple):
    """Token a sees the tokens b ≤ a + reach."""

    reach: float

    @property
    def sees_itself(self) -> bool:
        return self.reach >= 0

    def visible(self, tokens: int) -> NDArray[np.bool_]:
        """Return whether row a sees column b."""
        return np.asarray(np.arange(tokens) <= np.arange(tokens)[:, None] + self.reach)

    def lengths(self, tokens: int) -> list[int]:
        """Return the number of logits in each row."""
        return [int(count) for count in self.visible(tokens).sum(axis=1)]

    def bias(self, tokens: int) -> Real:
        """Return what to add to the logits. A row that sees nothing is given its first token.

        Label and student then agree on that row, so it adds nothing to any loss.
        """
        return np.where(self.visible(tokens) | (np.arange(tokens) == 0), 0.0, -np.inf)


#: By the value of `mask`.
MASKS = {"none": AttentionMask(np.inf), "causal": AttentionMask(0), "strict": AttentionMask(-1)}
