"""A spectrum of finitely many eigenvalues."""

from typing import Any

import numpy as np

from attnlaws._core.arrays import Complex, Mask, Real
from attnlaws._rmt.law import Law, Path, edge_spaced

#: Among more distinct eigenvalues than this, those within the bin's relative width are merged.
_MOST_EXACT_ATOMS = 600
_BIN_WIDTH = 0.025
_MOST_STEPS = 200


class Atoms(Law):
    """The law Σ w_k δ(t − t_k), for distinct and rising t_k."""

    def __init__(self, positions: Real, weights: Real, second_moment: float) -> None:
        self.positions, self.weights, self.second_moment = positions, weights, second_moment
        self.top, self.mean = float(positions.max(initial=0)), float(weights @ positions)

    @classmethod
    def of(cls, descending: Real, dim: int | None = None) -> "Atoms":
        """Return the law of a sorted list of eigenvalues from 0, each with the weight 1/dim.

        In a long list, values within 2.5% of each other (or, near zero, within 2.5e-5 of the root
        mean square) are merged into one atom with their mass and second moment.
        """
        values, dim = descending[::-1], dim or descending.size
        second_moment = float(values @ values / dim)
        starts = np.flatnonzero(np.diff(values, prepend=-1))
        if starts.size > _MOST_EXACT_ATOMS:
            unit = 1e-3 * second_moment**0.5
            bounds = unit * np.sinh(np.arange(0, np.arcsinh(values[-1] / unit), _BIN_WIDTH))
            starts = np.unique(np.searchsorted(values, bounds))
        counts = np.diff(starts, append=values.size)
        return cls(
            np.sqrt(np.add.reduceat(values**2, starts) / counts), counts / dim, second_moment
        )

    def joined(self, values: Real, weight: float) -> "Atoms":
        """Return this law with further eigenvalues, each of the given weight."""
        positions, index = np.unique(np.append(self.positions, values), return_inverse=True)
        weights = np.bincount(index, np.append(self.weights, np.full(values.size, weight)))
        return Atoms(
            positions, weights.astype(float), self.second_moment + weight * float(values @ values)
        )

    def mirrored(self) -> "Atoms":
        """Return the law with half of each weight at −t."""
        positions, index = np.unique(
            np.append(-self.positions, self.positions), return_inverse=True
        )
        weights = np.bincount(index, np.tile(self.weights, 2) / 2).astype(float)
        return Atoms(positions, weights, self.second_moment)

    def transform(self, omega: Complex) -> tuple[Complex, Complex]:
        inverse: Any = 1 / (omega[:, None] - self.positions)
        return inverse @ self.weights, -(inverse * inverse) @ self.weights

    def angle(self, omega: Complex) -> Real:
        return np.asarray(self._angles(omega) @ self.weights)

    def _angles(self, omega: Complex) -> Real:
        return np.arctan2(np.abs(omega.imag)[:, None], omega.real[:, None] - self.positions) / np.pi

    def power(self, mass: float) -> float:
        weights, positions = np.append(0, self.weights[::-1]), np.append(0, self.positions[::-1])
        return float(np.interp(mass, np.cumsum(weights), np.cumsum(weights * positions**2)))

    def outlier_overlaps(self, strengths: Real, noise: float) -> Real:
        """Return how much of each given mode's eigenspace stays in its own eigenvectors.

        This is dx/dω at the mode without its own atom: 1 − noise²/s² if all else were at zero.
        """
        square = (strengths[:, None] - self.positions) ** 2
        square[np.arange(strengths.size), square.argmin(axis=1)] = np.inf
        return np.asarray(np.maximum(1 - noise**2 * (1 / square) @ self.weights, 0))

    def ramp_moments(self, cut: float, path: Path, g: Complex) -> Real:
        """Use the closed form: quadrature would cancel terms as large as the top eigenvalue²."""
        mass = self.weights * self._angles(np.array([path.start]))[0]
        shifted, start = self.positions - cut, path.start - cut
        first = start.imag / np.pi
        second = first * (start.real + self.mean - cut)
        return np.array([mass.sum(), mass @ shifted + first, mass @ shifted**2 + second])

    def subordinate(self, x: float, noise: float) -> complex:
        # x rises with u = Re ω and lies within `noise` of it: Newton's method in a bracket.
        low, high, u = x - noise, x + noise, x
        for _ in range(_MOST_STEPS):
            omega = u + 1j * self._height(np.array([u]), noise)
            g, slope = self.transform(omega)
            miss = u + noise**2 * g[0].real - x
            if abs(miss) <= 1e-13 * (noise + abs(x)):
                break
            low, high = (low, u) if miss > 0 else (u, high)
            stretch = 1 + noise**2 * slope[0]  # 0 on an edge of the spectrum, where we bisect.
            u = u - miss * (1 / stretch).real if stretch else (low + high) / 2
            if not low < u < high:
                u = (low + high) / 2
        return complex(omega[0])

    def on_boundary(self, place: float, noise: float) -> complex:
        """The place is Re ω, which spares the search for it."""
        return complex(place, self._height(np.array([place]), noise)[0])

    def _height(self, u: Real, noise: float) -> Real:
        """Return v ≥ 0 with Σ w/((u − t)² + v²) = 1/noise², or 0 where there is none.

        The reciprocal of the sum is concave in v², so Newton's method rises to the root.
        """
        square = (u[:, None] - self.positions) ** 2
        height = np.maximum((noise**2 * self.weights - square).max(axis=1), 0)
        for _ in range(_MOST_STEPS):
            inverse = 1 / (square + height[:, None])
            total = inverse @ self.weights
            step = np.maximum(total * (noise**2 * total - 1) / (inverse**2 @ self.weights), 0)
            height += step
            if (step <= 1e-8 * height + 1e-16 * noise**2).all():
                break
        return np.asarray(np.sqrt(height))

    def trace(self, noise: float) -> list[Complex]:
        right, open_right = self._edges(noise, +1)
        left, open_left = self._edges(noise, -1)
        gaps = np.flatnonzero(open_right[:-1] & open_left[1:])
        grids = []
        for first, last in zip(
            np.append(0, gaps + 1), np.append(gaps, right.size - 1), strict=True
        ):
            wanted = max(2000 * self.weights[first : last + 1].sum(), 2 * (last - first + 1))
            grids.append(edge_spaced(left[first], right[last], 2 * int(min(wanted, 128)) + 1))
        return [u + 1j * np.pad(self._height(u[1:-1], noise), 1) for u in grids]

    def _edges(self, noise: float, side: int) -> tuple[Real, Mask]:
        """Walk from each atom to the next u on one side with Σ w/(u − t)² = 1/noise².

        The sum to the power −1/2 is concave between atoms, so Newton's method never passes
        that point. Also return whether it exists before the next atom.
        """
        u = self.positions + side * noise * np.sqrt(self.weights)
        fence = np.roll(self.positions, -side)
        fence[-1 if side > 0 else 0] = side * np.inf
        found = side * (fence - u) > 0
        walking = np.flatnonzero(found)
        for _ in range(_MOST_STEPS):
            inverse = 1 / (u[walking, None] - self.positions)
            squared = inverse * inverse
            total = squared @ self.weights
            slope = side * (squared * inverse) @ self.weights * total**-1.5
            step = (noise - total**-0.5) / np.maximum(slope, 1e-100)
            u[walking] += side * step
            found[walking] = (slope > 0) & (side * (fence[walking] - u[walking]) > 0)
            walking = walking[found[walking] & (step > 1e-12 * (noise + np.abs(u[walking])))]
            if not walking.size:
                break
        return u, found
