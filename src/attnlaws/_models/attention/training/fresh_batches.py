"""The samples of a stream. Only a few thousand tokens exist at a time, however large a batch is."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from attnlaws._models.attention import data
from attnlaws._models.attention.course import Course
from attnlaws._models.attention.problem import AttentionProblem, mask_of
from attnlaws._models.attention.quick_normals import QuickNormals
from attnlaws._models.attention.scoring import Scoring
from attnlaws._models.attention.training.products import product

_CHUNK_VALUES, _LEAST_TOKENS = 2**18, 2048


class Piece(NamedTuple):
    """Some samples of one batch."""

    tokens: Tensor  # (samples, T, d)
    labels: Tensor  # (T, T, samples)


def _chunk_sizes(problem: AttentionProblem, course: Course) -> Iterator[int]:
    """A chunk is some whole batches, or an even part of one.

    So the products have only a few shapes. oneDNN compiles and keeps code for each shape that it meets.
    """
    most, size = (
        max(_CHUNK_VALUES // problem.dim, _LEAST_TOKENS) // problem.tokens,
        course.batch_size,
    )
    together, parts = max(most // size, 1), -(-size // most)
    for first in range(0, course.steps, together):
        count = size * min(together, course.steps - first)
        yield from ((count + part) // parts for part in range(parts))


def _drawn(problem: AttentionProblem, course: Course, seed: int) -> Iterator[Piece]:
    target, scoring = data.draw_target(problem, seed) / problem.dim**0.5, Scoring(problem)
    scaled = torch.from_numpy(target).float()
    centring = (
        problem.inputs.mean_logit(target) * np.eye(problem.tokens, dtype=np.float32)[..., None]
    )
    tokens, noise = (
        QuickNormals(data.generator(seed, stream).bit_generator)
        for stream in (data.Stream.TOKENS, data.Stream.LABEL_NOISE)
    )
    supply = problem.inputs.supply(tokens, testing=False)
    for count in _chunk_sizes(problem, course):
        x = torch.from_numpy(supply((count, problem.tokens, problem.dim)))
        scores = product(x.flatten(0, 1), scaled).view_as(x).bmm(x.mT).numpy()
        scores += data.label_noise(problem, noise, count)
        scores = np.subtract(np.moveaxis(scores, 0, 2), centring, order="C")
        labels = scoring.attention(problem.target_inverse_temperature * scores)
        if not mask_of(problem).sees_itself:
            # As with the mask's bias, a row that sees nothing gets its first token.
            labels[0, 0] = 1
        yield Piece(x, torch.from_numpy(labels))


def fresh_batches(
    problem: AttentionProblem, course: Course, seed: int, device: torch.device
) -> Iterator[Iterator[Piece]]:
    """Yield each step's batch in pieces, which must be used up before the next is asked for."""
    size = course.batch_size
    pieces = (
        Piece(*piece)
        for tokens, labels in _drawn(problem, course, seed)
        for piece in zip(
            tokens.to(device).split(size), labels.to(device).split(size, 2), strict=True
        )
    )

    def batch() -> Iterator[Piece]:
        missing = size
        while missing:
            yield (piece := next(pieces))
            missing -= len(piece.tokens)

    return (batch() for _ in range(course.steps))
