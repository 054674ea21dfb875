"""Why a simulation of finite size may differ from the theory."""

import math

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.pooling.problem import PoolingProblem
from attnlaws._models.quantities import LEAST_DIM

#: Eigenvalues mix when they are closer than this many times their fluctuation.
_APART = 3.0
#: Between these multiples of its threshold, a signal's outlier is too close to the others.
_NEAR_THRESHOLD = (0.4, 2.0)
#: A smaller loss of alignment is within what a finite size does anyway.
_VISIBLE = 0.02


def _share_used(problem: PoolingProblem, tokens: float) -> float:
    """Return the share of the words that occur among this many tokens."""
    if problem.words.is_uniform:
        return -math.expm1(-tokens / problem.vocabulary)
    return float(-np.expm1(-tokens * problem.words.frequencies()).mean())


def sampling_caveats(problem: PoolingProblem, w: Real) -> list[str]:
    """Say why the formulas for S, which are exact for Gaussian sequences, may be off here."""
    reasons, sizes = [], (problem.dim, problem.vocabulary, problem.samples)
    if min(sizes) < LEAST_DIM:
        reasons.append(
            f"d, V and N are {sizes}, too small for a limit that needs about {LEAST_DIM} of each"
        )
    if (concentration := np.sum(w**4) / (w @ w) ** 2) > 1 / 3 + 1e-9:
        reasons.append(
            f"the weights rest on few positions (Σw⁴/‖w‖⁴ = {concentration:.2f} > 1/3), so heavily "
            "used tokens push eigenvalues past the predicted edge and lower the alignment"
        )
    used = _share_used(problem, int(np.count_nonzero(w)) * float(problem.samples))
    if used * problem.vocabulary < min(sizes) - 0.01 * problem.dim:
        reasons.append(f"only {used:.0%} of the tokens occur, which lowers the rank of S")
    return reasons + problem.pooler.caveats(
        problem.positions, w.size, problem.dim, problem.words, problem.signal
    )


def uneven_caveats(problem: PoolingProblem, sampling_loss: float) -> list[str]:
    """Say if the sequences differ in norm, which Gaussian ones do not.

    The larger ones then count for more, so the alignment lost to sampling grows by about the
    relative variance of ‖w‖².
    """
    loss = sampling_loss * problem.pooler.norm_variance(problem.words, problem.length)
    if loss <= _VISIBLE:
        return []
    return [
        "the weight rests on rare words, of which some sequences have many more than others, "
        f"so the real alignment is lower by about {loss:.2f}"
    ]


def mixing_caveats(problem: PoolingProblem, threshold: float, gap: float) -> list[str]:
    """Say if the top eigenvector mixes with others. `gap` is its eigenvalue's relative lead."""
    low, high = _NEAR_THRESHOLD
    if low * threshold < problem.signal < high * threshold:
        return [
            f"the signal is near its threshold of {threshold:.3g}, so its outlier lies close to "
            "other eigenvalues and mixes with them"
        ]
    if 0 < gap < _APART * math.sqrt(1 / problem.dim + 1 / problem.samples):
        return [
            f"another eigenvalue lies within {gap:.0%} of the top outlier, as when a few words "
            "carry much of the weight, and their eigenvectors mix"
        ]
    return []
