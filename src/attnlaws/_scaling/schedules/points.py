"""The measurements of a run, shortened to the few points that the law is fitted to."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from attnlaws._core.arrays import Mask, Real
from attnlaws._scaling.schedules.rates import Rates

_SPIKE, _WINDOW, _LEAST_BLOCKS = 6, 9, 50
_EARLY, _LEAST_LEFT = 0.03, 5


class Run(NamedTuple):
    """Losses in rising order of x, and the rates that led to them."""

    x: Real
    y: Real
    rates: Rates


class Points(NamedTuple):
    """Means over stretches of a run."""

    x: Real
    #: The standard deviation of x within each.
    width: Real
    y: Real
    counts: Real


def scatter(y: Real) -> float:
    """Return the standard deviation of one measurement, from second differences in the later half."""
    bends = np.diff(y[min(y.size // 2, max(y.size - 8, 0)) :], 2)
    if not bends.size:
        return 0.0
    sizes = np.abs(bends - np.median(bends))
    # The mean is for losses that are rounded so coarsely that most differences are 0.
    return float(1.4826 * np.median(sizes) or sizes.mean()) / 6**0.5


def _spikes(y: Real) -> Mask:
    """Mark losses far above their neighbours on both sides, or at the end above those before."""
    if y.size < 2 * _WINDOW:
        return np.zeros(y.size, bool)
    above = y - median_filter(y, _WINDOW, mode="mirror")
    above[: _WINDOW // 2] = 0
    return above > max(_SPIKE * scatter(y), 0.003 * y[-1])


def _lasting_spikes(y: Real) -> Mask:
    """In a dense log a spike spans many rows, so the means of ever longer blocks are judged too."""
    found, length = _spikes(y), 4
    while (blocks := y.size // length) >= _LEAST_BLOCKS:
        first = y.size - blocks * length
        marked = _spikes(y[first:].reshape(blocks, length).mean(axis=1))
        marked[1:] |= marked[:-1].copy()  # A spike fades slowly.
        found[first:] |= marked.repeat(length)
        length *= 4
    return found


def lawful(run: Run) -> Run:
    """Leave out spikes, and the warm-up and the first steps as long as enough points are left."""
    kept, progress = ~_lasting_spikes(run.y), run.rates.progress(run.x)
    for wanted in (progress > 0, run.x >= run.rates.warm_up, progress >= _EARLY * progress[-1]):
        if np.unique(run.x[kept & wanted]).size >= _LEAST_LEFT:
            kept &= wanted
    return Run(run.x[kept], run.y[kept], run.rates)


def shortened(run: Run, most: int) -> Points:
    """Cut it into stretches that are short in x, in log progress and in the change of the rate."""
    x, progress = run.x, np.log(run.rates.progress(run.x) + 1e-300)
    change = np.append(0, np.cumsum(np.abs(np.diff(run.rates(x))))) / run.rates.peak
    length = sum((v - v[0]) / (np.ptp(v) or 1) for v in (x, progress)) + np.minimum(change, 3) / 2
    if np.unique(x).size > most:
        x = -np.floor((1 - length / length[-1]) * (most - 1e-9))
    index = np.unique(x, return_inverse=True)[1]
    counts = np.bincount(index).astype(float)
    middle, level = (np.bincount(index, values) / counts for values in (run.x, run.y))
    width = np.sqrt(np.bincount(index, (run.x - middle[index]) ** 2) / counts)
    return Points(middle, width, level, counts)
