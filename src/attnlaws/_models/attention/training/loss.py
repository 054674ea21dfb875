"""The training loss as a function of S, with a hand-written gradient.

A row's softmax needs only the contrasts h_ab − h_aT for b < T, so only the T − 1 products
S(x_b − x_T) are formed, and the gradient takes T − 1 more.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.results import Data
from attnlaws._models.attention.training.products import column_dots, product

_CPU_CHUNK_VALUES = 2**19


class Chunk(NamedTuple):
    """Some samples. They come last in every array, which is where torch is fastest."""

    basis: Tensor  # (T, d, samples): x_b − x_T for b < T, then x_T
    labels: Tensor  # (T, T, samples)
    gram: Tensor | None  # (T, T, samples): XXᵀ/d, for the sequence-to-sequence task


class Evaluation(NamedTuple):
    """The summed loss and its derivatives at one S."""

    loss: float
    gradient: Tensor  # (d, d), symmetric
    #: Σ over samples of the squared gradient in the contrasts. It sets the gradient's natural size.
    roughness: float


class SampleLoss:
    """Σ_μ ℓ_μ(S) on one training set. It takes over the data's token array and changes it."""

    def __init__(self, problem: AttentionProblem, data: Data, device: torch.device) -> None:
        tokens = torch.from_numpy(data.tokens).to(device)
        labels = torch.from_numpy(data.labels).to(device)
        self.length, count, self.dim = tokens.shape
        self.scale = problem.inverse_temperature / self.dim**0.5
        size = _CPU_CHUNK_VALUES // (self.length * self.dim) + 1 if device.type == "cpu" else 2**16
        pieces = -(-count // size)
        self.chunks = []
        for x, a in zip(tokens.tensor_split(pieces, 1), labels.tensor_split(pieces), strict=True):
            gram = None
            if problem.task == "seq2seq":
                gram = torch.einsum("and,bnd->abn", x, x).contiguous() / self.dim
            x[:-1] -= x[-1]
            basis = x.view(self.length, self.dim, -1)
            basis.copy_(x.transpose(1, 2).clone(memory_format=torch.contiguous_format))
            self.chunks.append(Chunk(basis, a.permute(1, 2, 0).contiguous(), gram))
        self._buffer = tokens.new_empty(self.chunks[0].basis[0].numel())
        # The coefficient of Tr S in each contrast.
        identity = torch.eye(self.length, dtype=tokens.dtype, device=device)
        self._trace_sign = (identity[:, :-1] - identity[:, -1:])[:, :, None]

    def contrasts(self, chunk: Chunk, matrix: Tensor) -> Tensor:
        """Return √d·(h_ab − h_aT) for b < T, with shape (T, T − 1, samples)."""
        basis = chunk.basis
        products = basis.new_empty((self.length, self.length - 1, basis.shape[2]))
        for b in range(self.length - 1):
            column_dots(basis, product(matrix, basis[b]), products[:, b])
        products[:-1].add_(products[-1])
        return products.addcmul_(self._trace_sign, matrix.trace(), value=-1)

    def pull_back(self, chunk: Chunk, slopes: Tensor, total: Tensor) -> None:
        """Add the adjoint of `contrasts` to `total`, which still needs symmetrising."""
        basis = chunk.basis
        mixed = self._buffer[: basis.numel() // self.length].view(self.dim, -1)
        on_last = slopes.sum(0)
        for b in range(self.length - 1):
            torch.mul(basis[-1], on_last[b], out=mixed)
            for a in range(self.length - 1):
                mixed.addcmul_(basis[a], slopes[a, b])
            total += product(basis[b], mixed.T)
        total.diagonal().sub_((slopes * self._trace_sign).sum())

    def __call__(self, matrix: Tensor) -> Evaluation:
        scaled, total = matrix * self.scale, torch.zeros_like(matrix)
        loss = roughness = 0.0
        compare = _compare_pairs if self.length == 2 else _compare
        for chunk in self.chunks:
            losses, slopes = compare(chunk, self.contrasts(chunk, scaled))
            loss += float(losses.sum(dtype=torch.float64))
            roughness += float(slopes.norm()) ** 2
            self.pull_back(chunk, slopes, total)
        return Evaluation(loss, (total + total.T).mul_(self.scale), 4 * roughness)


def _compare(chunk: Chunk, contrasts: Tensor) -> tuple[Tensor, Tensor]:
    """Return the terms of the loss, and half its gradient in the contrasts."""
    attention = torch.nn.functional.pad(contrasts, (0, 0, 0, 1)).softmax(1)
    miss = weighed = attention - chunk.labels
    if chunk.gram is not None:
        weighed = (miss[:, :, None] * chunk.gram).sum(1)
    pulls = attention * weighed
    return miss * weighed, pulls[:, :-1] - attention[:, :-1] * pulls.sum(1, keepdim=True)


def _compare_pairs(chunk: Chunk, contrasts: Tensor) -> tuple[Tensor, Tensor]:
    """The same for T = 2, where a row is one sigmoid and its two misses are opposite."""
    first, gram = contrasts.sigmoid_(), chunk.gram
    miss = first - chunk.labels[:, :1]
    weighed = miss * (2.0 if gram is None else gram[0, 0] - 2 * gram[0, 1] + gram[1, 1])
    return miss.mul_(weighed), weighed.mul_(first.addcmul_(first, first, value=-1))
