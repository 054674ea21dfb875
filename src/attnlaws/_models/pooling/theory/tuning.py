"""The best smoothing of inverse-frequency weights, and the best sharpness of attention."""

from functools import lru_cache

import numpy as np
from scipy.optimize import minimize_scalar

from attnlaws._models.pooling.problem import PoolingProblem
from attnlaws._models.pooling.theory.by_word import Scored, mean_threshold
from attnlaws._models.pooling.word_poolers import ByWord

#: A smaller gain in alignment is rounding. Of equally good settings, the first is taken.
_TIE = 1e-9


def _merit(problem: PoolingProblem) -> float:
    """Return the signal's alignment. Where there is none, a lower threshold is better."""
    sets = Scored.all_of(problem)
    if (alignment := float(np.mean([one.sample.signal_alignment for one in sets]))) > _TIE:
        return alignment
    return 1 / (1 + mean_threshold(sets, problem.samples)) - 1


@lru_cache(maxsize=256)
def tuned(problem: PoolingProblem) -> PoolingProblem:
    """Return the problem with the setting that recovers the signal best."""
    pooler = problem.pooler
    assert isinstance(pooler, ByWord)
    grid = pooler.candidates(problem.words)

    def at(place: float) -> PoolingProblem:
        """The grid is geometric, but for a 0 at its start."""
        value = np.interp(place, np.arange(grid.size), grid**0.125) ** 8
        return problem.model_copy(update={"pooling": pooler.at(value)})

    merits = np.array([_merit(at(place)) for place in range(grid.size)])
    best = int(np.argmax(merits >= merits.max() - _TIE))
    around = (max(best - 1, 0), min(best + 1, grid.size - 1))
    found = minimize_scalar(
        lambda place: -_merit(at(place)), bounds=around, options={"xatol": 0.05}
    )
    return at(found.x if -found.fun > merits[best] + _TIE else best)
