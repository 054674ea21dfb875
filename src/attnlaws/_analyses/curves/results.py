"""What the analyses of curves return: the data, the numbers and their reading."""

from typing import Annotated

from attnlaws._analyses.curves.early_rows import CountFromOne, LateStart
from attnlaws._core.arrays import Real
from attnlaws._core.results import Quantity, Reading, Result
from attnlaws._scaling.dependence import Labels
from attnlaws._scaling.results import CurveFit, Forecast, ShapeComparison, SurfaceFit
from attnlaws._scaling.schedules.forecast import Schedule


class Analysis(Result):
    """What all of them have."""

    y: Annotated[Real, Quantity("the data's y", ("observation",))]
    rate: Annotated[Real | None, Quantity("the learning rate there", ("observation",))] = None
    run: Annotated[Labels | None, Quantity("the number of its run", ("observation",))] = None
    reading: Reading


class CurveAnalysis(Analysis):
    """One curve with its fit."""

    x: Annotated[Real, Quantity("the data's x", ("observation",))]
    fit: CurveFit
    shapes: ShapeComparison
    late_start: LateStart | None = None
    count_from_one: CountFromOne | None = None
    forecast: Forecast | None = None
    schedule: Schedule | None = None
    disagree: Annotated[
        bool | None, Quantity("whether the law and the forecast miss each other's band at the end")
    ] = None


class ForecastAnalysis(Analysis):
    """One curve with its forecast."""

    x: Annotated[Real, Quantity("the data's x", ("observation",))]
    forecast: Forecast
    schedule: Schedule | None = None


class SurfaceAnalysis(Analysis):
    """Points of two variables with their fit."""

    x: Annotated[Real, Quantity("the data's x", ("observation", "variable"))]
    fit: SurfaceFit
