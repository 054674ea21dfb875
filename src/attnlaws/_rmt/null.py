"""What the singular values of a random query–key map look like, at its own finite size."""

from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from attnlaws._core.arrays import Real

#: Independent Gaussian factors, one factor used twice, or a symmetric or plain Gaussian matrix.
Kind = Literal["independent", "tied", "symmetric", "square"]
LEVEL = 0.01
_DRAWS = 2000


class Verdict(NamedTuple):
    """One spectrum against the null."""

    outliers: int
    threshold: float
    bulk_distance: float
    bulk_p_value: float
    expected: Real  # the null's singular values, at this spectrum's scale


def draw_singular_values(kind: Kind, dim: int, size: int, rng: np.random.Generator) -> Real:
    """Draw one spectrum for dim × size factors, from small matrices with the same law."""
    small, large = sorted((dim, size))
    if kind == "independent":
        if size > dim:
            product = rng.standard_normal((dim, size)) @ rng.standard_normal((size, dim))
        else:  # Bartlett's triangular factors.
            pair = np.triu(rng.standard_normal((2, size, size)), 1)
            pair[:, range(size), range(size)] = np.sqrt(
                rng.chisquare(dim - np.arange(size), (2, size))
            )
            product = pair[0] @ pair[1].T
        return np.linalg.svd(product, compute_uv=False)
    below = np.sqrt(rng.chisquare(np.arange(small - 1, 0, -1)))
    if kind == "symmetric":  # Dumitriu and Edelman's tridiagonal models.
        values = eigvalsh_tridiagonal(2**0.5 * rng.standard_normal(small), below)
    else:
        main = np.sqrt(rng.chisquare(large - np.arange(small)))
        values = eigvalsh_tridiagonal(main**2 + np.append(0, below**2), main[:-1] * below)
    return np.sort(np.abs(values) ** (0.5 if kind == "square" else 1))[::-1]


class Null:
    """Seeded Monte Carlo spectra, each divided by its median, which outliers hardly move."""

    def __init__(self, kind: Kind, dim: int, size: int) -> None:
        rng = np.random.default_rng(0)
        draws = np.array([draw_singular_values(kind, dim, size, rng) for _ in range(_DRAWS)])
        draws /= np.median(draws, axis=1, keepdims=True)
        self.mean = draws.mean(axis=0)
        self.edge = float(np.quantile(draws[:, 0], 1 - LEVEL))
        self._distances = np.sort(np.sqrt(np.mean((draws - self.mean) ** 2, axis=1)))

    def judge(self, values: Real) -> Verdict:
        """Count the values beyond the null's edge, and measure how well the rest fit its shape."""
        # With more than half of the values at zero, every other one is an outlier.
        scale = max(float(np.median(values)), 1e-7 * float(values[0]), 1e-300)
        outliers = int(np.sum(values > self.edge * scale))
        bulk = values[outliers:]
        shape = np.interp(np.linspace(0, 1, bulk.size), np.linspace(0, 1, values.size), self.mean)
        miss = bulk / max(float(np.median(bulk)), 1e-3 * scale) - shape
        distance = float(np.sqrt(np.mean(miss**2)))
        worse = _DRAWS - int(np.searchsorted(self._distances, distance))
        return Verdict(
            outliers, self.edge * scale, distance, (1 + worse) / (1 + _DRAWS), scale * self.mean
        )


@lru_cache(maxsize=8)
def calibrated(kind: Kind, dim: int, size: int) -> Null:
    """Return the null for one shape of head."""
    return Null(kind, dim, size)
