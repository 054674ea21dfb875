"""The mean loss of a fresh batch and its gradient in the weights, by the cheapest products."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor

from attnlaws._models.attention.problem import AttentionProblem, head_of, mask_of, output_of
from attnlaws._models.attention.training.fresh_batches import Piece
from attnlaws._models.attention.training.products import product
from attnlaws._models.attention.training.sequences import weighed_by_gram
from attnlaws._models.attention.training.students import training_of
from attnlaws._models.attention.training.students.factorized import Factor


class BatchLoss(ABC):
    """What both routes share: the way from a piece's products of tokens to its slopes."""

    def __init__(self, problem: AttentionProblem, batch_size: int, like: Tensor) -> None:
        self._problem, self._size = problem, batch_size
        self._output, self._lengths = output_of(problem), mask_of(problem).lengths(problem.tokens)
        self._bias = torch.from_numpy(mask_of(problem).bias(problem.tokens)).to(like)[..., None]
        self._own = torch.eye(problem.tokens).to(like)[..., None]
        covariance = problem.inputs.covariance(problem.dim)
        self._covariance = None if covariance is None else torch.tensor(covariance).to(like)
        self._power = problem.inputs.power(problem.dim) if problem.task == "seq2seq" else None
        self._scale = problem.inverse_temperature / problem.dim**0.5

    @abstractmethod
    def __call__(self, variable: Tensor, batch: Iterable[Piece]) -> tuple[float, Tensor]:
        """Return the mean loss, and its gradient in the variable."""

    def _centring(self, mean_logit: Tensor) -> Tensor:
        return torch.addcmul(self._bias, self._own, mean_logit, value=-1)

    def _slopes(self, piece: Piece, products: Tensor, centring: Tensor) -> tuple[float, Tensor]:
        """Return the summed loss, and half its gradient in the products, (samples, T, T)."""
        weigh = partial(weighed_by_gram, piece.tokens, self._power) if self._power else None
        compare = self._output.comparison(piece.labels, self._lengths, weigh)
        # A softmax is several times faster with the samples last.
        losses, slopes = compare(products.permute(1, 2, 0).contiguous().add_(centring))
        return float(losses.sum()), slopes.permute(2, 0, 1).contiguous()


class ThroughMatrix(BatchLoss):
    """Forms S. Each token then takes two products with a d × d matrix."""

    def __call__(self, variable: Tensor, batch: Iterable[Piece]) -> tuple[float, Tensor]:
        form, covariance = training_of(self._problem.student), self._covariance
        scaled = form.matrix(variable).mul_(self._scale)
        mean_logit = scaled.trace() if covariance is None else (scaled * covariance).sum()
        centring, total, loss, own = self._centring(mean_logit), torch.zeros_like(scaled), 0.0, 0.0
        for piece in batch:
            x, flat = piece.tokens, piece.tokens.flatten(0, 1)
            value, slopes = self._slopes(
                piece, product(flat, scaled).view_as(x).bmm(x.mT), centring
            )
            total += product(flat.T, slopes.bmm(x).view_as(flat))
            loss, own = loss + value, own + float(slopes.diagonal(0, 1, 2).sum())
        if covariance is None:
            total.diagonal().sub_(own)
        else:
            total.sub_(covariance, alpha=own)
        slope = head_of(self._problem).doubled(total)
        slope *= self._scale / (self._size * self._problem.dim)
        return loss / self._size, form.gradient(variable, slope)


class ThroughFactors(BatchLoss):
    """Each token takes two products with each factor, of which a tied head has one."""

    def __call__(self, variable: Tensor, batch: Iterable[Piece]) -> tuple[float, Tensor]:
        dim, width = variable.shape[-2:]
        root = (self._scale / (dim * width) ** 0.5) ** 0.5
        factors = (variable * root).view(-1, dim, width)
        coloured = factors if self._covariance is None else self._covariance @ factors
        centring = self._centring(torch.vdot(factors[0].view(-1), coloured[-1].view(-1)))
        total, loss, own = torch.zeros_like(factors), 0.0, 0.0
        for piece in batch:
            flat, shape = piece.tokens.flatten(0, 1), (*piece.tokens.shape[:2], width)
            seen = [product(flat, factor).view(shape) for factor in factors]
            value, slopes = self._slopes(piece, seen[0].bmm(seen[-1].mT), centring)
            sides = [slopes + slopes.mT] if len(seen) == 1 else [slopes, slopes.mT]
            for part, side, other in zip(total, sides, reversed(seen), strict=True):
                part += product(flat.T, side.bmm(other).view(-1, width))
            loss, own = loss + value, own + float(sides[0].diagonal(0, 1, 2).sum())
        total.sub_(coloured.flip(0), alpha=own)
        return loss / self._size, total.mul_(2 * root / self._size).view_as(variable)


def batch_loss(problem: AttentionProblem, batch_size: int, variable: Tensor) -> BatchLoss:
    """Return the route with fewer operations."""
    dim, tokens, columns = problem.dim, batch_size * problem.tokens, variable.numel() / problem.dim
    thin = 2 * tokens * columns <= 2 * tokens * dim + dim * (columns + variable.shape[-1])
    factored = isinstance(training_of(problem.student), Factor)
    return (ThroughFactors if thin and factored else ThroughMatrix)(problem, batch_size, variable)
