"""Nodes for terms with any number of coordinates, and for modes whose two sides differ.

Their second moments are made exact over all coordinates of a kind together, so a term with many
coordinates needs only few nodes.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from attnlaws._core.arrays import Real
from attnlaws._models.attention.outputs.proximal import Loss
from attnlaws._models.attention.theory.nodes import Nodes

# So many dimensions are spread evenly, and any others at random.
_EVEN, _BITS = 96, 30

# The vectors of the span whose components get the most even dimensions, and wider nodes.
_LEADING = 4


class Pairs(NamedTuple):
    """Orthonormal matrices E_j, each a sum over the parts of the u_i v_iᵀ in one channel."""

    #: (r, K, 2): u_i and v_i in a basis of their span, which the first modes fill first.
    sides: Real
    #: (J, K): the weights of the sum.
    weights: Real
    #: (J,): 0 for the symmetric channel and 1 for the other.
    channels: np.ndarray

    @classmethod
    def of(cls, left: Real, right: Real) -> "Pairs":
        """Return the matrices that span the parts of some orthonormal modes, given as columns."""
        count, cross = left.shape[1], left.T @ right
        both = np.stack([left, right], axis=2).reshape(len(left), -1)
        basis = np.zeros((0, len(left)))
        for vector in both.T:
            if (length := np.linalg.norm(new := vector - basis @ vector @ basis)) > 1e-5:
                basis = np.vstack([basis, new / length])
        sides = basis @ both
        weights = []
        for sign in (1, -1):
            powers, axes = np.linalg.eigh((np.eye(count) + sign * cross * cross.T) / 2)
            weights.append((axes[:, powers > 1e-6] / np.sqrt(powers[powers > 1e-6])).T)
        channels = np.repeat([0, 1], [len(part) for part in weights])
        return cls(sides.reshape(len(sides), count, 2), np.vstack(weights), channels)

    def logits(self, loss: Loss, normals: Real) -> Real:
        """Return φ_j, (J, k, samples), given the tokens' components in the basis, (r, T, samples)."""
        left, right = np.tensordot(self.sides, normals, (0, 0)).swapaxes(0, 1)
        traces = np.vecdot(*self.sides.T)
        straight, turned = (
            loss.mode_logits(left, right, traces),
            loss.mode_logits(right, left, traces),
        )
        parts = (straight + turned) / 2, (straight - turned) / 2
        return np.concatenate(
            [np.tensordot(self.weights[self.channels == c], parts[c], 1) for c in (0, 1)]
        )


@lru_cache(maxsize=8)
def _sobol(size: int) -> np.ndarray:
    return (qmc.Sobol(_EVEN, bits=_BITS, rng=0).random(size).T * 2**_BITS).astype(np.uint32)


def _normals(count: int, size: int, rng: np.random.Generator) -> Real:
    """Flipping the same bits in all points of a Sobol sequence gives another that is as even."""
    even = _sobol(size)[:count]
    flipped = even ^ rng.integers(2**_BITS, size=(len(even), 1), dtype=np.uint32)
    others = rng.standard_normal((count - len(even), size))
    return np.vstack([ndtri((flipped + 0.5) / 2**_BITS), others])


def pair_nodes(loss: Loss, shares: Real, pairs: Pairs, blocks: int, size: int) -> Nodes:
    """Return blocks of nodes. A unit of channel c gives coordinate j the variance shares[j, c]."""
    k, (span, _, _), distinct = loss.coordinates, pairs.sides.shape, size // 2
    # The first dimensions are the most even, so the largest parts get them.
    top, parts = min(span, _LEADING) * loss.normals, []
    for block in range(blocks):
        rng = np.random.default_rng([k, block])
        drawn = _normals(2 * k + span * loss.normals, distinct, rng)
        leading, a, b, later = np.split(drawn, [top, top + k, top + 2 * k])
        # Wider nodes with importance weights resolve the tails of the top modes.
        stretch = 1 + 1.5 / max(top, 4)
        weights = np.exp(-np.sum(leading**2, axis=0) * (stretch**2 - 1) / 2)
        weights /= weights.sum()
        normals = np.vstack([stretch * leading, later]).reshape(span, loss.normals, distinct)
        rows = np.concatenate([pairs.logits(loss, normals), a[None]]) if span else a[None]
        for own in _alike(shares, distinct >= 32 * len(rows)):
            seen = np.ix_(np.append(shares[own[0], pairs.channels] > 0, True), own)
            rows[seen] = _whitened(rows[seen], weights)
            b[own] /= np.sqrt(np.mean(b[own] ** 2 @ weights))
        parts.append((rows[-1], b, weights, rows[:-1]))
    return Nodes(
        np.hstack([a for a, *_ in parts for _ in (1, -1)]),
        np.hstack([sign * b for _, b, *_ in parts for sign in (1, -1)]),
        np.array([np.tile(weights, 2) / 2 for *_, weights, _ in parts]),
        np.stack([modes for *_, modes in parts], axis=2),
    )


def _alike(shares: Real, singly: bool) -> list[np.ndarray]:
    """Return the coordinates that are whitened together."""
    kinds = np.arange(len(shares)) if singly else shares @ [1, 2]
    return [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]


def _whitened(rows: Real, weights: Real) -> Real:
    """Make rows orthonormal with the mean 0, changing all of them as little as can be."""
    flat, weights = rows.reshape(len(rows), -1), np.tile(weights, rows.shape[1]) / rows.shape[1]
    flat = flat - (flat @ weights)[:, None]
    powers, axes = np.linalg.eigh(flat * weights @ flat.T)
    return np.asarray((axes / np.sqrt(powers)) @ axes.T @ flat).reshape(rows.shape)
