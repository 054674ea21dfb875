"""Gaussian tokens that are not isotropic."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, field_validator

from attnlaws._core.arrays import Real
from attnlaws._core.matrices import MOST_ROWS
from attnlaws._core.settings import Number
from attnlaws._core.sizes import count_values
from attnlaws._models.attention.inputs.base import Correlated
from attnlaws._models.attention.square_setting import SquareSetting, check_positive


class PowerLawCovariance(Correlated):
    """A diagonal C with c_i ∝ i^(−exponent), and mean 1."""

    kind: Literal["power_law"]
    exponent: Annotated[Number, Field(ge=0, le=4)]

    def _covariance(self, dim: int) -> Real:
        variances = np.arange(1.0, dim + 1) ** -self.exponent
        return np.diag(variances / variances.mean())


class GivenCovariance(Correlated, SquareSetting):
    """C itself, by its values or its path, or a list of the variances on its diagonal."""

    kind: Literal["covariance"]
    field: ClassVar[str] = "inputs"

    @field_validator("values", mode="before")
    @classmethod
    def _diagonal(cls, values: Any) -> Any:
        flat = hasattr(values, "__len__") and not isinstance(values, str | dict)
        flat = flat and count_values(values, MOST_ROWS) <= MOST_ROWS
        flat = flat and all(np.ndim(value) == 0 for value in values)
        if not flat:
            return values
        listed = values.tolist() if hasattr(values, "tolist") else values
        return [[0] * i + [value] + [0] * (len(listed) - i - 1) for i, value in enumerate(listed)]

    def _covariance(self, dim: int) -> Real:
        matrix = self.matrix()
        return (matrix + matrix.T) / 2

    def check(self, dim: int) -> None:
        self.check_size(dim)
        check_positive(self, ", so it is no covariance")
