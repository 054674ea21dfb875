"""Runs a solver until it is stationary, and records the way."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch

from attnlaws._core.arrays import Real
from attnlaws._core.machine import machine_cores
from attnlaws._models.attention.methods import Training
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.results import Data, Descent, Trained
from attnlaws._models.attention.students.base import State
from attnlaws._models.attention.students.factorized import Factorized
from attnlaws._models.attention.training.adam import adam
from attnlaws._models.attention.training.amp import amp
from attnlaws._models.attention.training.growth import Growth, Solver, Thin
from attnlaws._models.attention.training.lbfgs import lbfgs
from attnlaws._models.attention.training.loss import SampleLoss
from attnlaws._models.attention.training.objective import Objective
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


def iterate(objective: Objective, seed: int, training: Training) -> Iterator[State | Thin]:
    """Return the states that the chosen solver visits."""
    if training.solver == "amp":
        return amp(objective, training.damping)
    solver: Solver = lbfgs
    patience, student = 1, objective.student
    if training.solver == "adam":
        solver, patience = partial(adam, rate=training.learning_rate), 5
        work = sum(chunk.basis.numel() for chunk in objective.loss.chunks) * student.dim
        if work < _COSTLY or training.max_steps < Training().max_steps:
            return solver(objective, objective.start(seed))
    if isinstance(student, Factorized):
        return Growth(objective, student, solver, patience).states(seed, training.tolerance)
    return solver(objective, objective.start(seed))


def train(
    problem: AttentionProblem,
    data: Data,
    target: Real,
    seed: int,
    training: Training,
    progress: Progress | None = None,
) -> Trained:
    """Minimise the objective. This consumes `data`; `target` serves only to log the matrix error.

    `progress` is called whenever stationarity is tested.
    """
    device, started = select_device(training.device), time.perf_counter()
    with torch.inference_mode(), flushed_denormals(), _within_quota():
        objective = Objective(problem, SampleLoss(problem, data, device))
        truth = torch.from_numpy(target).to(device, torch.float32)
        curve, next_test, best, last_gain = [], 0, math.inf, 0
        residual, tested = math.inf, None
        for step, state in enumerate(iterate(objective, seed, training)):
            if not math.isfinite(state.value):
                raise FloatingPointError(f"{training.solver} diverged at step {step}")
            distance = float(torch.dist(state.matrix, truth)) ** 2
            curve.append((state.value / problem.dim**2, distance / problem.dim))
            if state.value < best * (1 - 1e-7):
                best, last_gain = state.value, step
            if step >= min(training.max_steps, last_gain + _PATIENCE):
                break
            if isinstance(state, Thin):
                next_test = step  # The next full state ends a round.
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
        if isinstance(state, Thin):
            state = objective.at_matrix(state.matrix)
        if state is not tested:
            residual, rank = objective.stationarity(state)
    losses, distances = np.array(curve).T
    descent = Descent(
        converged=residual <= training.tolerance,
        residual=residual,
        steps=step,
        seconds=time.perf_counter() - started,
        train_loss_curve=losses,
        matrix_error_curve=distances,
        weight_decay_used=objective.decay,
        device=device.type,
    )
    return Trained(matrix=state.matrix.cpu().numpy(), rank=rank, descent=descent)
