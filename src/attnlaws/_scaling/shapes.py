"""Curve shapes, as log y = offset(log x, exponent, bend) + a linear part.

x is divided by its geometric mean or its least value, so no fit depends on its unit. The bend is
the one further non-linear parameter. The linear part is a constant, and for a break a change of slope.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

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
    rises: bool = False
    #: The amplitude in scaled x over the factor that the fit solves for, from the bend.
    amplitude: Callable[[float], float] = lambda _: 1.0
    origin: Callable[[Real], Any] = np.mean


def _straight(log_x: Real, exponent: Real, bend: Real) -> Real:
    return 0 * bend - exponent * log_x


def _gap_closing(log_x: Real, exponent: Real, bend: Real) -> Real:
    """The bend is the logit of the share of the ceiling that is still missing at the first x."""
    missing = np.minimum(-exponent * log_x - np.logaddexp(0, -bend), -1e-12)
    return np.asarray(np.log(-np.expm1(missing)))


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
    "rising": Shape(
        "ceiling − A·x^(−p)",
        3,
        _gap_closing,
        lambda _: np.sinh(np.linspace(-3.2, 3.2, 61)),
        lambda *_: 1.0,
        rises=True,
        amplitude=lambda bend: float(1 / (1 + np.exp(-bend))),
        origin=np.min,
    ),
}
