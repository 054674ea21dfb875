"""Each student's matrix problem: minimise Σ_c ½Σ̂_c‖S̃_c‖² − Tr GᵀS̃, plus twice its penalty over d.

Matrices are whitened, in the eigenbasis of C, and stacked along a first axis.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.theory.channels.target import channel_parts


@dataclass(frozen=True, eq=False)
class Minimiser(ABC):
    """By default its state is S̃ itself, and one step finds the minimum."""

    #: The eigenvalues of C.
    variances: Real
    width: int
    #: The factor of the student's norm of S.
    strength: float
    #: How much the change of S̃ in a step counts against convergence.
    heeded: ClassVar[float] = 1.0

    def start(self, field: Real, precisions: Real) -> Real:
        """Return a first state."""
        return np.zeros_like(field)

    @abstractmethod
    def step(self, state: Real, field: Real, precisions: Real) -> Real:
        """Return a better state, given G and each channel's Σ̂."""

    def matrices(self, state: Real, rows: slice = slice(None)) -> Real:
        """Return some rows of S̃."""
        return state[:, rows]

    def unwhitened(self, state: Real) -> Real:
        """Return S."""
        return self.matrices(state) / np.sqrt(np.outer(self.variances, self.variances))

    @abstractmethod
    def spectra(self, state: Real, field: Real, precisions: Real) -> Real:
        """Return the d values of the spectrum of each S, largest first, with exact zeros."""

    @abstractmethod
    def norm(self, spectra: Real) -> float:
        """Return the mean of the student's norm of S, over d."""


class Ridge(Minimiser):
    """The penalty on ‖S‖² leaves a division."""

    def step(self, state: Real, field: Real, precisions: Real) -> Real:
        ridge = 4 * self.strength / np.outer(self.variances, self.variances)
        parts = zip(channel_parts(field), precisions, strict=True)
        return np.add(*(part / (own + ridge) for part, own in parts)).astype(field.dtype)

    def spectra(self, state: Real, field: Real, precisions: Real) -> Real:
        return np.linalg.svd(self.unwhitened(state), compute_uv=False)

    def norm(self, spectra: Real) -> float:
        return float(np.mean(spectra**2))


class SymmetricRidge(Ridge):
    """Its spectrum is that of its eigenvalues."""

    def spectra(self, state: Real, field: Real, precisions: Real) -> Real:
        return np.linalg.eigvalsh(self.unwhitened(state))[:, ::-1]


class Cut(Minimiser):
    """The penalty on the factors cuts the spectrum off, at `width` values at the most."""

    def norm(self, spectra: Real) -> float:
        return float(np.mean(spectra))


class PositiveCut(Cut):
    """For a tied head, S̃ = (G − 2λ̃C⁻¹)₊/Σ̂."""

    def _factors(self, field: Real, precisions: Real) -> Real:
        values, vectors = np.linalg.eigh(field - np.diag(2 * self.strength / self.variances))
        used = min(self.width, max(int((values > 0).sum(axis=1).max()), 1))
        lengths = np.sqrt(np.maximum(values[:, None, -used:], 0) / precisions[0])
        return np.asarray(vectors[..., -used:] * lengths)

    def step(self, state: Real, field: Real, precisions: Real) -> Real:
        factors = self._factors(field, precisions).astype(field.dtype)
        return factors @ factors.mT

    def spectra(self, state: Real, field: Real, precisions: Real) -> Real:
        factors = self._factors(field, precisions) / np.sqrt(self.variances)[:, None]
        values = np.linalg.svd(factors, compute_uv=False) ** 2
        return padded(np.where(values > 1e-14 * values[:, :1], values, 0), len(self.variances))


class SingularCut(Cut):
    """For an untied head on isotropic tokens: a proximal step, with the larger Σ̂ for both channels."""

    def _moved(self, state: Real, field: Real, precisions: Real) -> tuple[Real, float]:
        top, (first, second) = float(precisions.max()), precisions.tolist()
        moved = field + (top - (first + second) / 2) * state + (second - first) / 2 * state.mT
        return moved / top, 2 * self.strength / top

    def step(self, state: Real, field: Real, precisions: Real) -> Real:
        moved, threshold = self._moved(state, field, precisions)
        squares, right = np.linalg.eigh(moved.mT @ moved)
        squares, right = squares[:, None, -self.width :], right[..., -self.width :]
        kept = 1 - threshold / np.maximum(np.sqrt(np.abs(squares)), threshold)
        return np.asarray((moved @ right * kept) @ right.mT)

    def spectra(self, state: Real, field: Real, precisions: Real) -> Real:
        moved, threshold = self._moved(state, field, precisions)
        values = np.linalg.svd(moved, compute_uv=False)[:, : self.width] - threshold
        return padded(np.maximum(values, 0), len(self.variances))


def padded(spectra: Real, dim: int) -> Real:
    """Return spectra with zeros added, up to d values."""
    return np.pad(spectra.astype(float), ((0, 0), (0, dim - spectra.shape[1])))
