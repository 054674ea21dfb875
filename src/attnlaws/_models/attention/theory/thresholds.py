"""Sample ratios at which a student without weight decay interpolates, or recovers its target.

In the symbols of docs/attention.md, a factorized student that fits every label has η = β₀/β and

    ᾱ = ∫(x − ε)₊ H dμ      2ᾱδ² = ‖S/η − S₀‖²/d + Δ/2

Interpolation ends at ε = 0. With σ the semicircle law and κ₀ ≤ 1, recovery at Δ = 0 begins at

    ᾱ = ½ min_c [1 − (1 − κ₀)² + κ₀(1 − κ₀)c² + (1 − κ₀)² ∫(t − c)₊² dσ]
"""

import math
from functools import lru_cache

from attnlaws._models.attention.problem import AttentionProblem, head_of, without_sweep
from attnlaws._models.attention.sizes import coordinates
from attnlaws._models.attention.theory.closed.students import theory_of
from attnlaws._models.attention.theory.reach import is_one_channel
from attnlaws._models.attention.typical import typical
from attnlaws._rmt.atoms import Atoms
from attnlaws._rmt.law import Law


def interpolation(problem: AttentionProblem) -> float:
    """Return the largest α at which every label can be fitted; without noise, its limit Δ → 0."""
    return _interpolation(without_sweep(problem))


@lru_cache(maxsize=64)
def _interpolation(problem: AttentionProblem) -> float:
    if head_of(problem).symmetric and not problem.target.symmetric:
        return math.nan
    law, rank = _law(problem), problem.target.rank_fraction(problem.dim)
    return theory_of(problem.student).interpolation(law, rank, problem.noise) / coordinates(problem)


def _law(problem: AttentionProblem) -> Law:
    """Return the whitened target's spectrum."""
    head = head_of(problem)
    if problem.inputs.is_isotropic():
        return head.law(problem.target, problem.dim)
    modes = typical(head, problem.target, problem.inputs, problem.dim).modes
    return head.law_of(Atoms.of(modes.values))


def recovery(problem: AttentionProblem) -> float:
    """Return the α above which noise-free labels give S₀ exactly; inf if the student is too narrow.

    This holds only for isotropic inputs, as the penalty otherwise favours some directions.
    """
    rank = problem.target.rank_fraction(problem.dim)
    return theory_of(problem.student).recovery(rank) / coordinates(problem)


def bayes_recovery(problem: AttentionProblem) -> float:
    """Return the α above which noise-free labels determine S₀ for any method that knows its rank."""
    if head_of(problem).symmetric and not problem.target.symmetric:
        return math.nan
    rank = problem.target.rank_fraction(problem.dim)
    return (2 * rank - rank**2) / (problem.student.copies * coordinates(problem))


def known_recovery(problem: AttentionProblem) -> float | None:
    """Return `recovery` on isotropic inputs. With two channels it has no formula."""
    if not problem.inputs.is_isotropic():
        return None
    return recovery(problem) if is_one_channel(problem) else math.nan
