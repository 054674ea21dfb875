"""Sets a student's heads against the target's, in the same way for theory and training."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from attnlaws._core.arrays import Real
from attnlaws._models.layer.results import Heads
from attnlaws._models.layer.symmetric import inverse_root

#: From this specialisation on, heads count as specialised. Two equal heads then differ by 20°.
SPECIALISED = 1 / 3
# Heads whose part along the targets is under this share of the targets' have learned nothing.
_FAINT = 1e-3
# At a finite d a dead head may keep one faint mode, with less than this share of the largest q.
_LIVE = 1e-3


class Overlaps(NamedTuple):
    """Inner products ⟨A, B⟩ = Tr AB/d of the heads S, the targets S₀ and the identity."""

    cross: Real  # (H, H₀)
    own: Real  # (H,)
    targets: Real  # (H₀, H₀)
    traces: Real  # (H,)
    target_traces: Real  # (H₀,)

    @classmethod
    def of(cls, matrices: Real, targets: Real) -> Self:
        """Take the mean over some draws of the heads, with the shape (H, draws, d, d)."""
        dim, flat = targets.shape[1], targets.reshape(len(targets), -1)
        mean = matrices.mean(axis=1, dtype=float)
        own = np.einsum("hnij,hnij->h", matrices, matrices, dtype=float) / matrices.shape[1]
        traces = (np.einsum("hii->h", each) / dim for each in (mean, targets))
        cross = mean.reshape(len(mean), -1) @ flat.T
        return cls(cross / dim, own / dim, flat @ flat.T / dim, *traces)

    def _traceless(self) -> tuple[Real, Real, Real]:
        """Positive matrices all overlap through their traces, which says nothing of what is learned."""
        ours, theirs = self.traces, self.target_traces
        return (
            self.cross - np.outer(ours, theirs),
            self.own - ours**2,
            self.targets - np.outer(theirs, theirs),
        )

    def matches(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the heads and the targets of the pairing with the least matrix error."""
        from scipy.optimize import linear_sum_assignment

        targets, heads = linear_sum_assignment(self.cross.T, maximize=True)
        return heads, targets

    def order(self) -> list[int]:
        """Return the heads in the order of their targets, and then the others, largest first."""
        return list(dict.fromkeys([*self.matches()[0].tolist(), *np.argsort(-self.own).tolist()]))

    @property
    def matrix_error(self) -> float:
        total = self.own.sum() + self.targets.trace() - 2 * self.cross[self.matches()].sum()
        return max(float(total), 0.0)

    @property
    def recovery(self) -> Real:
        """The squared cosine between each target and its nearest head."""
        cross, own, targets = self._traceless()
        sizes = np.outer(np.maximum(own, 1e-12), np.maximum(targets.diagonal(), 1e-200))
        return np.asarray(np.minimum(np.maximum(cross, 0) ** 2 / sizes, 1).max(axis=0))

    @property
    def specialisation(self) -> float:
        """How evenly the heads spread over the targets' span: for two equal heads, their angle's sine.

        A single target cannot be shared out. It is then 1 if one head learns it, and 0 if all do.
        """
        cross, _, targets = self._traceless()
        heads, count = cross.shape
        learned = cross @ inverse_root(targets)
        powers = np.linalg.svd(learned, compute_uv=False) ** 2 if count > 1 else learned[:, 0] ** 2
        if powers.size == 1:
            return float(heads == count)
        if powers.sum() <= _FAINT**2 * abs(targets.trace()):
            return 0.0
        evenness = (1 - np.sum((powers / powers.sum()) ** 2)) / (1 - 1 / powers.size)
        return float(np.sqrt(np.clip(evenness if count > 1 else 1 - evenness, 0, 1)))

    @property
    def branch(self) -> str:
        return "specialised" if self.specialisation >= SPECIALISED else "mixed"


def described(overlaps: Overlaps, mixing: Real, eigenvalues: Real, ranks: Real) -> Heads:
    """Return what is reported of some heads, given c, their spectra and their rank fractions."""
    order = overlaps.order()
    return Heads(
        matrix_error=overlaps.matrix_error,
        overlap=overlaps.cross[order],
        second_moment=overlaps.own[order],
        value_mixing=mixing[:, order],
        target_recovery=overlaps.recovery,
        eigenvalues=eigenvalues[order],
        rank_fraction=ranks[order],
        live_heads=int(np.sum((ranks > 0) & (overlaps.own > _LIVE * overlaps.own.max()))),
        specialisation=overlaps.specialisation,
        branch=overlaps.branch,
    )
