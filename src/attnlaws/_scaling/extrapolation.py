"""The limit d → ∞ of a quantity whose finite-size correction is of order 1/d."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real

LEAST_SIZES = 3


class Limit(NamedTuple):
    """The line value + slope/d."""

    value: float
    error: float
    slope: float


def extrapolate(dims: Sequence[float], runs: Sequence[Real]) -> Limit:
    """Fit the means of each size's runs, weighed by their standard errors.

    The error grows with the misfit, so a correction that is not linear in 1/d shows up in it.
    """
    if len(set(dims)) < LEAST_SIZES or min(map(len, runs)) < 2:
        return Limit(np.nan, np.nan, np.nan)
    means = np.array([values.mean() for values in runs])
    errors = np.array([values.std(ddof=1) / values.size**0.5 for values in runs])
    # A count can be the same in every run of one size, without being known exactly.
    errors = np.maximum(errors, 0.1 * errors.max() + 1e-100)
    columns = np.transpose([np.ones(len(dims)), 1 / np.array(dims)]) / errors[:, None]
    solver = np.linalg.pinv(columns)
    value, slope = line = solver @ (means / errors)
    misfit = np.sum((columns @ line - means / errors) ** 2) / (len(dims) - 2)
    return Limit(
        float(value), float(np.linalg.norm(solver[0]) * max(misfit, 1) ** 0.5), float(slope)
    )
