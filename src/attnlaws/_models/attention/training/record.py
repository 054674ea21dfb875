"""Keeps what is reported of a run's way: its curves, its snapshots and its time."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from attnlaws._core.arrays import Real
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.training.objective import Visit
from attnlaws._models.attention.training.snapshots import SnapshotKeeper


class Way(NamedTuple):
    """The objective over d² and the matrix error at each step, and S at a few."""

    seconds: float
    losses: Real
    distances: Real
    snapshot_steps: Real | None
    snapshots: Real | None


class Record:
    """It is given every state of one run. The target serves only to log the matrix error."""

    def __init__(self, problem: AttentionProblem, target: Real, snapshots: int) -> None:
        self._problem, self._target, self._started = problem, target, time.perf_counter()
        self._keeper = SnapshotKeeper(snapshots) if snapshots else None
        self._curve: list[tuple[float, float]] = []

    def add(self, state: Visit) -> None:
        if not self._curve:
            self._distance = _distance_from(self._problem, self._target, state.matrix)
        elif self._keeper:  # Only now is it known that the previous step was not the last.
            self._keeper.offer(len(self._curve) - 1, self._previous)
        self._previous: torch.Tensor = state.matrix
        self._curve.append((state.value / self._problem.dim**2, self._distance(state.matrix)))

    def close(self, last: Visit) -> Way:
        """Return the way, given its last state as evaluated on all samples."""
        losses, distances = np.array(self._curve).T
        losses[-1] = last.value / self._problem.dim**2
        kept = self._keeper.close(losses.size - 1, last.matrix) if self._keeper else (None, None)
        return Way(time.perf_counter() - self._started, losses, distances, *kept)


def _distance_from(
    problem: AttentionProblem, target: Real, like: torch.Tensor
) -> Callable[[torch.Tensor], float]:
    """Return the matrix error as a function of S."""
    truth = torch.from_numpy(target).to(like)
    if (covariance := problem.inputs.covariance(problem.dim)) is None:
        return lambda matrix: float(torch.dist(matrix, truth)) ** 2 / problem.dim
    weights = torch.tensor(covariance).to(like)

    def whitened(matrix: torch.Tensor) -> float:
        miss = matrix - truth
        return float(torch.sum((weights @ miss) * (miss @ weights))) / problem.dim

    return whitened
