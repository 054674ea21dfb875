"""Draws the target layer and its labelled samples."""

from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention import data
from attnlaws._models.attention.data import Stream, generator
from attnlaws._models.attention.scoring import Scoring
from attnlaws._models.attention.sizes import sample_count
from attnlaws._models.layer.problem import LayerProblem, one_head, value_root
from attnlaws._models.layer.results import Data


class Weights(NamedTuple):
    """A layer. Both have the shape (heads, d, d)."""

    matrices: Real
    maps: Real


def draw_target(problem: LayerProblem, seed: int) -> Weights:
    """Return the target layer. Its first head is the one that attention draws with this seed."""
    rng, dim = generator(seed, Stream.TARGET), problem.dim
    matrices = np.array([target.scale * target.draw(dim, rng) for target in problem.targets])
    maps = np.tensordot(value_root(problem), rng.standard_normal(matrices.shape), 1)
    return Weights(matrices, maps / dim**0.5)


def logits(problem: LayerProblem, tokens: Real, matrices: Real) -> Real:
    """Return those of tokens (samples, T, d), with the shape (row, column, heads, samples)."""
    single = one_head(problem)
    each = [data.logits(single, tokens, matrix.astype(np.float32)) for matrix in matrices]
    return np.array(each, np.float32).transpose(2, 3, 0, 1).copy()


def label_noise(problem: LayerProblem, rng: np.random.Generator, samples: int) -> Real:
    """Return each target head's noise, in the shape of its logits."""
    heads, length = len(problem.targets), problem.tokens
    noise = data.label_noise(one_head(problem), rng, samples * heads).astype(np.float32)
    return noise.reshape(samples, heads, length, length).transpose(2, 3, 1, 0)


def attention(problem: LayerProblem, scores: Real) -> Real:
    """Return each head's softmax, which is 0 where the mask hides a token."""
    return Scoring(one_head(problem)).attention(scores)


def mapped(tokens: Real, maps: Real) -> Real:
    """Return XV_h, with the shape (samples, T·heads, d)."""
    count, _, dim = tokens.shape
    return (tokens.reshape(-1, dim) @ np.hstack(list(maps)).astype(np.float32)).reshape(
        count, -1, dim
    )


def output(weights: Real, values: Real) -> Real:
    """Return Σ_h A_h X V_h, with the shape (samples, T, d), from `attention` and `mapped`."""
    rows = weights.reshape(len(weights), -1, len(values)).transpose(2, 0, 1)
    return np.asarray(np.ascontiguousarray(rows) @ values)


def draw_data(problem: LayerProblem, seed: int) -> Data:
    """Return the training set. With a larger sample ratio, the same seed extends it."""
    single, target = one_head(problem), draw_target(problem, seed)
    count, noise = sample_count(single), generator(seed, Stream.LABEL_NOISE)
    tokens, outputs = np.empty((2, problem.tokens, count, problem.dim), np.float32)
    first = 0
    for chunk in data.token_chunks(single, generator(seed, Stream.TOKENS), count):
        rows = slice(first, first := first + len(chunk))
        scores = logits(problem, chunk, target.matrices) + label_noise(problem, noise, len(chunk))
        labels = output(attention(problem, scores), mapped(chunk, target.maps))
        tokens[:, rows], outputs[:, rows] = chunk.swapaxes(0, 1), labels.swapaxes(0, 1)
    return Data(tokens=tokens, outputs=outputs)
