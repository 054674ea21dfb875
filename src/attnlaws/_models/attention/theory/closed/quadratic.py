"""The fixed point when the softmax loss is replaced by a quadratic one.

The problem is then convex and two nested brackets always find its solution. This is exact when
the student interpolates (infinite curvature), and otherwise starts the full solver.
"""

import math
from typing import NamedTuple

from attnlaws._core.roots import falling_root
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.sizes import logits_per_value
from attnlaws._models.attention.theory.closed.matrix import MatrixSide, penalty
from attnlaws._models.attention.theory.closed.students.base import Denoiser, Learned


class Quadratic(NamedTuple):
    """The loss curvature·(z − gain·z₀)²/2 per coordinate, with its squared gradient inflated."""

    curvature: float
    gain: float
    inflation: float = 1.0


def misfit(problem: AttentionProblem, matrix: MatrixSide, learned: Learned, gain: float) -> float:
    """Return E(z/gain − z₀)² for one coordinate."""
    return matrix.distance(learned, gain) / gain**2 + problem.noise / 2


def solve_quadratic(
    problem: AttentionProblem, matrix: MatrixSide, loss: Quadratic, tolerance: float
) -> tuple[Denoiser, float]:
    """Return the denoiser and m̂ that solve, with ᾱ = kα and h the curvature,

    m̂/h + m̂Σ = cᾱη and cᾱδ² = inflation·misfit. With infinite curvature m̂ = 0.
    """
    logits = logits_per_value(problem)
    weight, interpolates = penalty(problem), math.isinf(loss.curvature)
    # The inner unknown is m̂, or 1/shrinkage where m̂ = 0.
    inner = 1.0 if interpolates else logits * loss.gain * loss.curvature / 2

    def parts(noise: float, x: float) -> tuple[Denoiser, float]:
        if interpolates:
            return Denoiser(noise, 1 / x, loss.gain), 0.0
        return Denoiser(noise, weight / x, loss.gain), x

    def settle(noise: float) -> tuple[Denoiser, float]:
        def unspent(x: float) -> float:
            denoiser, m_hat = parts(noise, x)
            spent = m_hat / loss.curvature + matrix.learn(denoiser).response
            return math.log(logits * loss.gain / max(spent, 1e-30))

        nonlocal inner
        inner = min(falling_root(unspent, inner, min(tolerance / 10, 1e-3)), 1e15)
        return parts(noise, inner)

    def unexplained(noise: float) -> float:
        if not 1e-9 < noise < 1e9:  # Nothing is resolved beyond these; the bracket ends here.
            return -math.log(noise)
        error = misfit(problem, matrix, matrix.learn(settle(noise)[0]), loss.gain)
        return math.log(max(loss.inflation * error, 1e-30) / (logits * noise**2))

    guess = math.sqrt((matrix.law.second_moment / 2 + problem.noise / 2) / logits)
    return settle(falling_root(unexplained, guess, tolerance))
