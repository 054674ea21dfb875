"""Curve shapes, as log y = offset(log x, exponent, bend) + a linear part.

x is divided by its geometric mean, so no fit depends on its unit. The bend is the one further
non-linear parameter. The linear part is a constant, and for a break also a change of slope.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real


class Shape(NamedTuple):
    """One family of curves."""

    formula: str
    parameters: int
    offset: Callable[[Real, Real, Real], Real]
    #: The values of the bend to start from, for given log x.
    bends: Callable[[Real], Real]
    #: The floor over the amplitude in scaled x, from the exponent and the bend.
    floor: Callable[[float, float], float] = lambda *_: 0.0
    column: Callable[[Real, Real], Real] | None = None


def _straight(log_x: Real, exponent: Real, bend: Real) -> Real:
    return 0 * bend - exponent * log_x


def _any_size(_: Real) -> Real:
    return np.sinh(np.linspace(-4.5, 4.5, 61))


def _inner_points(log_x: Real) -> Real:
    """A break needs two values of x on each side, one of which may be the break itself."""
    distinct = np.unique(log_x)
    return np.interp(np.linspace(1, distinct.size - 2, 61), np.arange(distinct.size), distinct)


SHAPES = {
    "plain": Shape("A·x^(−p)", 2, _straight, lambda _: np.zeros(1)),
    "power_law": Shape(
        "floor + A·x^(−p)",
        3,
        lambda log_x, exponent, bend: np.logaddexp(-exponent * log_x, bend),
        _any_size,
        lambda _, bend: float(np.exp(bend)),
    ),
    "saturating": Shape(
        "A·(1/x + C)^p",
        3,
        lambda log_x, exponent, bend: exponent * np.logaddexp(-log_x, bend),
        _any_size,
        lambda exponent, bend: float(np.exp(min(exponent * bend, 700))),
    ),
    "broken": Shape(
        "A·x^(−p) after one break",
        4,
        _straight,
        _inner_points,
        column=lambda log_x, bend: np.maximum(bend - log_x, 0),
    ),
}
