"""Where training at the problem's own d lands, on one branch.

As for one head, it acts like the limit with the share c/d fewer samples. Learned values add an error
of their own. The constants are measured, not derived (benchmarks/layer_ranges.py).
"""

import math

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.modes import strong_modes
from attnlaws._models.attention.results import Range
from attnlaws._models.attention.theory.ranges import lost_share
from attnlaws._models.layer.problem import LayerProblem, head_count, one_head, values_of
from attnlaws._models.layer.theory.branches import Branches, FixedPoint


def value_overfitting(point: FixedPoint) -> float:
    """Return the test error that the values' own Hd² entries add.

    Each column of V is a ridge regression on nT rows, whose residual is the training error.
    """
    problem, found = point.equations.problem, point.sweep.feedback
    if not values_of(problem).trained:
        return 0.0
    kept = np.linalg.pinv(found.gram + point.equations.ridge, hermitian=True) @ found.gram
    rows = problem.sample_ratio * problem.dim * point.labels.attention.shape[1]
    return float(found.loss * np.trace(kept @ kept) / rows)


def _margins(problem: LayerProblem) -> Real:
    """Return the logarithm of the factor below and above, with a column for each error."""
    each = (one_head(problem, index) for index in range(len(problem.targets)))
    # Drawn targets differ in their top modes.
    drawn = [strong_modes(x, 0).neglected for x in each if x.target.strengths(x.dim) is None]
    sizes = np.array([[0.5, 1.0], [1.5, 3.0]]) / problem.dim
    return np.asarray(0.01 + sizes + np.array([[0], [0.12]]) * max(drawn, default=0))


def training_range(branches: Branches, point: FixedPoint, test_error: float) -> Range:
    """Return the range of the test error and of the matrix error."""
    problem, limit = branches.problem, np.array([test_error, point.overlaps.matrix_error])
    rough, fewer = branches.with_fewer(point, lost_share(one_head(problem)))
    before, after = (
        np.array([each.test_losses(each.labels).mean(), each.overlaps.matrix_error])
        for each in (rough, fewer)
    )
    shifted = limit * after / np.maximum(before, 1e-300) if fewer.converged else limit * math.nan
    below, above = _margins(problem)
    low = np.minimum(limit, shifted) * np.exp(-below)
    high = np.maximum(limit, shifted) * np.exp(above)
    # The values' error acts as label noise too, which each head then overfits.
    values = (1 + head_count(problem)) * value_overfitting(point)
    return Range(
        test_error_low=low[0],
        test_error_high=high[0] + values,
        matrix_error_low=low[1],
        matrix_error_high=high[1],
    )
