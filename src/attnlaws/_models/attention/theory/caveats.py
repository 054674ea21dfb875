"""Says where a prediction is inexact: its range is wide, or something lies outside the theory."""

import math

from attnlaws._core.matrices import MOST_ROWS
from attnlaws._models.attention.modes import Choice
from attnlaws._models.attention.problem import AttentionProblem, mask_of
from attnlaws._models.attention.results import Range
from attnlaws._models.attention.sizes import sample_count
from attnlaws._models.attention.theory.reach import is_out_of_reach
from attnlaws._models.attention.theory.solution import Observed, Solution
from attnlaws._models.quantities import LEAST_DIM, Caveat

_LEAST_SAMPLES, _LEAST_COLUMNS = 100, 4
#: Beyond these, the error moves by more than the usual bias at d = 100.
_ROUNDING, _CONCENTRATION = 0.02, 0.15
#: A range that is wider than this share of its prediction marks it.
WIDE = 0.1


def caveat(
    solution: Solution, seen: Observed, reach: Range, choice: Choice, unknown: str
) -> Caveat:
    """Return all reasons that apply. `unknown` says why there are no errors, if there are none."""
    problem, replicon = solution.problem, seen.point.replicon
    reasons = [unknown] if unknown else _too_wide(problem, seen, reach)
    reasons += too_small(problem) + _rounded(problem, seen)
    reasons += neglected_modes(choice, solution.neglected)
    if replicon is not None and 1 <= replicon < math.inf:
        reasons.append(
            f"the replicon number {replicon:.3g} is not under 1, so this may miss the global minimum"
        )
    if is_out_of_reach(problem, choice):
        reasons.append(
            f"beyond d = {MOST_ROWS:,}, an untied head's logits on this target are taken to be "
            "independent, which they are only with mask: strict"
        )
    return Caveat.because(
        reasons + problem.inputs.caveats(problem.dim, mask_of(problem).sees_itself)
    )


def _too_wide(problem: AttentionProblem, seen: Observed, reach: Range) -> list[str]:
    ranges = {
        "test error": (seen.errors.test_error, reach.test_error_low, reach.test_error_high),
        "matrix error": (
            seen.minimiser.matrix_error,
            reach.matrix_error_low,
            reach.matrix_error_high,
        ),
    }
    if math.isnan(reach.test_error_high):
        return ["there is no range, as the theory did not converge with slightly fewer samples"]
    wide = [
        f"its {name} anywhere from {low:.3g} to {high:.3g}"
        for name, (value, low, high) in ranges.items()
        if high - low > WIDE * abs(value) and high - low > 1e-5
    ]
    return [f"at d = {problem.dim}, training has {' and '.join(wide)}"] if wide else []


def neglected_modes(choice: Choice, concentration: float) -> list[str]:
    """Return a reason if the user's choice leaves modes of this concentration Gaussian."""
    if choice == "auto" or concentration <= _CONCENTRATION:
        return []
    return [
        f"with strong_modes {choice}, modes that carry much of each logit are taken to be "
        "Gaussian; 'auto' keeps them as they are"
    ]


def too_small(problem: AttentionProblem) -> list[str]:
    """Return the ways in which a problem is far from the limit of large d."""
    dim, reasons = problem.dim, []
    if dim < LEAST_DIM:
        reasons.append(
            f"d = {dim} is too small for a limit of large d, which needs about {LEAST_DIM}"
        )
    if (samples := sample_count(problem)) < max(_LEAST_SAMPLES, dim):
        reasons.append(
            f"{samples:,} samples are too few: the limit needs at least {_LEAST_SAMPLES}, and d"
        )
    if problem.tokens > max(dim / 4, 8):
        reasons.append(f"{problem.tokens} tokens are too many for a limit of T ≪ d = {dim}")
    return reasons


def _rounded(problem: AttentionProblem, seen: Observed) -> list[str]:
    dim, width, ratio, reasons = problem.dim, problem.student.width, problem.student.width_ratio, []
    if abs(width / (ratio * dim) - 1) > _ROUNDING:
        reasons.append(
            f"training rounds width_ratio {ratio:g} to {width} of {dim} columns, "
            f"which is width_ratio {width / dim:.4g}"
        )
    if width < _LEAST_COLUMNS and seen.minimiser.rank_fraction > 0.98 * ratio:
        columns = "1 column" if width == 1 else f"{width} columns"
        reasons.append(f"the student is limited to {columns}, not to a share of d")
    rank = problem.target.rank_fraction(dim) * dim
    if not seen.point.strong_modes and abs(round(rank) / rank - 1) > _ROUNDING:
        reasons.append(f"training rounds the target's rank from {rank:.3g} to {round(rank)}")
    return reasons
