"""The paper's output: the squared distance between two softmaxes."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from attnlaws._core.arrays import Mask, Real
from attnlaws._models.attention.outputs.base import Compare, Quadratic, Weigh, softmax, with_last
from attnlaws._models.attention.outputs.curvature import Curvature, DiagonalLessTwo, dots
from attnlaws._models.attention.outputs.proximal import Loss
from attnlaws._models.attention.outputs.squared_sample import label_loss

if TYPE_CHECKING:
    from torch import Tensor

# Up to this many tokens, a Cholesky factor is faster than conjugate gradients.
_MOST_FACTORED = 5


class Squared(Quadratic):
    """ℓ = ‖softmax(h) − label‖². It is not convex in h."""

    on_contrasts = True

    def activate(self, logits: Real) -> Real:
        return softmax(logits)

    def pull_back(self, rows: Real, slopes: Real) -> Real:
        return rows * (slopes - dots(rows, slopes))

    def curvature(self, rows: Real, labels: Real) -> Curvature:
        def gauss_newton(some: Mask) -> tuple[Real, Real, Real]:
            return _hessian(rows[:, some], 0.0)

        return DiagonalLessTwo(*_hessian(rows, self.pull_back(rows, rows - labels)), gauss_newton)

    def stiffness(self, length: int) -> float:
        return (length - 1) / length**2

    def sample_loss(self, tokens: int) -> Loss:
        return label_loss(tokens) if tokens <= _MOST_FACTORED else super().sample_loss(tokens)

    def comparison(
        self, labels: "Tensor", lengths: Sequence[int], weigh: Weigh | None = None
    ) -> Compare:
        def compare(logits: "Tensor") -> tuple["Tensor", "Tensor"]:
            attention = logits.softmax(1)
            miss = attention - labels
            weighed = weigh(miss) if weigh else miss
            pulls = attention * weighed
            return miss * weighed, pulls.addcmul_(attention, pulls.sum(1, keepdim=True), value=-1)

        return compare

    def contrast_comparison(self, labels: "Tensor", gram: "Tensor | None") -> Compare:
        if len(labels) > 2:
            return partial(_compare, labels, gram)
        weights = labels.new_tensor(2) if gram is None else gram[0, 0] - 2 * gram[0, 1] + gram[1, 1]
        return partial(_compare_pairs, labels[:, :1], weights)

    def contrast_curvature(self, contrasts: "Tensor", gram: "Tensor | None") -> "Tensor":
        """Return half the Gauss–Newton Hessian in the contrasts, (T, T − 1, T − 1, samples)."""
        p = with_last(contrasts).softmax(1)
        # How each weight b of a row moves with its contrast c.
        moves = p[:, :, None] * (p.new_ones(len(p)).diag()[:, :-1, None] - p[:, None, :-1])
        weighed = moves if gram is None else (gram[:, :, None] * moves[:, None]).sum(2)
        return (moves[:, :, :, None] * weighed[:, :, None]).sum(1)


def _hessian(p: Real, slope: Real | float) -> tuple[Real, Real, Real]:
    """Return D, v and w, given half the gradient."""
    bend = p * p + slope
    return 2 * bend, 2 * bend - dots(p, p) * p, p


def _compare(
    labels: "Tensor", gram: "Tensor | None", contrasts: "Tensor"
) -> tuple["Tensor", "Tensor"]:
    attention = with_last(contrasts).softmax(1)
    miss = weighed = attention - labels
    if gram is not None:
        weighed = (miss[:, :, None] * gram).sum(1)
    pulls = attention * weighed
    return miss * weighed, pulls[:, :-1] - attention[:, :-1] * pulls.sum(1, keepdim=True)


def _compare_pairs(
    labels: "Tensor", weights: "Tensor", contrasts: "Tensor"
) -> tuple["Tensor", "Tensor"]:
    """For T = 2, where a row is one sigmoid and its two misses are opposite."""
    first = contrasts.sigmoid_()
    miss = first - labels
    weighed = miss * weights
    return miss.mul_(weighed), weighed.mul_(first.addcmul_(first, first, value=-1))
