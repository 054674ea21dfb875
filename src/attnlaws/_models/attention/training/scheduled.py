"""Training as it is done in practice: a budget of steps, a falling rate, and batches of the samples."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from attnlaws._models.attention.data import Stream, generator
from attnlaws._models.attention.methods import Training
from attnlaws._models.attention.students.base import State
from attnlaws._models.attention.training.adam import Moments
from attnlaws._models.attention.training.objective import ALGEBRA, Estimated, Objective
from attnlaws._models.attention.training.sequences import SequenceLoss

#: Changes the variable in place, given the objective's gradient and the rate.
Rule = Callable[[Tensor, Tensor, float], None]


def _rule(objective: Objective, training: Training, variable: Tensor, share: float) -> Rule:
    """`share` is the part of the samples in one batch."""
    if training.solver == "sgd":
        # The batch's own part of the objective, but a mean once that has over d² samples.
        unit = min(share, objective.student.dim**2 / objective.loss.count)
        return lambda variable, gradient, rate: _add(variable, gradient, -rate * unit)
    moments = Moments(variable)
    if training.solver == "adam":
        return moments.step

    def decoupled(variable: Tensor, gradient: Tensor, rate: float) -> None:
        moments.step(variable.mul_(1 - rate * objective.decay), gradient, rate)

    return decoupled


def _add(variable: Tensor, change: Tensor, factor: float) -> None:
    variable.add_(change, alpha=factor)


def _batches(count: int, size: int, seed: int) -> Iterator[Tensor]:
    """Shuffle for each epoch, and leave out its last few samples if they fill no batch."""
    rng = generator(seed, Stream.BATCHES)
    while True:
        yield from torch.from_numpy(rng.permutation(count)[: count - count % size]).split(size)


def scheduled(objective: Objective, seed: int, training: Training) -> Iterator[State | Estimated]:
    """Yield the state before each step. The rate falls along half a cosine."""
    loss, student, variable = objective.loss, objective.student, objective.start(seed)
    assert isinstance(loss, SequenceLoss)
    size = min(training.batch_size or loss.count, loss.count)
    share, batches = size / loss.count, _batches(loss.count, size, seed)
    rule = _rule(objective, training, variable, share)
    for step in range(training.max_steps + 1):
        matrix = student.matrix(variable, ALGEBRA)
        found = (loss if share == 1 else loss.of(next(batches)))(matrix)
        bare = objective.bare(matrix, found, share)
        without_penalty = None
        if training.solver == "adamw":
            without_penalty = student.gradient(variable, bare.slope, ALGEBRA)
        state, gradient = student.descend(variable, bare, objective.decay, ALGEBRA)
        yield state if share == 1 else Estimated(matrix, state.value)
        rate = training.learning_rate * (1 + math.cos(math.pi * step / training.max_steps)) / 2
        rule(variable, gradient if without_penalty is None else without_penalty, rate)
