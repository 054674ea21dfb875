"""Functions of the small symmetric matrices that run over heads."""

from collections.abc import Callable

import numpy as np

from attnlaws._core.arrays import Real


def applied(function: Callable[[Real], Real], matrix: Real) -> Real:
    """Apply a function to the eigenvalues, of which negative ones count as 0."""
    values, axes = np.linalg.eigh(matrix)
    return np.asarray((axes * function(np.maximum(values, 0))) @ axes.T)


def root(matrix: Real) -> Real:
    """Return the square root."""
    return applied(np.sqrt, matrix)


def whitening(gram: Real) -> Real:
    """Return the rows that combine some vectors into an orthonormal basis of their span."""
    values, axes = np.linalg.eigh(gram)
    kept = values > 1e-9 * values.max(initial=0) + 1e-200
    return np.asarray((axes[:, kept] / np.sqrt(values[kept])).T)


def inverse_root(matrix: Real) -> Real:
    """Return the inverse of the square root, within the matrix's span."""
    return applied(lambda x: np.where(x > 1e-9 * x.max() + 1e-200, x, np.inf) ** -0.5, matrix)


class Spread:
    """The root R of a covariance, widened so that a response can be measured along every axis."""

    def __init__(self, covariance: Real, least_share: float, least: float) -> None:
        variances, self._axes = np.linalg.eigh(covariance)
        sizes = np.sqrt(np.maximum(variances, 0))
        self.largest = max(float(sizes[-1]), least)
        self._sizes = np.maximum(sizes, max(least_share * self.largest, least))
        self.matrix: Real = (self._axes * self._sizes) @ self._axes.T

    def divide(self, product: Real) -> Real:
        """Return the symmetric X for which XR is nearest to a product. Wide axes count most."""
        turned = self._axes.T @ (product + product.T) @ self._axes
        return np.asarray(
            self._axes @ (turned / (self._sizes[:, None] + self._sizes)) @ self._axes.T
        )
