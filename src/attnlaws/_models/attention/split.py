"""Splits the excess test error into overfitting, underfitting, approximation and mismatch.

The paper names the four terms; this exact form of them is derived here (docs/attention.md).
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


def split_trained(run: Measurement, theory: Prediction) -> Split:
    """Split a trained matrix's error along its own eigenvectors, with the theory's η, K and T."""
    gain, dim = theory.point.gain, run.eigenvalues.size
    learned, signal, target = run.eigenvalues / gain, run.mode_signal, run.target_eigenvalues
    if (ratios := theory.spectrum.mode_ratios) is not None and run.mode_projections is not None:
        change = (ratios - 1) * target[: ratios.size]  # from S₀ to T
        signal = signal + run.mode_projections @ change
        target = target + np.pad(change, (0, dim - change.size))
    top = slice(round(theory.recovered_modes or 0))
    bulk = slice(top.stop, round(run.minimiser.rank_fraction * dim))
    terms = learned**2 - 2 * learned * signal + target**2
    over, approx = np.sum((learned - signal)[bulk] ** 2), terms[top].sum()
    under = terms.sum() - over - approx
    (scaled,) = scaled_error(run.scaled, np.array([theory.point.mean_gain]))
    return share_excess(over, under, approx, run.errors, scaled)
