"""The user's own matrix as the target."""

from functools import lru_cache
from typing import ClassVar, Literal

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.matrices import ROUNDING
from attnlaws._models.attention.square_setting import SquareSetting, check_positive
from attnlaws._models.attention.targets.base import FixedSpectrum


class GivenTarget(FixedSpectrum, SquareSetting):
    """S₀ itself."""

    kind: Literal["matrix"]
    field: ClassVar[str] = "target"
    random: ClassVar[bool] = False

    def spectrum(self, dim: int) -> Real:
        return _singular_values(self)

    def draw(self, dim: int, rng: np.random.Generator) -> Real:
        matrix = self.matrix()
        return (matrix + matrix.T) / 2

    def draw_untied(self, dim: int, rng: np.random.Generator) -> Real:
        return self.matrix()

    def check(self, dim: int) -> None:
        self.check_size(dim)

    def check_tied(self) -> None:
        check_positive(self, ", so it needs head: untied")


@lru_cache(maxsize=4)
def _singular_values(target: GivenTarget) -> Real:
    values = np.linalg.svd(target.matrix(), compute_uv=False)
    return np.where(values > ROUNDING * values[0], values, 0)
