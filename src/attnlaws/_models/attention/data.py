"""Draws targets and labelled samples."""

from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.problem import AttentionProblem, sample_count
from attnlaws._models.attention.results import Data
from attnlaws._models.attention.targets.base import Target

_CHUNK_VALUES, _LEAST_CHUNK_TOKENS = 2**18, 2048


class Stream(IntEnum):
    """Independent random streams of one seed. A sweep over the student sees the same data."""

    TARGET = 0
    TOKENS = 1
    LABEL_NOISE = 2
    START = 3
    TEST_TOKENS = 4
    TEST_NOISE = 5


def generator(seed: int, stream: Stream) -> np.random.Generator:
    """Return one of a run's random streams."""
    return np.random.default_rng([seed, stream])


def draw_target(problem: AttentionProblem, seed: int) -> Real:
    """Return S₀, which must not be changed."""
    return _draw_target(problem.target, problem.dim, seed)


@lru_cache(maxsize=1)
def _draw_target(target: Target, dim: int, seed: int) -> Real:
    return target.draw(dim, generator(seed, Stream.TARGET))


def logits(tokens: Real, matrix: Real) -> Real:
    """Return h_ab − h_aT, with h_ab = (x_aᵀSx_b − 1[a = b]·Tr S)/√d, for tokens (samples, T, d).

    A softmax sees no difference, and this takes one product fewer.
    """
    count, length, dim = tokens.shape
    keys = (tokens[:, :-1] - tokens[:, -1:]).reshape(-1, dim)
    mapped = (keys @ matrix.T.astype(tokens.dtype, copy=False)).reshape(count, -1, dim)
    products, own = np.zeros((count, length, length)), np.eye(length)
    products[..., :-1] = np.vecdot(tokens[:, :, None], mapped[:, None])
    return np.asarray(
        (products - np.trace(matrix, dtype=float) * (own - own[:, -1:])) / np.sqrt(dim)
    )


def label_noise(problem: AttentionProblem, rng: np.random.Generator, samples: int) -> Real:
    """Return symmetric Gaussian matrices with variance Δ on the diagonal and Δ/2 off it."""
    square = rng.standard_normal((samples, problem.tokens, problem.tokens))
    return np.asarray((square + square.swapaxes(1, 2)) * (problem.noise**0.5 / 2))


def softmax(scores: Real, axis: int = -1) -> Real:
    """Return the softmax along an axis. (Importing SciPy's would double a data job's start-up.)"""
    weights = np.exp(scores - scores.max(axis=axis, keepdims=True))
    return np.asarray(weights / weights.sum(axis=axis, keepdims=True))


def token_chunks(problem: AttentionProblem, rng: np.random.Generator, count: int) -> Iterator[Real]:
    """Yield tokens of shape (some samples, T, d), in pieces that stay in the cache."""
    size = max(_CHUNK_VALUES // problem.dim, _LEAST_CHUNK_TOKENS) // problem.tokens
    for first in range(0, count, size):
        shape = (min(size, count - first), problem.tokens, problem.dim)
        yield rng.standard_normal(shape, dtype=np.float32)


def draw_data(problem: AttentionProblem, seed: int) -> Data:
    """Return the training set. With a larger sample ratio, the same seed extends it."""
    count, length = sample_count(problem), problem.tokens
    target = draw_target(problem, seed).astype(np.float32)
    noise = generator(seed, Stream.LABEL_NOISE)
    data = Data(
        tokens=np.empty((length, count, problem.dim), np.float32),
        labels=np.empty((count, length, length), np.float32),
    )
    first = 0
    for chunk in token_chunks(problem, generator(seed, Stream.TOKENS), count):
        rows = slice(first, first := first + len(chunk))
        data.tokens[:, rows] = chunk.swapaxes(0, 1)
        scores = logits(chunk, target) + label_noise(problem, noise, len(chunk))
        data.labels[rows] = softmax(problem.target_inverse_temperature * scores)
    return data
