"""Checks the arrays that the analyses of curves are given."""

from typing import Any

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.sizes import check_labels, check_size
from attnlaws._scaling.dependence import Labels
from attnlaws._scaling.fit import (
    MAX_POINTS,
    float_values,
    positive_values,
)


def check_same_length(x: Real, y: Real) -> None:
    """Refuse an x and a y that are not pairs."""
    if len(x) != y.size:
        raise ValueError(f"x has {len(x)} values but y has {y.size}")


def one_or_more(values: Any, name: str) -> Real:
    """Return a positive number, or a list of them, as an array."""
    check_size(values, MAX_POINTS, name)
    return positive_values(np.atleast_1d(values), name)


def run_numbers(runs: Any, count: int) -> Labels:
    """Number any labels from 0."""
    check_labels(runs, MAX_POINTS, "runs")
    if np.shape(runs) != (count,):
        raise ValueError(
            f"runs needs one label for each of the {count} points, but has shape {np.shape(runs)}"
        )
    names = np.asarray(runs)
    return np.unique(names.astype(str) if names.dtype == object else names, return_inverse=True)[1]


def measured_values(values: Any, name: str, gaps: bool = True) -> Real:
    """Return numbers from 0 up. With `gaps`, NaN stands for one that was not measured."""
    array = float_values(values, name)
    for bad in np.flatnonzero((array < 0) | np.isinf(array) | (np.isnan(array) & (not gaps)))[:1]:
        raise ValueError(
            f"{name}[{bad}] is {array[bad]:g}; values must be finite, and not negative"
        )
    return array
