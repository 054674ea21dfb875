"""The plain way to do each job, as the attention paper's released code is described to do it."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from attnlaws import AttentionProblem
from attnlaws._models.attention.data import Stream, draw_data, generator
from attnlaws._models.attention.theory.closed.matrix import MatrixSide, penalty
from attnlaws._models.attention.theory.closed.students.base import Denoiser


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


def plain_adam(problem: AttentionProblem, seed: int) -> Iterator[float]:
    """Draw the data, and return the objective before each step of autograd Adam at rate 0.1."""
    data = draw_data(problem, seed)
    tokens, labels = (
        torch.tensor(data.tokens).transpose(0, 1).contiguous(),
        torch.tensor(data.labels),
    )
    start = generator(seed, Stream.START).standard_normal((problem.dim, problem.dim))
    weights = torch.tensor(start, dtype=torch.float32, requires_grad=True)
    optimiser = torch.optim.Adam([weights], lr=0.1)

    def steps() -> Iterator[float]:
        while True:
            optimiser.zero_grad()
            value = plain_objective(problem, weights, tokens, labels)
            value.backward()
            optimiser.step()
            yield value.item()

    return steps()


def plain_theory(problem: AttentionProblem, seed: int) -> float:
    """Return the matrix error after 30 iterations of 1,000 separate minimisations each.

    The matrix side is this project's own, which can only flatter the baseline.
    """
    rng, matrix, length = np.random.default_rng(seed), MatrixSide.of(problem), problem.tokens
    rows, columns = np.triu_indices(length)
    scale = np.where(rows == columns, 2**0.5, 1)

    def attention(u: np.ndarray) -> np.ndarray:
        logits = np.empty((length, length))
        logits[rows, columns] = logits[columns, rows] = scale * u
        weights = np.exp(logits)
        return weights / weights.sum(axis=1, keepdims=True)

    def objective(u: np.ndarray, z: np.ndarray, label: np.ndarray, variance: float) -> float:
        return (u - z) @ (u - z) / (2 * variance) + np.sum((label - attention(u)) ** 2)

    v, load = matrix.law.second_moment + problem.noise / 2, 2 * problem.sample_ratio
    m, q, variance = 0.5, 0.5, 10.0
    for _ in range(30):
        a, b = rng.standard_normal((2, 1000, rows.size))
        s = np.sqrt(q - m * m / v)
        truths, centres = v**0.5 * a, m / v**0.5 * a + s * b
        minima = [
            minimize(objective, z0, (z, attention(z0), variance)).x
            for z0, z in zip(truths, centres, strict=True)
        ]
        g = (np.array(minima) - centres) / variance
        q_hat, sigma_hat = load * np.sum(g * g) / 1000, -load * np.sum(g * b) / (1000 * s)
        m_hat = load * np.sum(g * a) / (1000 * v**0.5) + m / v * sigma_hat
        learned = matrix.learn(
            Denoiser(q_hat**0.5 / m_hat, penalty(problem) / m_hat, m_hat / sigma_hat)
        )
        second = learned.orthogonal + learned.overlap**2 / matrix.law.second_moment
        m, q = (m + learned.overlap) / 2, (q + second) / 2
        variance = (variance + learned.response / m_hat) / 2
    return matrix.law.second_moment - 2 * m + q
