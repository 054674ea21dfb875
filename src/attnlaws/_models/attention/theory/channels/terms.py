"""Splits a sample's loss into independent terms, each with its coordinates' shares of the channels."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.masks import AttentionMask
from attnlaws._models.attention.outputs.base import Output
from attnlaws._models.attention.outputs.coupled import CoupledLoss
from attnlaws._models.attention.outputs.proximal import Loss
from attnlaws._models.attention.problem import (
    AttentionProblem,
    has_symmetric_logits,
    head_of,
    mask_of,
    output_of,
)
from attnlaws._models.attention.theory.channels.target import SplitTarget
from attnlaws._models.attention.theory.nodes import Nodes, gaussian_nodes
from attnlaws._models.attention.theory.pair_nodes import pair_nodes
from attnlaws._models.attention.theory.rows import standing_for

# The coordinates of all terms times their nodes, at `refine` 1.
_ENTRIES = 2**17
_MOST_WHITENED = 16


class Term(NamedTuple):
    """A loss that a sample has several `times`."""

    loss: Loss
    #: The same in the labels' coordinates. These begin with the student's, and may be more.
    label_loss: Loss
    times: float
    #: (k, 2): the variance of each of those from a unit of each channel.
    shares: Real
    nodes: Nodes


def terms(problem: AttentionProblem, target: SplitTarget, refine: float, blocks: int) -> list[Term]:
    """Return the whole sample as one term if nothing is masked, or else one for each length of row."""
    symmetric = head_of(problem).symmetric, has_symmetric_logits(problem)
    mask, output = mask_of(problem), output_of(problem)
    return _terms(output, mask, problem.tokens, symmetric, target, refine, blocks)


@lru_cache(maxsize=6)
def _terms(
    output: Output,
    mask: AttentionMask,
    tokens: int,
    symmetric: tuple[bool, bool],
    target: SplitTarget,
    refine: float,
    blocks: int,
) -> list[Term]:
    if math.isinf(mask.reach):
        parts = [_sample(output, tokens, *symmetric)]
    else:
        lengths = tuple(n for n in mask.lengths(tokens) if n >= output.shortest_row)
        parts = [_row(output, *pair, mask.sees_itself) for pair in standing_for(lengths).items()]
    entries = refine * _ENTRIES / (blocks * len(parts))
    return [Term(*part, _nodes(part[1], part[3], target, entries, blocks)) for part in parts]


def _row(output: Output, length: int, count: float, own: bool) -> tuple[Loss, Loss, float, Real]:
    loss, shares = output.row_loss(length, own), np.ones((length, 2))
    shares[0, 1] = not own
    return loss, loss, count, shares


def _sample(
    output: Output, tokens: int, student: bool, labels: bool
) -> tuple[Loss, Loss, float, Real]:
    """`student` and `labels` say whose logits are symmetric."""
    if labels:
        loss = output.sample_loss(tokens)
        return loss, loss, 1.0, np.tile([1.0, 0.0], (loss.coordinates, 1))
    whole = CoupledLoss(output, tokens, symmetric=False)
    channels = (np.arange(whole.coordinates) >= whole.symmetric_coordinates).astype(int)
    return CoupledLoss(output, tokens, student), whole, 1.0, np.eye(2)[channels]


def _nodes(loss: Loss, shares: Real, target: SplitTarget, entries: float, blocks: int) -> Nodes:
    k, strong = loss.coordinates, len(target.pairs.channels)
    size = 2 ** round(math.log2(entries * (1 + bool(strong)) / k))
    if not strong and k <= _MOST_WHITENED:
        return gaussian_nodes(k, blocks, min(max(size // 2, 128), 4096), loss.even)
    # Whitening needs several values for each direction, in the rarest kind of coordinate.
    rarest = np.unique(shares, axis=0, return_counts=True)[1].min()
    least = 2 ** math.ceil(math.log2(max(8 * (strong + 4) / rarest, 8)))
    return pair_nodes(loss, shares, target.pairs, blocks, max(size, least))
