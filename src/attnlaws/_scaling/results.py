"""What a fit returns. Every value is NaN, and the interval open, until the data determine it."""

import math
from typing import Annotated

from attnlaws._core.arrays import Real
from attnlaws._core.results import Quantity, Result

_EXPONENT = "fitted exponent; NaN if not identified"
_LOW, _HIGH = "lower end of its 95% interval", "upper end of its 95% interval"
_AMPLITUDE = "factor of the power law"
_BAND_X = "where the fit is given; the last is the extrapolation"
_HELD_OUT = "worst relative miss on the largest fifth of x"


class Band(Result):
    """Fitted values with their prediction band."""

    band: Annotated[Real, Quantity("fitted y", ("band_point",))]
    band_low: Annotated[Real, Quantity("lower end of the 95% prediction band", ("band_point",))]
    band_high: Annotated[Real, Quantity("upper end of the 95% prediction band", ("band_point",))]


class Fit(Result):
    """What all fits have."""

    identified: Annotated[bool, Quantity("whether the data determine the exponent")] = False
    reason: Annotated[str, Quantity("why they do not")] = ""
    floor: Annotated[float, Quantity("value that the fitted curve tends to")] = math.nan
    scatter: Annotated[float, Quantity("standard deviation of log y about the fit")] = math.nan
    points: Annotated[int, Quantity("points in the fit")]
    widening: Annotated[
        float | None, Quantity("factor by which errors shared within runs widen the interval")
    ] = None


class Break(Result):
    """The first part of a broken law."""

    break_at: Annotated[float, Quantity("x at the break")] = math.nan
    exponent_before: Annotated[float, Quantity("exponent before the break")] = math.nan


class CurveFit(Fit):
    """One shape's fit to one curve."""

    exponent: Annotated[float, Quantity(_EXPONENT)] = math.nan
    exponent_low: Annotated[float, Quantity(_LOW)] = 0.0
    exponent_high: Annotated[float, Quantity(_HIGH)] = math.inf
    amplitude: Annotated[float, Quantity(_AMPLITUDE)] = math.nan
    rejected: Annotated[bool, Quantity("whether the shape misses the curve systematically")] = False
    ceiling: Annotated[float | None, Quantity("value that a rising curve tends to")] = None
    bend: Break | None = None
    band_x: Annotated[Real | None, Quantity(_BAND_X, ("band_point",))] = None
    values: Band | None = None


class ShapeComparison(Result):
    """How well each shape predicts the end of a curve."""

    candidate: Annotated[tuple[str, ...], Quantity("the shapes that are compared", ("candidate",))]
    held_out_error: Annotated[Real, Quantity(_HELD_OUT, ("candidate",))]
    best_shape: Annotated[str, Quantity("the shape with the least held-out error")]


class SurfaceFit(Fit):
    """The two-variable law."""

    exponent: Annotated[Real, Quantity(_EXPONENT, ("variable",))]
    exponent_low: Annotated[Real, Quantity(_LOW, ("variable",))]
    exponent_high: Annotated[Real, Quantity(_HIGH, ("variable",))]
    amplitude: Annotated[Real, Quantity(_AMPLITUDE, ("variable",))]
    held_out_error: Annotated[float, Quantity(_HELD_OUT)] = math.nan
    band_x: Annotated[Real, Quantity(_BAND_X, ("band_point", "variable"))]
    values: Band


class Forecast(Result):
    """Where a curve goes next."""

    at: Annotated[Real, Quantity("x of each forecast", ("at",))]
    forecast: Annotated[Real, Quantity("forecast of y", ("at",))]
    forecast_low: Annotated[Real, Quantity("lower end of its 95% band", ("at",))]
    forecast_high: Annotated[Real, Quantity("upper end of its 95% band", ("at",))]


class Allocation(Result):
    """The best size N = size_factor·compute^size_exponent."""

    identified: Annotated[bool, Quantity("whether the data determine the exponent")] = False
    reason: Annotated[str, Quantity("why they do not")] = ""
    method: Annotated[str, Quantity("how the best sizes were found")]
    size_exponent: Annotated[float, Quantity("exponent of the best size in compute")] = math.nan
    size_exponent_low: Annotated[float, Quantity(_LOW)] = 0.0
    size_exponent_high: Annotated[float, Quantity(_HIGH)] = 1.0
    size_factor: Annotated[float, Quantity(_AMPLITUDE)] = math.nan
    budget: Annotated[Real, Quantity("compute", ("budget",))]
    best_size: Annotated[Real, Quantity("size with the least loss", ("budget",))]
    best_size_low: Annotated[Real, Quantity(_LOW, ("budget",))]
    best_size_high: Annotated[Real, Quantity(_HIGH, ("budget",))]
    best_loss: Annotated[Real, Quantity("loss of the best size", ("budget",))]
    law_exponent: Annotated[float | None, Quantity("size exponent by the two-variable law")] = None
    law_miss: Annotated[float | None, Quantity("that law's worst relative miss of a row")] = None
    law_rejected: Annotated[bool | None, Quantity("whether it misses systematically")] = None
    envelope_exponent: Annotated[
        float | None, Quantity("size exponent by the lower envelope of the sizes' curves")
    ] = None
    envelope_exponent_low: Annotated[float | None, Quantity(_LOW)] = None
    envelope_exponent_high: Annotated[float | None, Quantity(_HIGH)] = None
