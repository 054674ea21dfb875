"""How often the 95% intervals of each shape hold the true exponent, over seeded noisy curves."""

import numpy as np

from attnlaws._scaling.fit import fit_curve
from attnlaws._scaling.surface import fit_surface

_REPEATS = 600
X = np.geomspace(1, 1e3, 12)
CURVES = {
    "plain": X**-0.35,
    "power_law": 1 + 2 * X**-0.35,
    "saturating": (1 / X + 0.01) ** 0.35,
    "broken": np.minimum((X / 25) ** -0.1, (X / 25) ** -0.35),
}
GRID = np.array([(n, n * r) for n in np.geomspace(1e7, 1e10, 7) for r in (5, 20, 80, 320, 1280)])


def main() -> None:
    rng = np.random.default_rng(0)
    surface = 1.7 + 400 * GRID[:, 0] ** -0.35 + 1500 * GRID[:, 1] ** -0.35
    for shape, exact in (CURVES | {"two_variable": surface}).items():
        covered = []
        for y in exact * np.exp(0.01 * rng.standard_normal((_REPEATS, exact.size))):
            fit = fit_curve(X, y, shape) if shape in CURVES else fit_surface(GRID, y, None)
            covered.append((fit.exponent_low <= 0.35) & (fit.exponent_high >= 0.35))
        print(f"{shape:<14}{np.mean(covered):.1%}", flush=True)
