"""The noise that a batch has because its tokens' covariance is not quite that of all tokens.

Given a sample's queries, its mean gradient is (Σ_a w_a x_a x_aᵀ)M in place of M, where w_a is a row's
share of the loss's curvature. Its keys act likewise from the right. Over a batch, each of the two sums
is 1 plus a Gaussian matrix. This noise is about T/d of the rest for an M of full rank, but as large as
the rest along a strong mode or a narrow student's columns.
"""

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.problem import AttentionProblem, head_of, mask_of, output_of

_NEGLIGIBLE = 1e-3


def token_scatter(problem: AttentionProblem, batch_size: int) -> Real:
    """Return rows (q, k), each of which adds qZM + kMZ to the gradient, with a Z of its own."""
    output, forms, alone = output_of(problem), np.zeros((2, problem.tokens, problem.tokens)), 0.0
    for row, length in enumerate(mask_of(problem).lengths(problem.tokens)):
        if length >= output.shortest_row:
            share, free = output.stiffness(length), length - output.ignores_shift
            forms[0, row, row] = share
            forms[1, :length, :length] += (
                share / free * (np.eye(length) - output.ignores_shift / length)
            )
            alone += share**2 / free
    # A form's square sums over pairs of logits. Only different ones meet through the mean gradient.
    squares = np.sum(forms**2, axis=(1, 2), keepdims=True)
    wanted = np.maximum(squares + (output.self_scatter - 1) * alone, 0)
    forms *= np.sqrt(wanted / squares) / np.trace(forms[0])
    if head_of(problem).symmetric:
        forms[:] = forms.mean(axis=0)
    sides, sizes, _ = np.linalg.svd(forms.reshape(2, -1), full_matrices=False)
    rows = (sides * sizes).T * (problem.dim / batch_size) ** 0.5
    return np.asarray(rows[sizes > _NEGLIGIBLE * sizes[0]])


def rough_variance(draw: Real) -> Real:
    """Estimate each entry's variance from one draw, as its row's factor times its column's."""
    squares = draw * draw
    rows, columns = squares.mean(axis=-1, keepdims=True), squares.mean(axis=-2, keepdims=True)
    whole = rows.mean(axis=-2, keepdims=True)
    return np.asarray(rows / np.where(whole > 0, whole, 1) * columns)
