"""What a law of the tokens answers for."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Literal

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.matrices import MOST_ROWS
from attnlaws._core.settings import Settings

#: A function of a shape (samples, T, d), which returns the next tokens.
Supply = Callable[[tuple[int, int, int]], Real]


class Inputs(Settings):
    """Tokens with mean 0 and a covariance C. These defaults are for independent ones with C = 1."""

    def covariance(self, dim: int) -> Real | None:
        """Return C, which must not be changed; None if it is the identity by definition."""
        return None

    def is_isotropic(self) -> bool:
        return True

    def is_dependent(self) -> bool:
        """Tell whether the tokens of a sample may share a part."""
        return False

    def covariance_within(self, dim: int) -> Real:
        """Return C, less the covariance of that part."""
        return np.eye(dim) if (whole := self.covariance(dim)) is None else whole

    def principal(self, dim: int) -> tuple[Real, Real | None]:
        """Return the eigenvalues of C and its eigenvectors; None stands for the identity."""
        return np.ones(dim), None

    def coloured(self, vectors: Real) -> Real:
        """Return C^½ times some columns."""
        return vectors

    def draw(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Real:
        """Return tokens of shape (samples, T, d), in float32."""
        return rng.standard_normal(shape, dtype=np.float32)

    def supply(self, rng: np.random.Generator, testing: bool) -> Supply:
        """Return the source of one training set, or of one test set."""
        return partial(self.draw, rng)

    def test_count(self, wanted: int) -> int:
        """Return how many samples a test set can have."""
        return wanted

    def mean_logit(self, matrix: Real) -> float:
        """Return Tr SC, the mean of xᵀSx."""
        return float(np.trace(matrix, dtype=float))

    def whitened(self, matrix: Real) -> Real:
        """Return C^½ S C^½, which has the same logits on isotropic tokens."""
        return matrix

    def power(self, dim: int) -> float:
        """Return Tr C, the mean squared length of a token."""
        return dim

    def check(self, dim: int) -> None:
        """Raise ValueError if there are no such tokens in this dimension."""

    def check_length(self, tokens: int) -> None:
        """Raise ValueError if there are no samples of so many tokens."""

    def check_count(self, samples: int) -> None:
        """Raise ValueError if a training set cannot have so many samples."""

    def gap(self, two_covariances: bool, power: float) -> Real:
        """Return how far training may lie below and above the theory of Gaussian tokens.

        These are logarithms of factors, with a column for the test error and the matrix error.
        `power` is the variance of the target's logits.
        """
        return np.zeros((2, 2))

    def caveats(self, dim: int, self_logit: bool) -> list[str]:
        """Return why a theory of Gaussian tokens with this covariance may miss."""
        return []


class Isotropic(Inputs):
    """Standard normal tokens."""

    kind: Literal["isotropic"]


class Correlated(Inputs, ABC):
    """Tokens from N(0, C). A subclass needs only `_covariance`."""

    @abstractmethod
    def _covariance(self, dim: int) -> Real: ...

    def covariance(self, dim: int) -> Real:
        return _covariance(self, dim)

    def principal(self, dim: int) -> tuple[Real, Real]:
        return _principal(self, dim)

    def coloured(self, vectors: Real) -> Real:
        return np.asarray(_root(self, len(vectors)) @ vectors)

    def is_isotropic(self) -> bool:
        return False

    def draw(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Real:
        root = _root(self, shape[2]).astype(np.float32)
        return (super().draw(rng, shape).reshape(-1, len(root)) @ root).reshape(shape)

    def mean_logit(self, matrix: Real) -> float:
        return float(np.vdot(self.covariance(len(matrix)), matrix))

    def whitened(self, matrix: Real) -> Real:
        root = _root(self, len(matrix))
        return np.asarray(root @ matrix @ root)

    def power(self, dim: int) -> float:
        return float(np.trace(self.covariance(dim)))

    def check(self, dim: int) -> None:
        if dim > MOST_ROWS:
            raise ValueError(
                f"dim is {dim:,}; unless inputs are isotropic, its limit is {MOST_ROWS:,}"
            )


@lru_cache(maxsize=2)
def _covariance(inputs: Correlated, dim: int) -> Real:
    return inputs._covariance(dim)


@lru_cache(maxsize=2)
def _principal(inputs: Correlated, dim: int) -> tuple[Real, Real]:
    variances, axes = np.linalg.eigh(inputs.covariance(dim))
    return np.maximum(variances, 0), axes


@lru_cache(maxsize=2)
def _root(inputs: Correlated, dim: int) -> Real:
    variances, axes = inputs.principal(dim)
    return np.asarray((axes * np.sqrt(variances)) @ axes.T)
