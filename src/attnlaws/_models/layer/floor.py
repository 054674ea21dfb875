"""The part of the test error that the label noise leaves even to the target's own heads."""

from collections.abc import Callable

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.layer.problem import LayerProblem, value_root, values_of


def moments(left: Real, right: Real) -> Real:
    """Return the mean of Tr AᵀB for each pair of heads, from arrays (…, heads, samples)."""
    products = (left @ right.mT).reshape(-1, left.shape[-2], right.shape[-2])
    return np.asarray(products.sum(axis=0, dtype=float) / left.shape[-1])


def error_floor(problem: LayerProblem, attention: Callable[[float], Real], labels: Real) -> float:
    """Return the least test error of the target heads at a common factor, with refitted values.

    `attention` gives theirs at a factor, and has the shape of the noisy `labels`.
    """
    from scipy.optimize import minimize_scalar

    if not problem.noise:
        return 0.0
    root = value_root(problem)
    power = np.trace(root @ moments(labels, labels) @ root)

    def error(factor: float) -> float:
        ours = attention(float(factor))
        cross, gram = root @ moments(labels, ours), moments(ours, ours)
        mixing = values_of(problem).mixing(cross, gram, root)
        return float(power + np.sum(mixing * (mixing @ gram - 2 * cross)))

    return float(minimize_scalar(error, bounds=(0, 1.1), options={"xatol": 0.02}).fun)
