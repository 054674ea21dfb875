"""Draws the embedding table and the token sequences."""

from enum import IntEnum

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.pooling.problem import PoolingProblem
from attnlaws._models.pooling.results import Data, Sequences


class Stream(IntEnum):
    """Independent random streams of one seed. A sweep over the pooling sees the same data."""

    TABLE = 0
    TRAIN = 1
    TEST = 2


def draw_table(problem: PoolingProblem, seed: int) -> Real:
    """Return the (V, d) table, class + first. The noise is isotropic, so μ can be the first axis."""
    shape = (2, problem.vocabulary // 2, problem.dim)
    table = np.random.default_rng([seed, Stream.TABLE]).standard_normal(shape, dtype=np.float32)
    if problem.table == "centred":
        table -= table.mean(axis=1, keepdims=True, dtype=float).astype(np.float32)
    table[:, :, 0] += problem.signal**0.5 * np.array([[1], [-1]])
    return table.reshape(-1, problem.dim)


def draw_sequences(problem: PoolingProblem, seed: int, stream: Stream, count: int) -> Sequences:
    """Return `count` sequences of T rows of the table."""
    rng, half = np.random.default_rng([seed, stream]), problem.vocabulary // 2
    signs, labels = problem.positions.draw(problem.length, count, rng)
    tokens = rng.integers(half, size=signs.shape, dtype=np.int32) + (signs < 0) * np.int32(half)
    return Sequences(tokens=tokens, labels=labels)


def draw_data(problem: PoolingProblem, seed: int) -> Data:
    """Return the table and the training sequences."""
    sequences = draw_sequences(problem, seed, Stream.TRAIN, problem.samples)
    return Data(embeddings=draw_table(problem, seed), sequences=sequences)
