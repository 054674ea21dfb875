"""The training loss for any head, mask and inputs, and for any batch of the samples.

Samples come first here, so that each has one small matrix product however long it is.
"""

from copy import copy
from functools import partial
from typing import Self

import torch
from torch import Tensor

from attnlaws._models.attention.problem import AttentionProblem, head_of, mask_of, output_of
from attnlaws._models.attention.results import Data
from attnlaws._models.attention.training.loss import Evaluation, summed
from attnlaws._models.attention.training.products import product

_CPU_CHUNK_VALUES, _LEAST_CHUNK_TOKENS = 2**19, 2048


class SequenceLoss:
    """Σ_μ ℓ_μ(S). It takes over the data's token array and changes it."""

    def __init__(self, problem: AttentionProblem, data: Data, device: torch.device) -> None:
        tokens = torch.from_numpy(data.tokens).to(device)
        length, self.count, self.dim = tokens.shape
        self.like = self._tokens = tokens.transpose(0, 1).contiguous()
        # As with the mask's bias, a row that sees nothing is given its first token.
        self._labels = torch.from_numpy(data.labels).to(device).permute(1, 2, 0).contiguous()
        self._output, self._lengths = output_of(problem), mask_of(problem).lengths(length)
        if not self._lengths[0]:
            self._labels[0, 0] = 1
        self._bias = torch.from_numpy(mask_of(problem).bias(length)).to(tokens)[..., None]
        covariance = problem.inputs.covariance(self.dim)
        self._covariance = torch.eye(self.dim) if covariance is None else torch.tensor(covariance)
        self._covariance = self._covariance.to(tokens)
        self._head, self._scale = head_of(problem), problem.inverse_temperature / self.dim**0.5
        self._power = problem.inputs.power(self.dim) if problem.task == "seq2seq" else None
        size = max(_CPU_CHUNK_VALUES // self.dim, _LEAST_CHUNK_TOKENS)
        self._size = (size if device.type == "cpu" else 2**17) // length

    def of(self, batch: Tensor) -> Self:
        """Return the loss of some of the samples."""
        part = copy(self)
        part._tokens, part._labels = self._tokens[batch], self._labels[..., batch]
        return part

    def __call__(self, matrix: Tensor) -> Evaluation:
        scaled, total, parts, own = matrix * self._scale, torch.zeros_like(matrix), [], 0.0
        centred = self._bias.clone()
        centred[..., 0].diagonal().sub_((scaled * self._covariance).sum())
        pieces = zip(self._tokens.split(self._size), self._labels.split(self._size, 2), strict=True)
        for x, labels in pieces:
            flat = x.view(-1, self.dim)
            # A softmax is several times faster with the samples last.
            logits = (product(flat, scaled).view_as(x) @ x.mT).permute(1, 2, 0).contiguous()
            weigh = partial(weighed_by_gram, x, self._power) if self._power else None
            compare = self._output.comparison(labels, self._lengths, weigh)
            losses, slopes = compare(logits.add_(centred))
            parts.append((float(losses.sum(dtype=torch.float64)), slopes))
            total += product(flat.T, (slopes.permute(2, 0, 1).contiguous() @ x).view_as(flat))
            own += float(slopes.diagonal().sum())
        total.sub_(self._covariance, alpha=own)
        found = summed(parts, self._head.doubled(total).mul_(self._scale))
        # Each contrast has been counted in both of its logits.
        return found._replace(roughness=found.roughness / 2)


def weighed_by_gram(tokens: Tensor, power: float, miss: Tensor) -> Tensor:
    """Multiply each row of a sample by the Gram matrix of its tokens, for the task seq2seq."""
    return (miss.permute(2, 0, 1) @ (tokens @ tokens.mT)).permute(1, 2, 0) / power
