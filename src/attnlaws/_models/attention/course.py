"""A run on a stream, as far as its theory and its simulation share it."""

from dataclasses import dataclass

import numpy as np

from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.schedules import Rates

#: A run has diverged if it ends with logits this many times as large as it has any reason to.
BLOWN_UP = 30
# Snapshots are even in log(step) + this·step/steps, so that a cool-down gets some too.
_LATE = 4.0


@dataclass(frozen=True)
class Course:
    """Each step takes a new batch, and applies an optimiser to the gradient of its mean loss."""

    #: The value of `solver`.
    optimiser: str
    batch_size: int
    rates: Rates
    decay: float
    start_scale: float
    snapshots: int

    @property
    def steps(self) -> int:
        return self.rates.steps

    def snapshot_steps(self) -> list[int]:
        """Return distinct steps that end with the last: log-spaced at first, and evenly later."""
        count, grid = min(self.snapshots, self.steps), np.geomspace(1, self.steps, 2000)
        places = np.log(grid) + _LATE * grid / self.steps
        wanted = np.interp(np.linspace(places[-1], places[0], count)[::-1], places, grid)
        order = np.arange(count)
        return (np.maximum.accumulate(wanted.round().astype(int) - order) + order).tolist()


def swelling(problem: AttentionProblem, size: float, start: float, target: float) -> float:
    """Return the logits' r.m.s. over the largest of 1, that at the start, and that of the labels.

    The sizes are those of whitened matrices, as ‖S‖²/d. A softmax bounds the loss however large the
    weights grow, so the loss alone cannot tell divergence.
    """
    student, labels = problem.inverse_temperature**2, problem.target_inverse_temperature**2
    return float(student * size / max(1, student * start, labels * (target + problem.noise))) ** 0.5
