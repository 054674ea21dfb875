"""Training as large models are trained: each sample is drawn when it is needed, and seen once."""

import math
import time

import numpy as np
import torch
from torch import Tensor

from attnlaws._core.arrays import Real
from attnlaws._models.attention.course import BLOWN_UP, Course, swelling
from attnlaws._models.attention.data import Stream, draw_target, generator
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.results import Descent, Trained
from attnlaws._models.attention.training.arithmetic import (
    flushed_denormals,
    select_device,
    true_float32,
    within_quota,
)
from attnlaws._models.attention.training.batch_loss import batch_loss
from attnlaws._models.attention.training.fresh_batches import fresh_batches
from attnlaws._models.attention.training.solvers.budget import OnBudget
from attnlaws._models.attention.training.students import training_of
from attnlaws._models.methods import Progress

_STEPS_PER_REPORT = 16


def starting_weights(problem: AttentionProblem, course: Course, seed: int) -> Tensor:
    """Return the variable before the first step."""
    drawn = training_of(problem.student).plain_start(generator(seed, Stream.START))
    return torch.from_numpy(course.start_scale * drawn).float()


def train_on_stream(
    problem: AttentionProblem,
    course: Course,
    solver: OnBudget,
    seed: int,
    progress: Progress | None = None,
) -> Trained:
    """Take all steps. The loss of each batch, before its step, is logged as α times its mean."""
    form, device = training_of(problem.student), select_device(solver.settings.device)
    places = {step: place for place, step in enumerate(course.snapshot_steps())}
    kept = np.empty((len(places), problem.dim, problem.dim), np.float32)
    losses, started = np.empty(course.steps, np.float32), time.perf_counter()
    with torch.inference_mode(), true_float32(), flushed_denormals(), within_quota():
        variable = starting_weights(problem, course, seed).to(device)
        first = form.matrix(variable).cpu().numpy()
        loss = batch_loss(problem, course.batch_size, variable)
        optimiser = solver.optimiser([variable], course.decay, 1.0)
        for step, batch in enumerate(fresh_batches(problem, course, seed, device)):
            value, gradient = loss(variable, batch)
            if not abs(logged := problem.sample_ratio * value) < 1e38:
                raise FloatingPointError(
                    f"{course.optimiser} diverged at step {step}{solver.advice}"
                )
            losses[step] = logged
            if course.decay and not solver.decays:
                gradient.add_(variable, alpha=course.decay)
            optimiser.step([gradient], course.rates.at(step))
            if step + 1 in places:
                kept[places[step + 1]] = form.matrix(variable).cpu().numpy()
            if progress and not step % _STEPS_PER_REPORT:
                progress(step, math.nan, math.nan)
        matrix = form.matrix(variable).cpu().numpy()
    sizes = (_size(problem, each) for each in (matrix, first, draw_target(problem, seed)))
    if not swelling(problem, *sizes) <= BLOWN_UP:
        raise FloatingPointError(
            f"{course.optimiser} diverged: its logits ended over {BLOWN_UP} times too large"
            f"{solver.advice}"
        )
    descent = Descent(
        converged=True,
        residual=math.nan,
        steps=course.steps,
        seconds=time.perf_counter() - started,
        train_loss_curve=losses,
        weight_decay_used=course.decay,
        width_ratio_used=problem.student.width_ratio,
        device=device.type,
        snapshot_step=np.array(list(places)) if places else None,
    )
    rank = min(problem.student.width, problem.dim)
    return Trained(
        matrix=matrix, rank=rank, descent=descent, matrix_snapshots=kept if places else None
    )


def _size(problem: AttentionProblem, matrix: Real) -> float:
    if not np.isfinite(matrix).all():
        return math.inf
    return float(np.sum(problem.inputs.whitened(matrix.astype(float)) ** 2)) / problem.dim
