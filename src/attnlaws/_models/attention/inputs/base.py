"""What a law of the tokens answers for."""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import Literal

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.matrices import MOST_ROWS
from attnlaws._core.settings import Settings


class Inputs(Settings):
    """Independent tokens with mean 0 and a covariance C. These defaults are for C = 1."""

    def covariance(self, dim: int) -> Real | None:
        """Return C, which must not be changed; None if it is the identity by definition."""
        return None

    def is_isotropic(self) -> bool:
        return True

    def draw(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Real:
        """Return tokens of shape (samples, T, d), in float32."""
        return rng.standard_normal(shape, dtype=np.float32)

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
        return _with_root(self, dim)[0]

    def is_isotropic(self) -> bool:
        return False

    def draw(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Real:
        root = _with_root(self, shape[2])[1].astype(np.float32)
        return (super().draw(rng, shape).reshape(-1, len(root)) @ root).reshape(shape)

    def mean_logit(self, matrix: Real) -> float:
        return float(np.vdot(self.covariance(len(matrix)), matrix))

    def whitened(self, matrix: Real) -> Real:
        root = _with_root(self, len(matrix))[1]
        return np.asarray(root @ matrix @ root)

    def power(self, dim: int) -> float:
        return float(np.trace(self.covariance(dim)))

    def check(self, dim: int) -> None:
        if dim > MOST_ROWS:
            raise ValueError(
                f"dim is {dim:,}; unless inputs are isotropic, its limit is {MOST_ROWS:,}"
            )


@lru_cache(maxsize=2)
def _with_root(inputs: Correlated, dim: int) -> tuple[Real, Real]:
    covariance = inputs._covariance(dim)
    variances, axes = np.linalg.eigh(covariance)
    return covariance, (axes * np.sqrt(np.maximum(variances, 0))) @ axes.T
