"""How much wider an interval must be where the points of a run share their errors.

Within a run the errors are a mix of a common offset, a part that is slowly forgotten, and independent
noise. The shares and the memory are averaged over, by their restricted likelihood.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import stdtr, stdtrit

from attnlaws._core.arrays import Real

Labels = NDArray[np.intp]
_MOST_CELLS, _MOST_PER_RUN = 1500, 48
_MEMORIES = (0.05, 0.25, 1.0, 4.0)  # as shares of a run's length
_RATIOS = (0.0, 0.4, 2.0, 12.0, 100.0, 2000.0)  # of each shared variance to the independent one
#: The belief, before the data, that nothing is shared.
_INDEPENDENT = 0.8


class _Cells(NamedTuple):
    """Runs as rows, each cut into a few stretches. Empty ones have the count 0."""

    counts: Real
    columns: Real  # means of the Jacobian's columns, and last of the residuals
    influence: Real  # sums of each point's effect on each parameter
    places: tuple[Real, Real]  # by rank and by log x, in lengths of a run


def _cells(log_x: Real, columns: Real, influence: Real, runs: Labels) -> _Cells:
    sizes, order = np.bincount(runs), np.lexsort((log_x, runs))
    rank = np.empty(runs.size, int)
    rank[order] = np.arange(runs.size) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    width = int(min(sizes.max(), _MOST_PER_RUN, max(_MOST_CELLS // sizes.size, 2)))
    index = runs * width + rank * np.minimum(sizes, width)[runs] // sizes[runs]

    def sums(values: Real) -> Real:
        flat = [np.bincount(index, column, sizes.size * width) for column in values.T]
        return np.array(flat, float).T.reshape(sizes.size, width, -1)

    counts = sums(np.ones((runs.size, 1)))
    places = sums(np.transpose([rank / sizes.max(), log_x / np.ptp(log_x)])) / np.maximum(counts, 1)
    means = sums(columns) / np.maximum(counts, 1)
    return _Cells(counts[..., 0], means, sums(influence), (places[..., 0], places[..., 1]))


def _gaps(places: Real, counts: Real) -> Real:
    """Return the mean distances between the points of two stretches, or within one."""
    gaps, same = np.abs(places[:, None] - places[..., None]), np.eye(places.shape[1], dtype=bool)
    width = np.where(same | (counts[:, None] == 0), 1, gaps).min(axis=2)
    return np.asarray(gaps + same * (width / 3 * (1 - np.maximum(counts, 1) ** -2))[..., None])


def _belief(cells: _Cells, shared: Real) -> tuple[float, Real]:
    """Return the log likelihood of one covariance, and the parameters' variances under it."""
    used = cells.counts > 0
    own = np.eye(used.shape[1]) / np.maximum(cells.counts, 1)[:, None]
    covariance = shared * (used[:, None] & used[..., None]) + own
    factor = np.linalg.cholesky(covariance)
    whitened = np.linalg.solve(factor, cells.columns).reshape(used.size, -1)
    *fitted, left = np.abs(np.diagonal(np.linalg.qr(whitened, mode="r"))) + 1e-150
    freedom = used.sum() - len(fitted)
    volume = np.log(factor.diagonal(axis1=1, axis2=2)).sum() + np.log(fitted).sum()
    spread = np.einsum("rip,rip->p", cells.influence, covariance @ cells.influence)
    return float(-volume - freedom * np.log(left)), spread * left**2 / freedom


def inflation(log_x: Real, misses: Real, jacobian: Real, runs: Labels) -> Real:
    """Return the factor on each parameter's variance that makes its 95% interval hold."""
    influence = np.linalg.pinv(jacobian).T
    left, values, _ = np.linalg.svd(jacobian, full_matrices=False)
    basis = left[:, values > 1e-8 * values[0]]
    cells = _cells(log_x, np.column_stack([basis, misses]), influence, runs)
    freedom = int(np.sum(cells.counts > 0)) - basis.shape[1]
    if freedom < 1 or cells.counts.shape[1] == 1 or not misses.any():
        return np.ones(jacobian.shape[1])
    gaps = [_gaps(place, cells.counts) for place in cells.places]
    kernels = [np.exp(-gap / memory) for gap in gaps for memory in _MEMORIES]
    # One run's offset is just the amplitude.
    offsets = _RATIOS[:-1] if len(cells.counts) > 1 else _RATIOS[:1]
    models, priors = [], []
    for offset, drift in itertools.product(offsets, _RATIOS):
        for kernel in kernels if drift else kernels[:1]:
            models.append(_belief(cells, offset + drift * kernel))
            priors.append(1 / len(kernels) if drift else 1.0)
    priors[0] = sum(priors[1:]) * _INDEPENDENT / (1 - _INDEPENDENT)
    likelihoods, variances = map(np.array, zip(*models, strict=True))
    weights = priors * np.exp(likelihoods - likelihoods.max())
    plain = np.sum(influence**2, axis=0) * (misses @ misses) / (misses.size - basis.shape[1])
    sizes = np.sqrt((variances + 1e-300) / (plain + 1e-300))

    def uncovered(reach: float, scales: Real) -> float:
        return float(weights @ stdtr(freedom, -reach / scales) / weights.sum()) - 0.025

    reaches = [brentq(uncovered, 0, 20 * scales.max(), (scales,)) for scales in sizes.T]
    usual = stdtrit(misses.size - basis.shape[1], 0.975)
    return np.asarray(np.maximum(np.array(reaches) / usual, 1) ** 2)


def follow_each_other(log_x: Real, misses: Real) -> bool:
    """Tell whether neighbouring misses of 20 or more different x are alike, at a level of 0.1%."""
    if np.unique(log_x).size < 20 or not misses.any():
        return False
    ordered = misses[np.argsort(log_x, kind="stable")]
    return bool(ordered[1:] @ ordered[:-1] / (ordered @ ordered) > 3.09 / misses.size**0.5)
