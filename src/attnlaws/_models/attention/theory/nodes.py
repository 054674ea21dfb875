"""Fixed quadrature nodes for averages over the logits' random parts, each in k dimensions.

These are two standard normal vectors a and b, and φ_i, the coordinates of y yᵀ − I for each strong
mode, where y is standard normal in T dimensions.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from attnlaws._core.arrays import Real
from attnlaws._models.attention.outputs.proximal import Loss


class Nodes(NamedTuple):
    """Independent blocks of equal size, side by side. Their scatter measures the error."""

    a: Real  # (k, blocks·size)
    b: Real
    weights: Real  # (blocks, size); each row sums to 1
    #: (K, k, blocks, distinct). A block repeats its φ for each mirror image of a and b.
    modes: Real

    def means(self, values: Real) -> Real:
        """Return each block's average."""
        return np.asarray(np.einsum("bn,bn->b", values.reshape(self.weights.shape), self.weights))

    def combine(self, on_modes: Real, on_a: Real | float, on_b: Real | float) -> Real:
        """Return Σ c_i φ_i + c·a + c′·b."""
        total = on_a * self.a + on_b * self.b
        if on_modes.size:
            mirrored = total.reshape(len(total), len(self.weights), -1, self.modes.shape[3])
            mirrored += np.tensordot(on_modes, self.modes, 1)[:, :, None]
        return total

    def on_modes(self, g: Real) -> Real:
        """Return each block's average of g·φ_i, with shape (K, blocks)."""
        if not self.modes.size:
            return np.zeros((0, len(self.weights)))
        weighed = (g * self.weights.ravel()).reshape(
            len(g), len(self.weights), -1, self.modes.shape[3]
        )
        return np.asarray(np.einsum("ikbn,kbn->ib", self.modes, weighed.sum(axis=2)))


@lru_cache(maxsize=32)
def gaussian_nodes(coordinates: int, blocks: int, size: int, even: bool) -> Nodes:
    """Return scrambled Sobol nodes with exact second moments, each paired with its mirror in b.

    The pairing turns E[g·b]/s into a central difference, which stays accurate as s → 0.
    """
    points, weights = zip(
        *(_block(coordinates, size, even, seed) for seed in range(blocks)), strict=True
    )
    both = np.hstack(points)
    return Nodes(both[:coordinates], both[coordinates:], np.array(weights), np.zeros((0, 0, 0, 0)))


def _block(k: int, size: int, even: bool, seed: int) -> tuple[Real, Real]:
    uniform = qmc.Sobol(2 * k, rng=seed).random(size // 2).T + 2.0**-31
    wanted = np.ones((2 * k, 2 * k))
    if even:
        # All averages are even under (a_i, b_i) → (−a_i, −b_i), so a > 0 is enough.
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


@lru_cache(maxsize=32)
def strong_nodes(loss: Loss, count: int, blocks: int, size: int, faint: bool) -> Nodes:
    """Return nodes with `count` strong modes.

    Where a is a `faint` part of the labels, it needs a mirror too, which doubles the size.
    """
    signs = [(1, 1), (1, -1), (-1, 1), (-1, -1)][: 4 if faint else 2]
    parts = [_strong_block(loss, count, size // 2, faint, seed) for seed in range(blocks)]
    return Nodes(
        np.hstack([sign * a for a, *_ in parts for sign, _ in signs]),
        np.hstack([sign * b for _, b, *_ in parts for _, sign in signs]),
        np.array([np.tile(weights, len(signs)) / len(signs) for *_, weights, _ in parts]),
        np.ascontiguousarray(np.stack([modes for *_, modes in parts], axis=2)),
    )


def _strong_block(
    loss: Loss, count: int, size: int, faint: bool, seed: int
) -> tuple[Real, Real, Real, Real]:
    """Return a, b, their weights and φ."""
    tokens = loss.normals
    k, top = loss.coordinates, min(count, 6 if faint else 3) * tokens
    # The first dimensions of a Sobol sequence are the most even, so the largest parts get them.
    uniform = qmc.Sobol(2 * k + count * tokens, rng=seed).random(size).T + 2.0**-31
    if faint:
        leading, b, a, later = np.split(uniform, [top, k + top, 2 * k + top])
    else:
        a, leading, b, later = np.split(uniform, [k, k + top, 2 * k + top])
    uniform = np.vstack([leading, later]).reshape(count, tokens, size)
    # φ is even in y, and in polar form smooth and periodic over half a turn.
    radius, angle = np.sqrt(-2 * np.log(uniform[:, :1])), np.pi * uniform[:, 1:2]
    y = np.hstack([radius * np.cos(angle), radius * np.sin(angle), ndtri(uniform[:, 2:])])
    # Wider nodes with importance weights resolve the χ² tail of the top mode.
    stretch = 1 + 0.8 / tokens**2
    y[0] *= stretch
    weights = np.exp(-np.sum(y[0] ** 2, axis=0) * (1 - stretch**-2) / 2)
    weights /= weights.sum()
    rows = np.vstack([ndtri(a)[None], loss.mode_logits(y, y, 1.0)])
    rows -= (rows @ weights)[..., None]
    rows[0] = _whitened(rows[0], weights)
    rows = _whitened(rows.swapaxes(0, 1), weights).swapaxes(0, 1)
    return rows[0], _whitened(ndtri(b), weights), weights, rows[1:]


def _whitened(rows: Real, weights: Real) -> Real:
    """Make rows orthonormal, changing the earlier ones least."""
    return np.linalg.solve(np.linalg.cholesky((rows * weights) @ rows.swapaxes(-1, -2)), rows)
