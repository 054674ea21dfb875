"""The ways to pool a sequence by position. Each knows its weights, their limit and its cost."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from attnlaws._core.arrays import Real
from attnlaws._core.settings import AnyCase, Number, Settings
from attnlaws._models.pooling.moments import Moments, fixed_moments
from attnlaws._models.pooling.positions import Positions
from attnlaws._models.pooling.vocabulary import Vocabulary, Words
from attnlaws._models.pooling.weights import LONGEST_EXACT, harmonic, optimal, optimal_nonnegative
from attnlaws._models.pooling.word_poolers import ContentAttention, InverseFrequency

#: A vocabulary up to this size may have all its token products tabulated, in at most 600 MB.
_LARGEST_GRAM = 12_000
_CHUNK_VALUES = 2**22
#: Up to this relative variance of the attention weights, the spectrum moves by a few per cent.
_STEADY = 0.1
#: Up to this score between two tokens with the signal, the outlier moves by a few per cent.
_BLIND = 0.05
_TOO_SHORT = "harmonic weights and the strict mask need a length of at least 2"


class _ByPosition:
    """Weights that depend on the position alone, at least as d → ∞."""

    by_position: ClassVar[bool] = True
    uses_scores: ClassVar[bool] = False
    is_tuned: ClassVar[bool] = False

    def used(self) -> dict[str, Any]:
        """There is no setting that the theory could choose."""
        return {}

    def norm(self, weights: Real, scatter: float) -> float:
        """Return κ, from the mean weights."""
        return float(weights @ weights)

    def norm_variance(self, vocabulary: Vocabulary, length: int) -> float:
        """Return how much ‖w‖² varies between sequences, as a variance over κ²."""
        return 0.0

    def moments(self, positions: Positions, weights: Real, words: Words) -> Moments:
        """Return the moments of the total weight on each word, given the positions' weights."""
        alike = np.ones(words.signs.size)
        return fixed_moments(words, alike, weights, positions.matrix(weights.size))


class _Fixed(_ByPosition):
    """Weights that do not look at the tokens."""

    def limit(self, positions: Positions, length: int) -> Real:
        """Return w as d → ∞."""
        raise NotImplementedError

    def weigh(
        self, positions: Positions, table: Real, tokens: NDArray[np.int32], words: Words
    ) -> Real:
        """Return each sequence's weights, with shape (samples, T)."""
        return np.broadcast_to(self.limit(positions, tokens.shape[1]), tokens.shape)

    def caveats(
        self, positions: Positions, length: int, dim: int, vocabulary: Vocabulary, signal: float
    ) -> list[str]:
        """Say why the limit may not be what the pooling's name promises."""
        return []

    def cost(self, dim: int, vocabulary: int, length: int, tokens: int) -> tuple[float, float]:
        """Return the seconds and bytes that weighing this many tokens takes."""
        return 0.0, 0.0


@dataclass(frozen=True)
class NamedWeights(_Fixed):
    """The mean, the harmonic weights, or the best ones for the positions' correlation."""

    name: str

    def check(self, length: int) -> None:
        if self.name == "harmonic" and length < 2:
            raise ValueError(_TOO_SHORT)

    def limit(self, positions: Positions, length: int) -> Real:
        return _named(self.name, positions, length).copy()

    def caveats(
        self, positions: Positions, length: int, dim: int, vocabulary: Vocabulary, signal: float
    ) -> list[str]:
        searched = self.name == "optimal_nonnegative" and length > LONGEST_EXACT
        if searched and positions.matrix(length).min() < 0:
            return ["these non-negative weights are the best found, not proved optimal"]
        return []


@lru_cache(maxsize=64)
def _named(name: str, positions: Positions, length: int) -> Real:
    if name == "mean":
        return np.full(length, 1 / length)
    if name == "harmonic":
        return harmonic(length)
    return (optimal if name == "optimal" else optimal_nonnegative)(positions.matrix(length))


@dataclass(frozen=True)
class ListedWeights(_Fixed):
    """The user's own weights."""

    values: tuple[float, ...]

    def check(self, length: int) -> None:
        if len(self.values) != length:
            raise ValueError(f"pooling has {len(self.values)} weights, but length is {length}")
        if not 1e-15 < max(map(abs, self.values)) < 1e15:
            raise ValueError("pooling needs a largest weight between 1e-15 and 1e15 in size")

    def limit(self, positions: Positions, length: int) -> Real:
        return np.array(self.values)


