"""The top eigenvalues of one vocabulary, and how much of the signal each eigenvector holds."""

import math
from dataclasses import dataclass, replace

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.pooling.results import MOST_OUTLIERS
from attnlaws._models.pooling.theory.modes import Modes
from attnlaws._models.pooling.theory.noise import Noise


def threshold(modes: Modes, dim: int, samples: float) -> float:
    """Return the ‖μ‖² at which the signal's outlier leaves all that the table shows without it."""
    y = Noise(*modes.noise(), dim, samples).critical
    coupling = modes.coupling(y)
    return dim * y / coupling if coupling > 1e-14 * y else math.inf


def _detached(modes: Modes, dim: int, samples: float) -> int:
    """Return how many of the noise's modes stand apart from all below them, as frequent words do."""
    floor = max(modes.rest.max(initial=0), 1e-9 * modes.poles[0])
    most = min(int(np.sum(modes.poles > floor)), MOST_OUTLIERS - 1, dim // 4)
    for count in range(most, 0, -1):
        below = Noise(*modes.noise(count), dim, samples)
        if below.values.max(initial=0) >= floor and below.outliers(modes.poles[count - 1])[1]:
            return count
    return 0


def _mixed(y: Real, z: Real, alignments: Real, dim: int, samples: float) -> tuple[Real, Real]:
    """Let the outliers repel each other and share their alignments.

    Random vectors in d dimensions, and N samples, couple two modes by about √(1/d + 1/N) of their
    size. Each pair is taken as a system of two levels. For distant levels that is second-order
    perturbation theory, and unlike that it stays finite when they meet.
    """
    gaps, products = np.subtract.outer(y, y), np.outer(y, y)
    order = -np.sign(np.subtract.outer(np.arange(y.size), np.arange(y.size)))
    shifts = np.sqrt(gaps**2 / 4 + products * (1 / dim + 1 / samples)) - np.abs(gaps) / 2
    variances = y**2 / dim + products / samples
    shares = variances / (gaps**2 + variances)
    return z * (1 + np.sum(order * shifts, axis=1) / y), shares @ alignments / shares.sum(axis=1)


@dataclass(frozen=True)
class Top:
    """The outliers above the bulk, largest first."""

    bulk: Noise
    outliers: Real
    alignment: float  # of the top eigenvector
    signal_alignment: float  # of the best one, which may lie in a gap of the bulk

    @classmethod
    def of(cls, modes: Modes, signal: float, dim: int, samples: float) -> "Top":
        apart = _detached(modes, dim, samples)
        bulk = Noise(*modes.noise(apart), dim, samples)
        y, shares = modes.roots(signal / dim)
        z, overlaps = bulk.outliers(y)
        alignments, count = shares * overlaps, int(np.sum(y > bulk.critical))
        z, alignments[:count] = _mixed(y[:count], z[:count], alignments[:count], dim, samples)
        outliers = np.sort(z[z > bulk.edge])[::-1]
        return cls(bulk, outliers, float(alignments[0]), float(alignments.max()))

    def curve(self) -> tuple[Real, Real, Real]:
        """Return the bulk's `curve`. Each outlier has taken a dimension and a sample from it."""
        dim, samples = self.bulk.dim, self.bulk.samples
        taken = min(self.outliers.size, int(min(dim, samples)) - 1)
        x, density, above = replace(self.bulk, dim=dim - taken, samples=samples - taken).curve()
        scale = 1 - taken / samples
        return scale * x, density * (1 - taken / dim) / scale, above

    def leading(self, count: int) -> Real:
        """Return the top eigenvalues, with the edge for those of the bulk."""
        return np.append(self.outliers, np.full(count, self.bulk.edge))[:count]
