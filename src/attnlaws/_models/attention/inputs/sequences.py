"""The user's own sequences of tokens, which are split between training and test."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.settings import Count
from attnlaws._models.attention.inputs.base import Correlated, Supply
from attnlaws._models.file_settings import FromFile, version
from attnlaws._readers.vectors import read_sequences

#: The share of a file that is held out by default.
HELD_OUT = 0.2
# Neighbours in a file may come from one context. So by default this many tokens before the held-out
# ones go unused, though no more than this share of the file.
_UNUSED_TOKENS, _MOST_UNUSED = 2048, 0.05
_LEAST_SEQUENCES, _BLOCK = 10, 4096
# The largest factors by which training lay below and above the theory with one covariance and with
# two, rounded up (benchmarks/real_heads.py). No head had a matrix error below the theory, but
# Gaussian tokens with a shared part can, so it gets the same lower margin as the test error.
_GAP_OF_ONE = ((1.25, 1.25), (1.75, 11))
_GAP_OF_TWO = ((1.25, 1.25), (1.05, 3.4))
# A head far above this power picks a token by its position, which is much easier to learn on real
# sequences. The one such head that was measured had the power 166, and a test error 3.2 times lower.
_SATURATING = 12


class _File(NamedTuple):
    #: Less the mean of all tokens.
    sequences: Real
    content: str
    #: For each sequence, the place of the first one that equals it.
    first: np.ndarray


@lru_cache(maxsize=2)
def _read(path: Path, _version: object) -> _File:
    sequences = read_sequences(path)
    if len(sequences) < _LEAST_SEQUENCES:
        raise ValueError(f"{path} has {len(sequences)} sequences; it needs {_LEAST_SEQUENCES}")
    if (sequences == sequences[:, :1]).all():
        raise ValueError(f"{path} needs a sequence with two different token vectors")
    if (padded := np.nonzero(~sequences.any(axis=2))[0]).size:
        raise ValueError(
            f"{path}: sequence {padded[0] + 1} has a token of zeros, which looks like padding; "
            "cut all sequences to one length instead"
        )
    hashes = [hashlib.sha256(sequence.data).digest() for sequence in sequences]
    places: dict[bytes, int] = {}
    return _File(
        sequences - sequences.mean(axis=(0, 1), dtype=float).astype(np.float32),
        hashlib.sha256(b"".join(hashes)).hexdigest()[:20],
        np.array([places.setdefault(each, place) for place, each in enumerate(hashes)]),
    )


class TokenSequences(Correlated, FromFile):
    """An array (sequences, T, d), less its mean token. `shape` is read from it.

    The last `held_out` sequences are the test set, without any that repeat an earlier one. A seed
    draws its training set from those before, and takes none twice.
    """

    kind: Literal["sequences"]
    path: str
    shape: tuple[int, int, int]
    held_out: Count | None = None

    @classmethod
    def identify(cls, path: str, given: dict[str, Any]) -> dict[str, Any]:
        file = _read(*version(path))
        return {"shape": file.sequences.shape, "content": file.content}

    def _file(self) -> _File:
        file = _read(*version(self.path))
        self.check_unchanged(file.content)
        return file

    def _first_tested(self) -> int:
        return self.shape[0] - (self.held_out or round(HELD_OUT * self.shape[0]))

    def training_count(self) -> int:
        """Return how many sequences there are to train on."""
        count, length, _ = self.shape
        unused = 0 if self.held_out else min(-(-_UNUSED_TOKENS // length), _MOST_UNUSED * count)
        return self._first_tested() - int(unused)

    def _tested(self) -> np.ndarray:
        places = np.arange(self._first_tested(), self.shape[0])
        return places[self._file().first[places] == places]

    def _covariance(self, dim: int) -> Real:
        rows = self._file().sequences.reshape(-1, dim)
        blocks = (rows[at : at + _BLOCK].astype(float) for at in range(0, len(rows), _BLOCK))
        return np.asarray(sum(block.T @ block for block in blocks) / len(rows))

    def is_dependent(self) -> bool:
        return True

    def covariance_within(self, dim: int) -> Real:
        means, length = self._file().sequences.mean(axis=1, dtype=float), self.shape[1]
        return (self.covariance(dim) - means.T @ means / len(means)) * (length / (length - 1))

    def draw(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Real:
        return self.supply(rng, testing=False)(shape)

    def supply(self, rng: np.random.Generator, testing: bool) -> Supply:
        sequences = self._file().sequences
        left = rng.permutation(self._tested() if testing else np.arange(self.training_count()))

        def following(shape: tuple[int, int, int]) -> Real:
            nonlocal left
            taken, left = np.split(left, [shape[0]])
            if len(taken) < shape[0]:
                raise ValueError(f"{self.path} has no more sequences")
            return np.asarray(sequences[taken])

        return following

    def test_count(self, wanted: int) -> int:
        return min(wanted, len(self._tested()))

    def check(self, dim: int) -> None:
        super().check(dim)
        count, _, size = self.shape
        if size != dim:
            raise ValueError(f"{self.path} has tokens of {size} values, but dim is {dim}")
        if self.training_count() < 1:
            raise ValueError(f"{self.path} has {count:,} sequences, so held_out must be fewer")

    def check_length(self, tokens: int) -> None:
        if (length := self.shape[1]) != tokens:
            raise ValueError(
                f"{self.path} has sequences of {length} tokens, but tokens is {tokens}"
            )

    def check_count(self, samples: int) -> None:
        if samples > (most := self.training_count()):
            raise ValueError(
                f"sample_ratio asks for {samples:,} sequences, but {self.path} has only {most:,} "
                f"to train on, as the rest of its {self.shape[0]:,} are kept apart for the test. "
                f"Give more sequences, or a sample_ratio of at most {most}/{self.shape[2]}²"
            )
        if len(self._tested()) < 2:
            raise ValueError(
                f"{self.path} leaves nothing to test on: it needs two held-out sequences that "
                "repeat no earlier one"
            )

    def gap(self, two_covariances: bool, power: float) -> Real:
        factors = np.array(_GAP_OF_TWO if two_covariances else _GAP_OF_ONE)
        factors[0, 0] = max(factors[0, 0], (abs(power) / _SATURATING) ** 0.5)
        # All seeds share the test set. A sequence's loss scatters by about half its mean.
        two_errors = (self.shape[0] - self._first_tested()) ** -0.5
        return np.log(factors) + np.array([two_errors, 0])

    def caveats(self, dim: int, self_logit: bool) -> list[str]:
        return [
            "real sequences are not Gaussian, so any range includes the gap to them that was "
            "measured on the heads of distilgpt2"
        ]
