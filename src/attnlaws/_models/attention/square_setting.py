"""A setting that is a d × d matrix, given by its values or by the path of a file."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import model_validator

from attnlaws._core.arrays import Real
from attnlaws._core.matrices import MOST_ROWS, ROUNDING, Square
from attnlaws._models.file_settings import FromFile, version
from attnlaws._readers.vectors import read_vectors


@lru_cache(maxsize=4)
def _read(path: Path, _version: object) -> tuple[Real, str]:
    matrix = read_vectors(path, np.float64)
    if (rows := len(matrix)) != matrix.shape[1]:
        raise ValueError(f"{path} must be square, but has {rows} rows of {matrix.shape[1]} values")
    if rows > MOST_ROWS:
        raise ValueError(f"{path} has {rows:,} rows; the limit is {MOST_ROWS:,}")
    return matrix, hashlib.sha256(matrix.data).hexdigest()[:20]


class SquareSetting(FromFile):
    """`rows` is read from the file."""

    values: Square | None = None
    rows: int | None = None
    #: The field of the problem that holds it.
    field: ClassVar[str]

    @classmethod
    def identify(cls, path: str, given: dict[str, Any]) -> dict[str, Any]:
        matrix, content = _read(*version(path))
        if not matrix.any():
            raise ValueError(f"{path} needs a value that is not zero")
        return {"rows": len(matrix), "content": content}

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.values is None) == (self.path is None):
            raise ValueError("needs either values or the path of a file")
        if self.values is not None and not any(map(any, self.values)):
            raise ValueError("values needs a value that is not zero")
        return self

    @property
    def label(self) -> str:
        """What messages call it."""
        return self.path or f"{self.field}.values"

    @property
    def is_at_hand(self) -> bool:
        """Whether the matrix can be had. A stored result opens without its file."""
        file = self.path and version(self.path)
        return not file or (file[0].is_file() and _read(*file)[1] == self.content)

    def matrix(self) -> Real:
        """Return a copy of the matrix."""
        if self.path is None:
            return np.array(self.values)
        matrix, content = _read(*version(self.path))
        self.check_unchanged(content)
        return matrix.copy()

    def check_size(self, dim: int) -> None:
        """Raise ValueError unless the matrix is dim × dim."""
        if (size := self.rows or len(self.values or ())) != dim:
            raise ValueError(f"{self.label} is {size} × {size}, but dim is {dim}")


@lru_cache(maxsize=4)
def check_positive(setting: SquareSetting, advice: str) -> None:
    """Raise ValueError unless a matrix is symmetric and positive semidefinite, up to rounding."""
    if not setting.is_at_hand:
        return
    matrix = setting.matrix()
    if np.abs(matrix - matrix.T).max() > 10 * ROUNDING * np.abs(matrix).max():
        raise ValueError(f"{setting.label} is not symmetric{advice}")
    values = np.linalg.eigvalsh(matrix)
    if values[0] < -ROUNDING * values[-1]:
        raise ValueError(f"{setting.label} has the negative eigenvalue {values[0]:.3g}{advice}")
