"""Matrix side: minimises ½ Σ Σ̂_hh′⟨S_h, S_h′⟩ − Σ ⟨G_h − 2λ, S_h⟩ over positive S_h, one at a time.

As for one head, it is solved for a few draws of the noise Z in G, each with both signs. Matrices
have the shape (heads, 2·draws, d, d).
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.theory.channels.minimisers import PositiveCut
from attnlaws._models.attention.typical import THEORY_STREAM
from attnlaws._models.layer.symmetric import Spread, inverse_root
from attnlaws._models.layer.theory.output import Learned
from attnlaws._models.layer.theory.targets import TargetLayer

# The draws' number times d², and its limit.
_DRAWN_ENTRIES, _MOST_DRAWS = 12_000, 3
# Σ̂ is kept this far from singular by a pull towards the last matrices, which ends with their change.
_LEAST_STIFFNESS = 0.01


class Field(NamedTuple):
    """All that the samples tell the matrices: G = signal + spread·Z."""

    precision: Real  # Σ̂
    spread: Spread  # q̂^½
    signal: Real  # (H, directions)


@lru_cache(maxsize=4)
def _noise(target: TargetLayer, heads: int) -> Real:
    """Return GOE matrices that are orthonormal within a draw, with no part along any direction."""
    rng, dim = np.random.default_rng([*THEORY_STREAM, 3]), target.dim
    draws = int(np.clip(round(_DRAWN_ENTRIES / dim**2), 1, _MOST_DRAWS))
    drawn = rng.standard_normal((heads * draws, dim, dim))
    drawn = drawn + drawn.mT
    drawn -= target.compose(target.project(drawn))
    by_draw = drawn.reshape(heads, draws, -1).swapaxes(0, 1)
    each = [inverse_root(z @ z.T / dim) @ z for z in by_draw]
    return np.stack(each, axis=1).reshape(heads, draws, dim, dim)


def _over_heads(weights: Real, matrices: Real) -> Real:
    flat = weights @ matrices.reshape(len(matrices), -1)
    return np.asarray(flat.reshape(*weights.shape[:-1], *matrices.shape[1:]))


def _is_negative(matrices: Real, shift: float) -> bool:
    """Tell whether no eigenvalue reaches `shift`, in a tenth of the time that they would take."""
    try:
        np.linalg.cholesky(shift * np.eye(matrices.shape[-1]) - matrices)
    except np.linalg.LinAlgError:
        return False
    return True


class MatrixSide:
    """Maps a field to the matrices that it leads to. Each head has its own weight decay."""

    def __init__(self, target: TargetLayer, decays: Real) -> None:
        self._target, self._noise = target, _noise(target, len(decays))
        self._cuts = [PositiveCut(np.ones(target.dim), target.dim, decay) for decay in decays]

    def around(self, along: Real, spread: Real) -> Real:
        """Return some sums of the directions, plus and minus spread·Z."""
        mean, noise = self._target.compose(along)[:, None], _over_heads(spread, self._noise)
        return np.concatenate([mean + noise, mean - noise], axis=1)

    def step(self, matrices: Real, field: Field) -> Real:
        """Return the matrices after one pass over the heads."""
        least, most = np.linalg.eigvalsh(field.precision)[[0, -1]]
        holding = max(_LEAST_STIFFNESS * max(abs(most), -least, 1e-30) - least, 0)
        fields, matrices = self.around(field.signal, field.spread.matrix), matrices.copy()
        for head, (cut, row) in enumerate(zip(self._cuts, field.precision, strict=True)):
            others = row.copy()
            others[head] = -holding
            own = fields[head] - _over_heads(others, matrices)
            faint = np.abs(matrices[head, 0].trace()) < 1e-2 * self._target.dim
            if faint and _is_negative(own, 2 * cut.strength):
                matrices[head] = 0
            else:
                matrices[head] = cut.step(own, own, np.array([row[head] + holding]))
        return matrices

    def learned(self, matrices: Real) -> Learned:
        """Return the order parameters."""
        heads, count = matrices.shape[:2]
        along, flat = self._target.project(matrices.mean(axis=1)), matrices.reshape(heads, -1)
        return Learned(along, flat @ flat.T / (count * self._target.dim) - along @ along.T)

    def response(self, matrices: Real, field: Field) -> Real:
        """Return Σ = ⟨S, Z⟩q̂^(−½)."""
        heads, count = matrices.shape[:2]
        odd = (matrices[:, : count // 2] - matrices[:, count // 2 :]).reshape(heads, -1)
        on_noise = odd @ self._noise.reshape(heads, -1).T / (count * self._target.dim)
        return field.spread.divide(on_noise)
