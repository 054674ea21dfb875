"""The target whose modes emerge one by one."""

import math
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from attnlaws._core.arrays import Real
from attnlaws._core.settings import Number
from attnlaws._models.attention.targets.base import FixedSpectrum


class PowerLawTarget(FixedSpectrum):
    """Eigenvalues √d·i^(−exponent), in a random basis."""

    kind: Literal["power_law"]
    exponent: Annotated[Number, Field(gt=0.5)]

    def spectrum(self, dim: int) -> Real:
        return _spectrum(self.exponent, dim).copy()

    def decay_exponent(self) -> float:
        return self.exponent


@lru_cache(maxsize=1)
def _spectrum(exponent: float, dim: int) -> Real:
    return np.asarray(math.sqrt(dim) * np.arange(1.0, dim + 1) ** -exponent)
