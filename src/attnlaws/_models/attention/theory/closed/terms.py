"""Splits a sample's loss into independent terms, and gives each its quadrature nodes."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from attnlaws._models.attention.outputs.base import Output
from attnlaws._models.attention.outputs.proximal import Loss
from attnlaws._models.attention.problem import (
    AttentionProblem,
    head_of,
    mask_of,
    output_of,
    rows_are_coupled,
)
from attnlaws._models.attention.sizes import row_lengths
from attnlaws._models.attention.theory.closed.matrix import MatrixSide
from attnlaws._models.attention.theory.nodes import Nodes, gaussian_nodes, strong_nodes
from attnlaws._models.attention.theory.pair_nodes import Pairs, pair_nodes
from attnlaws._models.attention.theory.rows import standing_for

# Beyond this many coordinates, fewer nodes serve than it would take to whiten each coordinate.
_MOST_WHITENED = 20


class Term(NamedTuple):
    """A loss that a sample has `rows` times."""

    loss: Loss
    rows: float
    nodes: Nodes


def terms(problem: AttentionProblem, matrix: MatrixSide, refine: float, blocks: int) -> list[Term]:
    """Return the whole sample as one term if its rows are coupled, or else one for each length."""
    output = output_of(problem)
    if rows_are_coupled(problem):
        losses = {_sample_loss(output, problem.tokens): 1.0}
    else:
        own = head_of(problem).symmetric and mask_of(problem).sees_itself
        lengths = standing_for(tuple(row_lengths(problem)))
        losses = {_row_loss(output, length, own): rows for length, rows in lengths.items()}
    return [
        Term(loss, rows, _nodes(problem, matrix, loss, refine, blocks))
        for loss, rows in losses.items()
    ]


@lru_cache(maxsize=16)
def _sample_loss(output: Output, tokens: int) -> Loss:
    return output.sample_loss(tokens)


@lru_cache(maxsize=64)
def _row_loss(output: Output, length: int, self_logit: bool) -> Loss:
    return output.row_loss(length, self_logit)


def _nodes(
    problem: AttentionProblem, matrix: MatrixSide, loss: Loss, refine: float, blocks: int
) -> Nodes:
    """A term with many logits gets fewer nodes, as each averages over more of them."""
    k, count = loss.coordinates, matrix.modes.count
    if rows_are_coupled(problem) and k > _MOST_WHITENED:
        return _few_nodes(loss, count, blocks, max(2 ** round(math.log2(refine * 2**14 / k)), 32))
    size = max(int(refine * (4096 if k <= 5 else 2048 if k <= 9 else 1024)), 256)
    # Whitening needs more distinct nodes than there are modes or coordinates.
    if not count:
        return gaussian_nodes(k, blocks, size if size >= 3 * k else 512, loss.even)
    size = max(size * (2 if k > 2 else 4), 16 << max(count, k).bit_length())
    faint = matrix.rest_power + problem.noise / 2 < 0.05 * matrix.law.second_moment
    return strong_nodes(loss, count, blocks, size, faint)


@lru_cache(maxsize=8)
def _few_nodes(loss: Loss, count: int, blocks: int, size: int) -> Nodes:
    modes = Pairs(np.eye(count)[:, :, None].repeat(2, axis=2), np.eye(count), np.zeros(count, int))
    return pair_nodes(loss, np.tile([1.0, 0.0], (loss.coordinates, 1)), modes, blocks, size)
