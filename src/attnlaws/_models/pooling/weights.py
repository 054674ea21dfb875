"""Fixed pooling weights, and the best ones for a correlation matrix."""

import itertools

import numpy as np

from attnlaws._core.arrays import Real

#: Up to this length every set of positions is tried for the best non-negative weights.
LONGEST_EXACT = 14


def harmonic(length: int) -> Real:
    """Return (H_{T−1} − H_{t−1})/(T − 1): the mean row of uniform attention to earlier positions."""
    return np.append(np.cumsum(1 / np.arange(length - 1, 0, -1))[::-1], 0) / (length - 1)


def optimal(matrix: Real) -> Real:
    """Return the top eigenvector nearest to mean pooling, with sum 1.

    If the top eigenspace is orthogonal to mean pooling, return a unit vector in it whose first
    non-zero entry is positive.
    """
    values, vectors = np.linalg.eigh(matrix)
    top = vectors[:, values >= values[-1] - 1e-9 * abs(values[-1])]
    nearest = top @ top.sum(axis=0)
    if nearest.sum() > 1e-12 * len(matrix):
        return nearest / nearest.sum()
    first = top[np.flatnonzero(np.linalg.norm(top, axis=1) > 1e-6)[0]]
    return top @ first / np.linalg.norm(first)


def optimal_nonnegative(matrix: Real) -> Real:
    """Return the w ≥ 0 with sum 1 that maximises wᵀRw/‖w‖²; for long sequences, the best found."""
    if matrix.min() >= 0:
        best = np.maximum(optimal(matrix), 0)
    else:
        best = _search_supports(matrix) if len(matrix) <= LONGEST_EXACT else _ascend(matrix)
    return best / best.sum()


def _search_supports(matrix: Real) -> Real:
    """The optimum is a positive top eigenvector of R on some set of positions."""
    length, best, record = len(matrix), np.zeros(0), -np.inf
    for size in range(1, length + 1):
        sets = np.array(list(itertools.combinations(range(length), size)))
        values, vectors = np.linalg.eigh(matrix[sets[:, :, None], sets[:, None]])
        top = vectors[..., -1]
        gains = np.where((top * top[:, :1] > 0).all(axis=1), values[:, -1], -np.inf)
        if gains.max() > record + 1e-12:
            index = int(np.argmax(gains >= gains.max() - 1e-12))
            best, record = np.zeros(length), gains[index]
            best[sets[index]] = np.abs(top[index])
    return best


def _ascend(matrix: Real) -> Real:
    """Run the projected power method from both signs of the top eigenvector and from R's columns."""
    top = np.linalg.eigh(matrix)[1][:, -1:]
    w = np.maximum(np.hstack([top, -top, matrix[:, :: max(len(matrix) // 16, 1)]]), 1e-12)
    for _ in range(2000):
        w, previous = np.maximum(matrix @ w, 1e-100), w
        w /= np.linalg.norm(w, axis=0)
        if np.abs(w - previous).max() < 1e-10:
            break
    best = w[:, np.einsum("ti,ti->i", w, matrix @ w).argmax()]
    return np.where(best > 1e-50, best, 0)