def _gram(table: Real, size: int = 512) -> Real:
    """Return all token products. In blocks, as NumPy mirrors a large triangle against the cache."""
    gram = np.empty((len(table), len(table)), table.dtype)
    for first in range(0, len(table), size):
        rows = slice(first, first + size)
        np.matmul(table[rows], table[first:].T, out=gram[rows, first:])
        gram[rows.stop :, rows] = gram[rows, rows.stop :].T
    return gram


class CausalAttention(_ByPosition, Settings):
    """Row t is a softmax of scale·X_t·X_s/d over earlier positions s, and the rows are averaged.

    The strict mask allows s < t and drops the empty first row. The inclusive one allows s ≤ t,
    and its weights tend to (1/T)[e^τ/(e^τ + t − 1) + Σ_{j>t} 1/(e^τ + j − 1)], with τ the `scale`.
    """

    kind: Literal["causal_attention"]
    scale: Annotated[Number, Field(ge=-100, le=100)] = 1.0
    mask: Annotated[Literal["strict", "inclusive"], AnyCase] = "strict"

    def check(self, length: int) -> None:
        if self.mask == "strict" and length < 2:
            raise ValueError(_TOO_SHORT)

    def limit(self, positions: Positions, length: int) -> Real:
        """As d → ∞, attention scores vanish except each token's own, which tends to τ."""
        if self.mask == "strict":
            return harmonic(length)
        own = math.exp(self.scale)
        share = 1 / (own + np.arange(length))
        later = np.append(np.cumsum(share[:0:-1])[::-1], 0)
        return (own * share + later) / length

    def weigh(
        self, positions: Positions, table: Real, tokens: NDArray[np.int32], words: Words
    ) -> Real:
        (count, length), dim, strict = tokens.shape, table.shape[1], self.mask == "strict"
        tabulated = len(table) <= min(_LARGEST_GRAM, 2 * length * count**0.5)
        gram = _gram(table) if tabulated else None
        size = max(_CHUNK_VALUES // (length * (64 if tabulated else 4 * dim)), 1)
        weights = np.zeros((length, count))
        for first in range(0, count, size):
            part = tokens[first : first + size].astype(np.intp)
            if gram is None:
                embedded = table[part]
                products = embedded @ embedded.swapaxes(1, 2)
            for t in range(strict, length):  # Row by row, so that no hidden score is formed.
                seen = t + 1 - strict
                scores: Real
                if gram is None:
                    scores = products[:, t, :seen].T.copy()
                else:
                    scores = gram.take(part[:, t, None] * len(table) + part[:, :seen]).T.copy()
                scores *= self.scale / dim
                scores -= scores.max(axis=0)
                np.exp(scores, out=scores)
                weights[:seen, first : first + size] += scores / scores.sum(axis=0)
        return weights.T / (length - strict)

    def caveats(
        self, positions: Positions, length: int, dim: int, vocabulary: Vocabulary, signal: float
    ) -> list[str]:
        # A score has the variance τ²/d, and a repeated token takes up to e^τ shares of its row.
        scatter = self.scale**2 / dim
        repeats = min(math.expm1(abs(self.scale)), length / 2) * vocabulary.repeat_chance()
        drawn = abs(self.scale) * signal / dim
        reasons = []
        if drawn > _BLIND:
            reasons.append(
                f"tokens with the signal attend to each other (τ‖μ‖²/d = {drawn:.2g}), which the "
                "theory's limit of the weights leaves out, so the real outlier can be far higher"
            )
        if scatter + repeats > _STEADY:
            reasons.append(
                f"at scale {self.scale:g} each sequence has weights of its own (τ²/d = {scatter:.2g}, "
                f"and repeated tokens take {repeats:.1%} of a row), but the theory uses their limit, "
                "so the real spectrum is wider"
            )
        return reasons

    def cost(self, dim: int, vocabulary: int, length: int, tokens: int) -> tuple[float, float]:
        seconds = 1e-8 * tokens * length + 3e-11 * dim * min(vocabulary**2, 4 * tokens * length)
        return seconds, 4.0 * min(vocabulary, _LARGEST_GRAM) ** 2


Pooler = NamedWeights | ListedWeights | CausalAttention | InverseFrequency | ContentAttention
