"""Measures a trained matrix: its spectrum, and its errors on fresh samples."""

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention import data
from attnlaws._models.attention.fresh import fresh_samples
from attnlaws._models.attention.modes import strong_modes
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.results import (
    LEADING_MODES,
    Measurement,
    Minimiser,
    Modes,
    Trained,
)


def measure(
    problem: AttentionProblem, seed: int, trained: Trained, test_samples: int
) -> Measurement:
    """Return a run's results, given the end of its training."""
    matrix, target, dim = trained.matrix.astype(float), data.draw_target(problem, seed), problem.dim
    values, vectors = (x[..., ::-1] for x in np.linalg.eigh(matrix))
    test = fresh_samples(problem, seed, test_samples)
    strengths, overlaps = test.strengths, (vectors.T @ test.modes) ** 2
    return Measurement(
        descent=trained.descent,
        errors=test.errors(trained.matrix),
        minimiser=Minimiser(
            train_loss=float(trained.descent.train_loss_curve[-1]),
            matrix_error=np.sum((matrix - target) ** 2) / dim,
            overlap=np.sum(matrix * target) / dim,
            second_moment=np.sum(matrix**2) / dim,
            rank_fraction=trained.rank / dim,
        ),
        # Rounding leaves some zeros slightly negative.
        eigenvalues=np.maximum(values, 0) if problem.student.low_rank else values,
        target_eigenvalues=np.maximum(strengths, 0),
        mode_signal=overlaps @ strengths,
        scaled=test.scaled,
        modes=_leading_modes(problem, overlaps, trained.rank),
        mode_projections=overlaps[:, :LEADING_MODES] if strong_modes(problem).count else None,
    )


def _leading_modes(problem: AttentionProblem, overlaps: Real, rank: int) -> Modes | None:
    if (exact := problem.target.strengths(problem.dim)) is None:
        return None
    # Equal strengths span one eigenspace, and the overlap is with all of it.
    own = np.sum(overlaps[:LEADING_MODES] * (exact[:LEADING_MODES, None] == exact), axis=1)
    own[rank:] = 0  # An eigenvector of the null space is arbitrary.
    return Modes(mode_strengths=exact[:LEADING_MODES], mode_overlaps=own)
