"""Poolings whose weights depend on which word a token is."""

from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Discriminator, Field, Tag

from attnlaws._core.arrays import Real
from attnlaws._core.settings import AnyCase, Number, Settings
from attnlaws._models.pooling.moments import Moments, fixed_moments, softmax_moments
from attnlaws._models.pooling.positions import Positions
from attnlaws._models.pooling.vocabulary import Vocabulary, Words

OPTIMAL = "optimal"
_MOST_SHARPNESS = 20

_Optimal = Annotated[Literal["optimal"], Tag(OPTIMAL)]
_NumberOrOptimal = Discriminator(
    lambda value: OPTIMAL if isinstance(value, str) and value == OPTIMAL else "a number"
)


class ByWord(Settings):
    """A pooling with one setting, which may be left to the theory as "optimal"."""

    by_position: ClassVar[bool] = False
    #: Whether the weights depend on the words' random scores.
    uses_scores: ClassVar[bool]
    setting: ClassVar[str]

    def check(self, length: int) -> None:
        """Any length will do."""

    @property
    def is_tuned(self) -> bool:
        return bool(getattr(self, self.setting) == OPTIMAL)

    @property
    def value(self) -> float:
        """The setting, once it is a number."""
        return float(getattr(self, self.setting))

    def candidates(self, vocabulary: Vocabulary) -> Real:
        """Return values of the setting from one end of its useful range to the other."""
        raise NotImplementedError

    def at(self, value: float) -> Self:
        """Return this pooling with its setting fixed."""
        return self.model_copy(update={self.setting: float(value)})

    def used(self) -> dict[str, Any]:
        """Return the setting as a field of a result."""
        return {f"{self.setting}_used": self.value}

    def limit(self, positions: Positions, length: int) -> Real:
        """Return the part of the weights that depends on the position: they are all alike."""
        return np.full(length, 1 / length)

    def norm(self, weights: Real, scatter: float) -> float:
        """Return κ, the mean of ‖w‖² over the sequences."""
        return float(weights @ weights + scatter**2)

    def norm_variance(self, vocabulary: Vocabulary, length: int) -> float:
        """Return how much ‖w‖² varies between sequences, as a variance over κ², if Σw is not fixed."""
        return 0.0

    def caveats(
        self, positions: Positions, length: int, dim: int, vocabulary: Vocabulary, signal: float
    ) -> list[str]:
        """The theory has these weights as they are."""
        return []

    def cost(self, dim: int, vocabulary: int, length: int, tokens: int) -> tuple[float, float]:
        """Return the seconds and bytes that weighing this many tokens takes."""
        return 2e-8 * tokens, 24.0 * tokens


class InverseFrequency(ByWord):
    """A word of frequency p has the weight a/(a + p)/T, where a is the `smoothing`."""

    uses_scores, setting = False, "smoothing"
    kind: Literal["inverse_frequency"]
    smoothing: Annotated[
        _Optimal | Annotated[Number, Field(ge=1e-12, le=1e12), Tag("a number")],
        _NumberOrOptimal,
        AnyCase,
    ] = "optimal"

    def candidates(self, vocabulary: Vocabulary) -> Real:
        return np.geomspace(max(vocabulary.frequencies().min() / 100, 1e-12), 10, 10)

    def _factors(self, frequencies: Real) -> Real:
        return self.value / (self.value + frequencies)

    def norm_variance(self, vocabulary: Vocabulary, length: int) -> float:
        p = vocabulary.frequencies()
        squares = self._factors(p) ** 2
        return float(p @ squares**2 / (p @ squares) ** 2 - 1) / length

    def weigh(
        self, positions: Positions, table: Real, tokens: NDArray[np.int32], words: Words
    ) -> Real:
        return (self._factors(words.frequencies) / tokens.shape[1])[tokens]

    def moments(self, positions: Positions, weights: Real, words: Words) -> Moments:
        mean = np.full(weights.size, 1 / weights.size)
        return fixed_moments(
            words, self._factors(words.frequencies), mean, positions.matrix(weights.size)
        )


class ContentAttention(ByWord):
    """A softmax over the sequence of sharpness·(separation·|s| + ζ).

    It stands for a query that tells signed words from filler by `separation` standard deviations.
    """

    uses_scores, setting = True, "sharpness"
    kind: Literal["content_attention"]
    sharpness: Annotated[
        _Optimal | Annotated[Number, Field(ge=0, le=_MOST_SHARPNESS), Tag("a number")],
        _NumberOrOptimal,
        AnyCase,
    ] = "optimal"
    separation: Annotated[Number, Field(ge=0, le=20)] = 3.0

    def candidates(self, vocabulary: Vocabulary) -> Real:
        return np.append(0, np.geomspace(0.05, 3.2, 7))

    def _logits(self, words: Words) -> Real:
        return self.value * (self.separation * np.abs(words.signs) + words.scores)

    def weigh(
        self, positions: Positions, table: Real, tokens: NDArray[np.int32], words: Words
    ) -> Real:
        logits = self._logits(words)[tokens]
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def moments(self, positions: Positions, weights: Real, words: Words) -> Moments:
        return softmax_moments(words, self._logits(words), positions.matrix(weights.size))
