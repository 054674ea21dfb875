"""Tokens drawn uniformly from the user's own table of vectors."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.inputs.base import Correlated
from attnlaws._models.file_settings import FromFile, version
from attnlaws._readers.vectors import read_vectors

_ROWS_PER_DIM, _COMPARED = 10, 1500
#: The variance of ‖x‖²/E‖x‖², beyond that of Gaussian tokens, from which the theory is marked.
_UNEVEN = 0.05


@lru_cache(maxsize=2)
def _read(path: Path, _version: object) -> tuple[Real, str]:
    """Return a file's rows less their mean, and a hash of its values."""
    rows = read_vectors(path)
    if (rows == rows[0]).all():
        raise ValueError(f"{path} needs at least two different token vectors")
    content = hashlib.sha256(rows.data).hexdigest()[:20]
    return rows - rows.mean(axis=0, dtype=float).astype(np.float32), content


def _clusters(rows: Real, covariance: Real) -> float:
    """Return one over the chance that two tokens are parallel, from their cosine's fourth power."""
    variances, axes = np.linalg.eigh(covariance)
    used = variances > 1e-6 * variances[-1]
    some = rows[np.random.default_rng(0).permutation(len(rows))[:_COMPARED]]
    white = some @ (axes[:, used] / np.sqrt(variances[used]))
    white /= np.linalg.norm(white, axis=1, keepdims=True) + 1e-300
    fourth = np.square(np.square(white @ white.T))
    on_a_sphere = 3 / (white.shape[1] * (white.shape[1] + 2))
    excess = (fourth.sum() - fourth.trace()) / (len(some) * (len(some) - 1)) - on_a_sphere
    return float(1 / max(excess, 1e-12))


class TokenTable(Correlated, FromFile):
    """The rows of a file, less their mean. `shape` is read from it."""

    kind: Literal["table"]
    path: str
    shape: tuple[int, int]

    @classmethod
    def identify(cls, path: str, given: dict[str, Any]) -> dict[str, Any]:
        rows, content = _read(*version(path))
        return {"shape": rows.shape, "content": content}

    def _rows(self) -> Real:
        rows, content = _read(*version(self.path))
        self.check_unchanged(content)
        return rows

    def _covariance(self, dim: int) -> Real:
        rows = self._rows().astype(float)
        return np.asarray(rows.T @ rows / len(rows))

    def draw(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Real:
        return np.asarray(self._rows()[(rng.random(shape[:2]) * self.shape[0]).astype(int)])

    def check(self, dim: int) -> None:
        super().check(dim)
        if (size := self.shape[1]) != dim:
            raise ValueError(f"{self.path} has vectors of {size} values, but dim is {dim}")

    def caveats(self, dim: int, self_logit: bool) -> list[str]:
        rows, covariance, reasons = self._rows(), self.covariance(dim), []
        if (distinct := np.unique(rows @ np.cos(np.arange(dim))).size) < _ROWS_PER_DIM * dim:
            reasons.append(
                f"{distinct:,} different tokens are too few to pass as Gaussian, "
                f"which needs about {_ROWS_PER_DIM}d"
            )
        elif (clusters := _clusters(rows, covariance)) < _ROWS_PER_DIM * dim:
            reasons.append(
                f"the tokens lie as close together as {clusters:,.0f} different ones would, too few "
                f"to pass as Gaussian, which needs about {_ROWS_PER_DIM}d"
            )
        spread = np.vecdot(rows, rows).var(dtype=float) - 2 * np.sum(covariance**2)
        if spread > _UNEVEN * self.power(dim) ** 2:
            reasons.append("the tokens' lengths vary far more than Gaussian ones do")
        if self_logit:
            reasons.append(
                "a self logit depends on more of a table than its covariance, which can move the "
                "errors by 10% or more; mask: strict has none"
            )
        return reasons
