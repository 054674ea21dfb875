"""The training loss of the paper's head on all samples, with a hand-written gradient.

A row's softmax needs only the contrasts h_ab − h_aT for b < T, so only the T − 1 products
S(x_b − x_T) are formed, and the gradient takes T − 1 more. For S = UUᵀ with few columns, the T
products Uᵀx are cheaper still.
"""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import NamedTuple, Protocol, Self

import torch
from torch import Tensor

from attnlaws._models.attention.outputs.base import Compare
from attnlaws._models.attention.problem import AttentionProblem, output_of
from attnlaws._models.attention.results import Data
from attnlaws._models.attention.training.products import column_dots, product

# A chunk stays in the cache, but is long enough to be worth a pass over the d × d gradient.
_CPU_CHUNK_VALUES, _LEAST_CHUNK_TOKENS = 2**20, 2048


class Chunk(NamedTuple):
    """Some samples. They come last in every array, which is where torch is fastest."""

    basis: Tensor  # (T, d, samples): x_b − x_T for b < T, then x_T
    labels: Tensor  # (T, T, samples)
    gram: Tensor | None  # (T, T, samples): XXᵀ/d, for the sequence-to-sequence task
    compare: Compare


class Evaluation(NamedTuple):
    """The summed loss and its derivatives at one S."""

    loss: float
    gradient: Tensor  # in S, or in its factor
    #: Σ over samples of the squared gradient in the contrasts. It sets the gradient's natural size.
    roughness: float
    slopes: list[Tensor]  # half the gradient in each chunk's contrasts


class DataLoss(Protocol):
    """The summed loss of `count` samples. Tensors that meet it must be `like` its own."""

    count: int
    like: Tensor

    def __call__(self, matrix: Tensor) -> Evaluation: ...


