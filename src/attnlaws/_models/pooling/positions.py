"""Sequences of signs ξ with mean zero and exactly a given correlation R = E[ξξᵀ]."""

from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from attnlaws._core.arrays import Mask, Real
from attnlaws._core.matrices import rows_up_to
from attnlaws._core.settings import Count, Integer, Number, Settings
from attnlaws._core.sizes import at_most, up_to

#: The most tokens in a sequence.
LONGEST = 2048
#: Beyond this length, the 2^(T−1) sign patterns are too many for the linear programme.
LONGEST_SEARCH = 16
_ROUNDING = 1e-9

Correlation = Annotated[Number, Field(ge=-1, le=1)]


class Signs(NamedTuple):
    """Drawn sequences, and the class label of each in the models that have one."""

    signs: Real  # (samples, T)
    labels: Real | None = None


def _coins(rng: np.random.Generator, shape: tuple[int, ...], heads: float | Real = 0.5) -> Real:
    return np.where(rng.random(shape) < heads, np.float32(1), np.float32(-1))


class Prefix(Settings):
    """A block of `length` signs are noisy copies of a label, with pairwise `correlation`.

    `start` tokens come before it. A negative `start` counts from the end, as in Python.
    """

    kind: Literal["prefix"]
    length: Annotated[Count, at_most(LONGEST)]
    correlation: Annotated[Number, Field(ge=0, le=1)]
    start: Annotated[Integer, at_most(LONGEST)] = 0

    def check(self, length: int) -> None:
        if self._inside(length).sum() < self.length:
            start = f" from positions.start {self.start}" if self.start else ""
            raise ValueError(
                f"positions.length is {self.length}{start}, but sequences have length {length}"
            )

    def _inside(self, length: int) -> Mask:
        offsets = np.arange(length) - (self.start + length * (self.start < 0))
        return (offsets >= 0) & (offsets < self.length)

    def agreement(self, length: int) -> Real | None:
        """Return E[label·ξ_t]."""
        return self.correlation**0.5 * self._inside(length)

    def matrix(self, length: int) -> Real:
        inside = self._inside(length)
        return np.where(np.eye(length), 1, self.correlation * np.outer(inside, inside))

    def draw(self, length: int, samples: int, rng: np.random.Generator) -> Signs:
        agreement = self.agreement(length)
        assert agreement is not None
        labels = _coins(rng, (samples,))
        return Signs(labels[:, None] * _coins(rng, (samples, length), (1 + agreement) / 2), labels)


class _Unlabelled(Settings):
    def check(self, length: int) -> None:
        """Raise ValueError if no sequence of this length has these correlations."""

    def agreement(self, length: int) -> Real | None:
        """There is no label to agree with."""
        return None


class Markov(_Unlabelled):
    """R_st = correlation^|s − t|."""

    kind: Literal["markov"]
    correlation: Correlation

    def matrix(self, length: int) -> Real:
        return self.correlation ** np.abs(np.subtract.outer(np.arange(length), np.arange(length)))

    def draw(self, length: int, samples: int, rng: np.random.Generator) -> Signs:
        stay = np.append(0.5, np.full(length - 1, (1 + self.correlation) / 2))
        return Signs(np.cumprod(_coins(rng, (samples, length), stay), axis=1))


