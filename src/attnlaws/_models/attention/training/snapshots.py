"""Keeps S at log-spaced steps of a run whose length is not known in advance."""

import numpy as np
from torch import Tensor

from attnlaws._core.arrays import Real


class SnapshotKeeper:
    """It holds a few times more matrices than are wanted, and thins them as the run gets longer."""

    def __init__(self, wanted: int) -> None:
        self._wanted, self._kept = wanted, dict[int, Real]()

    def offer(self, step: int, matrix: Tensor) -> None:
        """Keep a step if it is far enough from the last one."""
        spacing = max(step, 1) ** (1 / (3 * self._wanted))
        if step and step >= max(self._kept, default=0) * spacing:
            self._kept[step] = matrix.cpu().numpy()
        if len(self._kept) > 6 * self._wanted:
            self._kept = {step: self._kept[step] for step in self._spread(3 * self._wanted)}

    def _spread(self, count: int) -> list[int]:
        """Return up to `count` distinct kept steps, from the last one back to the first."""
        steps, chosen = np.array(sorted(self._kept)), list[int]()
        while steps.size and len(chosen) < count:
            left = count - len(chosen)
            goal = chosen[-1] ** (1 - 1 / left) if chosen else max(steps[-1], 1)
            # Enough earlier steps must remain for the others.
            index = max(np.abs(np.log((steps + 1e-9) / goal)).argmin(), min(left, steps.size) - 1)
            chosen.append(int(steps[index]))
            steps = steps[:index]
        return chosen[::-1]

    def close(self, step: int, matrix: Tensor) -> tuple[Real, Real]:
        """Return the steps and their matrices, which end with this one."""
        self._kept[step] = matrix.cpu().numpy()
        steps = self._spread(self._wanted)
        return np.array(steps), np.array([self._kept[step] for step in steps])
