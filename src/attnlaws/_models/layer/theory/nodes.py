"""Fixed quadrature nodes for the random parts of a layer's logits."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from attnlaws._core.arrays import Real
from attnlaws._models.layer.symmetric import root
from attnlaws._models.layer.theory.sample import Logits
from attnlaws._models.layer.theory.targets import TargetLayer

# Exact second moments need this many nodes for each variable.
_PER_VARIABLE = 8


class Nodes(NamedTuple):
    """Each has the shape (k, count, nodes). In every coordinate they are orthonormal."""

    a: Real  # the Gaussian part of the labels
    modes: Real  # the logits of the strong directions
    b: Real  # what the student has besides

    def mirrored(self) -> "Nodes":
        """Pair each node with its mirror in b, which makes E[g·b] a central difference."""
        pairs = (self.a, self.a), (self.modes, self.modes), (self.b, -self.b)
        return Nodes(*(np.concatenate(pair, axis=2) for pair in pairs))


@lru_cache(maxsize=8)
def nodes(logits: Logits, target: TargetLayer, heads: int, wanted: float) -> Nodes:
    """Return about so many scrambled Sobol nodes."""
    k, count, strong = logits.coordinates, len(target.along), target.vectors.shape[1]
    size = 2 ** round(math.log2(max(wanted, 1.5 * _PER_VARIABLE * (count + strong + heads))))
    gaussian = k * (count + heads)
    normals = ndtri(qmc.Sobol(gaussian + strong * logits.tokens, rng=0).random(size).T + 2.0**-31)
    a, b = np.split(normals[:gaussian].reshape(-1, k, size), [count])
    modes = np.zeros((0, k, size))
    if strong:
        components = normals[gaussian:].reshape(strong, logits.tokens, size)
        components = np.tensordot(root(target.vectors.T @ target.vectors), components, 1)
        modes = np.tensordot(target.of_modes, logits.of_modes(components), 1)
    rows = np.concatenate([a, modes, b]).swapaxes(0, 1)
    rows = rows - rows.mean(axis=2, keepdims=True)
    rows = np.linalg.inv(np.linalg.cholesky(rows @ rows.mT / size)) @ rows
    return Nodes(*np.split(rows, [count, count + len(modes)], axis=1))
