"""The loss of one sample as d → ∞, ℓ = Σ_k ‖A_k − Σ_h c_kh Â_h‖², in the logits of all heads.

Each head's symmetric logits are written in k isotropic coordinates, as for one head. Attention has
the shape (column, row, heads, samples).
"""

from functools import cache

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.masks import AttentionMask
from attnlaws._models.attention.outputs.base import softmax
from attnlaws._models.attention.outputs.coupled import conjugate_gradients
from attnlaws._models.attention.outputs.proximal import Loss, square_logits


class Logits:
    """The directions of a tied head's logits that its softmax can see through a mask."""

    def __init__(self, mask: AttentionMask, tokens: int) -> None:
        seeing = mask.visible(tokens).any(axis=1)
        self._seeing, self.tokens = seeing, tokens
        self._visible = mask.visible(tokens)[seeing].T
        a, b = np.triu_indices(tokens)
        units = np.zeros((tokens, tokens, a.size))
        units[a, b, range(a.size)] = units[b, a, range(a.size)] = np.where(a == b, 2**0.5, 1)
        left, sizes, _ = np.linalg.svd(self._centred(units), full_matrices=False)
        kept = sizes > 1e-9
        #: Maps the coordinates to the visible logits, less each row's mean.
        self.embed, self._sizes = left[:, kept] * sizes[kept], sizes[kept]
        self.coordinates = int(kept.sum())
        hidden = not self._visible.all()
        self._bias = np.where(self._visible, 0, -np.inf)[..., None, None] if hidden else None

    def _centred(self, logits: Real) -> Real:
        visible = self._visible[..., None]
        seen = np.where(visible, logits[:, self._seeing], 0)
        centred = np.where(visible, seen - seen.sum(axis=0) / visible.sum(axis=0), 0)
        return centred.reshape(visible.size, -1)

    def of_modes(self, components: Real) -> Real:
        """Return the coordinates of y yᵀ − I, for components y with the shape (modes, T, samples)."""
        each = square_logits(components, components, 1.0)
        return np.array([(self.embed / self._sizes**2).T @ self._centred(x) for x in each])

    def square(self, u: Real) -> Real:
        """Return the logits at coordinates with the shape (k, heads, samples)."""
        flat = self.embed.astype(u.dtype) @ u.reshape(len(u), -1)
        return np.asarray(flat.reshape(*self._visible.shape, *u.shape[1:]))

    def pulled(self, square: Real) -> Real:
        """Return the adjoint of `square`."""
        flat = self.embed.T.astype(square.dtype) @ square.reshape(len(self.embed), -1)
        return np.asarray(flat.reshape(-1, *square.shape[2:]))

    def attention(self, u: Real) -> Real:
        logits = self.square(u)
        if self._bias is not None:
            logits += self._bias
        return softmax(logits)


logits_of = cache(Logits)


def _centred(p: Real, x: Real) -> Real:
    """Take each row's mean under the weights p from x, in place."""
    x -= np.einsum("l...,l...->...", p, x)
    return x


def losses(attention: Real, labels: Real, mixing: Real) -> Real:
    """Return ℓ of each sample. The labels and c have the root of the values' correlation in them."""
    miss = (mixing @ attention - labels).reshape(-1, labels.shape[-1])
    return np.asarray(np.einsum("in,in->n", miss, miss))


class SampleLoss(Loss):
    """ℓ for one c. Its coordinates are those of the heads, turned onto some `axes` and then flattened.

    On the axes of Σ, the proximal map has one variance for each coordinate.
    """

    last_step = 0.05

    def __init__(self, logits: Logits, mixing: Real, axes: Real) -> None:
        self._logits, self._mixing, self._axes = logits, mixing, axes
        self.coordinates, self.normals = logits.coordinates * len(axes), logits.tokens

    def turned(self, u: Real) -> Real:
        """Return the coordinates of the heads' own, (k, heads, samples)."""
        return np.asarray((self._axes.T.astype(u.dtype) @ u).reshape(self.coordinates, -1))

    def by_head(self, u: Real) -> Real:
        """Undo `turned`."""
        return np.asarray(self._axes.astype(u.dtype) @ u.reshape(-1, len(self._axes), u.shape[1]))

    def mode_logits(self, left: Real, right: Real, traces: Real | float) -> Real:
        return self._logits.of_modes(left)

    def attention(self, u: Real) -> Real:
        return self._logits.attention(self.by_head(u))

    def value(self, attention: Real, labels: Real) -> Real:
        return losses(attention, labels, self._mixing)

    def _pulls(self, p: Real, labels: Real) -> Real:
        return _centred(p, 2 * self._mixing.T @ (self._mixing @ p - labels))

    def gradient(self, attention: Real, labels: Real) -> Real:
        return self.turned(self._logits.pulled(attention * self._pulls(attention, labels)))

    def step_length(self, step: Real) -> Real:
        return np.asarray(np.abs(step).max(axis=0))

    def newton(self, p: Real, labels: Real, pull: Real, precision: Real | float) -> Real:
        pulls, coupling = self._pulls(p, labels), 2 * self._mixing.T @ self._mixing
        usual = np.diag(self._axes.T @ coupling @ self._axes) / self._logits.tokens**2
        diagonal = precision + np.tile(usual, self._logits.coordinates)[:, None]
        force = pull - self.turned(self._logits.pulled(p * pulls))
        # The force decides where the steps end. Their direction is rough, so float32 does for it.
        parts = (p, pulls, coupling, precision, diagonal, force)
        return self._solve(*(np.asarray(x, np.float32) for x in parts)).astype(float)

    def _solve(
        self, p: Real, pulls: Real, coupling: Real, precision: Real, diagonal: Real, force: Real
    ) -> Real:
        def times(direction: Real) -> Real:
            moved = _centred(p, self._logits.square(self.by_head(direction)))
            bent = coupling @ (p * moved)
            moved *= pulls
            bent += moved
            np.multiply(_centred(p, bent), p, out=bent)
            return self.turned(self._logits.pulled(bent)) + precision * direction

        return conjugate_gradients(times, lambda x: x / diagonal, force)
