"""Says where the theory is known not to describe training, and why."""

import math

from attnlaws._models.attention.modes import VISIBLE
from attnlaws._models.attention.problem import (
    AttentionProblem,
    head_of,
    mask_of,
    rows_are_coupled,
    sample_count,
)
from attnlaws._models.attention.theory.solver import Solution
from attnlaws._models.quantities import LEAST_DIM, Caveat

_LEAST_SAMPLES, _LEAST_COLUMNS, _LEAST_TOKENS_PER_DIM = 100, 4, 20
#: Beyond these, the error moves by more than the usual bias at d = 100.
_ROUNDING, _CONCENTRATION = 0.02, 0.15


def caveat(
    problem: AttentionProblem, solution: Solution, replicon: float | None, competing: bool
) -> Caveat:
    """Return all reasons that apply."""
    dim, reasons = problem.dim, []
    if dim < LEAST_DIM:
        reasons.append(
            f"d = {dim} is too small for a limit of large d, which needs about {LEAST_DIM}"
        )
    if (samples := sample_count(problem)) < max(_LEAST_SAMPLES, dim):
        reasons.append(
            f"{samples:,} samples are too few: the limit needs at least {_LEAST_SAMPLES}, and d"
        )
    width, ratio = problem.student.width, problem.student.width_ratio
    if abs(width / (ratio * dim) - 1) > _ROUNDING:
        reasons.append(
            f"training rounds width_ratio {ratio:g} to {width} of {dim} columns, "
            f"which is width_ratio {width / dim:.4g}"
        )
    limited = solution.estimate.learned.rank >= ratio * (1 - 1e-9)
    if competing and limited and ratio < 1:
        reasons.append(
            "a narrow student near its interpolation threshold has many minima, and training can "
            "end with far smaller errors than these"
        )
    if width < _LEAST_COLUMNS and limited:
        reasons.append(
            f"the student is limited to {width} column{'s' * (width != 1)}, not to a share of d"
        )
    modes = solution.matrix.modes
    rank = problem.target.rank_fraction(dim) * dim
    if not modes.count and abs(round(rank) / rank - 1) > _ROUNDING:
        reasons.append(f"training rounds the target's rank from {rank:.3g} to {round(rank)}")
    if not problem.inputs.is_isotropic() and modes.neglected > VISIBLE:
        reasons.append(
            "on these inputs a few modes carry much of each logit, which this theory takes to be "
            "Gaussian"
        )
    elif modes.neglected > _CONCENTRATION:
        reasons.append(
            "a few modes carry much of each logit, which this theory takes to be Gaussian; "
            "more strong_modes correct that"
        )
    if replicon is not None and 1 <= replicon < math.inf:
        reasons.append(
            f"the replicon number {replicon:.3g} is not under 1, so this may miss the global minimum"
        )
    return Caveat.because(reasons + _beyond_the_paper(problem))


def _beyond_the_paper(problem: AttentionProblem) -> list[str]:
    self_logit = mask_of(problem).sees_itself
    reasons = problem.inputs.caveats(problem.dim, self_logit)
    if self_logit and not head_of(problem).symmetric:
        reasons.append(
            "an untied head's logits are independent only with mask: strict; otherwise the test "
            "error is a few per cent off, and the matrix error too low"
        )
    seen = sample_count(problem) * problem.tokens
    if not rows_are_coupled(problem) and seen < _LEAST_TOKENS_PER_DIM * problem.dim:
        reasons.append(
            f"{seen:,} tokens in all are too few: the limit needs {_LEAST_TOKENS_PER_DIM}d"
        )
    # At T = d/4 a tied head's matrix error is 10% above the theory.
    if problem.tokens > max(problem.dim / (8 if head_of(problem).symmetric else 2), 8):
        reasons.append(f"{problem.tokens} tokens are too many for a limit of T ≪ d = {problem.dim}")
    return reasons
