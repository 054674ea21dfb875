"""The ways to weigh the tokens of sequences of any length. The analysis and `pool` share them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from attnlaws._core.arrays import Mask, Real

#: Token ids below this are looked up in a table, and others by bisection.
_TABULATED = 2**21


class Tokens(NamedTuple):
    """Some padded sequences. If none has padding, `present` may be one row that stands for all."""

    present: Mask
    ids: Any
    #: Returns every token's product with a vector.
    dot: Callable[[Real], Real]

    def places(self) -> Any:
        """Return how many real tokens come before each one."""
        return np.maximum(np.cumsum(self.present, axis=1) - 1, 0)

    def lengths(self) -> Any:
        """Return the lengths as a column."""
        return np.count_nonzero(self.present, axis=1, keepdims=True)


class Rule(ABC):
    """One pooling."""

    @abstractmethod
    def raw(self, tokens: Tokens) -> Any:
        """Return finite weights of any scale. Those of the padding do not matter."""

    def weights(self, tokens: Tokens) -> Real:
        """Return weights whose sizes sum to 1. A sequence that gets none is pooled by its mean."""
        raw = np.multiply(self.raw(tokens), tokens.present, dtype=float)
        totals = np.abs(raw).sum(axis=1, keepdims=True)
        if totals.all():
            return raw / totals
        return np.where(totals, raw / np.where(totals, totals, 1), Mean().weights(tokens))


class Mean(Rule):
    def raw(self, tokens: Tokens) -> Any:
        return 1.0


class First(Rule):
    def raw(self, tokens: Tokens) -> Any:
        return tokens.places() == 0


class Harmonic(Rule):
    """The mean row of uniform attention to earlier positions."""

    def raw(self, tokens: Tokens) -> Any:
        sums = np.append(0, np.cumsum(1 / np.arange(1, tokens.present.shape[1])))
        return sums[tokens.lengths() - 1] - sums[tokens.places()]


@dataclass(frozen=True)
class ByPosition(Rule):
    """A weight for each position. Positions past the last one get the median of the later half."""

    values: Real

    def raw(self, tokens: Tokens) -> Any:
        beyond = np.median(self.values[self.values.size // 2 :])
        return np.append(self.values, beyond).take(tokens.places(), mode="clip")


@dataclass(frozen=True)
class FromEnd(Rule):
    """A rule by position, counted from each sequence's last token."""

    rule: Rule

    def raw(self, tokens: Tokens) -> Any:
        return self.rule.raw(tokens._replace(present=tokens.present[:, ::-1]))[:, ::-1]


@dataclass(frozen=True)
class ByFrequency(Rule):
    """The weight a/(a + p) for a token of frequency p. One that was never seen has p = 0."""

    ids: Any  # rising
    frequencies: Real
    smoothing: float

    @cached_property
    def _factors(self) -> Real:
        return self.smoothing / (self.smoothing + self.frequencies)

    @cached_property
    def _table(self) -> Real:
        """The weight of id v at v + 1, between two ends that stand for all other ids."""
        table = np.ones(self.ids[-1] + 3)
        table[self.ids + 1] = self._factors
        return table

    def raw(self, tokens: Tokens) -> Any:
        if self.ids[0] >= 0 and self.ids[-1] < _TABULATED:
            return self._table.take(tokens.ids + 1, mode="clip")
        places = np.minimum(np.searchsorted(self.ids, tokens.ids), self.ids.size - 1)
        return np.where(self.ids[places] == tokens.ids, self._factors[places], 1)


def gates(scores: Real, present: Mask) -> Real:
    """Return sigmoid(scores), scaled in each sequence so that its largest value cannot underflow.

    Ratios below e⁻⁴⁰ are raised to that, as arithmetic on still smaller numbers is slow.
    """
    scores = np.where(present, scores, -np.inf)
    closed = np.minimum(scores.max(axis=1, keepdims=True), 0)
    return 1 / (np.exp(np.maximum(closed, -40)) + np.exp(np.clip(closed - scores, -40, 40)))


@dataclass(frozen=True)
class ByQuery(Rule):
    """Weights in proportion to sigmoid(query·x + offset).

    For a very negative offset this is softmax attention. Unlike that, it can give the same weight
    to all tokens that match the query well, so that their noise averages out.
    """

    query: Real
    offset: float

    def raw(self, tokens: Tokens) -> Any:
        return gates(tokens.dot(self.query) + self.offset, tokens.present)
