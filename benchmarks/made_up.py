"""Seeded learning curves that bend and wander as real ones do."""

from collections.abc import Iterator

import numpy as np
from scipy.signal import lfilter

SHAPES = {
    "power law": lambda x, p, u: u[0] + x**-p,
    "saturating": lambda x, p, u: (1 / x + 10 ** (-1.5 - 2 * u[0])) ** p,
    "late start": lambda x, p, u: u[0] / 2 + (1 + (x / 30 ** u[1]) ** 2) ** (-p / 2),
    "break": lambda x, p, u: (
        u[0] / 2 + x**-p * (1 + (x / 10 ** (1 + 2 * u[1])) ** 2) ** (p * (0.4 - 0.8 * u[2]))
    ),
    "rising": lambda x, p, u: 1 - u[0] / 3 - 0.6 * x**-p,
}


def errors(rng: np.random.Generator, size: int, memory: float) -> np.ndarray:
    """Return standard normal errors, each correlated with the last by `memory`."""
    shocks = rng.standard_normal(size) * np.append(1, np.full(size - 1, (1 - memory**2) ** 0.5))
    return lfilter([1], [1, -memory], shocks)


def curves(shape: str, reach: float, count: int, seed: int = 0) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield x and y up to x = 100 to 1,000, and then those up to `reach` times further."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        end, many = 10 ** rng.uniform(2, 3), rng.random() < 0.6
        seen = np.linspace(end / 60, end, 60) if many else np.geomspace(1, end, rng.integers(6, 14))
        x = np.append(seen, np.linspace(end, reach * end, 11)[1:])
        noise = 10 ** rng.uniform(-3, -1.5) * errors(rng, x.size, many * rng.uniform(0, 0.8))
        y = SHAPES[shape](x, rng.uniform(0.15, 0.8), rng.random(3)) * np.exp(noise)
        yield x[: seen.size], y[: seen.size], x[seen.size :], y[seen.size :]
