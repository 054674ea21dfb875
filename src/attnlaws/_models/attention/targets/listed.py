"""The target with the user's own eigenvalues."""

from typing import Annotated, Literal

import numpy as np
from pydantic import field_validator

from attnlaws._core.arrays import Real
from attnlaws._core.settings import NonNegative
from attnlaws._core.sizes import up_to
from attnlaws._models.attention.targets.base import FixedSpectrum
from attnlaws._models.base import MOST_DIM


class ListedTarget(FixedSpectrum):
    """The given d eigenvalues, in a random basis."""

    kind: Literal["spectrum"]
    eigenvalues: Annotated[tuple[NonNegative, ...], up_to(MOST_DIM)]

    @field_validator("eigenvalues")
    @classmethod
    def _sort(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        if not any(values):
            raise ValueError("needs at least one positive value")
        return tuple(sorted(values, reverse=True))

    def spectrum(self, dim: int) -> Real:
        return np.array(self.eigenvalues)

    def check(self, dim: int) -> None:
        if (count := len(self.eigenvalues)) != dim:
            raise ValueError(f"target.eigenvalues has {count} values, but dim is {dim}")
