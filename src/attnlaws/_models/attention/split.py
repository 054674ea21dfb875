"""Splits the excess test error into overfitting, underfitting, approximation and mismatch.

The paper names the four terms; this exact form of them is derived here.

Let e(c) be the test error of cS₀, and e₀ its minimum. Let f_j be the eigenvalues of S/η, largest
first, and ξ_j = v_jᵀS₀v_j. The first K modes are those with s_j > δ and f_j > 0, and B is the set
of the later ones with f_j > 0.

    over   = (1/d) Σ_B (f_j − ξ_j)²
    under  = (1/d) (Σ_{j>K} s_j² − Σ_B ξ_j²)
    approx = (1/d) Σ_{j≤K} (f_j² − 2f_jξ_j + s_j²)

These add up to ‖S/η − S₀‖²/d, and share (test error − e(η)) in proportion. Mismatch is e(η) − e₀.
`under` is negative when the bulk holds some of the recovered modes' signal.

With strong modes, the target T as the learner sees it replaces S₀. Then e₀ is the least error with
a scale for each group and one for the rest, and e(c) runs along that best matrix, up to `mean_gain`.
A run finds these scales on its own test samples, so its excess error is a paired difference.
"""

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.results import Errors, Measurement, Prediction, ScaledTarget, Split

TERMS = tuple(Split.quantities())


def share_excess(over: float, under: float, approx: float, errors: Errors, scaled: float) -> Split:
    """Turn three parts of ‖S/η − T‖²/d into parts of the test error; `scaled` is e(η̄)."""
    per_unit = (errors.test_error - scaled) / (over + under + approx)
    return Split(
        overfitting=over * per_unit,
        underfitting=under * per_unit,
        approximation=approx * per_unit,
        mismatch=scaled - errors.error_floor,
    )


def scaled_error(known: ScaledTarget, scales: Real) -> Real:
    """Interpolate a run's e(c) by a cubic through the four nearest values of c."""
    near = np.argsort(np.abs(known.scales - scales[:, None]))[:, :4]
    powers = (known.scales[near] - scales[:, None])[..., None] ** np.arange(4)
    return np.linalg.solve(powers, known.scaled_target_error[near, None])[:, 0, 0]


def matrix_error_parts(
    learned: Real, signal: Real, target: Real, recovered: int, rank: int
) -> tuple[float, float, float]:
    """Return (over, under, approx), given the values of S/η, the target's part on each, and its own."""
    terms = learned**2 - 2 * learned * signal + target**2
    over, approx = np.sum((learned - signal)[recovered:rank] ** 2), terms[:recovered].sum()
    return over, terms.sum() - over - approx, approx


def split_trained(run: Measurement, theory: Prediction) -> Split:
    """Split a trained matrix's error along its own eigenvectors, with the theory's η, K and T."""
    gain, dim = theory.point.gain, run.eigenvalues.size
    learned, signal, target = run.eigenvalues / gain, run.mode_signal, run.target_eigenvalues
    if (ratios := theory.spectrum.mode_ratios) is not None and run.mode_projections is not None:
        change = (ratios - 1) * target[: ratios.size]  # from S₀ to T
        signal = signal + run.mode_projections @ change
        target = target + np.pad(change, (0, dim - change.size))
    recovered, rank = round(theory.recovered_modes or 0), round(run.minimiser.rank_fraction * dim)
    parts = matrix_error_parts(learned, signal, target, recovered, rank)
    (scaled,) = scaled_error(run.scaled, np.array([theory.point.mean_gain]))
    return share_excess(*parts, run.errors, scaled)
