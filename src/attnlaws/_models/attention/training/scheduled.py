"""Training as it is done in practice: a budget of steps, a schedule, and batches of the samples."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from attnlaws._models.attention.data import Stream, generator
from attnlaws._models.attention.training.objective import Estimated, Objective
from attnlaws._models.attention.training.sequences import SequenceLoss
from attnlaws._models.attention.training.students.base import State

if TYPE_CHECKING:
    from attnlaws._models.attention.training.solvers.budget import OnBudget


def _batches(count: int, size: int, seed: int) -> Iterator[Tensor]:
    """Shuffle for each epoch, and leave out its last few samples if they fill no batch."""
    rng = generator(seed, Stream.BATCHES)
    while True:
        yield from torch.from_numpy(rng.permutation(count)[: count - count % size]).split(size)


def scheduled(objective: Objective, seed: int, solver: "OnBudget") -> Iterator[State | Estimated]:
    """Yield the state before each step."""
    loss, form, settings = objective.loss, objective.form, solver.settings
    assert isinstance(loss, SequenceLoss)
    size = min(settings.batch_size or loss.count, loss.count)
    share, batches = size / loss.count, _batches(loss.count, size, seed)
    variable, rates = (
        objective.start(seed).mul_(settings.start_scale),
        solver.rates(settings.max_steps),
    )
    # The rate is for the batch's own part of the objective, but for a mean once that has d² samples.
    unit = min(share, objective.student.dim**2 / loss.count)
    optimiser = solver.optimiser([variable], objective.decay, unit)
    for step in range(settings.max_steps + 1):
        matrix = form.matrix(variable)
        found = (loss if share == 1 else loss.of(next(batches)))(matrix)
        bare = objective.bare(matrix, found, share)
        without_penalty = form.gradient(variable, bare.slope) if solver.decays else None
        state, gradient = form.descend(variable, bare, objective.decay)
        yield state if share == 1 else Estimated(matrix, state.value)
        optimiser.step([gradient if without_penalty is None else without_penalty], rates.at(step))
