"""Splits a head's scores into modes that are ordered by how much they vary on a text.

Let A be the root of the queries' second moment, and B that of the keys' covariance within a context:
a softmax cancels the keys' mean. With AB = U S Vᵀ, the score q·k is the sum over modes of
(UᵀA⁻¹q)ᵢ (UᵀAk)ᵢ. For independent queries and keys, mode i has the variance Sᵢ².
"""

from typing import NamedTuple

import torch
from torch import Tensor

from attnlaws._analyses.checkpoint.seen.tap import Attention

#: Of the mean eigenvalue. Directions that no query takes are lifted to this, so that A has an inverse.
_FLOOR = 1e-9


class Modes(NamedTuple):
    """One layer's singular values (heads, modes), and projections (heads, features, modes)."""

    values: Tensor
    of_queries: Tensor
    of_keys: Tensor

    def coordinates(self, attention: Attention) -> tuple[Tensor, Tensor]:
        """Return both factors of each mode, with the shape (contexts, heads, length, modes)."""
        left, right = attention.factors()
        return left @ self.of_queries, right @ self.of_keys


def _symmetric(axes: Tensor, values: Tensor) -> Tensor:
    return (axes * values[:, None]) @ axes.mT


class Moments:
    """Running sums for one layer. Their size does not depend on the text."""

    def __init__(self) -> None:
        self._queries = self._keys = torch.zeros(())
        self._count = 0

    def add(self, attention: Attention) -> None:
        left, right = (side.double() for side in attention.factors())
        right = right - right.mean(2, keepdim=True)
        left, right = (side.transpose(0, 1).flatten(1, 2) for side in (left, right))
        self._queries = self._queries + left.mT @ left
        self._keys = self._keys + right.mT @ right
        self._count += left.shape[1]

    def modes(self) -> Modes:
        spread, axes = torch.linalg.eigh(self._queries / self._count)
        key_spread, key_axes = torch.linalg.eigh(self._keys / self._count)
        spread, key_root = spread.clamp(min=0), _symmetric(key_axes, key_spread.clamp(min=0).sqrt())
        turn, values, _ = torch.linalg.svd(_symmetric(axes, spread.sqrt()) @ key_root)
        mean = spread.mean(-1, keepdim=True)
        roots = torch.where(mean > 0, spread.maximum(_FLOOR * mean), 1).sqrt()
        of_queries, of_keys = (_symmetric(axes, each) @ turn for each in (1 / roots, roots))
        return Modes(values, of_queries.float(), of_keys.float())

    def baseline_norms(self) -> Tensor:
        """For a change, return the norm of each head's seen spectrum in the baseline."""
        size = self._keys.shape[-1] // 2
        to_baseline = torch.cat([torch.eye(size), -torch.eye(size)]).double()  # k − (k − k₀)
        keys = to_baseline.mT @ self._keys @ to_baseline
        return (self._queries[:, size:, size:] * keys).sum((1, 2)).clamp(min=0).sqrt() / self._count
