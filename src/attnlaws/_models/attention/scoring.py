"""A problem's output on whole samples, whose logits have the shape (T, T, samples)."""

import itertools
from collections.abc import Iterator
from typing import cast

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.problem import AttentionProblem, mask_of, output_of


class Scoring:
    """Labels and losses, row by row. `gram` holds the tokens' Gram matrices, for the task seq2seq."""

    def __init__(self, problem: AttentionProblem, gram: Real | None = None) -> None:
        self._output, self._gram = output_of(problem), gram
        lengths = mask_of(problem).lengths(problem.tokens)
        self._rows = [(a, slice(length)) for a, length in enumerate(lengths) if length]
        self._scored = [row for row in self._rows if row[1].stop >= self._output.shortest_row]

    def attention(self, logits: Real) -> Real:
        """Return the activated rows, which are 0 where the mask hides a token."""
        attention = np.zeros(logits.shape, logits.dtype)
        for row in self._rows:
            attention[row] = self._output.activate(logits[row])
        return attention

    def of_multiples(self, logits: Real) -> Iterator[Real]:
        """Yield the attention of 0, 1, 2, … times the logits. A softmax needs no further exp."""
        attention, step = self.attention(0 * logits), self.attention(logits)
        for multiple in itertools.count(1):
            yield attention
            if self._output.on_contrasts:
                attention = attention * step
                for row in self._rows:
                    attention[row] /= attention[row].sum(axis=0)
            else:
                attention = self.attention(multiple * logits)

    def _weighed(self, miss: Real) -> Real:
        return np.asarray(np.einsum("abn,bcn->acn", miss, cast(Real, self._gram)))

    def losses(self, attention: Real, labels: Real) -> Real:
        """Return the loss of each sample."""
        if self._gram is not None:
            return np.asarray(
                np.einsum("abn,abn->n", miss := attention - labels, self._weighed(miss))
            )
        return np.sum([self._output.value(attention[row], labels[row]) for row in self._scored], 0)

    def slopes(self, attention: Real, labels: Real) -> Real:
        """Return the gradient of each sample's loss in its logits."""
        if self._gram is not None:  # A quadratic loss has this gradient against these labels.
            labels = attention - self._weighed(attention - labels)
        slopes = np.zeros(attention.shape)
        for row in self._scored:
            slopes[row] = self._output.gradient(attention[row], labels[row])
        return slopes
