"""Padded embeddings, read a few sequences at a time."""

from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np

from attnlaws._core.arrays import Mask, Real
from attnlaws._models.pooling.embeddings.rules import Tokens

_CHUNK_VALUES = 2**20


class Sequences:
    """Embeddings, with the real tokens of each sequence first and zeros after them."""

    def __init__(self, array: Any, mask: Mask, token_ids: Any = None) -> None:
        self.dim, self.lengths = array.shape[2], np.count_nonzero(mask, axis=1)
        self.length = int(self.lengths.max())
        self._array, self._ids = array, token_ids
        self._order = np.argsort(~mask, axis=1, kind="stable")[:, : self.length]

    def backwards(self) -> "Sequences":
        """Return the same sequences, each from its last token to its first."""
        turned, places = (
            copy(self),
            np.maximum(self.lengths[:, None] - 1 - np.arange(self.length), 0),
        )
        turned._order = np.take_along_axis(self._order, places, axis=1)
        return turned

    def present(self, rows: Any) -> Mask:
        """Return which positions the given sequences have."""
        return np.arange(self.length) < self.lengths[rows, None]

    def chunks(self, rows: Any, centre: Real | float = 0.0) -> Iterator[tuple[Any, Real]]:
        """Yield some of the rows at a time, with their centred tokens."""
        step = max(_CHUNK_VALUES // (self.length * self.dim), 1)
        centres = np.broadcast_to(centre, (self.length, self.dim))
        for part in np.split(rows, range(step, len(rows), step)):
            which, places = np.nonzero(present := self.present(part))
            tokens = self._array[part[which], self._order[part[which], places]]
            if not -1e30 < float(tokens.min()) <= float(tokens.max()) < 1e30:
                bad = np.argmin((np.abs(tokens.astype(float)) < 1e30).all(axis=1))
                row = part[which[bad]]
                place = f"sequence {row}, position {self._order[row, places[bad]]}"
                raise ValueError(f"embeddings are not finite at {place}")
            if present.all():
                yield part, tokens.reshape(len(part), *centres.shape) - centres
            else:
                x = np.zeros((len(part), *centres.shape))
                x[present] = tokens - centres[places]
                yield part, x

    def weighed(
        self, rows: Any, weights: Real, centre: Real | float = 0.0
    ) -> Iterator[tuple[Real, Real]]:
        """Yield the same chunks, each after its part of `weights`, which has an entry for each row."""
        first = 0
        for part, x in self.chunks(rows, centre):
            yield weights[first : (first := first + len(part))], x

    def pooled(self, rows: Any, weights: Real, centre: Real | float = 0.0) -> Real:
        """Return Σ w_t X_t, of shape (rows, rules, d), for weights of shape (rows, rules, T)."""
        return np.concatenate([w @ x for w, x in self.weighed(rows, weights, centre)])

    def tokens(self, rows: Any) -> Tokens:
        """Return what a rule needs to weigh the given sequences."""
        ids = None if self._ids is None else self._ids[rows[:, None], self._order[rows]]
        return Tokens(
            self.present(rows),
            ids,
            lambda query: np.concatenate([x @ query for _, x in self.chunks(rows)]),
        )
