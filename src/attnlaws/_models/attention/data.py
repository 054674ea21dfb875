"""Draws targets and labelled samples."""

from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.heads import Head
from attnlaws._models.attention.problem import AttentionProblem, head_of, output_of
from attnlaws._models.attention.results import Data
from attnlaws._models.attention.scoring import Scoring
from attnlaws._models.attention.sizes import sample_count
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
    """Return h_ab = (x_aᵀSx_b − 1[a = b]·Tr SC)/√d, for tokens (samples, T, d).

    A softmax is given h_ab − h_aT instead. It sees no difference, and that takes one product fewer.
    On isotropic tokens, a diagonal S may be given as a vector.
    """
    count, length, dim = tokens.shape
    contrasts, diagonal = output_of(problem).on_contrasts, matrix.ndim == 1
    mean = matrix.sum(dtype=float) if diagonal else problem.inputs.mean_logit(matrix)
    keys = (tokens[:, :-1] - tokens[:, -1:] if contrasts else tokens).reshape(-1, dim)
    matrix, own = matrix.astype(tokens.dtype, copy=False), np.eye(length)
    mapped = (keys * matrix if diagonal else keys @ matrix.T).reshape(count, -1, dim)
    products = np.zeros((count, length, length))
    if length <= _SHORT:
        products[..., : length - contrasts] = np.vecdot(tokens[:, :, None], mapped[:, None])
    else:
        products[..., : length - contrasts] = tokens @ mapped.swapaxes(1, 2)
    products -= mean * (own - own[:, -1:] if contrasts else own)
    products /= np.sqrt(dim)
    return products


def label_noise(problem: AttentionProblem, rng: np.random.Generator, samples: int) -> Real:
    """Return the noise on the logits, of shape (samples, T, T)."""
    square = rng.standard_normal((samples, problem.tokens, problem.tokens))
    return head_of(problem).label_noise(square, problem.noise)


def token_chunks(
    problem: AttentionProblem, rng: np.random.Generator, count: int, testing: bool = False
) -> Iterator[Real]:
    """Yield tokens of shape (some samples, T, d), in pieces that stay in the cache."""
    size = max(_CHUNK_VALUES // problem.dim, _LEAST_CHUNK_TOKENS) // problem.tokens
    supply = problem.inputs.supply(rng, testing)
    for first in range(0, count, size):
        yield supply((min(size, count - first), problem.tokens, problem.dim))


def draw_data(problem: AttentionProblem, seed: int) -> Data:
    """Return the training set. With a larger sample ratio, the same seed extends it."""
    count, length = sample_count(problem), problem.tokens
    target = draw_target(problem, seed).astype(np.float32)
    noise = generator(seed, Stream.LABEL_NOISE)
    data = Data(
        tokens=np.empty((length, count, problem.dim), np.float32),
        labels=np.empty((count, length, length), np.float32),
    )
    first, scoring = 0, Scoring(problem)
    for chunk in token_chunks(problem, generator(seed, Stream.TOKENS), count):
        rows = slice(first, first := first + len(chunk))
        data.tokens[:, rows] = chunk.swapaxes(0, 1)
        scores = logits(problem, chunk, target) + label_noise(problem, noise, len(chunk))
        scores = np.multiply(
            np.moveaxis(scores, 0, 2), problem.target_inverse_temperature, order="C"
        )
        data.labels[rows] = np.moveaxis(scoring.attention(scores), 2, 0)
    return data
