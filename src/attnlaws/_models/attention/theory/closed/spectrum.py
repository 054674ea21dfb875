"""The predicted spectrum of the learned matrix, mode by mode and as a density."""

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.results import LEADING_MODES, Modes, Spectrum
from attnlaws._models.attention.theory.closed.solver import Settled
from attnlaws._models.attention.theory.closed.students import theory_of
from attnlaws._models.attention.theory.drawn_spectra import outlier_strength
from attnlaws._models.quantities import Bulk
from attnlaws._rmt.atoms import Atoms


def critical_strength(solution: Settled) -> float:
    """Return the strength t above which a mode's outlier t + δ²/t exists and survives the cut."""
    denoiser = solution.denoiser
    cut = theory_of(solution.matrix.student).cut(solution.estimate.noisy, denoiser)
    return outlier_strength(cut, denoiser.noise)


def mode_ratios(solution: Settled, count: int) -> Real:
    """Return t_i/s_i for the top modes. It is 1 for those that are not strong."""
    return np.append(solution.estimate.ratios, np.ones(count))[:count]


def spectrum(problem: AttentionProblem, solution: Settled, modes: int) -> Spectrum:
    """Return the top `modes` expected eigenvalues, the bulk's density and edges, and the outliers."""
    dim, denoiser, noisy = problem.dim, solution.denoiser, solution.estimate.noisy
    cut, (slope, zero) = (
        theory_of(problem.student).cut(noisy, denoiser),
        theory_of(problem.student).line(denoiser),
    )
    positions = noisy.quantiles((np.arange(modes) + 0.5) / dim)
    eigenvalues = np.where(positions > cut, slope * (positions - zero), 0.0)
    intervals, detached = list(noisy.intervals), 0
    strengths, strong = problem.target.strengths(dim), solution.matrix.modes.count
    if strong or strengths is not None:
        # From the top, intervals that hold only a few modes are outliers rather than bulk.
        while len(intervals) > 1 and -np.diff(intervals[-1].mass_above[[0, -1]])[0] < dim**-0.5:
            detached = round(intervals.pop().mass_above[0] * dim)
    pieces = []
    for interval in intervals:
        if interval.x[-1] > cut:
            x = np.append(max(cut, interval.x[0]), interval.x[1:][interval.x[1:] > cut])
            pieces.append(np.array([x, np.interp(x, interval.x, interval.density)]))
    x, density = np.hstack(pieces) if pieces else np.array([[zero], [0.0]])
    ratios = mode_ratios(solution, min(LEADING_MODES, dim))
    outliers, leading = eigenvalues[:detached], None
    if strengths is not None and isinstance(noisy.law, Atoms):
        top = strengths[:LEADING_MODES].copy()
        overlaps = noisy.law.outlier_overlaps(top * ratios, denoiser.noise)
        leading = Modes(mode_strengths=top, mode_overlaps=overlaps * (eigenvalues[: top.size] != 0))
    return Spectrum(
        eigenvalues=eigenvalues,
        bulk=Bulk(
            density_at=slope * (x - zero),
            density=density / slope,
            edges=slope * (np.array([piece[0, [0, -1]] for piece in pieces]).ravel() - zero),
            outliers=outliers[outliers != 0],
        ),
        critical_strength=critical_strength(solution),
        mode_ratios=ratios if strong else None,
        modes=leading,
    )
