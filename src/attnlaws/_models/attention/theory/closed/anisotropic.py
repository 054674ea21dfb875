"""The matrix side for tokens with a covariance C, for a tied and factorized head.

With S̃ = C^½ S C^½ the tokens are isotropic, and the penalty is on Tr C⁻¹S̃. The minimiser is then
S̃ = η(S̃₀ − εC⁻¹ + δZ)₊. All order parameters are those of S̃.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.matrices import ROUNDING
from attnlaws._models.attention.heads import Head
from attnlaws._models.attention.inputs.base import Inputs
from attnlaws._models.attention.modes import Choice, StrongModes
from attnlaws._models.attention.problem import AttentionProblem, head_of
from attnlaws._models.attention.results import Spectrum
from attnlaws._models.attention.targets.base import Target
from attnlaws._models.attention.theory.closed.matrix import Estimate, Logits, MatrixSide
from attnlaws._models.attention.theory.closed.students import theory_of
from attnlaws._models.attention.theory.closed.students.base import Denoiser, Learned
from attnlaws._models.attention.theory.drawn_spectra import binned
from attnlaws._models.attention.typical import THEORY_STREAM, typical
from attnlaws._rmt.atoms import Atoms
from attnlaws._rmt.deformed import Deformed

_DRAWN_MODES = 4000


class _Whitened:
    """A typical S̃₀, in the eigenbasis of C."""

    def __init__(self, head: Head, target: Target, inputs: Inputs, dim: int) -> None:
        self.target, modes, variances = typical(head, target, inputs, dim)
        self.spectrum, self.variances = (
            modes.values,
            np.maximum(variances, ROUNDING * variances.max()),
        )
        self.shifted = lru_cache(maxsize=4)(self._shifted)

    def field(self, shrinkage: float) -> Real:
        return self.target - np.diag(shrinkage / self.variances)

    def _shifted(self, shrinkage: float) -> tuple[Atoms, Real, Real]:
        """Return the law of S̃₀ − εC⁻¹, its eigenvalues, and vᵀC⁻¹v for each eigenvector."""
        values, vectors = np.linalg.eigh(self.field(shrinkage))
        law = Atoms(np.zeros(0), np.zeros(0), 0.0).joined(values, 1 / values.size)
        return law, values, 1 / self.variances @ vectors**2


_whitened = lru_cache(maxsize=2)(_Whitened)


@dataclass(frozen=True)
class Anisotropic(MatrixSide):
    """It has no strong modes, and no closed form for the spectrum of S itself."""

    _basis: _Whitened

    def learn(self, denoiser: Denoiser) -> Learned:
        return self.estimate(denoiser, np.zeros(0)).learned

    def estimate(self, denoiser: Denoiser, group_ratios: Real) -> Estimate:
        law, values, costs = self._basis.shifted(denoiser.shrinkage)
        noisy, plain = Deformed(law, denoiser.noise), denoiser._replace(shrinkage=0.0)
        cut, gain, power = (
            theory_of(self.student).cut(noisy, plain),
            denoiser.gain,
            self.law.second_moment,
        )
        rank, _, second, hilbert = noisy.tail(cut, 0.0)
        kept = noisy.ramp_on(values, cut, 0.0) / values.size
        trace = float(kept @ costs)
        overlap = float(kept @ values) + denoiser.shrinkage * trace
        orthogonal = gain**2 * max(second - overlap**2 / power, 0)
        learned = Learned(gain * overlap, orthogonal, 2 * gain * hilbert, gain * trace, rank)
        logits = Logits(group_ratios, learned.overlap / power, orthogonal)
        return Estimate(learned, logits, learned, noisy, group_ratios, plain)

    def drawn_spectrum(self, denoiser: Denoiser) -> Spectrum:
        """Return the mean spectrum of S over some draws of Z."""
        dim, rng = self.student.dim, np.random.default_rng(THEORY_STREAM)
        field, spectra = (
            self._basis.field(denoiser.shrinkage),
            np.zeros((-(-_DRAWN_MODES // dim), dim)),
        )
        for spectrum in spectra:
            z = rng.standard_normal((dim, dim))
            values, vectors = np.linalg.eigh(field + (z + z.T) * denoiser.noise / (2 * dim) ** 0.5)
            first = dim - min(int(np.sum(values > 0)), self.student.width)
            factor = vectors[:, first:] * np.sqrt(denoiser.gain * values[first:])
            factor /= self._basis.variances[:, None] ** 0.5
            spectrum[: dim - first] = np.linalg.eigvalsh(factor.T @ factor)[::-1]
        return Spectrum(eigenvalues=spectra.mean(axis=0), bulk=binned(spectra))


def matrix_side(problem: AttentionProblem, choice: Choice = 0) -> MatrixSide:
    """Return the matrix side for a problem's inputs."""
    if problem.inputs.is_isotropic():
        return MatrixSide.of(problem, choice)
    basis = _whitened(head_of(problem), problem.target, problem.inputs, problem.dim)
    shares = basis.spectrum**2 / np.sum(basis.spectrum**2)
    modes = StrongModes(np.zeros(0), np.zeros(0, np.intp), float(shares @ shares))
    law = Atoms.of(basis.spectrum)
    return Anisotropic(law, problem.student, modes, None, head_of(problem), basis)
