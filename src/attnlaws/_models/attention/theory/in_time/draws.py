"""The targets that stand for a problem's own, in the theory of a run.

On isotropic tokens one typical target does. Otherwise the pace of learning depends on how a random
target lies to the tokens' few strong directions, so the theory follows several draws.
"""

from functools import lru_cache

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.heads import Head
from attnlaws._models.attention.inputs.base import Inputs
from attnlaws._models.attention.modes import Choice, strong_modes
from attnlaws._models.attention.problem import AttentionProblem, head_of
from attnlaws._models.attention.targets.base import FixedSpectrum, Target
from attnlaws._models.attention.theory.channels.target import SplitTarget, split_target
from attnlaws._models.attention.typical import THEORY_STREAM

_DRAWS, _TOP = 4, 4
# The candidates' number times d², and its limits.
_ENTRIES, _FEWEST, _MOST = 400_000, 8, 96


class _OneDraw(FixedSpectrum):
    """One matrix from a random target, by the theory's own random numbers."""

    random = False
    source: Target
    number: int

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([*THEORY_STREAM, 2, self.number])

    def draw(self, dim: int, rng: np.random.Generator) -> Real:
        return self.source.draw(dim, self._rng())

    def draw_untied(self, dim: int, rng: np.random.Generator) -> Real:
        return self.source.draw_untied(dim, self._rng())

    def spectrum(self, dim: int) -> Real:
        return self.source.typical_spectrum(dim)


def _traits(matrix: Real, variances: Real) -> Real:
    """Return top singular values, as they are and whitened, and the norm under several powers of C."""
    roots = np.sqrt(np.outer(variances, variances))
    tops = [np.linalg.eigvalsh(each.T @ each)[-_TOP:] for each in (matrix, matrix * roots)]
    norms = [np.sum(matrix**2 * roots**power) for power in (0, 1, 2, 3, 4)]
    return np.sqrt(np.maximum(np.concatenate([*tops, norms]), 0))


@lru_cache(maxsize=2)
def _representative(
    head: Head, target: Target, inputs: Inputs, dim: int, count: int
) -> list[SplitTarget]:
    """Choose draws one by one, such that the mean of their traits stays nearest to that of many."""
    many, (variances, axes) = (
        int(np.clip(_ENTRIES // dim**2, _FEWEST, _MOST)),
        inputs.principal(dim),
    )
    assert axes is not None
    draws = [_OneDraw(source=target, number=number) for number in range(many)]
    matrices = (axes.T @ head.draw(draw, dim, draw._rng()) @ axes for draw in draws)
    traits = np.array([_traits(matrix, variances / variances.max()) for matrix in matrices])
    traits = (traits - traits.mean(axis=0)) / (
        traits.std(axis=0) + 1e-6 * traits.max(axis=0) + 1e-300
    )
    chosen: list[int] = []
    for _ in range(_DRAWS):
        misses = np.linalg.norm(traits + traits[chosen].sum(axis=0), axis=1)
        misses[chosen] = np.inf
        chosen.append(int(misses.argmin()))
    return [SplitTarget(head, draws[number], inputs, dim, count) for number in chosen]


def followed_targets(problem: AttentionProblem, choice: Choice) -> list[SplitTarget]:
    """Return the targets over which the theory takes its mean."""
    if problem.inputs.is_isotropic() or not problem.target.random:
        return [split_target(problem, choice, problem.dim)]
    count = strong_modes(problem, choice).count
    return _representative(head_of(problem), problem.target, problem.inputs, problem.dim, count)
