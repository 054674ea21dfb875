"""Measures a trained matrix: its spectrum, and its errors on fresh samples."""

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention import data
from attnlaws._models.attention.fresh import FreshSamples, fresh_samples
from attnlaws._models.attention.heads import Decomposition
from attnlaws._models.attention.methods import Training
from attnlaws._models.attention.modes import strong_modes
from attnlaws._models.attention.problem import AttentionProblem, head_of, why_no_theory
from attnlaws._models.attention.results import (
    LEADING_MODES,
    UNFINISHED,
    Measurement,
    Minimiser,
    Modes,
    Snapshots,
    Trained,
)
from attnlaws._models.quantities import Caveat

_DECOUPLED = (
    "AdamW's decoupled decay has another fixed point than the penalty that the theory solves, "
    "so the theory at this weight_decay does not describe the run"
)
_NO_DECAY = "without decay the run depends on its start, but the theory is the limit λ → 0⁺"


def measure(
    problem: AttentionProblem, seed: int, trained: Trained, training: Training
) -> Measurement:
    """Return a run's results, given the end of its training."""
    dim, inputs, matrix = problem.dim, problem.inputs, trained.matrix.astype(float)
    test = fresh_samples(problem, seed, training.test_samples)
    values, left, right = _modes(problem, matrix)
    on_left, on_right = left.T @ test.modes.left, right.T @ test.modes.right
    strengths, overlaps = test.modes.values, ((on_left + on_right) / 2) ** 2
    learned, target = inputs.whitened(matrix), inputs.whitened(data.draw_target(problem, seed))
    reasons = [why_no_theory(problem), _DECOUPLED * (training.solver == "adamw")]
    reasons += [_NO_DECAY] * (problem.weight_decay == 0)
    reasons += [] if trained.descent.converged else [UNFINISHED]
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
        modes=_leading_modes(problem, overlaps, trained.rank),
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


def _leading_modes(problem: AttentionProblem, overlaps: Real, rank: int) -> Modes | None:
    if (exact := problem.target.strengths(problem.dim)) is None:
        return None
    # Equal strengths span one eigenspace, and the overlap is with all of it.
    own = np.sum(overlaps[:LEADING_MODES] * (exact[:LEADING_MODES, None] == exact), axis=1)
    own[rank:] = 0  # An eigenvector of the null space is arbitrary.
    return Modes(mode_strengths=exact[:LEADING_MODES], mode_overlaps=own)
