"""Shortens a long curve to the means of narrow bins, so that its cost does not grow with its length."""

from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real


class Binned(NamedTuple):
    """Means of log x and log y in rising order, with the number of points in each."""

    log_x: Real
    log_y: Real
    counts: Real
    #: The squares of log y that the means do not show, beyond a straight line in each bin.
    within: float


def binned(x: Real, y: Real, most: int) -> Binned:
    """Join equal x. If over `most` are left, cut both evenly in log x and evenly by count."""
    log_x, log_y = np.log(x), np.log(y)
    if (edges := np.unique(log_x)).size > most:
        even = np.linspace(edges[0], edges[-1], most // 2, endpoint=False)
        edges = np.union1d(even, edges[:: -(-2 * edges.size // most)])
    index = np.searchsorted(edges, log_x, side="right") - 1
    index = (np.cumsum(np.bincount(index) > 0) - 1)[index]
    counts = np.bincount(index).astype(float)
    middle, level = (np.bincount(index, values) / counts for values in (log_x, log_y))
    # Between neighbours that are almost at one x, a slope would be mostly noise.
    after, before = np.minimum(middle + 0.2, middle[-1]), np.maximum(middle - 0.2, middle[0])
    slopes = (np.interp(after, middle, level) - np.interp(before, middle, level)) / (
        after - before + 1e-300
    )
    left = log_y - level[index] - slopes[index] * (log_x - middle[index])
    return Binned(middle, level, counts, float(left @ left))
