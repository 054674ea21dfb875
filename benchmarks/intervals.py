"""How often the 95% intervals of each shape hold the true exponent, over seeded noisy curves."""

import numpy as np

from attnlaws._scaling.fit import fit_curve
from attnlaws._scaling.surface import fit_surface
from benchmarks.made_up import errors

_REPEATS = 600
X = np.geomspace(1, 1e3, 12)
CURVES = {
    "plain": X**-0.35,
    "power_law": 1 + 2 * X**-0.35,
    "saturating": (1 / X + 0.01) ** 0.35,
    "rising": 1 - 0.6 * X**-0.35,
    "broken": np.minimum((X / 25) ** -0.1, (X / 25) ** -0.35),
}
GRID = np.array([(n, n * r) for n in np.geomspace(1e7, 1e10, 7) for r in (5, 20, 80, 320, 1280)])


#: The number of runs, their points, the memory of their errors, and the size of a run's offset.
DESIGNS = {
    "independent, one run of 60": (1, 60, 0, 0),
    "independent, 5 runs of 12": (5, 12, 0, 0),
    "one run of 60, memory 0.9": (1, 60, 0.9, 0),
    "one run of 200, memory 0.99": (1, 200, 0.99, 0),
    "3 runs of 30, memory 0.9": (3, 30, 0.9, 0),
    "8 runs of 20, memory 0.8 and offsets": (8, 20, 0.8, 1.5),
}


def run_errors(
    rng: np.random.Generator, runs: int, size: int, memory: float, offset: float
) -> np.ndarray:
    return 0.01 * np.ravel([errors(rng, size, memory) + offset * rng.normal() for _ in range(runs)])


def coverage(design: tuple, repeats: int, named: bool = True) -> float:
    """Runs end at different x, as those of models of different sizes do."""
    rng, (runs, size, *_) = np.random.default_rng(0), design
    x = np.ravel([np.geomspace(1, 1e3, size) * 1.5**run for run in range(runs)])
    labels, covered = np.repeat(np.arange(runs), size) if named else None, []
    for _ in range(repeats):
        fit = fit_curve(
            x, (1 + 2 * x**-0.35) * np.exp(run_errors(rng, *design)), "power_law", None, labels
        )
        covered.append(fit.exponent_low <= 0.35 <= fit.exponent_high)
    return float(np.mean(covered))


def surface_coverage(design: tuple, repeats: int, named: bool = True) -> float:
    rng, (runs, size, *_) = np.random.default_rng(0), design
    x = np.array(
        [(n, n * r) for n in np.geomspace(1e7, 1e10, runs) for r in np.geomspace(2, 500, size)]
    )
    exact, covered = 1.7 + (x**-0.35) @ [400, 1500], []
    for _ in range(repeats):
        labels = np.repeat(np.arange(runs), size) if named else None
        fit = fit_surface(x, exact * np.exp(run_errors(rng, *design) / 2), None, labels)
        covered.append((fit.exponent_low <= 0.35) & (fit.exponent_high >= 0.35))
    return float(np.mean(covered))


def shared_errors() -> None:
    for name, design in DESIGNS.items():
        shares = [coverage(design, 200 if design[2] else 400, named) for named in (True, False)]
        print(f"{name:<44}with runs {shares[0]:.1%}, without {shares[1]:.1%}", flush=True)
    for design in ((7, 8, 0, 0), (7, 8, 0.8, 1.5), (30, 3, 0, 0), (30, 3, 0.8, 1.5)):
        name = "two_variable, {} runs of {}, memory {}, offsets {}".format(*design)
        print(f"{name:<56}{surface_coverage(design, _REPEATS // 6):.1%}", flush=True)


def main() -> None:
    rng = np.random.default_rng(0)
    surface = 1.7 + 400 * GRID[:, 0] ** -0.35 + 1500 * GRID[:, 1] ** -0.35
    for shape, exact in (CURVES | {"two_variable": surface}).items():
        covered = []
        for y in exact * np.exp(0.01 * rng.standard_normal((_REPEATS, exact.size))):
            fit = fit_curve(X, y, shape) if shape in CURVES else fit_surface(GRID, y, None)
            covered.append((fit.exponent_low <= 0.35) & (fit.exponent_high >= 0.35))
        print(f"{shape:<14}{np.mean(covered):.1%}", flush=True)
    shared_errors()