class Equicorrelated(_Unlabelled):
    """Every pair of positions has the same correlation."""

    kind: Literal["equicorrelated"]
    correlation: Correlation

    @staticmethod
    def _lowest(length: int) -> float:
        """The correlation of a sequence whose signs are as balanced as they can be."""
        return -1 / (length if length % 2 else length - 1)

    def _as_prefix(self, length: int) -> Prefix:
        return Prefix(kind="prefix", length=length, correlation=self.correlation)

    def check(self, length: int) -> None:
        if self.correlation < self._lowest(length) - _ROUNDING:
            raise ValueError(
                f"no {length} signs have the pairwise correlation {self.correlation:g}: "
                f"even the most balanced ones have {self._lowest(length):.6g}"
            )

    def agreement(self, length: int) -> Real | None:
        return self._as_prefix(length).agreement(length) if self.correlation >= 0 else None

    def matrix(self, length: int) -> Real:
        return np.where(np.eye(length), 1.0, self.correlation)

    def draw(self, length: int, samples: int, rng: np.random.Generator) -> Signs:
        if self.correlation >= 0:
            return self._as_prefix(length).draw(length, samples, rng)
        alternating = _coins(rng, (samples, 1)) * np.float32(-1) ** np.arange(
            length, dtype=np.float32
        )
        balanced = rng.random((samples, 1)) < self.correlation / self._lowest(length)
        return Signs(
            np.where(balanced, rng.permuted(alternating, axis=1), _coins(rng, (samples, length)))
        )


class Matrix(_Unlabelled):
    """The user's own R."""

    kind: Literal["matrix"]
    values: Annotated[
        tuple[Annotated[tuple[Number, ...], up_to(LONGEST)], ...], rows_up_to(LONGEST)
    ]

    def check(self, length: int) -> None:
        if len(self.values) != length or any(len(row) != length for row in self.values):
            raise ValueError(f"positions.values must have {length} rows of {length} numbers")
        _sampler(self.values)

    def matrix(self, length: int) -> Real:
        return np.array(self.values)

    def draw(self, length: int, samples: int, rng: np.random.Generator) -> Signs:
        rows, chances = _sampler(self.values)
        if chances is None:
            return Signs(np.sign(rng.standard_normal((samples, length)) @ rows).astype(np.float32))
        return Signs(_coins(rng, (samples, 1)) * rng.choice(rows, samples, p=chances))


@lru_cache(maxsize=32)
def _sampler(values: tuple[tuple[float, ...], ...]) -> tuple[Real, Real | None]:
    """Return a Gaussian factor whose signs have these correlations, or patterns and their chances."""
    matrix, name = np.array(values), "positions.values"
    if np.abs(matrix - matrix.T).max() > _ROUNDING:
        raise ValueError(f"{name} is not symmetric")
    if np.abs(np.diag(matrix) - 1).max() > _ROUNDING:
        raise ValueError(f"{name} must have ones on its diagonal, since a sign squared is 1")
    if (lowest := np.linalg.eigvalsh(matrix)[0]) < -_ROUNDING:
        raise ValueError(f"{name} is no correlation matrix: it has the eigenvalue {lowest:.3g}")
    # The arcsine law: Gaussians with the correlation sin(πR/2) have signs with the correlation R.
    variances, axes = np.linalg.eigh(np.sin(np.pi / 2 * matrix))
    if variances[0] > -_ROUNDING:
        return (axes * np.sqrt(np.maximum(variances, 0))).T, None
    if len(matrix) > LONGEST_SEARCH:
        raise ValueError(
            f"{name} is not the correlation of Gaussian signs, as sin(πR/2) has a negative "
            f"eigenvalue, and other sequences are searched only up to length {LONGEST_SEARCH}"
        )
    return _mixture(matrix)


def _mixture(matrix: Real) -> tuple[Real, Real]:
    from scipy.optimize import linprog

    length = len(matrix)
    bits = np.arange(2 ** (length - 1))[:, None] >> np.arange(length) & 1
    patterns, (s, t) = (1 - 2 * bits).astype(np.float32), np.triu_indices(length, 1)
    products = np.vstack([np.ones(len(patterns)), (patterns[:, s] * patterns[:, t]).T])
    found = linprog(np.zeros(len(patterns)), A_eq=products, b_eq=np.append(1, matrix[s, t]))
    if not found.success:
        raise ValueError(
            "positions.values is a correlation matrix, but no sequence of signs has it: "
            "it is not a mixture of the matrices ξξᵀ"
        )
    chances = np.maximum(found.x, 0)
    return patterns[chances > 0], chances[chances > 0] / chances.sum()


Positions = Prefix | Markov | Equicorrelated | Matrix
