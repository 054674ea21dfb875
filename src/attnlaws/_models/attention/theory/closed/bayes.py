"""The least errors that any method can have, if it knows the law of a random target."""

import math
from functools import cache, lru_cache

from attnlaws._core.roots import falling_root
from attnlaws._models.attention.problem import AttentionProblem, head_of, output_of
from attnlaws._models.attention.results import Bayes
from attnlaws._models.attention.sizes import logits_per_value
from attnlaws._models.attention.theory import thresholds
from attnlaws._models.attention.theory.closed.output import OutputSide
from attnlaws._rmt.algebraic import Algebraic

# Outside these δ the mmse drowns in rounding, and has reached its limit.
_LEAST_NOISE, _MOST_NOISE = 1e-4, 30.0


def bayes_limit(problem: AttentionProblem, output: OutputSide) -> Bayes | None:
    """Return the limit; None unless the inputs are isotropic and the target's law is one of two."""
    if not problem.inputs.is_isotropic() or not problem.target.prior(head_of(problem).symmetric):
        return None
    error = _matrix_error(problem.model_copy(update={"weight_decay": 1.0}))
    shared = 1 - (error + problem.noise / 2) / output.label_variance
    # The best guess is the mean label, which is half as far as another label only for a squared loss.
    test = output.label_distance(shared) / 2 if output_of(problem).quadratic else math.nan
    return Bayes(bayes_matrix_error=error, bayes_test_error=test)


def _mmse(law: Algebraic, noise: float) -> float:
    """Return the least error of estimating S₀ from S₀ + δZ."""
    return noise**2 * (1 - noise**2 * law.fisher(noise))


@lru_cache(maxsize=64)
def _matrix_error(problem: AttentionProblem) -> float:
    """Solve ckα·δ² = mmse(δ) + Δ/2."""
    law = problem.target.prior(head_of(problem).symmetric)
    assert law is not None
    if not problem.noise and problem.sample_ratio >= thresholds.bayes_recovery(problem):
        return 0.0
    variance, logits = law.second_moment - law.mean**2, logits_per_value(problem)
    free = thresholds.bayes_recovery(problem) * logits / problem.sample_ratio

    @cache
    def mmse(noise: float) -> float:
        if noise < _LEAST_NOISE:
            return free * noise**2
        return variance / (1 + variance / noise**2) if noise > _MOST_NOISE else _mmse(law, noise)

    def excess(noise: float) -> float:
        return math.log((mmse(noise) + problem.noise / 2) / (logits * noise**2))

    return mmse(falling_root(excess, ((variance + problem.noise) / (2 * logits)) ** 0.5, 1e-6))
