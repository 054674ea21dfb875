"""The target of extensive rank."""

import math
from typing import Literal

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.settings import Positive
from attnlaws._models.attention.targets.base import Target
from attnlaws._rmt.algebraic import Algebraic
from attnlaws._rmt.law import Law
from attnlaws._rmt.wishart import Wishart


class RandomFactors(Target):
    """A product of standard normal factors with p₀ = rank_ratio·d columns."""

    kind: str
    rank_ratio: Positive

    def rank_fraction(self, dim: int) -> float:
        return min(self.rank_ratio, 1.0)

    def is_extensive(self) -> bool:
        return self.rank_ratio > 0.1

    def least_dim(self, dim: int, rank: int) -> int:
        return min(dim, math.ceil(rank / self.rank_ratio))

    def memory(self, dim: int) -> float:
        return 8.0 * dim * dim * self.rank_ratio

    def check_drawable(self, dim: int) -> None:
        if round(self.rank_ratio * dim) < 1:
            raise ValueError(f"target.rank_ratio {self.rank_ratio:g} at dim {dim} is rank 0")


class WishartTarget(RandomFactors):
    """S₀ = W₀W₀ᵀ/√(p₀d), with W₀ standard normal and p₀ = rank_ratio·d."""

    kind: Literal["wishart"]

    def law(self, dim: int) -> Law:
        return Wishart(self.rank_ratio)

    def draw(self, dim: int, rng: np.random.Generator) -> Real:
        factor = rng.standard_normal((round(self.rank_ratio * dim), dim))
        return np.asarray(factor.T @ factor / np.sqrt(factor.size))

    def prior(self, symmetric: bool) -> Algebraic | None:
        return Wishart(self.rank_ratio) if symmetric else None

    def typical_spectrum(self, dim: int) -> Real:
        """Quantiles of the law, scaled to the mean of Tr S₀²/d at this size."""
        ratio = max(round(self.rank_ratio * dim), 1) / dim
        values = Wishart(ratio).quantiles((np.arange(dim) + 0.5) / dim)
        return np.asarray(values * np.sqrt((1 + ratio + 1 / dim) / np.mean(values**2)))

    def concentration(self, dim: int) -> float:
        k = self.rank_ratio
        return min((k**3 + 6 * k**2 + 6 * k + 1) / (k * (1 + k) ** 2 * dim), 1)
