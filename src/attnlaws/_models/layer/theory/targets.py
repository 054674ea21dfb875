"""A typical target layer, split into the orthonormal directions that its logits tell apart."""

from functools import lru_cache

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.modes import strong_modes
from attnlaws._models.attention.typical import THEORY_STREAM
from attnlaws._models.layer.problem import LayerProblem, one_head
from attnlaws._models.layer.symmetric import whitening
from attnlaws._models.layer.targets import TargetHead

# Targets of extensive rank look the same in every larger dimension.
_LARGEST_SOLVED, _LARGEST_SPECTRUM = 160, 3200
# d times the concentration of the thinnest extensive Wishart target, and a limit at any d.
_SPREAD_OUT, _CONCENTRATED = 14, 0.2


def _typical(target: TargetHead, dim: int, size: int, rng: np.random.Generator) -> Real:
    """Return a given matrix as it is, and a random one with its typical spectrum in a drawn basis."""
    if not target.random:
        return target.scale * target.draw(dim, rng)
    spectrum = target.typical_spectrum(min(dim, _LARGEST_SPECTRUM))
    if size < dim:
        bins = np.repeat(spectrum, size).reshape(size, -1).mean(axis=1)
        spectrum = bins * np.sqrt(np.mean(spectrum**2) / np.mean(bins**2))
    basis = np.linalg.qr(rng.standard_normal((size, size)))[0]
    return np.asarray(target.scale * (basis * spectrum) @ basis.T)


class TargetLayer:
    """The first directions span the targets without their strong modes, and the others those."""

    def __init__(self, targets: tuple[TargetHead, ...], dim: int, counts: tuple[int, ...]) -> None:
        alike = not any(counts) and all(target.is_extensive() for target in targets)
        self.dim = size = min(dim, _LARGEST_SOLVED) if alike else dim
        rng = np.random.default_rng([*THEORY_STREAM, 2])
        self.matrices = np.array([_typical(target, dim, size, rng) for target in targets])
        pairs = zip(self.matrices, counts, strict=True)
        tops = [np.linalg.eigh(matrix)[1][:, : -count - 1 : -1] for matrix, count in pairs if count]
        #: The strong modes u of all targets, and the rows that make their √d·uuᵀ orthonormal.
        self.vectors = np.hstack([np.zeros((size, 0)), *tops])
        self.of_modes = whitening((self.vectors.T @ self.vectors) ** 2)
        rests = self.matrices - self._from_modes(self._on_modes(self.matrices))
        rests = rests.reshape(len(targets), -1)
        rests[np.linalg.norm(rests, axis=1) < 1e-6 * np.linalg.norm(self.matrices, axis=(1, 2))] = 0
        self._rests = whitening(rests @ rests.T / size) @ rests
        #: How many directions have Gaussian logits.
        self.gaussian = len(self._rests)
        #: Each target's inner product with each direction.
        self.along = self.project(self.matrices)

    def _on_modes(self, matrices: Real) -> Real:
        raw = np.sum(self.vectors * (matrices @ self.vectors), axis=-2)
        return np.asarray(raw @ self.of_modes.T / self.dim**0.5)

    def _from_modes(self, along: Real) -> Real:
        weights = along @ self.of_modes * self.dim**0.5
        return np.asarray((self.vectors * weights[:, None]) @ self.vectors.T)

    def project(self, matrices: Real) -> Real:
        """Return each matrix's inner product with each direction."""
        on_rests = matrices.reshape(len(matrices), -1) @ self._rests.T / self.dim
        return np.hstack([on_rests, self._on_modes(matrices)])

    def compose(self, along: Real) -> Real:
        """Return a sum of the directions for each row."""
        total = (along[:, : self.gaussian] @ self._rests).reshape(-1, self.dim, self.dim)
        return total + self._from_modes(along[:, self.gaussian :]) if self.vectors.size else total


_target_layer = lru_cache(maxsize=2)(TargetLayer)


def _strong_count(problem: LayerProblem, index: int) -> int:
    """A given matrix that is spread out like a Wishart target is treated as one: it has none."""
    target, dim = problem.targets[index], problem.dim
    if not target.random and target.concentration(dim) < min(_SPREAD_OUT / dim, _CONCENTRATED):
        return 0
    return strong_modes(one_head(problem, index)).count


def target_layer(problem: LayerProblem) -> TargetLayer:
    """Return a problem's targets, with the strong modes that attention chooses for each."""
    counts = tuple(_strong_count(problem, index) for index in range(len(problem.targets)))
    return _target_layer(problem.targets, problem.dim, counts)
