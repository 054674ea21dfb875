"""Sample ratios at which a student without weight decay interpolates, or recovers its target."""

from functools import lru_cache

from attnlaws._models.attention.problem import AttentionProblem, coordinates, without_sweep
from attnlaws._models.attention.theory.anisotropic import matrix_side


def interpolation(problem: AttentionProblem) -> float:
    """Return the largest α at which every label can be fitted; without noise, its limit Δ → 0."""
    return _interpolation(without_sweep(problem))


@lru_cache(maxsize=64)
def _interpolation(problem: AttentionProblem) -> float:
    law, rank = matrix_side(problem).law, problem.target.rank_fraction(problem.dim)
    return problem.student.interpolation(law, rank, problem.noise) / coordinates(problem)


def recovery(problem: AttentionProblem) -> float:
    """Return the α above which noise-free labels give S₀ exactly; inf if the student is too narrow.

    This holds only for isotropic inputs, as the penalty otherwise favours some directions.
    """
    rank = problem.target.rank_fraction(problem.dim)
    return problem.student.recovery(rank) / coordinates(problem)


def bayes_recovery(problem: AttentionProblem) -> float:
    """Return the α above which noise-free labels determine S₀ for any method that knows its rank."""
    rank = problem.target.rank_fraction(problem.dim)
    return (2 * rank - rank**2) / (problem.student.copies * coordinates(problem))


def known_recovery(problem: AttentionProblem) -> float | None:
    """Return `recovery` where it holds."""
    return recovery(problem) if problem.inputs.is_isotropic() else None
