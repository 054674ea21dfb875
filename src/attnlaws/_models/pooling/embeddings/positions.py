"""Estimates the best weights by position."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.pooling.embeddings.sequences import Sequences
from attnlaws._models.pooling.weights import optimal


class Estimate:
    """The weights that some sequences suggest."""

    def __init__(self, data: Sequences, rows: Any) -> None:
        counts = np.maximum(data.present(rows).sum(axis=0), 1)
        # Without centring each position, an attention sink takes all the weight.
        self.centre = sum(x.sum(axis=0) for _, x in data.chunks(rows)) / counts[:, None]
        self.project: Callable[[Real], Real] = lambda x: x
        self._fit(data, rows, counts)
        # Directions that positions do not share add only noise, so leave them out and fit again.
        halves = np.zeros((2, data.length))
        for half, positions in enumerate(
            np.argsort(-np.abs(self.weights), kind="stable")[i::2] for i in (0, 1)
        ):
            halves[half, positions] = self.weights[positions]
        for_each = np.broadcast_to(halves, (len(rows), *halves.shape))
        first, second = data.pooled(rows, for_each, self.centre).swapaxes(0, 1)
        values, vectors = np.linalg.eigh(first.T @ second + second.T @ first)
        # Noise makes these eigenvalues symmetric about zero, so the lowest one shows its size.
        shared = vectors[:, values > -1.3 * values[0] + 1e-9 * abs(values[-1])]
        self.directions = shared.shape[1]
        if self.directions:
            self.project = lambda x: x @ shared
            self._fit(data, rows, counts)

    def backwards(self) -> "Estimate":
        """Return this estimate for the same sequences read backwards, if they have one length."""
        turned = copy(self)
        turned.centre, turned.weights = self.centre[::-1], self.weights[::-1]
        return turned

    def _fit(self, data: Sequences, rows: Any, counts: Real) -> None:
        sums = np.zeros((data.length, data.length))
        for _, x in data.chunks(rows, self.centre):
            by_position = self.project(x).swapaxes(0, 1).reshape(data.length, -1)
            sums += by_position @ by_position.T
        products = sums / np.minimum.outer(counts, counts)
        spread = np.sqrt(np.diag(products)) + 1e-150
        self.correlation = products / np.outer(spread, spread)
        # The diagonal holds the noise. The rest is weighed by how often both positions occur.
        shared = (sums - np.diag(np.diag(sums))) / np.sqrt(np.outer(counts, counts))
        weights = optimal(shared) / np.sqrt(counts)
        self.weights = weights / np.abs(weights).sum()
