"""Reads the observables off the path of a run, for one target."""

from contextlib import suppress
from math import inf, nan
from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.course import BLOWN_UP, Course, swelling
from attnlaws._models.attention.heads import Decomposition
from attnlaws._models.attention.modes import StrongModes
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.results import LEADING_MODES, Errors, Minimiser, Snapshots
from attnlaws._models.attention.theory.channels.output import OutputSide
from attnlaws._models.attention.theory.channels.target import Logits, SplitTarget
from attnlaws._models.attention.theory.in_time.frame import Frame
from attnlaws._models.attention.theory.in_time.path import Path
from attnlaws._models.attention.theory.in_time.students import Moment

# The path, its errors and their floor all use the same nodes, so that a small excess is resolved.
_REFINE, _BLOCKS = 1 / 4, 2


class End(NamedTuple):
    """The last step of a run."""

    errors: Errors
    minimiser: Minimiser
    spectra: Real  # (replicas, d)
    #: The squared overlap of each top mode with each of the target's.
    overlaps: Real
    #: The test error of S = 0.
    untrained_error: float


class Followed(NamedTuple):
    """One path. If it diverges, it has no end, and its snapshots are NaN from some step on."""

    end: End | None
    snapshots: Snapshots
    strides: int
    #: By how much the logits outgrew their proper size on the way.
    swelling: float


def follow(
    problem: AttentionProblem, course: Course, frame: Frame, strong: StrongModes, replicas: int
) -> Followed:
    """Take all steps."""
    target, steps = frame.target, course.snapshot_steps()
    output = OutputSide(problem, target, _REFINE, _BLOCKS)
    path = Path(problem, course, frame, output, replicas)
    errors, spectra = np.full((2, len(steps)), nan), np.full((len(steps), problem.dim), nan)
    start, last = path.size, inf
    with suppress(OverflowError), np.errstate(over="ignore", invalid="ignore"):
        for place, step in enumerate(steps):
            path.advance(step)
            logits = target.logits(path.moment.matrices())
            errors[:, place] = output.test_errors(logits).mean(), target.distance(logits)
            spectra[place] = _spectra(path.moment.modes(), problem.dim).mean(axis=0)
        path.advance(course.steps)
        last = path.size
    at_end, at_most = (swelling(problem, q, start, target.power) for q in (last, path.largest))
    snapshots = Snapshots(
        test_error_snapshots=errors[0],
        matrix_error_snapshots=errors[1],
        eigenvalues_snapshots=spectra,
    )
    end = _end(problem, path.moment, output, strong) if at_end <= BLOWN_UP else None
    return Followed(end, snapshots, path.strides, at_most)


def _spectra(modes: list[Decomposition], dim: int) -> Real:
    values = np.array([each.values for each in modes])
    return np.pad(values, [(0, 0), (0, dim - values.shape[1])])


def _end(problem: AttentionProblem, last: Moment, output: OutputSide, strong: StrongModes) -> End:
    target, matrices, modes = last.frame.target, last.matrices(), last.modes()
    logits, floor = target.logits(matrices), output.floor(target.groups(strong))[0]
    blocks = output.test_errors(logits)
    replicas = np.array([output.test_errors(target.logits(each[None])).mean() for each in matrices])
    variance = sum(each.var(ddof=1) / each.size for each in (blocks, replicas) if each.size > 1)
    errors = Errors(
        test_error=float(blocks.mean()),
        clean_test_error=float(output.test_errors(logits, clean=True).mean()),
        error_floor=floor,
        excess_error=float(blocks.mean()) - floor,
        test_error_uncertainty=float(variance) ** 0.5,
    )
    minimiser = Minimiser(
        train_loss=problem.sample_ratio * errors.test_error,
        matrix_error=target.distance(logits),
        overlap=float(logits.along @ target.along),
        second_moment=float(logits.along @ logits.along + logits.noise.sum()),
        rank_fraction=modes[0].values.size / problem.dim,
    )
    overlaps = np.mean([_overlaps(each, target) for each in modes], axis=0)
    untrained = float(output.test_errors(Logits(0 * target.along, np.zeros(2))).mean())
    return End(errors, minimiser, _spectra(modes, problem.dim), overlaps, untrained)


def _overlaps(learned: Decomposition, target: SplitTarget) -> Real:
    truth, count = target.typical.modes, min(LEADING_MODES, target.dim)
    both = learned.left[:, :count].T @ truth.left + learned.right[:, :count].T @ truth.right
    return np.pad((both / 2) ** 2, [(0, count - len(both)), (0, 0)])
