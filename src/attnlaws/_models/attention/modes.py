"""Chooses a target's strong modes: those too strong for their logits to pass as Gaussian.

Mode i adds (s_i/√d)(y yᵀ − I) to the logits, a centred χ². Many comparable modes add up to a
Gaussian, but a few do not. The theory keeps these as they are, and the floor of the test error
gives them scales of their own, in theory and measurement alike.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from attnlaws._core.arrays import Real
from attnlaws._models.attention.heads import Head
from attnlaws._models.attention.inputs.base import Inputs
from attnlaws._models.attention.problem import AttentionProblem, head_of
from attnlaws._models.attention.results import LEADING_MODES, Modes
from attnlaws._models.attention.targets.base import Target
from attnlaws._models.attention.typical import typical
from attnlaws._models.quantities import LEAST_DIM

Choice = int | Literal["auto"]
MOST_MODES = 64
#: From this concentration on, the Gaussian theory misses the test error by more than about 2%.
VISIBLE = 0.05
_STRIKING = 0.15
_USUAL_MODES = 12
# Shares of Q₀: of the weakest mode worth keeping, of a group, and of a last group.
_WEAKEST, _GROUP, _LAST_GROUP = 0.002, 0.03, 0.01


@dataclass(frozen=True, eq=False)
class StrongModes:
    """The top K modes, in groups that share one scale.

    A weak mode's own scale would drown in sampling noise, and hardly differs from its neighbours'.
    So each group holds at least 3% of the target's power, and equal modes stay together.
    """

    strengths: Real
    groups: NDArray[np.intp]
    #: The concentration Σs⁴/(Σs²)² that the modes taken as Gaussian still add.
    neglected: float

    @property
    def count(self) -> int:
        return self.strengths.size

    @property
    def group_count(self) -> int:
        return int(self.groups.max(initial=-1)) + 1

    def members(self) -> Real:
        """Return the (groups, K) matrix with a 1 for each mode of each group."""
        return (np.arange(self.group_count)[:, None] == self.groups).astype(float)


def strong_modes(problem: AttentionProblem, choice: Choice = "auto") -> StrongModes:
    """Return the strong modes of a problem's whitened target."""
    return _choose(head_of(problem), problem.target, problem.inputs, problem.dim, choice)


@lru_cache(maxsize=64)
def _choose(head: Head, target: Target, inputs: Inputs, dim: int, choice: Choice) -> StrongModes:
    if inputs.is_isotropic():
        concentration = target.concentration(dim)
        # In an extensive target, a little of it is just one of several corrections of order 1/d.
        minor = target.is_extensive() and (concentration < _STRIKING or dim < LEAST_DIM)
    else:
        whitened = typical(head, target, inputs, dim).modes.values
        concentration, minor = float(np.sum(whitened**4) / np.sum(whitened**2) ** 2), False
    if choice == 0 or (choice == "auto" and (concentration < VISIBLE or minor)):
        return StrongModes(np.zeros(0), np.zeros(0, np.intp), concentration)
    values = target.typical_spectrum(dim) if inputs.is_isotropic() else whitened
    shares = values[: MOST_MODES + 1] ** 2 / (values @ values)
    if choice == "auto":
        last = shares[:_USUAL_MODES][shares[:_USUAL_MODES] >= _WEAKEST][-1]
        tied = int(np.sum(shares >= last))
        count = tied if tied <= 2 * _USUAL_MODES else int(np.sum(shares > last))
    else:
        count = int(np.count_nonzero(shares[:choice]))
    groups, held = [0], shares[0]
    for before, share in pairwise(shares[:count]):
        full = held >= _GROUP and share < before
        groups.append(groups[-1] + int(full))
        held = share if full else held + share
    if choice == "auto" and held < _LAST_GROUP:
        count = groups.index(groups[-1])
    neglected = max(concentration - float(np.sum(shares[:count] ** 2)), 0) * bool(
        values[count:].any()
    )
    return StrongModes(values[:count].copy(), np.array(groups[:count], np.intp), neglected)


def leading_modes(problem: AttentionProblem, overlaps: Real, rank: int) -> Modes | None:
    """Return the top modes of a target whose spectrum is fixed, given each learned mode's overlaps."""
    if (exact := problem.target.strengths(problem.dim)) is None:
        return None
    # Equal strengths span one eigenspace, and the overlap is with all of it.
    own = np.sum(overlaps[:LEADING_MODES] * (exact[:LEADING_MODES, None] == exact), axis=1)
    own[rank:] = 0  # An eigenvector of the null space is arbitrary.
    return Modes(mode_strengths=exact[:LEADING_MODES], mode_overlaps=own)
