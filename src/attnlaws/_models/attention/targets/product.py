"""The untied counterpart of the Wishart target."""

from typing import Literal

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.targets.wishart import RandomFactors
from attnlaws._rmt.algebraic import Algebraic
from attnlaws._rmt.factors import FactorProduct
from attnlaws._rmt.law import Law


class ProductTarget(RandomFactors):
    """S₀ = U₀V₀ᵀ/√(p₀d), with independent standard normal factors and p₀ = rank_ratio·d."""

    kind: Literal["product"]

    def check_tied(self) -> None:
        raise ValueError("a product target is not symmetric, so it needs head: untied")

    def law(self, dim: int) -> Law:
        return FactorProduct(self.rank_ratio)

    def singular_law(self, dim: int) -> Law:
        return self.law(dim)

    def prior(self, symmetric: bool) -> Algebraic:
        return FactorProduct(self.rank_ratio)

    def draw(self, dim: int, rng: np.random.Generator) -> Real:
        queries, keys = rng.standard_normal((2, round(self.rank_ratio * dim), dim))
        return np.asarray(queries.T @ keys / np.sqrt(keys.size))

    def typical_spectrum(self, dim: int) -> Real:
        ratio = max(round(self.rank_ratio * dim), 1) / dim
        values = FactorProduct(ratio).singular_values((np.arange(dim) + 0.5) / dim)
        return np.asarray(values / np.sqrt(np.mean(values**2)))

    def concentration(self, dim: int) -> float:
        return min((2 + 1 / self.rank_ratio) / dim, 1)

    def memory(self, dim: int) -> float:
        return 2 * super().memory(dim)
