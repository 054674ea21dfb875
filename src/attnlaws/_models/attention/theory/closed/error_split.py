"""The four parts of the predicted excess error."""

import numpy as np

from attnlaws._models.attention.results import Errors, Split
from attnlaws._models.attention.split import share_excess
from attnlaws._models.attention.theory.closed.output import Floor
from attnlaws._models.attention.theory.closed.solver import Settled
from attnlaws._models.attention.theory.closed.students import theory_of
from attnlaws._rmt.law import edge_spaced


def mean_gain(solution: Settled) -> float:
    """Return the multiple of S₀ in ηT. Without strong modes it is η."""
    matrix = solution.matrix
    lost = (1 - solution.estimate.ratios) @ matrix.amplitudes**2
    return float(solution.denoiser.gain * (1 - lost / matrix.law.second_moment))


def predicted_split(solution: Settled, recovered: float, errors: Errors, floor: Floor) -> Split:
    """Split the excess error, given the share of all modes that is recovered."""
    scaled = solution.output.scaled_error(floor.shape, mean_gain(solution))
    return share_excess(*_matrix_error_parts(solution, recovered), errors, scaled)


def _matrix_error_parts(solution: Settled, recovered: float) -> tuple[float, float, float]:
    """Return (over, under, approx), which add up to ‖S/η − T‖²/d."""
    denoiser, seen, noisy = solution.denoiser, solution.estimate.seen, solution.estimate.noisy
    law, shrinkage = noisy.law, denoiser.shrinkage
    total = seen.distance(law.second_moment, denoiser.gain) / denoiser.gain**2
    missed = max(law.second_moment - noisy.power(recovered), 0)
    if recovered > seen.rank - 1e-10:  # No bulk passes the threshold.
        missed = min(missed, total)
        return 0.0, missed, total - missed
    # The bulk B runs from the cut to the last recovered mode, or to the gap below it.
    x, _, mass, signal = np.concatenate(noisy.intervals, axis=1)
    low, high = (
        theory_of(solution.matrix.student).cut(noisy, denoiser),
        float(noisy.quantiles(np.array([recovered + 1e-12]))[0]),
    )
    inside = (low < x) & (x < high)
    extra = noisy.at(edge_spaced(low, max(high, low), 9))
    samples = np.hstack([[x[inside], mass[inside], signal[inside]], np.array(extra)[[0, 2, 3]]])
    x, mass, signal = samples[:, samples[0].argsort()]
    over = -float(np.trapezoid((x - shrinkage - signal) ** 2, mass))
    under = missed + float(np.trapezoid(signal**2, mass))
    return (over, total - over, 0.0) if not recovered else (over, under, total - over - under)
