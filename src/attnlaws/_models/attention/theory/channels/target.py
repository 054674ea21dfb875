"""The whitened target, split into a few orthonormal directions that its logits tell apart."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.heads import Head
from attnlaws._models.attention.inputs.base import Inputs
from attnlaws._models.attention.modes import Choice, StrongModes, strong_modes
from attnlaws._models.attention.problem import AttentionProblem, head_of
from attnlaws._models.attention.targets.base import Target
from attnlaws._models.attention.theory.pair_nodes import Pairs
from attnlaws._models.attention.typical import Typical, typical

# From this size on, float32 saves more time than its rounding costs.
_SINGLE_FROM = 200


class Logits(NamedTuple):
    """A matrix as its logits know it."""

    along: Real  # its inner product with each direction
    noise: Real  # ⟨N, N⟩ in each channel, for the part N that is orthogonal to them all


def channel_parts(matrices: Real) -> tuple[Real, Real]:
    """Return the symmetric and the antisymmetric part."""
    return (matrices + matrices.mT) / 2, (matrices - matrices.mT) / 2


class SplitTarget:
    """The directions are what the strong modes leave of each channel, and then their own E_j."""

    #: The variances that S̃ is whitened by on the keys' side, if they are not those of C.
    key_variances: Real | None = None

    def __init__(self, head: Head, target: Target, inputs: Inputs, dim: int, count: int) -> None:
        self.dim = dim
        self.typical = self._whitened(head, target, inputs)
        self.dtype = np.float32 if dim >= _SINGLE_FROM else np.float64
        self._left, self._right = (side[:, :count] for side in self.typical.modes[1:])
        self.pairs = Pairs.of(self._left, self._right)
        self.channels = np.append([0, 1], self.pairs.channels)
        strong = self._on_pairs(self.typical.matrix)
        rests = np.array(channel_parts(self.typical.matrix - self._from_pairs(strong)))
        sizes = np.sqrt(np.einsum("cij,cij->c", rests, rests) / dim)
        sizes[sizes < 1e-6 * np.hypot(np.linalg.norm(sizes), np.linalg.norm(strong))] = 0
        self._rests = (rests / np.where(sizes, sizes, np.inf)[:, None, None]).astype(self.dtype)
        self._left, self._right = self._left.astype(self.dtype), self._right.astype(self.dtype)
        #: The target's own inner product with each direction.
        self.along = np.append(sizes, strong)
        self.power = float(self.along @ self.along)

    def _whitened(self, head: Head, target: Target, inputs: Inputs) -> Typical:
        return typical(head, target, inputs, self.dim)

    def _on_pairs(self, matrices: Real) -> Real:
        straight = np.sum(self._left * (matrices @ self._right), axis=-2)
        turned = np.sum(self._right * (matrices @ self._left), axis=-2)
        weights, signs = self.pairs.weights.T, 1 - 2 * self.pairs.channels
        return np.asarray((straight @ weights + signs * (turned @ weights)) / (2 * self.dim**0.5))

    def _from_pairs(self, along: Real) -> Real:
        weights, signs = self.pairs.weights * self.dim**0.5 / 2, 1 - 2 * self.pairs.channels
        straight, turned = (
            x.astype(self._left.dtype) for x in (along @ weights, along * signs @ weights)
        )
        sides = np.hstack([self._left * straight, self._right * turned])
        return np.asarray(sides @ np.hstack([self._right, self._left]).T)

    def project(self, matrix: Real) -> Real:
        """Return a matrix's inner product with each direction."""
        rests = self._rests.reshape(2, -1) @ matrix.ravel() / self.dim
        return np.append(rests, self._on_pairs(matrix)).astype(float)

    def matrix(self, along: Real) -> Real:
        """Return a sum of the directions."""
        total = np.tensordot(along[:2].astype(self.dtype), self._rests, 1)
        return total + self._from_pairs(along[2:]) if along.size > 2 else total

    def by_channel(self, values: Real) -> Real:
        """Sum a value of each direction over each channel."""
        return np.bincount(self.channels, values, 2).astype(float)

    def logits(self, matrices: Real) -> Logits:
        """Return the mean over some whitened matrices."""
        along, scale = self.project(matrices.mean(axis=0)), len(matrices) * self.dim
        # Taking the directions out first keeps the precision where little is left.
        left = matrices - self.matrix(along)
        whole, mirrored = (float(np.einsum("nij,nij->", left, x)) for x in (left, left.mT))
        return Logits(along, np.maximum([whole + mirrored, whole - mirrored], 0) / (2 * scale))

    def distance(self, logits: Logits) -> float:
        """Return the matrix error."""
        return float(np.sum((logits.along - self.along) ** 2) + logits.noise.sum())

    def moments(self, logits: Logits, matrices: Real) -> tuple[float, float, float]:
        """Return the matrix error, the overlap and the second moment of matrices with these logits."""
        power = float(logits.along @ logits.along + logits.noise.sum())
        return self.distance(logits), float(logits.along @ self.along), power

    def noise(self, rng: np.random.Generator) -> Real:
        """Return a Gaussian Z of each channel, with ⟨Z, Z⟩ = 1 and no part along any direction."""
        drawn = rng.standard_normal((self.dim, self.dim), dtype=self.dtype)
        parts = np.array(channel_parts(drawn - self.matrix(self.project(drawn))))
        sizes = np.sqrt(np.einsum("cij,cij->c", parts, parts) / self.dim)
        return np.asarray(parts / np.where(sizes > 1e-6, sizes, np.inf)[:, None, None])

    def mode_directions(self) -> Real:
        """Return each strong mode s_i u_i v_iᵀ as a sum of the directions."""
        cross, count = self._left.T @ self._right, self._left.shape[1]
        weights, signs = self.pairs.weights.T, 1 - 2 * self.pairs.channels
        inner = (weights + signs * (cross * cross.T @ weights)) / (2 * self.dim**0.5)
        return np.hstack([np.zeros((count, 2)), self.typical.modes.values[:count, None] * inner])

    def groups(self, modes: StrongModes) -> Real:
        """Return the parts of the target with scales of their own: groups of modes, and the rest."""
        strong = modes.members() @ self.mode_directions()
        return np.vstack([strong, self.along - strong.sum(axis=0)])


_split = lru_cache(maxsize=2)(SplitTarget)


def split_target(problem: AttentionProblem, choice: Choice, dim: int) -> SplitTarget:
    """Return a problem's target at some size, which must be its own if it has strong modes."""
    count = strong_modes(problem, choice).count
    return _split(head_of(problem), problem.target, problem.inputs, dim, count)
