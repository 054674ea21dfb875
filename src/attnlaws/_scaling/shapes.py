"""Curve shapes. Each is log y = constant + curve(log x, exponent, bend), with x over its geometric
mean, so that no fit depends on the unit of x. The bend is the one further parameter, if any.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from attnlaws._arrays import Real


class Shape(NamedTuple):
    """One family of curves."""

    parameters: int
    curve: Callable[[Real, Real, Real], Real]
    #: The values of the bend to start from, for given log x.
    bends: Callable[[Real], Real]
    #: The floor over the amplitude in scaled x, from the exponent and the bend.
    floor: Callable[[float, float], float]


def _with_floor(log_x: Real, exponent: Real, bend: Real) -> Real:
    return np.logaddexp(-exponent * log_x, bend)


SHAPES = {
    # floor + amplitude·x^(−exponent); the bend is log(floor/amplitude)
    "power_law": Shape(
        3,
        _with_floor,
        lambda _: np.sinh(np.linspace(-4.5, 4.5, 61)),
        lambda _, bend: float(np.exp(bend)),
    ),
    # amplitude·x^(−exponent)
    "plain": Shape(
        2,
        lambda log_x, exponent, bend: bend - exponent * log_x,
        lambda _: np.zeros(1),
        lambda *_: 0.0,
    ),
}
