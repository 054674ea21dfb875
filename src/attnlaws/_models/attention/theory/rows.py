"""The lengths of the rows that the theory averages over."""

from collections import Counter
from functools import cache

import numpy as np

_MOST_LENGTHS = 7


@cache
def standing_for(lengths: tuple[int, ...]) -> dict[int, float]:
    """Return a few lengths, with weights that sum any smooth function of log L over all."""
    if len(counts := Counter(lengths)) <= _MOST_LENGTHS:
        return {length: float(rows) for length, rows in counts.items()}
    from scipy.interpolate import CubicSpline

    knots = np.unique(np.geomspace(min(lengths), max(lengths), _MOST_LENGTHS).round())
    weights = CubicSpline(np.log(knots), np.eye(knots.size))(np.log(lengths)).sum(axis=0)
    return dict(zip(map(int, knots), map(float, weights), strict=True))
