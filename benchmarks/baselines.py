"""The plain way to do each job, as the attention paper's released code is described to do it."""

import torch
from torch import Tensor

from attnlaws import AttentionProblem


def plain_objective(
    problem: AttentionProblem, weights: Tensor, tokens: Tensor, labels: Tensor
) -> Tensor:
    """Return the objective as written, for autograd. Tokens have shape (samples, T, d)."""
    dim, width = weights.shape
    if problem.parametrization == "direct":
        matrix = (weights + weights.T) / (2 * dim**0.5)
        penalty = dim * matrix.square().sum()
        products, trace = tokens @ matrix @ tokens.mT, matrix.trace()
    else:
        projected, penalty = tokens @ weights, weights.square().sum()
        products = projected @ projected.mT / (width * dim) ** 0.5
        trace = penalty / (width * dim) ** 0.5
    logits = (products - trace * torch.eye(problem.tokens, dtype=weights.dtype)) / dim**0.5
    miss = labels - torch.softmax(problem.inverse_temperature * logits, dim=-1)
    if problem.task == "seq2seq":
        miss = miss @ tokens / dim**0.5
    return miss.square().sum() + float(problem.weight_decay) * penalty
