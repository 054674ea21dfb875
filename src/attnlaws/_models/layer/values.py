"""Whether the value maps are learned. As d grows, V_h becomes a mixture Σ_k c_kh V₀_k."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from attnlaws._core.arrays import Real


class Values(ABC):
    """One way to get the student's value maps."""

    #: Whether training moves them, and pays their penalty.
    trained: ClassVar[bool]

    @abstractmethod
    def start(self, target_maps: Real, heads: int) -> Real:
        """Return the maps that training starts from."""

    @abstractmethod
    def mixing(self, cross: Real, gram: Real, fixed: Real) -> Real:
        """Return c, given E Tr AᵀÂ, E Tr ÂᵀÂ with its ridge, and what c is if nothing is learned."""


class Learned(Values):
    """They solve a ridge regression on the heads' outputs."""

    trained = True

    def start(self, target_maps: Real, heads: int) -> Real:
        return np.zeros((heads, *target_maps.shape[1:]))

    def mixing(self, cross: Real, gram: Real, fixed: Real) -> Real:
        return np.asarray(np.linalg.lstsq(gram, cross.T, rcond=1e-9)[0].T)


class Shared(Values):
    """Every head has the map Σ_k V₀_k/H."""

    trained = False

    def start(self, target_maps: Real, heads: int) -> Real:
        return np.repeat(target_maps.sum(axis=0, keepdims=True) / heads, heads, axis=0)

    def mixing(self, cross: Real, gram: Real, fixed: Real) -> Real:
        return fixed


#: By the value of `values`.
VALUES: dict[str, Values] = {"learned": Learned(), "shared": Shared()}
