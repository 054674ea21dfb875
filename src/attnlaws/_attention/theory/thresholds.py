"""Sample ratios at which a student without weight decay interpolates, or recovers its target."""

import math
from functools import lru_cache

import numpy as np
from scipy.optimize import brentq

from attnlaws._attention.problem import AttentionProblem, WishartTarget, coordinates, without_sweep
from attnlaws._attention.theory.matrix import Denoiser, MatrixSide
from attnlaws._attention.theory.quadratic import falling_root


def _target_rank(problem: AttentionProblem) -> float:
    if isinstance(problem.target, WishartTarget):
        return min(problem.target.rank_ratio, 1.0)
    return float(np.mean(problem.target.spectrum(problem.dim) > 0))


def _semicircle_tail(cut: float) -> tuple[float, float, float]:
    """Return ∫ tⁿ dσ over t > cut for n = 0, 1, 2, where σ is the semicircle law on [−2, 2]."""
    theta = math.acos(min(cut, 2) / 2)
    mass = (theta - math.sin(2 * theta) / 2) / math.pi
    first = 4 * math.sin(theta) ** 3 / (3 * math.pi)
    return mass, first, (theta - math.sin(4 * theta) / 4) / math.pi


def interpolation(problem: AttentionProblem) -> float:
    """Return the largest α at which every label can be fitted; without noise, its limit Δ → 0."""
    return _interpolation(without_sweep(problem))


@lru_cache(maxsize=64)
def _interpolation(problem: AttentionProblem) -> float:
    matrix, k = MatrixSide.of(problem), coordinates(problem.tokens)
    if matrix.direct:
        return 0.5 / k
    if not problem.noise and problem.width_ratio >= _target_rank(problem):
        return _noise_free(problem, shrink=False) / k

    def unexplained(noise: float) -> float:
        learned = matrix.learn(Denoiser(noise, 0.0, 1.0))
        error = matrix.distance(learned) + problem.noise / 2
        return math.log(error / (learned.response * noise**2))

    noise = falling_root(unexplained, 1.0, 1e-12)
    # For a very narrow student these equations allow more labels than it has parameters.
    room = min(problem.width_ratio, 1)
    return min(matrix.learn(Denoiser(noise, 0.0, 1.0)).response / 2, room - room**2 / 2) / k


def _noise_free(problem: AttentionProblem, shrink: bool) -> float:
    """Return ᾱ as δ → 0, where only the semicircle in the target's null space is left to cut."""
    rank = _target_rank(problem)
    if rank == 1:
        return 0.5
    null = 1 - rank
    room = (problem.width_ratio - rank) / null
    lowest = brentq(lambda t: _semicircle_tail(t)[0] - room, 0, 2, xtol=1e-14) if room < 0.5 else 0

    def slope(c: float) -> float:
        mass, first, _ = _semicircle_tail(max(c, lowest))
        return rank * c - null * (first - c * mass)

    c = float(brentq(slope, 0, 2, xtol=1e-14)) if shrink else 0.0
    _, first, second = _semicircle_tail(max(c, lowest))
    return (1 - null**2 + null**2 * (second - c * first)) / 2


def recovery(problem: AttentionProblem) -> float:
    """Return the α above which noise-free labels give S₀ exactly; inf if the student is too narrow."""
    k = coordinates(problem.tokens)
    if problem.parametrization == "direct":
        return 0.5 / k
    if problem.width_ratio < _target_rank(problem):
        return math.inf
    return _noise_free(problem, shrink=True) / k


def bayes_recovery(problem: AttentionProblem) -> float:
    """Return the α above which noise-free labels determine S₀ for any method that knows its rank."""
    rank = _target_rank(problem)
    return (rank - rank**2 / 2) / coordinates(problem.tokens)
