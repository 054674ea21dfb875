"""Draws the embedding table and the token sequences."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from attnlaws._core.arrays import Real
from attnlaws._models.pooling.problem import PoolingProblem
from attnlaws._models.pooling.results import Data, Sequences
from attnlaws._models.pooling.vocabulary import Vocabulary, Words


class Stream(IntEnum):
    """Independent random streams of one seed. A sweep over the pooling sees the same data."""

    TABLE = 0
    TRAIN = 1
    TEST = 2
    SCORES = 3


def draw_table(problem: PoolingProblem, seed: int) -> Real:
    """Return the (V, d) table, class + first. The noise is isotropic, so μ can be the first axis."""
    shape = (problem.vocabulary, problem.dim)
    table = np.random.default_rng([seed, Stream.TABLE]).standard_normal(shape, dtype=np.float32)
    if problem.table == "centred":
        for rows in problem.words.classes:
            table[rows] -= table[rows].mean(axis=0, dtype=float).astype(np.float32)
    table[:, 0] += problem.signal**0.5 * problem.words.signs()
    return table


def draw_words(problem: PoolingProblem, seed: int) -> Words:
    """Return the words, with the scores that content attention gives them."""
    scores = np.random.default_rng([seed, Stream.SCORES]).standard_normal(problem.vocabulary)
    return Words(problem.words.signs(), problem.words.frequencies(), scores)


def _draw_tokens(words: Vocabulary, signs: Real, rng: np.random.Generator) -> NDArray[np.int32]:
    """Return a word of each sign, or a filler in its place."""
    if words.is_uniform:
        half = words.size // 2
        return rng.integers(half, size=signs.shape, dtype=np.int32) + (signs < 0) * np.int32(half)
    classes = np.where(rng.random(signs.shape) < words.filler, 2, signs < 0)
    tokens = np.empty(signs.shape, np.int32)
    for index, rows in enumerate(words.classes):
        chosen, chances = classes == index, words.chances(rows)
        tokens[chosen] = rows.start + rng.choice(chances.size, chosen.sum(), p=chances)
    return tokens


def draw_sequences(problem: PoolingProblem, seed: int, stream: Stream, count: int) -> Sequences:
    """Return `count` sequences of T rows of the table."""
    rng = np.random.default_rng([seed, stream])
    signs, labels = problem.positions.draw(problem.length, count, rng)
    return Sequences(tokens=_draw_tokens(problem.words, signs, rng), labels=labels)


def draw_data(problem: PoolingProblem, seed: int) -> Data:
    """Return the table and the training sequences."""
    sequences = draw_sequences(problem, seed, Stream.TRAIN, problem.samples)
    return Data(embeddings=draw_table(problem, seed), sequences=sequences)
