"""The eigenvalues of K and how the signal couples to them, without a V × V matrix.

Words of one class with nearly the same diagonal entry form a bin. The thin part of K, the signs and
the class means lie, to about 0.2%, in the span of two vectors for each bin: a constant, and the mean
weights. So K is a small matrix on that span, and a multiple of the identity on the rest of each bin.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from attnlaws._core.arrays import Real
from attnlaws._models.pooling.moments import Moments
from attnlaws._models.pooling.problem import PoolingProblem

#: This many words of each class, the heaviest, have a bin each.
_SINGLE = 12
#: The top bin of the others spans 1/16 of its value. Lower ones matter less, and are wider.
_FINENESS, _MOST_BINS = 16, 60
#: A bin needs no second vector if its mean weights have a smaller relative variance than this.
_EVEN = 2e-3


def _bins(own: Real, classes: list[slice]) -> Any:
    """Return each word's bin, numbered without gaps."""
    bins = np.empty(own.size, np.intp)
    for number, rows in enumerate(classes):
        values = np.maximum(own[rows], 1e-300)
        depth = _FINENESS * np.log1p(np.log(values.max() / values))
        index = _SINGLE + np.minimum(depth, _MOST_BINS - 1).astype(np.intp)
        single = min(_SINGLE, values.size)
        index[np.argpartition(-values, single - 1)[:single]] = np.arange(single)
        bins[rows] = index + number * (_SINGLE + _MOST_BINS)
    return (np.cumsum(np.bincount(bins) > 0) - 1)[bins]


def _span(moments: Moments, classes: list[slice]) -> tuple[Any, Real, Real]:
    """Return orthonormal rows, and the eigenvalues of K outside their span with their counts."""
    bins, mean = _bins(moments.own, classes), moments.mean
    counts, words = np.bincount(bins).astype(float), np.arange(bins.size)
    deviation = mean - (np.bincount(bins, mean) / counts)[bins]
    spread = np.bincount(bins, deviation**2)
    uneven = spread > _EVEN * np.bincount(bins, mean**2) + 1e-300
    second = np.flatnonzero(uneven[bins])
    entries = np.append(counts[bins] ** -0.5, deviation[second] / np.sqrt(spread[bins[second]]))
    rows = np.append(bins, counts.size - 1 + np.cumsum(uneven)[bins[second]])
    basis = sparse.csr_array((entries, (rows, np.append(words, second))))
    left = counts - 1 - uneven
    return basis, (np.bincount(bins, moments.own) / counts)[left > 0], left[left > 0]


@dataclass(frozen=True)
class Modes:
    """The spectrum of the table's noise, and the signal's coupling φ(y) = φ₀ + Σ c²/(y − k)."""

    poles: Real  # k, the eigenvalues on the span, falling
    couplings: Real  # c
    variance: float  # φ₀ = sᵀKs
    rest: Real  # the eigenvalues outside the span, which the signal does not feel
    rest_counts: Real

    @classmethod
    def of(cls, problem: PoolingProblem, moments: Moments, subtract_mean: bool) -> "Modes":
        classes = problem.words.classes
        basis, rest, rest_counts = _span(moments, classes)
        matrix, signs = moments.covariance(basis, subtract_mean), basis @ moments.signs
        pulled = matrix @ signs
        variance = max(float(signs @ pulled), 0.0)
        if problem.table == "centred":  # Its noise has no part along the classes' indicators.
            keep = np.eye(len(matrix))
            for rows in classes:
                indicator = basis[:, rows].sum(axis=1)
                keep -= np.outer(indicator, indicator) / (rows.stop - rows.start)
            matrix, pulled = keep @ matrix @ keep, keep @ pulled
        values, vectors = np.linalg.eigh(matrix)
        poles, couplings = np.maximum(values[::-1], 0), (pulled @ vectors)[::-1]
        return cls(poles, couplings, variance, rest, rest_counts)

    def noise(self, without: int = 0) -> tuple[Real, Real]:
        """Return all eigenvalues with their counts, but for the top `without` poles."""
        poles = self.poles[without:]
        return np.append(poles, self.rest), np.append(np.ones(poles.size), self.rest_counts)

    def coupling(self, y: float) -> float:
        """Return φ(y)."""
        return self.variance + float(np.sum(self.couplings**2 / (y - self.poles)))

    def roots(self, strength: float) -> tuple[Real, Real]:
        """Return every y = strength·φ(y), falling, and the share of the signal that each has.

        The strength is ‖μ‖²/d. The roots are the eigenvalues of an arrow-shaped matrix.
        """
        arrow = np.diag(np.append(strength * self.variance, self.poles))
        arrow[1:, 0] = strength**0.5 * self.couplings
        values, vectors = np.linalg.eigh(arrow)
        return values[::-1], vectors[0, ::-1] ** 2
