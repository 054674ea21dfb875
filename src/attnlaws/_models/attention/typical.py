"""A typical target as isotropic tokens would see it: S̃₀ = C^½ S₀ C^½, in the eigenbasis of C."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.matrices import ROUNDING
from attnlaws._models.attention.heads import Decomposition, Head
from attnlaws._models.attention.inputs.base import Inputs
from attnlaws._models.attention.targets.base import Target

#: The theory's own random stream, which no run's seed gives.
THEORY_STREAM = (0, 2**32 - 1)
# The draws' number times d², and its limit.
_DRAWN_ENTRIES, _MOST_DRAWS = 400_000, 64
# Directions with less than this share of the largest variance are left out of the tokens' span.
_LEAST_VARIANCE = 1e-12


class Typical(NamedTuple):
    """None of its arrays may be changed."""

    matrix: Real
    modes: Decomposition
    variances: Real

    def with_matrix(self, matrix: Real) -> "Typical":
        return Typical(matrix, _modes(matrix), self.variances)


def _modes(matrix: Real) -> Decomposition:
    """Return singular values and vectors. An eigendecomposition takes half the time of an SVD."""
    if np.abs(matrix - matrix.T).max() <= 1e-12 * np.abs(matrix).max():
        values, right = np.linalg.eigh(matrix)
        order = np.argsort(-np.abs(values))
        left, values, right = (right * np.sign(values))[:, order], values[order], right[:, order]
    else:
        right = np.linalg.eigh(matrix.T @ matrix)[1][:, ::-1]
        values = np.linalg.norm(left := matrix @ right, axis=0)
        left /= values + 1e-300
    values = np.minimum.accumulate(np.abs(values))
    return Decomposition(np.where(values > ROUNDING * values[0], values, 0), left, right)


@lru_cache(maxsize=2)
def typical(head: Head, target: Target, inputs: Inputs, dim: int) -> Typical:
    """A random target gets the vectors of one ordinary draw, and the mean singular values of many."""
    rng, (variances, axes) = np.random.default_rng(THEORY_STREAM), inputs.principal(dim)
    variances = np.maximum(variances, _LEAST_VARIANCE * variances.max())
    weights = np.outer(variances, variances)
    if not target.random:
        drawn = head.draw(target, dim, rng)
        matrix = drawn if axes is None else axes.T @ drawn @ axes * np.sqrt(weights)
        if np.linalg.norm(matrix) <= 1e-10 * variances.max() * np.linalg.norm(drawn):
            raise ValueError("the target lies wholly outside the span of the tokens")
        return Typical(matrix, _modes(matrix), variances)
    if axes is None:
        drawn, values = head.draw(target, dim, rng), target.typical_spectrum(dim)
    else:
        # It is the same in every basis, so its entries on and off the diagonal give its power.
        count = int(np.clip(_DRAWN_ENTRIES // dim**2, 1, _MOST_DRAWS))
        draws = np.array([head.draw(target, dim, rng) for _ in range(count)])
        squares, own = np.mean(draws**2, axis=0), np.eye(dim, dtype=bool)
        power = sum(squares[part].mean() * weights[part].sum() for part in (own, ~own))
        draws *= np.sqrt(weights)
        spectra = np.sqrt(np.maximum(np.linalg.eigvalsh(draws.mT @ draws)[:, ::-1], 0))
        values = spectra.mean(axis=0)
        drawn = draws[np.sum((spectra - values) ** 2, axis=1).argmin()]
        values *= np.sqrt(power / (values @ values))
    own_values, left, right = _modes(drawn)
    values = values * (own_values > 0)
    return Typical((left * values) @ right.T, Decomposition(values, left, right), variances)
