"""Fixed quadrature nodes for averages over two standard normal vectors in k dimensions."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from attnlaws._core.arrays import Real


class Nodes(NamedTuple):
    """Independent blocks of equal size, side by side. Their scatter measures the error."""

    a: Real  # (k, blocks·size)
    b: Real
    weights: Real  # (blocks, size); each row sums to 1

    def means(self, values: Real) -> Real:
        """Return each block's average."""
        return np.asarray(np.einsum("bn,bn->b", values.reshape(self.weights.shape), self.weights))


@lru_cache(maxsize=16)
def gaussian_nodes(coordinates: int, blocks: int, size: int) -> Nodes:
    """Return scrambled Sobol nodes with exact second moments, each paired with its mirror in b.

    The pairing turns E[g·b]/s into a central difference, which stays accurate as s → 0.
    """
    points, weights = zip(*(_block(coordinates, size, seed) for seed in range(blocks)), strict=True)
    both = np.hstack(points)
    return Nodes(both[:coordinates], both[coordinates:], np.array(weights))


def _block(k: int, size: int, seed: int) -> tuple[Real, Real]:
    uniform = qmc.Sobol(2 * k, rng=seed).random(size // 2).T + 2.0**-31
    wanted = np.ones((2 * k, 2 * k))
    if k == 2:
        # Two tokens: all averages are even under (a_i, b_i) → (−a_i, −b_i), so a > 0 is enough.
        uniform[:k] = (1 + uniform[:k]) / 2
        wanted = np.tile(np.eye(k), (2, 2))
    # Wider nodes with importance weights make the integrand vanish on the faces of the cube.
    stretch = 1 + 0.8 / k**2
    x = ndtri(uniform) * stretch
    x = np.hstack([x, np.vstack([x[:k], -x[k:]])])
    weights = np.exp(-(x * x).sum(axis=0) * (1 - stretch**-2) / 2)
    weights /= weights.sum()
    variances, axes = np.linalg.eigh((x * weights) @ x.T * wanted)
    return (axes / np.sqrt(variances)) @ axes.T @ x, weights
