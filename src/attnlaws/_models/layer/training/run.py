"""Trains a layer on one training set."""

import math
import time
from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from attnlaws._models.attention.data import Stream, generator
from attnlaws._models.attention.training import arithmetic
from attnlaws._models.attention.training.full_batch import adam
from attnlaws._models.attention.training.lbfgs import lbfgs
from attnlaws._models.layer.data import Weights
from attnlaws._models.layer.matching import Overlaps
from attnlaws._models.layer.problem import LayerProblem, head_count, values_of
from attnlaws._models.layer.results import Data, Descent, Trained
from attnlaws._models.layer.settings import Training
from attnlaws._models.layer.training.loss import LayerLoss
from attnlaws._models.layer.training.objective import LayerState, Objective
from attnlaws._models.methods import Progress

# L-BFGS from the very start would let the decay kill heads before their values have grown.
_ADAM_STEPS = 60
# A run that has gained nothing for so many steps has ended.
_PATIENCE = 500


def _adam_then_lbfgs(objective: Objective, variable: Tensor, rate: float) -> Iterator[LayerState]:
    yield from islice(adam(objective, variable, rate), _ADAM_STEPS)  # It moves `variable` in place.
    yield from lbfgs(objective, variable)


_SOLVERS = {"adam": adam, "lbfgs": _adam_then_lbfgs}


def _descend(
    objective: Objective, start: Tensor, training: Training, progress: Progress | None
) -> tuple[LayerState, list[float]]:
    """Return the last state, and the objective at each step."""
    values: list[float] = []
    best, last_gain, next_test = math.inf, 0, 0
    for step, state in enumerate(
        _SOLVERS[training.solver](objective, start, training.learning_rate)
    ):
        if not math.isfinite(state.value):
            raise FloatingPointError(
                f"{training.solver} diverged at step {step}; lower training.learning_rate"
            )
        values.append(state.value)
        if state.value < best * (1 - 1e-7):
            best, last_gain = state.value, step
        if step >= min(training.max_steps, last_gain + _PATIENCE):
            break
        if step >= next_test:
            residual, _ = objective.stationarity(state)
            if progress:
                progress(step, residual, training.tolerance)
            if residual <= training.tolerance:
                break
            next_test = step + 5 + step // 20
    return state, values


def train(
    problem: LayerProblem,
    data: Data,
    target: Weights,
    seed: int,
    training: Training,
    progress: Progress | None = None,
) -> Trained:
    """Minimise the objective. The target gives shared values their map, and the heads their order."""
    started, device = time.perf_counter(), arithmetic.select_device(training.device)
    maps = values_of(problem).start(target.maps, head_count(problem))
    with (
        torch.inference_mode(),
        arithmetic.true_float32(),
        arithmetic.flushed_denormals(),
        arithmetic.within_quota(),
        arithmetic.naming_overflow(training.solver),
    ):
        objective = Objective(problem, LayerLoss(problem, data, device), maps)
        start = objective.start(generator(seed, Stream.START))
        state, values = _descend(objective, start, training, progress)
        residual, ranks = objective.stationarity(state)
        matrices = torch.stack([head.matrix for head in state.heads]).cpu().numpy()
    descent = Descent(
        converged=residual <= training.tolerance,
        residual=residual,
        steps=len(values) - 1,
        seconds=time.perf_counter() - started,
        train_loss_curve=np.array(values) / problem.dim**2,
        device=device.type,
    )
    order = Overlaps.of(matrices[:, None], target.matrices).order()
    return Trained(
        matrix=matrices[order],
        matrix_of_values=state.maps.cpu().numpy()[order],
        ranks=np.array(ranks, float)[order],
        descent=descent,
    )
