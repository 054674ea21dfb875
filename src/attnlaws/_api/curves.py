"""The public functions of learning curves."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from attnlaws._core.datasets import to_dataset
from attnlaws._core.settings import fold_case

if TYPE_CHECKING:
    import xarray as xr


def fit_scaling(
    x: ArrayLike,
    y: ArrayLike,
    shape: str = "power_law",
    *,
    extrapolate_to: ArrayLike | None = None,
    runs: ArrayLike | None = None,
    best: bool = False,
) -> "xr.Dataset":
    """Fit a scaling law to log y, with 95% intervals, a prediction band and a comparison of shapes.

    Args:
        x, y: positive values, in any order and unit; x may repeat.
        shape: "power_law" is floor + amplitude·x^(−exponent), "plain" has no floor, "saturating" is
            amplitude·(1/x + C)^exponent, and "broken" changes its exponent once. "rising" is
            ceiling − amplitude·x^(−exponent). "two_variable" is
            floor + A·x₁^(−a) + B·x₂^(−b), for x of shape (points, 2).
        extrapolate_to: the last point of the band; by default ten times the largest x. If given,
            the result also has the `forecast` up to there, and whether the two `disagree`.
        runs: a label for each point; points of one training run may share their errors.
        best: keep only the best y at each x, as for a sweep of learning rates.

    Where the data do not determine the exponent, `identified` is false, `reason` says why, the
    interval is as open as the data leave it, and the fitted values are NaN.
    """
    from attnlaws._analyses.curves.fitting import fit_arrays

    shape = fold_case(shape)
    found = fit_arrays(x, y, shape, extrapolate_to, runs, best)
    return to_dataset(found.table(), {"model": "curve", "shape": shape})


def forecast(
    x: ArrayLike,
    y: ArrayLike,
    at: ArrayLike,
    *,
    rates: ArrayLike | None = None,
    runs: ArrayLike | None = None,
    plan: tuple[ArrayLike, ArrayLike] | str | Mapping[str, Any] | None = None,
) -> "xr.Dataset":
    """Predict a curve of positive values at further x, with a 95% band for one new measurement.

    Args:
        x, y: the curve, with at least four different x.
        at: where to forecast.
        rates: the learning rate at each x, linear between rows. y may then be NaN where only the
            rate is known. Without rates, the forecast assumes no decay, and no one shape.
        runs: a label for each point, for several runs of one model.
        plan: the pair (x, rates) of the run to forecast, from its start; or a named schedule, as in
            "cosine steps=200k final=0.1". Without it, the trend of the rates is carried on, and
            `assumed` says how.

    The result has `forecast`, `forecast_low` and `forecast_high` along `at`. With rates, it also has
    `loss_if_cooled_now`, and `best_cooldown` as a share of the steps up to the last `at`.
    """
    from attnlaws._analyses.curves.forecasting import forecast_arrays

    return to_dataset(forecast_arrays(x, y, at, rates, runs, plan).table(), {"model": "curve"})


def allocate(
    size: ArrayLike,
    compute: ArrayLike,
    loss: ArrayLike,
    *,
    runs: ArrayLike | None = None,
    at: ArrayLike | None = None,
) -> "xr.Dataset":
    """Find how the best model size grows with compute, from one value of each for every run.

    Args:
        size, compute, loss: unless three budgets each have several sizes around their minimum,
            compute must be 6·size·tokens.
        runs: a label for each row; the rows of one run are its checkpoints, and share their errors.
            Where a size was trained for several lengths, only each run's last row is used.
        at: further budgets to answer for.

    The result has `size_exponent`, and `best_size` along `budget`, each with `_low` and `_high`.
    """
    from attnlaws._analyses.curves.allocating import allocate_arrays

    return to_dataset(allocate_arrays(size, compute, loss, runs, at).table(), {"model": "curve"})
