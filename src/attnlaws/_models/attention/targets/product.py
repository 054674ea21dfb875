"""The untied counterpart of the Wishart target."""

from functools import lru_cache
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from attnlaws._core.arrays import Real
from attnlaws._core.settings import Number
from attnlaws._models.attention.targets.wishart import RandomFactors, WishartTarget
from attnlaws._rmt.algebraic import Algebraic
from attnlaws._rmt.atoms import Atoms
from attnlaws._rmt.factors import FactorProduct
from attnlaws._rmt.law import Law

# One draw of this size stands for the singular values of correlated factors.
_DRAWN_SIZE = 200


class ProductTarget(RandomFactors):
    """S₀ = U₀V₀ᵀ/√(p₀d), with standard normal factors whose entries have the correlation `symmetry`."""

    kind: Literal["product"]
    symmetry: Annotated[Number, Field(ge=-1, le=1)] = 0.0
    symmetric: ClassVar[bool] = False

    def check_tied(self) -> None:
        if self.symmetry <= 0:
            raise ValueError(
                "a product target is not symmetric, so it needs head: untied, or a symmetry above 0"
            )

    def law(self, dim: int) -> Law:
        if not self.symmetry:
            return FactorProduct(self.rank_ratio)
        values, rank = _drawn_spectrum(self), self.rank_fraction(dim)
        zeros = Atoms(np.zeros(int(rank < 1)), np.full(int(rank < 1), 1 - rank), 0.0)
        return zeros.joined(values, rank / values.size).mirrored()

    def singular_law(self, dim: int) -> Law:
        return self.law(dim)

    def prior(self, symmetric: bool) -> Algebraic | None:
        return None if self.symmetry else FactorProduct(self.rank_ratio)

    def draw(self, dim: int, rng: np.random.Generator) -> Real:
        queries, others = rng.standard_normal((2, round(self.rank_ratio * dim), dim))
        keys = self.symmetry * queries + (1 - self.symmetry**2) ** 0.5 * others
        return np.asarray(queries.T @ keys / np.sqrt(keys.size))

    def typical_spectrum(self, dim: int) -> Real:
        ratio, places = max(round(self.rank_ratio * dim), 1) / dim, (np.arange(dim) + 0.5) / dim
        if self.symmetry:
            drawn = _drawn_spectrum(self)
            known = (np.arange(drawn.size) + 0.5) / drawn.size * min(ratio, 1)
            values = np.interp(places, known, drawn) * (places < ratio)
        else:
            values = FactorProduct(ratio).singular_values(places)
        power = 1 + self.symmetry**2 * (ratio + 1 / dim)
        return np.asarray(values * np.sqrt(power / np.mean(values**2)))

    def concentration(self, dim: int) -> float:
        """It is interpolated between independent and equal factors."""
        equal = WishartTarget(kind="wishart", rank_ratio=self.rank_ratio).concentration(dim)
        independent = min((2 + 1 / self.rank_ratio) / dim, 1)
        return independent + self.symmetry**2 * (equal - independent)

    def memory(self, dim: int) -> float:
        return 3 * super().memory(dim)


@lru_cache(maxsize=8)
def _drawn_spectrum(target: ProductTarget) -> Real:
    """Return the singular values that are not 0, with the mean square that they have as d → ∞.

    They depend on the factors only through their joint Gram matrix, which is small for thin factors.
    """
    from scipy.stats import wishart

    rng, ratio, rho = np.random.default_rng(0), target.rank_ratio, target.symmetry
    longer = round(_DRAWN_SIZE / min(ratio, 1 / ratio))
    if longer < 2 * _DRAWN_SIZE:
        both = rng.standard_normal((2 * _DRAWN_SIZE, longer))
        gram = both @ both.T / longer
    else:
        gram = wishart.rvs(float(longer), np.eye(2 * _DRAWN_SIZE) / longer, random_state=rng)
    mixing = np.kron([[1, 0], [rho, (1 - rho**2) ** 0.5]], np.eye(_DRAWN_SIZE))
    (uu, uv), (_, vv) = (np.hsplit(half, 2) for half in np.vsplit(mixing @ gram @ mixing.T, 2))
    cross = uv if ratio > 1 else np.linalg.cholesky(uu).T @ np.linalg.cholesky(vv)
    values = np.linalg.svd(cross, compute_uv=False)
    return np.asarray(values * np.sqrt((1 + rho**2 * ratio) / min(ratio, 1) / np.mean(values**2)))
