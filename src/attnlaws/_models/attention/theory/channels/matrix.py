"""Matrix side: solves the student's matrix problem once, for a few draws of the noise.

The problem averages itself as d grows. Each draw Z is taken with both signs, which cancels the
largest part of what is left.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.problem import AttentionProblem, decay, head_of
from attnlaws._models.attention.theory.channels.alternating import Alternating
from attnlaws._models.attention.theory.channels.minimisers import (
    Minimiser,
    PositiveCut,
    Ridge,
    SingularCut,
    SymmetricRidge,
)
from attnlaws._models.attention.theory.channels.target import Logits, SplitTarget
from attnlaws._models.attention.typical import THEORY_STREAM

# The draws' number times the entries of a factor, and its limit.
_DRAWN_ENTRIES, _MOST_DRAWS = 40_000, 12
# With strong modes, the nodes leave more doubt than this many draws.
_ENOUGH_DRAWS = 8
#: λ → 0⁺ is taken at this decay, times β.
LEAST_DECAY = 1e-8


class Field(NamedTuple):
    """G = Σ_c Σ̂_c (signal + spread·Z)_c, which is all that the samples tell the matrix."""

    precisions: Real  # Σ̂ of each channel
    spreads: Real  # √q̂/Σ̂ of each channel; 0 for one that the student lacks
    signal: Real  # along each direction


@lru_cache(maxsize=2)
def _noise(target: SplitTarget, count: int) -> Real:
    rng = np.random.default_rng([*THEORY_STREAM, 1])
    return np.stack([target.noise(rng) for _ in range(count)], axis=1)


def _minimiser(problem: AttentionProblem, target: SplitTarget) -> Minimiser:
    student, tied = problem.student, head_of(problem).symmetric
    width = int(np.clip(round(student.width_ratio * target.dim), 1, target.dim))
    kind: type[Minimiser] = SymmetricRidge if tied else Ridge
    if student.low_rank:
        # Thin factors are cheaper than a decomposition only in a large matrix.
        whole = problem.inputs.is_isotropic() and (target.dim < 300 or 4 * width > target.dim)
        kind = PositiveCut if tied else SingularCut if whole else Alternating
    strength = student.strength(max(decay(problem), LEAST_DECAY * student.beta))
    if target.key_variances is not None:
        return Alternating(target.typical.variances, width, strength, target.key_variances)
    return kind(target.typical.variances, width, strength)


class MatrixSide:
    """Maps a field to the matrices that it leads to."""

    def __init__(self, problem: AttentionProblem, target: SplitTarget) -> None:
        self.target, self.minimiser = target, _minimiser(problem, target)
        columns = self.minimiser.width if isinstance(self.minimiser, Alternating) else target.dim
        most = _ENOUGH_DRAWS if target.pairs.channels.size else _MOST_DRAWS
        self.draws = int(np.clip(round(_DRAWN_ENTRIES / (target.dim * columns)), 1, most))
        self._noise = _noise(target, self.draws)

    @property
    def shape(self) -> object:
        """Two sides with the same one can go on from each other's states."""
        return type(self.minimiser), self.minimiser.width, self.draws

    def fields(self, field: Field) -> Real:
        """Return G for each draw, and then for each with the other sign."""
        mean = self.target.matrix(field.signal * field.precisions[self.target.channels])
        noise = np.tensordot((field.spreads * field.precisions).astype(mean.dtype), self._noise, 1)
        return np.concatenate([mean + noise, mean - noise])

    def read(self, state: Real, field: Field) -> tuple[Logits, Real]:
        """Return the order parameters, and each channel's Σ = ⟨S̃, Z⟩/√q̂."""
        matrices = self.minimiser.matrices(state)
        odd = np.subtract(*np.split(matrices, 2))
        on_noise = self._noise.reshape(2, -1) @ odd.ravel() / (len(matrices) * self.target.dim)
        variances = np.maximum(on_noise, 0) / (field.precisions * field.spreads + 1e-300)
        return self.target.logits(matrices), variances * (field.spreads > 0)
