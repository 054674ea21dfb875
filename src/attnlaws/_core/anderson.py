"""Anderson's acceleration of a fixed-point iteration whose state is several arrays."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from attnlaws._core.arrays import Real


class Anderson:
    """It remembers how the residual and the image changed over the last steps."""

    def __init__(self, depth: int = 10) -> None:
        self._changes: deque[list[Real]] = deque(maxlen=depth)
        self._last: list[Real] = []

    def restart(self) -> None:
        """Go on with a slightly different map, which responds as the last one did."""
        self._last = []

    def forget(self) -> None:
        """Go on with a plain step."""
        self._changes.clear()
        self._last = []

    def copy(self) -> "Anderson":
        other = Anderson(self._changes.maxlen or 0)
        other._changes.extend(self._changes)
        return other

    def mix(self, residual: Real, weights: Real, images: Sequence[Real]) -> list[Real]:
        """Return the mix of the latest images whose weighted residual would be least."""
        now = [residual, *images]
        if self._last:
            self._changes.append([new - old for new, old in zip(now, self._last, strict=True)])
        self._last = now
        if not self._changes:
            return list(images)
        changes = np.array([change[0] for change in self._changes]) * weights
        gram = changes @ changes.T
        gram += np.diag(1e-6 * gram.diagonal() + 1e-300)
        shares = np.linalg.solve(gram, changes @ (residual * weights)).tolist()
        mixed = [image.copy() for image in images]
        for share, change in zip(shares, self._changes, strict=True):
            for image, part in zip(mixed, change[1:], strict=True):
                image -= share * part
        return mixed
