"""Splits the excess test error into overfitting, underfitting, approximation and mismatch.

The paper names the four terms; this exact form of them is derived here (docs/attention.md).
"""

import numpy as np

from attnlaws._quantities import Record

TERMS = ("overfitting", "underfitting", "approximation", "mismatch")


def share_excess(
    over: float, under: float, approx: float, test_error: float, scaled: float, floor: float
) -> Record:
    """Turn three parts of ‖S/η − S₀‖²/d into parts of the test error; `scaled` is that of ηS₀."""
    per_unit = (test_error - scaled) / (over + under + approx)
    values = (over * per_unit, under * per_unit, approx * per_unit, scaled - floor)
    return dict(zip(TERMS, values, strict=True))


def scaled_error(run: Record, scale: float) -> float:
    """Interpolate a run's test errors of c·S₀ by a cubic through the four nearest values of c."""
    near = np.argsort(np.abs(run["scales"] - scale))[:4]
    return float(np.polyfit(run["scales"][near] - scale, run["scaled_target_error"][near], 3)[-1])


def split_trained(run: Record, theory: Record) -> Record:
    """Split a trained matrix's error along its own eigenvectors, with the theory's η and K."""
    gain, dim = theory["gain"], run["eigenvalues"].size
    learned, signal, target = (
        run["eigenvalues"] / gain,
        run["mode_signal"],
        run["target_eigenvalues"],
    )
    top = slice(round(theory["recovered_modes"]))
    bulk = slice(top.stop, round(run["rank_fraction"] * dim))
    terms = learned**2 - 2 * learned * signal + target**2
    over, approx = np.sum((learned - signal)[bulk] ** 2), terms[top].sum()
    under = terms.sum() - over - approx
    scaled = scaled_error(run, gain)
    return share_excess(over, under, approx, run["test_error"], scaled, run["error_floor"])
