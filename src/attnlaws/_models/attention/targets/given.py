"""The user's own matrix as the target."""

from functools import lru_cache
from typing import Literal

import numpy as np
from pydantic import field_validator

from attnlaws._core.arrays import Real
from attnlaws._core.matrices import ROUNDING, Square, check_positive
from attnlaws._models.attention.targets.base import FixedSpectrum


@lru_cache(maxsize=4)
def _singular_values(rows: Square) -> Real:
    values = np.linalg.svd(np.array(rows), compute_uv=False)
    return np.where(values > ROUNDING * values[0], values, 0)


class GivenTarget(FixedSpectrum):
    """S₀ itself, row by row."""

    kind: Literal["matrix"]
    values: Square

    @field_validator("values")
    @classmethod
    def _not_zero(cls, rows: Square) -> Square:
        if not any(map(any, rows)):
            raise ValueError("needs a value that is not zero")
        return rows

    def spectrum(self, dim: int) -> Real:
        return _singular_values(self.values)

    def draw(self, dim: int, rng: np.random.Generator) -> Real:
        matrix = np.array(self.values)
        return (matrix + matrix.T) / 2

    def draw_untied(self, dim: int, rng: np.random.Generator) -> Real:
        return np.array(self.values)

    def check(self, dim: int) -> None:
        if (size := len(self.values)) != dim:
            raise ValueError(f"target.values is {size} × {size}, but dim is {dim}")

    def check_tied(self) -> None:
        check_positive(self.values, "target.values", ", so it needs head: untied")
