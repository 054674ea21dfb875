"""Gaussian tokens that are not isotropic."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_validator

from attnlaws._core.arrays import Real
from attnlaws._core.matrices import MOST_ROWS, Square, check_positive
from attnlaws._core.settings import Number
from attnlaws._models.attention.inputs.base import Correlated


class PowerLawCovariance(Correlated):
    """A diagonal C with c_i ∝ i^(−exponent), and mean 1."""

    kind: Literal["power_law"]
    exponent: Annotated[Number, Field(ge=0, le=4)]

    def _covariance(self, dim: int) -> Real:
        variances = np.arange(1.0, dim + 1) ** -self.exponent
        return np.diag(variances / variances.mean())


class GivenCovariance(Correlated):
    """C itself, or a list of the variances on its diagonal."""

    kind: Literal["covariance"]
    values: Square

    @field_validator("values", mode="before")
    @classmethod
    def _diagonal(cls, values: Any) -> Any:
        flat = hasattr(values, "__len__") and not isinstance(values, str | dict)
        flat = flat and len(values) <= MOST_ROWS and all(np.ndim(value) == 0 for value in values)
        if not flat:
            return values
        listed = values.tolist() if hasattr(values, "tolist") else values
        return [[0] * i + [value] + [0] * (len(listed) - i - 1) for i, value in enumerate(listed)]

    def _covariance(self, dim: int) -> Real:
        matrix = np.array(self.values)
        return (matrix + matrix.T) / 2

    def check(self, dim: int) -> None:
        if (size := len(self.values)) != dim:
            raise ValueError(f"inputs.values is {size} × {size}, but dim is {dim}")
        if not any(map(any, self.values)):
            raise ValueError("inputs.values needs a variance that is not zero")
        check_positive(self.values, "inputs.values", ", so it is no covariance")
