"""A layer's training loss on all samples, with a hand-written gradient.

Every row that sees a token sees the first, and its weights sum to 1. So only the differences
x_b − x_0 meet each S_h and V_h, in one product forwards and one backwards. x_0 meets only Σ_h V_h.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from attnlaws._models.attention.masks import MASKS
from attnlaws._models.attention.training.products import column_dots, product
from attnlaws._models.layer.problem import LayerProblem, head_count
from attnlaws._models.layer.results import Data

# What one token of a chunk is mapped to stays in the cache, but a row of samples stays long.
_CPU_CHUNK_VALUES, _LEAST_CHUNK = 2**19, 256


class Evaluation(NamedTuple):
    """The summed loss and its derivatives."""

    loss: float
    in_matrices: Tensor  # (H, d, d)
    in_maps: Tensor
    #: For each head, Σ over samples of the squared gradient in its logits.
    roughness: Tensor
    #: Σ over samples of Tr Â_hᵀÂ_h′.
    gram: Tensor


class Chunk(NamedTuple):
    """Some samples, which come last in every array."""

    tokens: Tensor  # (T, d, samples)
    differences: Tensor  # x_b − x_0, for each later token that some row sees
    outputs: Tensor


class LayerLoss:
    """Σ_μ ‖Y − Ŷ‖²/d on one training set."""

    def __init__(self, problem: LayerProblem, data: Data, device: torch.device) -> None:
        self._heads, (self._length, count, self._dim) = head_count(problem), data.tokens.shape
        mask = MASKS[problem.mask]
        visible = mask.visible(self._length)
        #: The first row that sees the first token, and that for each later one.
        self._first, *self._firsts = visible.argmax(axis=0)[visible.any(axis=0)].tolist()
        size = max(_CPU_CHUNK_VALUES // (2 * self._heads * self._dim), _LEAST_CHUNK)
        pieces = -(-count // (size if device.type == "cpu" else 2**14))
        tokens, outputs = (
            [x.mT.contiguous().to(device) for x in torch.from_numpy(whole).tensor_split(pieces, 1)]
            for whole in (data.tokens, data.outputs)
        )
        self.like, later = tokens[0], slice(1, 1 + len(self._firsts))
        self.chunks = [Chunk(x, x[later] - x[0], y) for x, y in zip(tokens, outputs, strict=True)]
        self._bias = torch.from_numpy(mask.bias(self._length)).to(self.like)[:, :, None, None]
        own = torch.eye(self._length).to(self.like)
        self._trace_sign = (own - own[:, :1])[:, :, None, None]
        self._buffer = self.like.new_empty(2 * self._heads * self.like[0].numel())
        self._misses = self.like.new_empty(self.like.numel())

    def __call__(self, matrices: Tensor, maps: Tensor) -> Evaluation:
        heads, dim = self._heads, self._dim
        scaled, common = matrices * dim**-0.5, maps.sum(0).T.contiguous()
        stack = torch.cat([scaled, maps.mT]).view(-1, dim)
        bias = self._bias - self._trace_sign * scaled.diagonal(0, 1, 2).sum(1, keepdim=True)
        total, in_common, parts = torch.zeros_like(stack), torch.zeros_like(common), []
        for chunk in self.chunks:
            mapped = [product(stack, x).view(2, heads, dim, -1) for x in chunk.differences.unbind()]
            keys, values = zip(*(both.unbind() for both in mapped), strict=True)
            attention = self._dots(chunk.tokens, keys).add_(bias).softmax(1)
            if self._first:
                attention[: self._first] = 0
            miss = self._miss(chunk, product(common, chunk.tokens[0]), values, attention)
            slopes = self._dots(miss, values).mul_(attention)
            slopes.addcmul_(attention, slopes.sum(1, keepdim=True), value=-1)
            self._pull_back(chunk, miss, attention, slopes, total)
            in_common += product(miss[self._first :].sum(0), chunk.tokens[0].T)
            parts.append((torch.linalg.vector_norm(miss, dim=2)[..., None], attention, slopes))
        sizes, attention, slopes = (torch.cat(each, -1) for each in zip(*parts, strict=True))
        in_matrices, in_maps = total.view(2, heads, dim, dim)
        on_trace = (slopes.sum(3, keepdim=True) * self._trace_sign).sum((0, 1))
        in_matrices.diagonal(0, 1, 2).sub_(on_trace)
        attention = attention.flatten(0, 1)
        return Evaluation(
            float(sizes.double().square().sum()) / dim,
            (in_matrices + in_matrices.mT).mul_(dim**-1.5),
            in_maps.add_(in_common).mT * (2 / dim),
            slopes.square_().sum(3).sum((0, 1)) * (2 / dim) ** 2,
            (attention @ attention.mT).sum(0),
        )

    def _dots(self, rows: Tensor, columns: Sequence[Tensor]) -> Tensor:
        """Return rows times the later columns that they see: (row, column, heads, samples)."""
        dots = rows.new_zeros((self._length, self._length, self._heads, rows.shape[2]))
        for b, (first, column) in enumerate(zip(self._firsts, columns, strict=True), 1):
            seeing = rows[first:]
            for own, out in zip(column.unbind(), dots[first:, b].unbind(1), strict=True):
                column_dots(seeing, own, out)
        return dots

    def _miss(
        self, chunk: Chunk, common: Tensor, values: Sequence[Tensor], attention: Tensor
    ) -> Tensor:
        """Return Ŷ − Y, given what all heads make of the first token."""
        miss = torch.sub(common, chunk.outputs, out=_shaped(self._misses, chunk.outputs.shape))
        if self._first:
            miss[: self._first] -= common
        for b, (first, column) in enumerate(zip(self._firsts, values, strict=True), 1):
            seeing, weights = miss[first:], attention[first:, b, :, None].unbind(1)
            for own, weight in zip(column.unbind(), weights, strict=True):
                seeing.addcmul_(own, weight)
        return miss

    def _pull_back(
        self, chunk: Chunk, miss: Tensor, attention: Tensor, slopes: Tensor, total: Tensor
    ) -> None:
        """Add the differences' part of the gradient in the stacked S and Vᵀ to `total`."""
        both = _shaped(self._buffer, (len(total), miss.shape[2]))
        on_keys, on_values = both.view(2, self._heads, *miss.shape[1:]).unbind()
        for b, first in enumerate(self._firsts, 1):
            _mix(chunk.tokens[first:], slopes[first:, b, :, None], on_keys)
            _mix(miss[first:], attention[first:, b, :, None], on_values)
            total += product(both, chunk.differences[b - 1].T)


def _shaped(buffer: Tensor, shape: Sequence[int]) -> Tensor:
    return buffer[: math.prod(shape)].view(shape)


def _mix(vectors: Tensor, weights: Tensor, out: Tensor) -> None:
    """Set out[h] = Σ_a weights[a, h]·vectors[a]."""
    first, *others = zip(vectors.unbind(), weights.unbind(), strict=True)
    torch.mul(*first, out=out)
    for vector, weight in others:
        out.addcmul_(vector, weight)
