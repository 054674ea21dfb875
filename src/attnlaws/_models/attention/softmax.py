"""The loss of one sample as a function of its logits, and its proximal map.

Logits are symmetric T × T matrices h, written in coordinates with h_ab = u_ab off the diagonal
and h_aa = √2 u_aa, in which they are isotropic. Softmax ignores the direction h ∝ 11ᵀ, which
leaves k = (T² + T − 2)/2 coordinates. The inverse temperature is part of the coordinates. In
every array the last axis runs over samples, so that NumPy works on long rows.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from attnlaws._core.arrays import Real

# A Newton step this short is the last one needed: it leaves an error near its square.
_LAST_STEP = 1e-5
# Longer steps would jump between the basins of a loss that varies on the scale 1.
_LONGEST_STEP = 1.0
_MOST_STEPS = 200
# This many samples stay in the cache.
_CHUNK = 2**14


class Proximal(NamedTuple):
    """Local minima of ‖u − centre‖²/(2·variance) + loss(u), one for each sample."""

    point: Real
    unfinished: int
    effort: int  # Newton steps, summed over the samples


class SoftmaxLoss:
    """ℓ(u) = Σ_a r_aᵀ K r_a, where r_a is row a of softmax(h(u)) minus the label's.

    K is the identity, or each sample's token Gram matrix for the sequence-to-sequence task.
    `labels` has shape (T, T, samples), and (2T, T, samples) with K stacked below.
    """

    def __init__(self, tokens: int) -> None:
        self.tokens = tokens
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
        """Return the loss of each sample."""
        miss = attention - labels[: self.tokens]
        return np.asarray(np.einsum("abn,abn->n", miss, self._weigh(miss, labels)))

    def _row_gradients(self, p: Real, labels: Real) -> Real:
        miss = self._weigh(p - labels[: self.tokens], labels)
        return np.asarray(p * (miss - np.einsum("abn,abn->an", p, miss)[:, None]))

    def _to_coordinates(self, rows: Real) -> Real:
        return np.asarray(2 * self.contrast.T @ rows[:, :-1].reshape(-1, rows.shape[2]))

    def gradient(self, attention: Real, labels: Real) -> Real:
        """Return ∇ℓ, of shape (k, samples)."""
        return self._to_coordinates(self._row_gradients(attention, labels))

    def newton(self, p: Real, labels: Real, pull: Real, precision: float) -> Real:
        """Return (∇²ℓ + precision)⁻¹ (pull − ∇ℓ), with negative curvature made positive."""
        slope = self._row_gradients(p, labels)
        factor = self._factor(p, labels, slope, precision)
        return _substitute(factor, pull - self._to_coordinates(slope))

    def sensitivity(self, p: Real, labels: Real, variance: float) -> Real:
        """Return the trace of ∂(proximal point)/∂(centre) at minima with attention p."""
        factor = self._factor(p, labels, self._row_gradients(p, labels), 1 / variance)
        units = np.eye(self.coordinates)[:, :, None] * np.ones(p.shape[2])
        return np.sum([_substitute(factor, e)[i] for i, e in enumerate(units)], axis=0) / variance

    def _factor(self, p: Real, labels: Real, slope: Real, precision: float) -> list[Real]:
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
        return _cholesky(lower, self.coordinates, precision)

    def proximal(self, labels: Real, centre: Real, variance: float, start: Real) -> Proximal:
        """Descend from `start` by damped Newton steps, on many samples at once."""
        cuts = [slice(first, first + _CHUNK) for first in range(0, start.shape[1], _CHUNK)]
        parts = [self._descend(labels[..., c], centre[:, c], variance, start[:, c]) for c in cuts]
        points, unfinished, effort = zip(*parts, strict=True)
        return Proximal(np.hstack(points), sum(unfinished), sum(effort))

    def _descend(self, labels: Real, centre: Real, variance: float, start: Real) -> Proximal:
        result, effort = start.copy(), 0
        index: Any = np.arange(start.shape[1])
        u = start
        p = self.attention(u)
        level = self.objective(u, p, labels, centre, variance)
        for _ in range(_MOST_STEPS):
            effort += index.size
            step = self.newton(p, labels, (centre - u) / variance, 1 / variance)
            length = np.sqrt(np.einsum("kn,kn->n", step, step))
            step *= _LONGEST_STEP / np.maximum(length, _LONGEST_STEP)
            u = u + step
            going = np.flatnonzero(length > _LAST_STEP)
            if going.size < index.size:
                result[:, index] = u
                index, u, step, labels, centre, level = (
                    x.take(going, axis=-1) for x in (index, u, step, labels, centre, level)
                )
                if not going.size:
                    break
            p = self.attention(u)
            ceiling, level = level * (1 + 1e-13), self.objective(u, p, labels, centre, variance)
            worse = np.flatnonzero(level > ceiling)
            for halvings in range(1, 30):
                if not worse.size:
                    break
                u[:, worse] -= step[:, worse] / 2**halvings
                p[..., worse] = self.attention(u[:, worse])
                level[worse] = self.objective(
                    u[:, worse], p[..., worse], labels[..., worse], centre[:, worse], variance
                )
                worse = worse[level[worse] > ceiling[worse]]
        result[:, index] = u
        return Proximal(result, index.size, effort)

    def objective(self, u: Real, p: Real, labels: Real, centre: Real, variance: float) -> Real:
        """Return what the proximal map minimises, given the attention p at u."""
        shift = u - centre
        return np.asarray(
            self.value(p, labels) + np.einsum("kn,kn->n", shift, shift) / (2 * variance)
        )


class PairLoss(SoftmaxLoss):
    """The same loss for two tokens and K = 1, in closed form and several times faster.

    Attention and labels are held as tanh(contrast/2) = 2p − 1 for each row: shape (2, samples).
    """

    def __init__(self) -> None:
        super().__init__(2)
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

    def newton(self, p: Real, labels: Real, pull: Real, precision: float) -> Real:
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


def _cholesky(lower: Real, size: int, ridge: float) -> list[Real]:
    """Factor many matrices plus a ridge; column j of L is stored from its diagonal down.

    A negative pivot is replaced by its size, so the factor always gives a descent direction.
    """
    factor = np.empty((size, size, lower.shape[1]))
    first = 0
    for j in range(size):
        column = lower[first : first + size - j]
        first += size - j
        if j:
            column -= np.einsum("min,mn->in", factor[:j, j:], factor[:j, j])
        column[0] = np.maximum(np.abs(column[0] + ridge), 1e-3 * ridge)
        np.divide(column, np.sqrt(column[0]), out=factor[j, j:])
    return [factor[j, j:] for j in range(size)]


def _substitute(columns: list[Real], x: Real) -> Real:
    """Solve L Lᵀ y = x in place."""
    for j, column in enumerate(columns):
        x[j] /= column[0]
        x[j + 1 :] -= column[1:] * x[j]
    for j, column in reversed(list(enumerate(columns))):
        x[j] -= np.einsum("in,in->n", column[1:], x[j + 1 :])
        x[j] /= column[0]
    return x


@cache
def softmax_loss(tokens: int) -> SoftmaxLoss:
    """Return the loss for sequences of the given length."""
    return SoftmaxLoss(tokens)


@cache
def label_loss(tokens: int) -> SoftmaxLoss:
    """Return the fastest form of the loss with K = 1. Make its labels with its own `attention`."""
    return PairLoss() if tokens == 2 else softmax_loss(tokens)
