"""Splits a sample's loss into independent terms, and gives each its quadrature nodes."""

from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np

from attnlaws._models.attention.problem import AttentionProblem, head_of, mask_of, rows_are_coupled
from attnlaws._models.attention.proximal import Loss
from attnlaws._models.attention.rows import row_loss
from attnlaws._models.attention.softmax import label_loss
from attnlaws._models.attention.theory.matrix import MatrixSide
from attnlaws._models.attention.theory.nodes import Nodes, gaussian_nodes, strong_nodes

_MOST_LENGTHS = 7


class Term(NamedTuple):
    """A loss that a sample has `rows` times."""

    loss: Loss
    rows: float
    nodes: Nodes


def terms(problem: AttentionProblem, matrix: MatrixSide, refine: float, blocks: int) -> list[Term]:
    """Return the whole sample as one term if its rows are coupled, or else one for each length."""
    losses: dict[Loss, float]
    if rows_are_coupled(problem):
        losses = {label_loss(problem.tokens): 1.0}
    else:
        mask = mask_of(problem)
        own = head_of(problem).symmetric and mask.sees_itself
        lengths = standing_for(tuple(mask.lengths(problem.tokens)))
        losses = {row_loss(length, own): rows for length, rows in lengths.items()}
    return [
        Term(loss, rows, _nodes(problem, matrix, loss, refine, blocks))
        for loss, rows in losses.items()
    ]


@cache
def standing_for(lengths: tuple[int, ...]) -> dict[int, float]:
    """Return a few lengths, with weights that sum any smooth function of log L over all."""
    if len(counts := Counter(lengths)) <= _MOST_LENGTHS:
        return {length: float(rows) for length, rows in counts.items()}
    from scipy.interpolate import CubicSpline

    knots = np.unique(np.geomspace(min(lengths), max(lengths), _MOST_LENGTHS).round())
    weights = CubicSpline(np.log(knots), np.eye(knots.size))(np.log(lengths)).sum(axis=0)
    return dict(zip(map(int, knots), map(float, weights), strict=True))


def _nodes(
    problem: AttentionProblem, matrix: MatrixSide, loss: Loss, refine: float, blocks: int
) -> Nodes:
    """A term with many logits gets fewer nodes, as each averages over more of them."""
    k, count = loss.coordinates, matrix.modes.count
    size = max(int(refine * (4096 if k <= 5 else 2048 if k <= 9 else 1024)), 256)
    # Whitening needs more distinct nodes than there are modes or coordinates.
    if not count:
        return gaussian_nodes(k, blocks, size if size >= 3 * k else 512, loss.even)
    size = max(size * (2 if k > 2 else 4), 16 << max(count, k).bit_length())
    faint = matrix.rest_power + problem.noise / 2 < 0.05 * matrix.law.second_moment
    return strong_nodes(loss, count, blocks, size, faint)
