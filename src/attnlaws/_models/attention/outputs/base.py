"""What an output answers for: the loss of one row of logits, against the label's.

A row holds only the logits that its token may see, and has the shape (L, samples). The theory and the
measurements use the functions of arrays. Training has its own, of torch tensors, so that each
checks the other. Those use only a tensor's methods, and an output need not import torch.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.outputs.coupled import CoupledLoss
from attnlaws._models.attention.outputs.curvature import Curvature, dots
from attnlaws._models.attention.outputs.proximal import Loss
from attnlaws._models.attention.outputs.rows import RowLoss

if TYPE_CHECKING:
    from torch import Tensor

#: Turns logits, which it may change, into the terms of the loss and half its gradient in them.
Compare = Callable[["Tensor"], tuple["Tensor", "Tensor"]]
#: Multiplies each row of a sample by its tokens' Gram matrix, for the task seq2seq.
Weigh = Callable[["Tensor"], "Tensor"]


class Output(ABC):
    """An activation and a loss. By default the labels are the target's noisy logits themselves."""

    #: Whether `activate` is a softmax, so that the contrasts h_ab − h_aT can stand for the logits.
    on_contrasts: ClassVar[bool] = False
    #: Whether the loss is 0 where the logits are the label's.
    vanishes = True
    #: Whether it is ‖row − label‖², which the task seq2seq weighs by the tokens' Gram matrix.
    quadratic: ClassVar[bool] = False
    #: E g²(z² − 1)/(E gz)² for the slope g at a standard normal logit z. It is 0 once g saturates.
    self_scatter: ClassVar[float] = 0

    @property
    def ignores_shift(self) -> bool:
        """Whether the loss stays the same if one number is added to all logits of a row."""
        return self.on_contrasts

    @property
    def shortest_row(self) -> int:
        """The least number of logits with which a row has a choice to make."""
        return 1 + self.ignores_shift

    def activate(self, logits: Real) -> Real:
        """Return a row of attention, in the form that labels have too."""
        return logits

    @abstractmethod
    def value(self, rows: Real, labels: Real) -> Real:
        """Return the loss of each sample, given its activated row."""

    @abstractmethod
    def gradient(self, rows: Real, labels: Real) -> Real:
        """Return the gradient in the logits."""

    @abstractmethod
    def curvature(self, rows: Real, labels: Real) -> Curvature:
        """Return the Hessian in the logits, which gives the Newton step."""

    def stiffness(self, length: int) -> float:
        """Return about Tr ∇²ℓ/2 for a row near uniform attention. Solvers start from it."""
        logits, target = 0.1 * np.random.default_rng(0).standard_normal((2, length, 64))
        bends = self.curvature(self.activate(logits), self.activate(target)).diagonal()
        return float(np.abs(bends).sum(axis=0).mean()) / 2 or 1.0

    def row_loss(self, length: int, self_logit: bool) -> Loss:
        """Return the theory's loss of one row, whose first logit may be a token's own."""
        return RowLoss(self, length, self_logit)

    def sample_loss(self, tokens: int) -> Loss:
        """Return the theory's loss of a whole sample of a tied head without a mask."""
        return CoupledLoss(self, tokens, symmetric=True)

    @abstractmethod
    def comparison(
        self, labels: "Tensor", lengths: Sequence[int], weigh: Weigh | None = None
    ) -> Compare:
        """Return training's loss of whole samples, (T, T, samples), whose rows have these lengths.

        A logit that is hidden by the mask is −∞.
        """

    def contrast_comparison(self, labels: "Tensor", gram: "Tensor | None") -> Compare:
        """Return the same for unmasked samples given by their contrasts, (T, T − 1, samples)."""
        compare = self.comparison(labels, [len(labels)] * len(labels))

        def of_contrasts(contrasts: "Tensor") -> tuple["Tensor", "Tensor"]:
            losses, slopes = compare(with_last(contrasts))
            return losses, slopes[:, :-1]

        return of_contrasts


class Quadratic(Output):
    """The loss ‖row − label‖²."""

    quadratic = True

    @abstractmethod
    def pull_back(self, rows: Real, slopes: Real) -> Real:
        """Turn a gradient in the activated row into one in its logits."""

    def value(self, rows: Real, labels: Real) -> Real:
        miss = rows - labels
        return dots(miss, miss)

    def gradient(self, rows: Real, labels: Real) -> Real:
        return 2 * self.pull_back(rows, rows - labels)


def softmax(logits: Real) -> Real:
    """Return the softmax of rows. (Importing SciPy's would double a data job's start-up.)"""
    weights = logits - logits.max(axis=0)
    np.exp(weights, out=weights)
    weights /= weights.sum(axis=0)
    return np.asarray(weights)


def with_last(contrasts: "Tensor") -> "Tensor":
    """Return logits with these contrasts, whose last column is 0."""
    logits = contrasts.new_zeros((len(contrasts), contrasts.shape[1] + 1, contrasts.shape[2]))
    logits[:, :-1] = contrasts
    return logits
