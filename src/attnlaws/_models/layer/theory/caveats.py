"""Says where a layer's prediction is inexact, or where training may end on another branch."""

import math

from attnlaws._models.attention.results import Range
from attnlaws._models.attention.sizes import sample_count
from attnlaws._models.layer.problem import LayerProblem, head_count, one_head, values_of
from attnlaws._models.layer.theory.branches import Branches, FixedPoint
from attnlaws._models.quantities import LEAST_DIM, Caveat

#: A range that is wider than this share of its prediction marks it.
WIDE = 0.25
# Training may stay on a branch whose train loss is less than so many times the other's.
_CLOSE = 1.25
_LEAST_SAMPLES, _ROWS_PER_VALUE = 100, 3


def _too_small(problem: LayerProblem) -> list[str]:
    dim, samples, reasons = problem.dim, sample_count(one_head(problem)), []
    if dim < LEAST_DIM:
        reasons.append(
            f"d = {dim} is too small for a limit of large d, which needs about {LEAST_DIM}"
        )
    if samples < max(_LEAST_SAMPLES, dim):
        reasons.append(f"{samples:,} samples are too few for the limit")
    rows = samples * problem.tokens / (head_count(problem) * dim)
    if values_of(problem).trained and rows < _ROWS_PER_VALUE:
        reasons.append(
            f"each entry of the values has only {rows:.2g} numbers of data, so they overfit "
            "more than the range allows for"
        )
    if problem.tokens > max(dim / 4, 8):
        reasons.append(f"{problem.tokens} tokens are too many for a limit of T ≪ d = {dim}")
    return reasons


def _other_branch(branches: Branches, point: FixedPoint, asked: str) -> list[str]:
    if asked not in ("best", point.overlaps.branch):
        return [f"no {asked} fixed point was found, so this is the {point.overlaps.branch} one"]
    return [
        f"training from a random start may end on the {name} branch, whose train loss is "
        f"{other.train_loss:.3g} against {point.train_loss:.3g}"
        for name, other in branches.final.items()
        if asked == "best" and other is not point and other.converged
        if other.train_loss < _CLOSE * point.train_loss
    ]


def caveat(branches: Branches, point: FixedPoint, asked: str, error: float, reach: Range) -> Caveat:
    """Return all reasons that apply, given the branch that was asked for and its test error."""
    problem, reasons = branches.problem, _other_branch(branches, point, asked)
    low, high = reach.test_error_low, reach.test_error_high
    if not point.converged:
        reasons.append(
            "the errors are not known, as the theory did not converge; a small weight_decay "
            "gives the heads many minima"
        )
    elif math.isnan(high):
        reasons.append(
            "there is no range, as the theory did not converge with slightly fewer samples"
        )
    elif high - low > max(WIDE * error, 1e-5):
        reasons.append(
            f"at d = {problem.dim}, training has its test error anywhere from {low:.3g} to {high:.3g}"
        )
    return Caveat.because(reasons + _too_small(problem))
