"""Says which solver describes a problem. Planning asks this too, so it imports no numerics."""

import math

from attnlaws._core.matrices import MOST_ROWS
from attnlaws._models.attention.modes import Choice, strong_modes
from attnlaws._models.attention.problem import AttentionProblem, head_of, mask_of, output_of

# A random target looks the same at every large d. It is solved at about this size, with at least
# this rank and as many columns.
_USUAL_DIM, _LEAST_RANK = 160, 16


def is_one_channel(problem: AttentionProblem) -> bool:
    """Tell whether all logits see the same parts of S, and the labels no others."""
    if head_of(problem).symmetric:
        return problem.target.symmetric
    return not mask_of(problem).sees_itself


def has_two_covariances(problem: AttentionProblem) -> bool:
    """Tell whether the keys are whitened apart from the queries, as `two_sided.py` describes."""
    apart = not head_of(problem).symmetric and not mask_of(problem).sees_itself
    cancelled = problem.inputs.is_dependent() and output_of(problem).ignores_shift
    return apart and cancelled and problem.student.low_rank


def has_closed_forms(problem: AttentionProblem, choice: Choice) -> bool:
    """Tell whether the closed forms are exact."""
    if problem.inputs.is_isotropic() or not is_one_channel(problem):
        return is_one_channel(problem)
    cut = head_of(problem).symmetric and problem.student.low_rank and problem.weight_decay != 0
    return cut and not strong_modes(problem, choice).count


def solved_dim(problem: AttentionProblem, choice: Choice) -> int:
    """Return the size of the numerical solver's matrices."""
    dim, width = problem.dim, min(problem.student.width_ratio, 1)
    if not problem.inputs.is_isotropic() or strong_modes(problem, choice).count:
        return dim
    least = max(_USUAL_DIM, problem.target.least_dim(dim, _LEAST_RANK), _LEAST_RANK / width)
    if 1.25 * least >= dim:
        return dim

    def rounding(size: int) -> float:
        counts = (width * size, problem.target.rank_fraction(dim) * size)
        return round(max(abs(round(count) / count - 1) for count in counts), 3)

    first = math.ceil(least)
    return min(range(first, first + min(first // 4, 100)), key=rounding)


def is_out_of_reach(problem: AttentionProblem, choice: Choice) -> bool:
    """Tell whether it needs the numerical solver, but is too large for it."""
    return not has_closed_forms(problem, choice) and solved_dim(problem, choice) > MOST_ROWS
