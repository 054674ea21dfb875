"""Names the scaling regime of a power-law target from K, δ and ε alone.

Fit windows come from this rule, so they never depend on the error that is being fitted.
"""

from typing import Literal

RegimeName = Literal[
    "plateau", "overfitting", "balanced", "overregularised", "variance", "bias", "crossover"
]


def regime(recovered: float, dim: int, noise: float, shrinkage: float) -> RegimeName:
    """Return the regime for K recovered modes out of d, noise δ and threshold ε.

    "Much less" is read as a factor 10 for 1 ≪ K, 100 for K ≪ d, and 4 between δ and ε. The bulk
    ends at 2δ, and a threshold within 5% of that counts as removing it.
    """
    ratio = shrinkage / noise
    if recovered < 0.5:
        return "plateau"
    if recovered > 0.99 * dim:
        return "variance" if ratio < 1 / 4 else "bias" if ratio > 4 else "crossover"
    if ratio < 1.9:
        return "overfitting"
    if not 10 <= recovered <= dim / 100:
        return "crossover"
    return "balanced" if ratio <= 4 else "overregularised"


def is_emerging(recovered: float, rank: float, dim: int) -> bool:
    """Tell whether modes emerge one by one: the balanced regime, at sizes that can be trained.

    At least 3 modes are recovered and at most a quarter of all, and they are at least half the rank.
    """
    return max(3, rank / 2) <= recovered <= dim / 4


def law_exponent(name: str, exponent: float) -> float | None:
    """Return p in excess error ∝ n^(−p), at fixed λ or, for "balanced", along λ ∝ √α."""
    laws = {
        "plateau": 0.0,
        "balanced": 1 - 1 / (2 * exponent),
        "emerging": 1 - 1 / (2 * exponent),
        "overregularised": 2 - 1 / exponent,
        "variance": 1.0,
        "bias": 2.0,
    }
    return laws.get(name)
