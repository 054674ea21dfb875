"""The squared loss of one sample of a tied, unmasked head, as a function of its logits.

Logits are symmetric T × T matrices h, written in coordinates with h_ab = u_ab off the diagonal
and h_aa = √2 u_aa, in which they are isotropic. Softmax ignores the direction h ∝ 11ᵀ, which
leaves k = (T² + T − 2)/2 coordinates. The inverse temperature is part of the coordinates. In
every array the last axis runs over samples, so that NumPy works on long rows.
"""

from functools import cache

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.outputs.curvature import cholesky, substitute
from attnlaws._models.attention.outputs.proximal import Loss, square_logits


class SoftmaxLoss(Loss):
    """ℓ(u) = Σ_a r_aᵀ K r_a, where r_a is row a of softmax(h(u)) minus the label's.

    K is the identity, or each sample's token Gram matrix for the sequence-to-sequence task.
    `labels` has shape (T, T, samples), and (2T, T, samples) with K stacked below.
    """

    def __init__(self, tokens: int) -> None:
        self.tokens = self.normals = tokens
        rows, columns = np.triu_indices(tokens)
        scale = np.where(rows == columns, 2**0.5, 1.0)
        embed = np.zeros((tokens, tokens, rows.size))
        embed[rows, columns, np.arange(rows.size)] = scale
        embed[columns, rows, np.arange(rows.size)] = scale
        basis = embed @ np.linalg.svd(1 / scale[None])[2][1:].T
        self.coordinates = rows.size - 1
        # Principal axes of the centred rows. At T = 2 the loss is even along each of them.
        centred = (basis - basis.mean(axis=1, keepdims=True)).reshape(-1, self.coordinates)
        if tokens == 2:
            basis = basis @ np.linalg.svd(centred)[2].T
        #: Maps u to h_ab − h_aT for b < T, which is all that softmax sees; shape (T(T−1), k).
        self.contrast = (basis[:, :-1] - basis[:, -1:]).reshape(-1, self.coordinates)
        # Maps the upper triangles of the rows' Hessians to the lower triangle of the Hessian in u.
        self._pairs = b, c = np.triu_indices(tokens - 1)
        j, i = np.triu_indices(self.coordinates)
        by_row = self.contrast.reshape(tokens, tokens - 1, -1)
        both = (
            by_row[:, b][..., i] * by_row[:, c][..., j]
            + by_row[:, c][..., i] * by_row[:, b][..., j]
        )
        self._pull_back = (both / np.where(b == c, 2, 1)[:, None]).reshape(-1, i.size).T.copy()

    def mode_logits(self, left: Real, right: Real, traces: Real | float) -> Real:
        logits = square_logits(left, right, traces)
        contrasts = (logits[:, :, :-1] - logits[:, :, -1:]).reshape(len(left), -1, left.shape[2])
        return np.asarray(np.linalg.pinv(self.contrast) @ contrasts)

    def attention(self, u: Real) -> Real:
        """Return softmax(h(u)), of shape (T, T, samples)."""
        logits = np.zeros((self.tokens, self.tokens, u.shape[1]))
        logits[:, :-1] = (self.contrast @ u).reshape(self.tokens, self.tokens - 1, -1)
        logits -= logits.max(axis=1, keepdims=True)
        np.exp(logits, out=logits)
        logits /= logits.sum(axis=1, keepdims=True)
        return logits

    def _weigh(self, rows: Real, labels: Real) -> Real:
        if labels.shape[0] == self.tokens:
            return rows
        return np.asarray(np.einsum("abn,bcn->acn", rows, labels[self.tokens :]))

    def value(self, attention: Real, labels: Real) -> Real:
        miss = attention - labels[: self.tokens]
        return np.asarray(np.einsum("abn,abn->n", miss, self._weigh(miss, labels)))

    def _row_gradients(self, p: Real, labels: Real) -> Real:
        miss = self._weigh(p - labels[: self.tokens], labels)
        return np.asarray(p * (miss - np.einsum("abn,abn->an", p, miss)[:, None]))

    def _to_coordinates(self, rows: Real) -> Real:
        return np.asarray(2 * self.contrast.T @ rows[:, :-1].reshape(-1, rows.shape[2]))

    def gradient(self, attention: Real, labels: Real) -> Real:
        return self._to_coordinates(self._row_gradients(attention, labels))

    def newton(self, p: Real, labels: Real, pull: Real, precision: Real | float) -> Real:
        slope = self._row_gradients(p, labels)
        factor = self._factor(p, labels, slope, precision)
        return substitute(factor, pull - self._to_coordinates(slope))

    def sensitivity(self, p: Real, labels: Real, variance: float) -> Real:
        """Return the trace of ∂(proximal point)/∂(centre) at minima with attention p."""
        factor = self._factor(p, labels, self._row_gradients(p, labels), 1 / variance)
        units = np.eye(self.coordinates)[:, :, None] * np.ones(p.shape[2])
        return np.sum([substitute(factor, e)[i] for i, e in enumerate(units)], axis=0) / variance

    def _factor(self, p: Real, labels: Real, slope: Real, precision: Real | float) -> list[Real]:
        # One row's Hessian is 2(JKJ + diag(s) − s pᵀ − p sᵀ), with J = diag(p) − ppᵀ, s = JKr.
        b, c = self._pairs
        weighed = p * self._weigh(p, labels)
        side = weighed + slope - weighed.sum(axis=1, keepdims=True) * p / 2
        rows = -(side[:, b] * p[:, c] + side[:, c] * p[:, b])
        rows[:, b == c] += slope[:, :-1]
        if labels.shape[0] == self.tokens:
            rows[:, b == c] += weighed[:, :-1]
        else:
            rows += p[:, b] * p[:, c] * labels[self.tokens :][b, c]
        lower = self._pull_back @ (2 * rows.reshape(-1, p.shape[2]))
        return cholesky(lower, self.coordinates, precision)


