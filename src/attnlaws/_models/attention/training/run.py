"""Runs a solver on one training set."""

import math

import torch

from attnlaws._core.arrays import Real
from attnlaws._models.attention.problem import AttentionProblem, is_papers_head
from attnlaws._models.attention.results import Data, Descent, Trained
from attnlaws._models.attention.training.arithmetic import (
    flushed_denormals,
    naming_overflow,
    select_device,
    true_float32,
    within_quota,
)
from attnlaws._models.attention.training.loss import SampleLoss
from attnlaws._models.attention.training.objective import Objective
from attnlaws._models.attention.training.record import Record
from attnlaws._models.attention.training.sequences import SequenceLoss
from attnlaws._models.attention.training.settings import Training, solver_of
from attnlaws._models.attention.training.stopping import Stopping
from attnlaws._models.attention.training.students.base import State
from attnlaws._models.methods import Progress


def objective_for(problem: AttentionProblem, data: Data, training: Training) -> Objective:
    """Return the objective on the faster of the two losses that can serve. This consumes `data`."""
    whole = is_papers_head(problem) and not solver_of(training).takes_batches
    kind = SampleLoss if whole else SequenceLoss
    return Objective(problem, kind(problem, data, select_device(training.device)))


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
    solver, record = solver_of(training), Record(problem, target, training.snapshots)
    with (
        torch.inference_mode(),
        true_float32(),
        flushed_denormals(),
        within_quota(),
        naming_overflow(training.solver),
    ):
        objective = objective_for(problem, data, training)
        like, stopping = objective.loss.like, Stopping(objective, solver, progress)
        if given is None:
            states = solver.states(objective, seed)
        else:
            states = iter([objective.at_matrix(torch.from_numpy(given).to(like))])
        for step, state in enumerate(states):
            if not math.isfinite(state.value):
                raise FloatingPointError(
                    f"{training.solver} diverged at step {step}{solver.advice}"
                )
            record.add(state)
            if stopping.ends_at(step, state):
                break
        last = state if isinstance(state, State) else objective.at_matrix(state.matrix)
        residual, rank = stopping.test(last)
    way = record.close(last)
    descent = Descent(
        converged=residual <= training.tolerance,
        residual=residual,
        steps=step,
        seconds=way.seconds,
        train_loss_curve=way.losses,
        matrix_error_curve=way.distances,
        weight_decay_used=objective.decay,
        width_ratio_used=objective.student.width_ratio,
        device=like.device.type,
        budgeted=solver.budgeted or None,
        snapshot_step=way.snapshot_steps,
    )
    matrix = last.matrix.cpu().numpy()
    return Trained(matrix=matrix, rank=rank, descent=descent, matrix_snapshots=way.snapshots)
