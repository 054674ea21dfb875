"""The predicted spectrum of the learned matrix, mode by mode and as a density."""

import math

import numpy as np

from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.results import LEADING_MODES, Modes, Spectrum
from attnlaws._models.attention.students.base import Denoiser
from attnlaws._models.attention.theory.matrix import MatrixSide
from attnlaws._models.quantities import Bulk
from attnlaws._rmt.atoms import Atoms
from attnlaws._rmt.deformed import Deformed


def critical_strength(matrix: MatrixSide, denoiser: Denoiser) -> float:
    """Return the s above which a mode's outlier s + δ²/s exists and survives the cut."""
    cut = max(matrix.cut(denoiser), 2 * denoiser.noise)
    return (cut + math.sqrt(cut**2 - 4 * denoiser.noise**2)) / 2


def spectrum(
    problem: AttentionProblem, matrix: MatrixSide, denoiser: Denoiser, noisy: Deformed, modes: int
) -> Spectrum:
    """Return the top `modes` expected eigenvalues, the bulk's density and edges, and the outliers."""
    dim, cut = problem.dim, matrix.cut(denoiser)
    slope, zero = matrix.student.line(denoiser)
    eigenvalues = matrix.apply(denoiser, noisy.quantiles((np.arange(modes) + 0.5) / dim))
    intervals, detached = list(noisy.intervals), 0
    strengths = problem.target.strengths(dim)
    if strengths is not None:
        # From the top, intervals that hold only a few modes are outliers rather than bulk.
        while len(intervals) > 1 and -np.diff(intervals[-1].mass_above[[0, -1]])[0] < dim**-0.5:
            detached = round(intervals.pop().mass_above[0] * dim)
    pieces = []
    for interval in intervals:
        if interval.x[-1] > cut:
            x = np.append(max(cut, interval.x[0]), interval.x[1:][interval.x[1:] > cut])
            pieces.append(np.array([x, np.interp(x, interval.x, interval.density)]))
    x, density = np.hstack(pieces) if pieces else np.array([[zero], [0.0]])
    outliers, leading = eigenvalues[:detached], None
    if strengths is not None and isinstance(matrix.law, Atoms):
        top = strengths[:LEADING_MODES].copy()
        overlaps = matrix.law.outlier_overlaps(top, denoiser.noise)
        leading = Modes(mode_strengths=top, mode_overlaps=overlaps * (eigenvalues[: top.size] != 0))
    return Spectrum(
        eigenvalues=eigenvalues,
        bulk=Bulk(
            density_at=slope * (x - zero),
            density=density / slope,
            edges=slope * (np.array([piece[0, [0, -1]] for piece in pieces]).ravel() - zero),
            outliers=outliers[outliers != 0],
        ),
        critical_strength=critical_strength(matrix, denoiser),
        modes=leading,
    )
