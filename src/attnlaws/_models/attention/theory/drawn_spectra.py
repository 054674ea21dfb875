"""What both solvers say of a spectrum that they know from a few draws."""

import math

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.quantities import Bulk

_BINS, _FINER = 32, 16


def binned(spectra: Real) -> Bulk:
    """Return the density of the values that are not 0. Bins even in √s resolve the small ones."""
    kept = np.sort(spectra[spectra != 0])
    if not kept.size:
        return Bulk(density_at=np.zeros(1), density=np.zeros(1), edges=np.zeros(0), outliers=kept)
    # Between neighbours the values are spread evenly, which smooths the counts.
    fine = np.interp(np.linspace(0, kept.size - 1, _FINER * kept.size), np.arange(kept.size), kept)
    power = 0.5 if kept[0] > 0 else 1
    counts, bounds = np.histogram(fine**power, _BINS)
    return Bulk(
        density_at=((bounds[1:] + bounds[:-1]) / 2) ** (1 / power),
        density=counts / (_FINER * spectra.size * np.abs(np.diff(bounds ** (1 / power)))),
        edges=kept[[0, -1]],
        outliers=np.zeros(0),
    )


def outlier_strength(cut: float, noise: float) -> float:
    """Return the strength t above which a mode's outlier t + δ²/t exists and survives the cut."""
    cut = max(cut, 2 * noise)
    return (cut + math.sqrt(cut**2 - 4 * noise**2)) / 2
