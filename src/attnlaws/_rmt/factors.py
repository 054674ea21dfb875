"""The singular values of U Vᵀ/√(pd), for independent standard normal d × p matrices U and V."""

from functools import cached_property
from typing import Any

import numpy as np

from attnlaws._core.arrays import Complex, Real
from attnlaws._rmt.algebraic import Algebraic, roots
from attnlaws._rmt.law import edge_spaced


class FactorProduct(Algebraic):
    """Their symmetrised law for p/d = 1/c². With w = 1/g it solves ω = w + w/(w² − c²)."""

    mean, second_moment = 0.0, 1.0

    def __init__(self, rank_ratio: float) -> None:
        self.rank_ratio, self._c = rank_ratio, rank_ratio**-0.5
        middle, half = 1 / rank_ratio + 0.5, (2 / rank_ratio + 0.25) ** 0.5
        ends = np.abs(self._omega(np.sqrt([max(middle - half, 0), middle + half])))
        self.bottom, self.top = float(ends[0]), float(ends[1])

    def _omega(self, w: Any) -> Any:
        return w + w / (w * w - self._c**2)

    def _physical(self, candidates: Complex, variance: float) -> Complex:
        """Of all roots only the right one attracts, and it lies in the upper half plane."""
        to_zero, left, right = (np.abs(candidates - self._c * k) ** 2 + 1e-200 for k in (0, -1, 1))
        repulsion = variance / to_zero + 0.5 / left + 0.5 / right
        w = candidates[np.arange(len(candidates)), repulsion.argmin(axis=1)]
        return np.asarray(w.real + 1j * np.abs(w.imag))

    def _reciprocal(self, omega: Complex) -> Complex:
        c2 = self._c**2
        return self._physical(roots([-omega, 1 - c2, omega * c2]), 0)

    def transform(self, omega: Complex) -> tuple[Complex, Complex]:
        w, c2 = self._reciprocal(omega), self._c**2
        stretch: Any = w * w * (1 - (w * w + c2) / (w * w - c2) ** 2)
        return 1 / w, -1 / (stretch + 1e-300 * (stretch == 0))

    def _subordinate(self, x: Real, noise: float) -> Complex:
        a, c2 = noise**2, self._c**2
        return np.asarray(x - a / self._physical(roots([-x, a + 1 - c2, x * c2, -a * c2]), a))

    def _turning(self, noise: float) -> Complex:
        """The edges are the values of x(w) at the real zeros of its derivative, a cubic in w²."""
        a, c2 = noise**2, self._c**2
        return np.roots([1, -2 * c2 - a - 1, c2 * (c2 + 2 * a - 1), -a * c2 * c2]).astype(complex)

    def _edges(self, noise: float) -> tuple[Real, Real]:
        zeros = self._turning(noise)
        w = np.outer([-1, 1], np.sqrt(zeros[(zeros.imag == 0) & (zeros.real > 0)].real)).ravel()
        return np.sort(self._omega(w) + noise**2 / w), np.sort(self._omega(w))

    def _dips(self, noise: float) -> Real:
        zeros = self._turning(noise)
        w = np.outer([-1, 1], np.sqrt(zeros[zeros.imag > 0])).ravel()
        return np.asarray((self._omega(w) + noise**2 / w).real)

    def angle(self, omega: Complex) -> Real:
        # The antiderivative of g is ω/w + (1 − κ) log w + (κ/2) log(w² − c²).
        w, k = self._reciprocal(omega), self.rank_ratio
        turns = (1 - k) * np.angle(w) + k / 2 * (np.angle(w - self._c) + np.angle(w + self._c))
        return np.asarray(((omega / w).imag + turns) / np.pi)

    @cached_property
    def _positive(self) -> tuple[Real, Real]:
        """Falling points of the support's positive half, and the mass above each."""
        x = edge_spaced(self.top, self.bottom, 1025)
        inner = self.angle(x[1:-1].astype(complex))
        return x, np.concatenate([[0], inner, [min(self.rank_ratio, 1) / 2]])

    def singular_values(self, share_above: Real) -> Real:
        """Return the singular values that have the given fractions of all d above them."""
        x, masses = self._positive
        return np.interp(share_above / 2, masses, x, right=0.0)

    def power(self, mass: float) -> float:
        x, masses = self._positive
        parts = np.cumsum(np.diff(masses) * (x[1:] ** 2 + x[:-1] ** 2) / 2)
        return float(np.interp(mass, masses, np.append(0, parts / (2 * parts[-1]))))
