"""Draws targets and labelled samples."""

from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.heads import Head
from attnlaws._models.attention.problem import AttentionProblem, head_of, mask_of, sample_count
from attnlaws._models.attention.results import Data
from attnlaws._models.attention.targets.base import Target

_CHUNK_VALUES, _LEAST_CHUNK_TOKENS = 2**18, 2048
# Up to this length, a matrix product for each sample costs more than it saves.
_SHORT = 12


class Stream(IntEnum):
    """Independent random streams of one seed. A sweep over the student sees the same data."""

    TARGET = 0
    TOKENS = 1
    LABEL_NOISE = 2
    START = 3
    TEST_TOKENS = 4
    TEST_NOISE = 5
    BATCHES = 6


def generator(seed: int, stream: Stream) -> np.random.Generator:
    """Return one of a run's random streams."""
    return np.random.default_rng([seed, stream])


def draw_target(problem: AttentionProblem, seed: int) -> Real:
    """Return S₀, which must not be changed."""
    return _draw_target(head_of(problem), problem.target, problem.dim, seed)


@lru_cache(maxsize=1)
def _draw_target(head: Head, target: Target, dim: int, seed: int) -> Real:
    return head.draw(target, dim, generator(seed, Stream.TARGET))


def logits(problem: AttentionProblem, tokens: Real, matrix: Real) -> Real:
    """Return h_ab − h_aT, with h_ab = (x_aᵀSx_b − 1[a = b]·Tr SC)/√d, for tokens (samples, T, d).

    A softmax sees no difference, and this takes one product fewer.
    """
    count, length, dim = tokens.shape
    keys = (tokens[:, :-1] - tokens[:, -1:]).reshape(-1, dim)
    mapped = (keys @ matrix.T.astype(tokens.dtype, copy=False)).reshape(count, -1, dim)
    products, own = np.zeros((count, length, length)), np.eye(length)
    if length <= _SHORT:
        products[..., :-1] = np.vecdot(tokens[:, :, None], mapped[:, None])
    else:
        products[..., :-1] = tokens @ mapped.swapaxes(1, 2)
    centre = problem.inputs.mean_logit(matrix) * (own - own[:, -1:])
    return np.asarray((products - centre) / np.sqrt(dim))


def label_noise(problem: AttentionProblem, rng: np.random.Generator, samples: int) -> Real:
    """Return the noise on the logits, of shape (samples, T, T)."""
    square = rng.standard_normal((samples, problem.tokens, problem.tokens))
    return head_of(problem).label_noise(square, problem.noise)


def softmax(scores: Real, axis: int = -1) -> Real:
    """Return the softmax along an axis. (Importing SciPy's would double a data job's start-up.)"""
    weights = np.exp(scores - scores.max(axis=axis, keepdims=True))
    return np.asarray(weights / weights.sum(axis=axis, keepdims=True))


def token_chunks(problem: AttentionProblem, rng: np.random.Generator, count: int) -> Iterator[Real]:
    """Yield tokens of shape (some samples, T, d), in pieces that stay in the cache."""
    size = max(_CHUNK_VALUES // problem.dim, _LEAST_CHUNK_TOKENS) // problem.tokens
    for first in range(0, count, size):
        shape = (min(size, count - first), problem.tokens, problem.dim)
        yield problem.inputs.draw(rng, shape)


def draw_data(problem: AttentionProblem, seed: int) -> Data:
    """Return the training set. With a larger sample ratio, the same seed extends it."""
    count, length = sample_count(problem), problem.tokens
    target = draw_target(problem, seed).astype(np.float32)
    noise = generator(seed, Stream.LABEL_NOISE)
    data = Data(
        tokens=np.empty((length, count, problem.dim), np.float32),
        labels=np.empty((count, length, length), np.float32),
    )
    first, bias, visible = 0, mask_of(problem).bias(length), mask_of(problem).visible(length)
    for chunk in token_chunks(problem, generator(seed, Stream.TOKENS), count):
        rows = slice(first, first := first + len(chunk))
        data.tokens[:, rows] = chunk.swapaxes(0, 1)
        scores = logits(problem, chunk, target) + label_noise(problem, noise, len(chunk))
        data.labels[rows] = softmax(problem.target_inverse_temperature * scores + bias) * visible
    return data