class SampleLoss:
    """Σ_μ ℓ_μ(S) on one training set. It takes over the data's token array and changes it."""

    def __init__(self, problem: AttentionProblem, data: Data, device: torch.device) -> None:
        tokens = torch.from_numpy(data.tokens).to(device)
        labels = torch.from_numpy(data.labels).to(device)
        self.length, count, self.dim = tokens.shape
        self.count, self.like, self.output = count, tokens, output_of(problem)
        self.scale = problem.inverse_temperature / self.dim**0.5
        size = max(_CPU_CHUNK_VALUES // self.dim, _LEAST_CHUNK_TOKENS) // self.length
        pieces = -(-count // (size if device.type == "cpu" else 2**16))
        self._buffer = tokens.new_empty(-(-count // pieces) * self.dim)
        self.chunks = []
        for x, a in zip(tokens.tensor_split(pieces, 1), labels.tensor_split(pieces), strict=True):
            gram = None
            if problem.task == "seq2seq":
                gram = torch.einsum("and,bnd->abn", x, x).contiguous() / self.dim
            x[:-1] -= x[-1]
            basis = x.view(self.length, self.dim, -1)
            for rows, columns in zip(x, basis, strict=True):
                columns.copy_(self._buffer[: rows.numel()].view_as(rows).copy_(rows).T)
            own = a.permute(1, 2, 0).contiguous()
            self.chunks.append(Chunk(basis, own, gram, self.output.contrast_comparison(own, gram)))
        # The coefficient of Tr S in each contrast.
        identity = torch.eye(self.length, dtype=tokens.dtype, device=device)
        self._trace_sign = (identity[:, :-1] - identity[:, -1:])[:, :, None]

    def comparing(self, compares: Sequence[Compare]) -> Self:
        """Return another loss of the same samples, given a comparison for each chunk."""
        other, pairs = copy(self), zip(self.chunks, compares, strict=True)
        other.chunks = [chunk._replace(compare=compare) for chunk, compare in pairs]
        return other

    def contrasts(self, chunk: Chunk, matrix: Tensor) -> Tensor:
        """Return √d·(h_ab − h_aT) for b < T, with shape (T, T − 1, samples)."""
        mapped = (product(matrix, tokens) for tokens in chunk.basis[:-1])
        return self._contrasts(chunk.basis, mapped, matrix.trace())

    def _contrasts(self, basis: Tensor, mapped: Iterable[Tensor], trace: Tensor) -> Tensor:
        products = basis.new_empty((self.length, self.length - 1, basis.shape[2]))
        for b, key in enumerate(mapped):
            column_dots(basis, key, products[:, b])
        products[:-1].add_(products[-1])
        return products.addcmul_(self._trace_sign, trace, value=-1)

    def _mixed(self, basis: Tensor, slopes: Tensor) -> Iterator[Tensor]:
        """Yield Σ_a slopes[a, b]·x_a for each b < T, in one buffer."""
        mixed = self._buffer[: basis[0].numel()].view_as(basis[0])
        for b, on_last in enumerate(slopes.sum(0)):
            torch.mul(basis[-1], on_last, out=mixed)
            for a in range(self.length - 1):
                mixed.addcmul_(basis[a], slopes[a, b])
            yield mixed

    def pull_back(self, chunk: Chunk, slopes: Tensor, total: Tensor) -> None:
        """Add the adjoint of `contrasts` to `total`, which still needs symmetrising."""
        for tokens, mixed in zip(chunk.basis, self._mixed(chunk.basis, slopes), strict=False):
            total += product(tokens, mixed.T)
        total.diagonal().sub_((slopes * self._trace_sign).sum())

    def __call__(self, matrix: Tensor) -> Evaluation:
        scaled, total, parts = matrix * self.scale, torch.zeros_like(matrix), []
        for chunk in self.chunks:
            parts.append(self._score(chunk, self.contrasts(chunk, scaled)))
            self.pull_back(chunk, parts[-1][1], total)
        return summed(parts, (total + total.T).mul_(self.scale))

    def at_factor(self, factor: Tensor) -> Evaluation:
        """Evaluate at S = UUᵀ, with the gradient in U."""
        scaled = factor.T.contiguous() * self.scale**0.5
        total, trace, parts = torch.zeros_like(factor), scaled.square().sum(), []
        for chunk in self.chunks:
            seen = torch.stack([product(scaled, tokens) for tokens in chunk.basis])
            parts.append(self._score(chunk, self._contrasts(seen, seen[:-1], trace)))
            slopes = parts[-1][1]
            as_query = torch.cat([slopes[:-1], slopes.sum(0, keepdim=True)])
            pulls = seen[0] * as_query[:, :1]
            for b in range(1, self.length - 1):
                pulls.addcmul_(seen[b], as_query[:, b : b + 1])
            for pull, as_key in zip(pulls, self._mixed(seen, slopes), strict=False):
                pull += as_key
            for tokens, pull in zip(chunk.basis, pulls, strict=True):
                total += product(tokens, pull.T)
            total.addcmul_(scaled.T, (slopes * self._trace_sign).sum(), value=-2)
        return summed(parts, total.mul_(2 * self.scale**0.5))

    def in_matrix(self, thin: Evaluation) -> Evaluation:
        """Turn a result of `at_factor` into that for S, at half the cost of evaluating there."""
        total = thin.gradient.new_zeros((self.dim, self.dim))
        for chunk, slopes in zip(self.chunks, thin.slopes, strict=True):
            self.pull_back(chunk, slopes, total)
        return thin._replace(gradient=(total + total.T).mul_(self.scale))

    def at_zero(self) -> Evaluation:
        """Evaluate at S = 0, where no product is needed forwards."""
        blank = (torch.zeros_like(chunk.labels[:, :-1]) for chunk in self.chunks)
        parts = [self._score(*pair) for pair in zip(self.chunks, blank, strict=True)]
        return self.in_matrix(summed(parts, self._buffer))

    def _score(self, chunk: Chunk, contrasts: Tensor) -> tuple[float, Tensor]:
        losses, slopes = chunk.compare(contrasts)
        return float(losses.sum(dtype=torch.float64)), slopes


def summed(parts: list[tuple[float, Tensor]], gradient: Tensor) -> Evaluation:
    """Join the loss and the slopes of each chunk."""
    losses, slopes = zip(*parts, strict=True)
    roughness = sum(float(torch.linalg.vector_norm(part)) ** 2 for part in slopes)
    return Evaluation(sum(losses), gradient, 4 * roughness, list(slopes))