class PairLoss(SoftmaxLoss):
    """The same loss for two tokens and K = 1, in closed form and several times faster.

    Attention and labels are held as tanh(contrast/2) = 2p − 1 for each row: shape (2, samples).
    """

    def __init__(self) -> None:
        super().__init__(2)
        self.even = True
        first, second = self.contrast.T
        self._curvatures = np.array([first * first, first * second, second * second]) / 4

    def attention(self, u: Real) -> Real:
        return np.tanh(self.contrast / 2 @ u)

    def value(self, attention: Real, labels: Real) -> Real:
        miss = attention - labels
        miss *= miss
        return (miss[0] + miss[1]) / 2

    def gradient(self, attention: Real, labels: Real) -> Real:
        return self.contrast.T / 2 @ ((attention - labels) * (1 - attention * attention))

    def newton(self, p: Real, labels: Real, pull: Real, precision: Real | float) -> Real:
        miss, spread = p - labels, 1 - p * p
        x, y = step = pull - self.contrast.T / 2 @ (miss * spread)
        miss *= p
        a, b, c = self._curvatures @ (spread * (spread - 2 * miss))
        a = np.maximum(np.abs(a + precision), 1e-3 * precision)
        b_over_a = b / a
        y -= b_over_a * x
        y /= np.maximum(np.abs(c + precision - b * b_over_a), 1e-3 * precision)
        x /= a
        x -= b_over_a * y
        return step


@cache
def softmax_loss(tokens: int) -> SoftmaxLoss:
    """Return the loss for sequences of the given length."""
    return SoftmaxLoss(tokens)


@cache
def label_loss(tokens: int) -> SoftmaxLoss:
    """Return the fastest form of the loss with K = 1. Make its labels with its own `attention`."""
    return PairLoss() if tokens == 2 else softmax_loss(tokens)
