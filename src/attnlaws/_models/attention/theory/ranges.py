"""Where training at the problem's own d lands.

It acts like the limit with the share c/d fewer samples. So the range runs from the limit to the limit
at that smaller α, with a margin on both sides. The constants are measured, not derived
(benchmarks/ranges.py).
"""

import math

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.modes import VISIBLE, Choice, strong_modes
from attnlaws._models.attention.problem import AttentionProblem, decay, head_of
from attnlaws._models.attention.results import Errors, Range
from attnlaws._models.attention.sizes import coordinates, sample_count
from attnlaws._models.attention.theory.reach import has_two_covariances, is_out_of_reach
from attnlaws._models.attention.theory.solution import Observed, Solution


def lost_share(problem: AttentionProblem) -> float:
    """Return the largest share of the samples that the finite size costs."""
    few = max(problem.dim / max(sample_count(problem), 1), 1) ** 0.5
    return min(-math.expm1(-(2 + 0.6 * problem.tokens) * few / problem.dim), 0.9)


def _edge_noise(problem: AttentionProblem, seen: Observed) -> float:
    """Return the weight in the replicon number of the modes that a narrow width cuts between."""
    return seen.step_at_cut**2 / (coordinates(problem) * problem.sample_ratio)


def _power(seen: Observed) -> float:
    """Return Q₀."""
    return seen.minimiser.matrix_error - seen.minimiser.second_moment + 2 * seen.minimiser.overlap


def _margins(solution: Solution, seen: Observed, choice: Choice) -> Real:
    """Return the logarithm of the factor below and above, with a column for each error."""
    problem, tested = solution.problem, abs(seen.errors.test_error) + 1e-300
    margin = 0.005 + 0.7 / problem.dim + 0.15 * min(_edge_noise(problem, seen), 1)
    fixed = problem.target.strengths(problem.dim) is not None
    if problem.target.random and not (problem.inputs.is_isotropic() and fixed):
        margin += (
            0.12 * strong_modes(problem, 0).neglected
        )  # Drawn targets differ in their top modes.
    power = problem.target_inverse_temperature**2 * _power(seen)
    margins = margin + problem.inputs.gap(has_two_covariances(problem), power)
    margins[1] += 0.5 * max(solution.neglected - VISIBLE, 0)
    if head_of(problem).symmetric and problem.student.low_rank:
        # A positive matrix that fits few samples exactly grows along their own tokens.
        fitted = np.clip(1 - seen.minimiser.train_loss / (problem.sample_ratio * tested), 0, 1)
        margins[1] += 0.5 * fitted**6 * min(problem.dim / max(sample_count(problem), 1), 1)
    if is_out_of_reach(problem, choice):
        margins += np.log([[1.4, 1.2], [1.1, 2.0]])
    return margins


def training_range(solution: Solution, seen: Observed, choice: Choice) -> Range:
    """Return the range of the test error and of the matrix error."""
    problem, limit = (
        solution.problem,
        np.array([seen.errors.test_error, seen.minimiser.matrix_error]),
    )
    low = high = limit
    if np.isfinite(limit).all():
        fewer = solution.errors_at(problem.sample_ratio * (1 - lost_share(problem)), decay(problem))
        doubt = np.array([seen.errors.test_error_uncertainty, seen.matrix_error_uncertainty])
        below, above = _margins(solution, seen, choice)
        low, high = np.minimum(limit, fewer), np.maximum(limit, fewer)
        low, high = low + np.abs(low) * np.expm1(-below), high + np.abs(high) * np.expm1(above)
        low, high = np.maximum(low - doubt, np.minimum(low, 0)), high + doubt
    return Range(
        test_error_low=low[0],
        test_error_high=high[0],
        matrix_error_low=low[1],
        matrix_error_high=high[1],
    )


def is_usable(seen: Observed) -> bool:
    """Tell whether the solver converged, or stalled on competing minima close to a solution."""
    point, error = seen.point, seen.minimiser.matrix_error
    close = point.residual < 0.05 and seen.matrix_error_uncertainty < 0.05 * error
    return point.converged or (point.competing_minima and close)


def why_no_range(problem: AttentionProblem, seen: Observed) -> str:
    """Return why nothing can be said of training's errors, or nothing."""
    found, gain = seen.minimiser, problem.target_inverse_temperature / problem.inverse_temperature
    power = _power(seen)
    # What such a student has learned of the noise is larger than the whole target.
    swamped = found.second_moment * power - found.overlap**2 > (gain * power) ** 2
    if swamped and _edge_noise(problem, seen) > 0.2:
        return (
            "the errors are not identified: a narrow student near its interpolation threshold has "
            "many minima, and the start decides which one training ends in; raise weight_decay"
        )
    return "" if is_usable(seen) else "the errors are not known, as the theory did not converge"


def without_errors(seen: Observed) -> Observed:
    """Return the same with NaN for each of the student's errors."""
    unknown = dict.fromkeys(Errors.quantities().keys() - {"error_floor"}, math.nan)
    split = seen.split and seen.split.replace(**dict.fromkeys(seen.split.quantities(), math.nan))
    return seen._replace(
        errors=seen.errors.replace(**unknown),
        minimiser=seen.minimiser.replace(matrix_error=math.nan),
        matrix_error_uncertainty=math.nan,
        split=split,
    )
