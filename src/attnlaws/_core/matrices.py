"""Matrices that users give in their settings."""

from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from attnlaws._core.settings import Number

#: Parts of a matrix this much smaller than the whole are taken for float32's rounding.
ROUNDING = 1e-6
MOST_ROWS = 2000


def _rows(value: Any) -> Any:
    if hasattr(value, "__len__") and len(value) > MOST_ROWS:
        raise ValueError(f"has {len(value):,} rows; the limit is {MOST_ROWS:,}")
    return value.tolist() if hasattr(value, "tolist") else value


def _square(rows: tuple[tuple[float, ...], ...]) -> tuple[tuple[float, ...], ...]:
    if lengths := {len(row) for row in rows} - {len(rows)}:
        raise ValueError(
            f"must be square, but has {len(rows)} rows and one of {min(lengths)} values"
        )
    return rows


Square = Annotated[tuple[tuple[Number, ...], ...], BeforeValidator(_rows), AfterValidator(_square)]


@lru_cache(maxsize=4)
def check_positive(rows: Square, name: str, advice: str = "") -> None:
    """Raise ValueError unless a matrix is symmetric and positive semidefinite, up to rounding."""
    matrix = np.array(rows)
    if np.abs(matrix - matrix.T).max() > 10 * ROUNDING * np.abs(matrix).max():
        raise ValueError(f"{name} is not symmetric{advice}")
    values = np.linalg.eigvalsh(matrix)
    if values[0] < -ROUNDING * values[-1]:
        raise ValueError(f"{name} has the negative eigenvalue {values[0]:.3g}{advice}")
