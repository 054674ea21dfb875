"""The matrix problem of an untied head on any tokens, by turns in its two factors: S̃ = UVᵀ."""

from dataclasses import dataclass

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.theory.channels.minimisers import Cut, padded

# A column that has died is kept at this share of the noise's size, so that it can grow again.
_ALIVE = 1e-3
# Turns that overshoot speed up the modes near the cut, and a last plain one settles the others.
_STRIDES = (1.0, 1.7, 1.7, 1.0)


@dataclass(frozen=True, eq=False)
class Alternating(Cut):
    """The state has the shape (2, draws, d, p). A step costs O(d²p)."""

    # Most of a late step turns modes near the cut into each other, to no effect.
    heeded = 0.1
    #: Those of the second factor, if it is whitened by another covariance.
    key_variances: Real | None = None

    @property
    def _sides(self) -> Real:
        """The variances of each factor's rows, in a shape that fits the state."""
        keys = self.variances if self.key_variances is None else self.key_variances
        return np.array([self.variances, keys])[:, None, :, None]

    def start(self, field: Real, precisions: Real) -> Real:
        """Return the factors of the field's leading part."""
        roots = np.sqrt(self.variances / self.variances.max()).astype(field.dtype)[:, None] ** 0.5
        right = roots * np.random.default_rng(0).standard_normal(
            (len(roots), self.width), dtype=field.dtype
        )
        left = np.linalg.qr(roots * (field @ right)).Q
        right = field.mT @ left / float(precisions.max())
        size = float(np.mean(np.sum(right**2, axis=1))) ** 0.25
        return np.array([left * size, right / size])

    def matrices(self, state: Real, rows: slice = slice(None)) -> Real:
        return np.asarray(state[0][:, rows] @ state[1].mT)

    def _best(self, side: int, own: Real, other: Real, field: Real, precisions: Real) -> Real:
        """Solve Σ̂·U·VᵀV + 2λ̃C⁻¹U = GV with the larger Σ̂. The last S̃ makes up for the difference."""
        top, (first, second), gram = float(precisions.max()), precisions.tolist(), other.mT @ other
        pull = field @ other
        if first != second:
            pull += own @ ((top - (first + second) / 2) * gram)
            pull += other @ ((second - first) / 2 * (own.mT @ other))
        values, axes = np.linalg.eigh(gram)
        costs = (2 * self.strength / self._sides[side]).astype(own.dtype)
        rounding = np.finfo(own.dtype).eps * values[:, -1:]
        return np.asarray(
            (pull @ axes / (top * np.maximum(values, rounding)[:, None] + costs)) @ axes.mT
        )

    def step(self, state: Real, field: Real, precisions: Real) -> Real:
        left, right = state
        for stride in _STRIDES:
            left = left + stride * (self._best(0, left, right, field, precisions) - left)
            right = right + stride * (self._best(1, right, left, field.mT, precisions) - right)
        noise = (field[0] - field[len(field) // 2]) / 2
        size = float(np.linalg.norm(noise) / precisions.max()) / len(self.variances) ** 0.5
        return self._balanced(np.array([left, right]), _ALIVE * size)

    def _balanced(self, state: Real, least: float) -> Real:
        """Take a Newton step towards factors of equal penalty, which leaves S̃ as it is."""
        plain = state / np.sqrt(self._sides)
        first, second = plain.mT @ plain
        values, axes = np.linalg.eigh(first + second)
        values = np.abs(values) + 1e-12 * values[:, -1:]
        move = axes.mT @ (second - first) @ axes / (values[:, None] + values[..., None])
        move += np.eye(self.width)
        turned = state @ np.array([axes @ move, axes @ np.linalg.inv(move)], state.dtype)
        sizes = np.sqrt(np.sum(turned**2, axis=2).prod(axis=0))[:, None]
        turned *= np.sqrt(np.clip(least / (sizes + 1e-30), 1, 1e6))
        return np.asarray(turned @ axes.mT.astype(state.dtype))

    def spectra(self, state: Real, field: Real, precisions: Real) -> Real:
        """Each mode of S takes one more step by itself. That tells the dying from the small."""
        roots = np.sqrt(self._sides)
        bases, cores = np.linalg.qr(state / roots)
        turn, values, back = np.linalg.svd(cores[0] @ cores[1].mT)
        left, right = roots[0] * (bases[0] @ turn), roots[1] * (bases[1] @ back.mT)
        matrices, (first, second) = self.matrices(state), precisions.tolist()
        force = field - (first + second) / 2 * matrices - (first - second) / 2 * matrices.mT
        excess = np.sum(left * (force @ right), axis=1) - 2 * self.strength
        bends = precisions.max() * np.sum(left**2, axis=1) * np.sum(right**2, axis=1)
        return padded(values * (values + excess / bends > 0), len(self.variances))
