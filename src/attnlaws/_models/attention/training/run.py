"""Runs a solver until it is stationary, and records the way."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch

from attnlaws._core.arrays import Real
from attnlaws._core.machine import machine_cores
from attnlaws._models.attention.methods import Training
from attnlaws._models.attention.problem import AttentionProblem, is_papers_head
from attnlaws._models.attention.results import Data, Descent, Trained
from attnlaws._models.attention.students.base import State
from attnlaws._models.attention.students.factorized import Factorized
from attnlaws._models.attention.training.adam import adam
from attnlaws._models.attention.training.amp import amp
from attnlaws._models.attention.training.growth import Growth, Solver, Thin
from attnlaws._models.attention.training.lbfgs import lbfgs
from attnlaws._models.attention.training.loss import SampleLoss
from attnlaws._models.attention.training.multipliers import with_multipliers
from attnlaws._models.attention.training.objective import Estimated, Objective
from attnlaws._models.attention.training.scheduled import scheduled
from attnlaws._models.attention.training.sequences import SequenceLoss
from attnlaws._models.attention.training.snapshots import Album
from attnlaws._models.base import Progress

# A run that gains nothing for this many steps is given up, and reported as not converged.
_PATIENCE = 2000
# Adam keeps the paper's random start unless nTd² is this large, and a run takes minutes.
_COSTLY = 5e10


def select_device(name: str) -> torch.device:
    """Return the device that `training.device` names."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise ValueError("training.device is cuda, but torch finds no GPU; use cpu or auto")
    return torch.device("cuda")


@contextmanager
def flushed_denormals() -> Iterator[None]:
    """Dying columns of W pass through the denormal range, where arithmetic is very slow."""
    was_flushing = bool(torch.tensor(1e-30) * 1e-10 == 0)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


@contextmanager
def _within_quota() -> Iterator[None]:
    """torch counts the host's cores, but threads beyond a CPU quota only wait for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(min(threads, machine_cores()))
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def objective_for(problem: AttentionProblem, data: Data, training: Training) -> Objective:
    """Return the objective on the faster of the two losses that can serve. This consumes `data`."""
    kind = SampleLoss if is_papers_head(problem) and not training.scheduled else SequenceLoss
    return Objective(problem, kind(problem, data, select_device(training.device)))


def iterate(
    objective: Objective, seed: int, training: Training
) -> Iterator[State | Thin | Estimated]:
    """Return the states that the chosen solver visits."""
    if training.scheduled:
        return scheduled(objective, seed, training)
    if training.solver == "amp":
        return amp(objective, training.damping)
    solver: Solver = lbfgs
    patience, student = 1, objective.student
    if training.solver == "adam":
        solver, patience = partial(adam, rate=training.learning_rate), 5
        # Who limits the steps or asks for snapshots wants to see the way from a random start.
        watched = training.snapshots or training.max_steps < Training().max_steps
        if watched or objective.loss.like.numel() * student.dim < _COSTLY:
            return solver(objective, objective.start(seed))
    elif states := with_multipliers(objective, seed):
        return states
    if isinstance(student, Factorized) and isinstance(objective.loss, SampleLoss):
        return Growth(objective, student, solver, patience).states(seed, training.tolerance)
    return solver(objective, objective.start(seed))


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


def train(
    problem: AttentionProblem,
    data: Data,
    target: Real,
    seed: int,
    training: Training,
    progress: Progress | None = None,
    given: Real | None = None,
) -> Trained:
    """Minimise the objective. This consumes `data`; `target` serves only to log the matrix error.

    `progress` is called whenever stationarity is tested. A `given` matrix is tested in place of all
    training.
    """
    started, album = time.perf_counter(), training.snapshots and Album(training.snapshots)
    with torch.inference_mode(), flushed_denormals(), _within_quota():
        objective = objective_for(problem, data, training)
        like, patience = objective.loss.like, math.inf if training.scheduled else _PATIENCE
        states = iterate(objective, seed, training)
        if given is not None:
            states = iter([objective.at_matrix(torch.from_numpy(given).to(like))])
        distance, curve = _distance_from(problem, target, like), []
        next_test, best, last_gain, residual, tested = 0, math.inf, 0, math.inf, None
        for step, state in enumerate(states):
            if not math.isfinite(state.value):
                advice = "; lower its learning_rate" * training.scheduled
                raise FloatingPointError(f"{training.solver} diverged at step {step}{advice}")
            curve.append((state.value / problem.dim**2, distance(state.matrix)))
            if state.value < best * (1 - 1e-7):
                best, last_gain = state.value, step
            if step >= min(training.max_steps, last_gain + patience):
                break
            if album:
                album.offer(step, state.matrix)
            if not isinstance(state, State):
                next_test = step  # Only a full state can be tested, and the next one is.
                if progress:
                    progress(step, residual, training.tolerance)
            elif step >= next_test:
                residual, rank = objective.stationarity(tested := state)
                if progress:
                    progress(step, residual, training.tolerance)
                if residual <= training.tolerance:
                    break
                # A test costs an eigendecomposition, so space them out while far from the end.
                far = math.log(residual / training.tolerance)
                next_test = step + 2 + int(min(far, 3) * (1 + step / 25))
        if not isinstance(state, State):
            state = objective.at_matrix(state.matrix)
            curve[-1] = state.value / problem.dim**2, curve[-1][1]
        if state is not tested:
            residual, rank = objective.stationarity(state)
    losses, distances = np.array(curve).T
    steps, matrices = album.close(step, state.matrix) if album else (None, None)
    descent = Descent(
        converged=residual <= training.tolerance,
        residual=residual,
        steps=step,
        seconds=time.perf_counter() - started,
        train_loss_curve=losses,
        matrix_error_curve=distances,
        weight_decay_used=objective.decay,
        width_ratio_used=objective.student.width_ratio,
        device=like.device.type,
        budgeted=training.budgeted or None,
        snapshot_step=steps,
    )
    matrix = state.matrix.cpu().numpy()
    return Trained(matrix=matrix, rank=rank, descent=descent, matrix_snapshots=matrices)
