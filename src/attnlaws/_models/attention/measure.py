"""Measures a trained matrix: its spectrum, and its errors on fresh samples."""

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.results import UNFINISHED
from attnlaws._models.attention import data
from attnlaws._models.attention.fresh import FreshSamples, fresh_samples
from attnlaws._models.attention.heads import Decomposition
from attnlaws._models.attention.modes import leading_modes, strong_modes
from attnlaws._models.attention.problem import AttentionProblem, head_of
from attnlaws._models.attention.results import (
    LEADING_MODES,
    Measurement,
    Minimiser,
    Snapshots,
    Trained,
)
from attnlaws._models.quantities import Caveat


def measure(
    problem: AttentionProblem, seed: int, trained: Trained, test_samples: int, reasons: list[str]
) -> Measurement:
    """Return a run's results, given the end of its training.

    `reasons` say why its theory may not describe it.
    """
    dim, inputs, matrix = problem.dim, problem.inputs, trained.matrix.astype(float)
    test = fresh_samples(problem, seed, test_samples)
    values, left, right = _modes(problem, matrix)
    on_left, on_right = left.T @ test.modes.left, right.T @ test.modes.right
    strengths, overlaps = test.modes.values, ((on_left + on_right) / 2) ** 2
    learned, target = inputs.whitened(matrix), inputs.whitened(data.draw_target(problem, seed))
    reasons = reasons if trained.descent.converged else [*reasons, UNFINISHED]
    return Measurement(
        descent=trained.descent,
        errors=test.errors(trained.matrix),
        minimiser=Minimiser(
            train_loss=float(trained.descent.train_loss_curve[-1]),
            matrix_error=np.sum((learned - target) ** 2) / dim,
            overlap=np.sum(learned * target) / dim,
            second_moment=float(np.sum(learned**2)) / dim,
            rank_fraction=trained.rank / dim,
        ),
        eigenvalues=values,
        target_eigenvalues=np.maximum(strengths, 0),
        mode_signal=(on_left * on_right) @ strengths,
        scaled=test.scaled,
        modes=leading_modes(problem, overlaps, trained.rank),
        mode_projections=overlaps[:, :LEADING_MODES] if strong_modes(problem).count else None,
        snapshots=_snapshots(problem, test, trained.matrix_snapshots),
        caveat=Caveat.because([*filter(None, reasons)]),
    )


def _modes(problem: AttentionProblem, matrix: Real) -> Decomposition:
    modes = head_of(problem).decompose(matrix)
    # Rounding leaves some zeros slightly negative.
    return modes._replace(values=np.maximum(modes.values, 0)) if problem.student.low_rank else modes


def _snapshots(
    problem: AttentionProblem, test: FreshSamples, matrices: Real | None
) -> Snapshots | None:
    if matrices is None:
        return None
    return Snapshots(
        test_error_snapshots=np.array([test.errors(each).test_error for each in matrices]),
        eigenvalues_snapshots=np.array([_modes(problem, m.astype(float)).values for m in matrices]),
    )


def with_distances(
    problem: AttentionProblem, seed: int, found: Measurement, matrices: Real | None
) -> Measurement:
    """Add the matrix error at each snapshot, for a run that has not logged it at each step."""
    if matrices is None or found.snapshots is None:
        return found
    target = data.draw_target(problem, seed)
    sizes = [np.sum(problem.inputs.whitened(each - target) ** 2) for each in matrices]
    distances = np.array(sizes) / problem.dim
    return found.replace(snapshots=found.snapshots.replace(matrix_error_snapshots=distances))
