"""Figures of one model's heads as the tokens of a text see them."""

import json

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from attnlaws._analyses.checkpoint.seen.reading import harm_correlation
from attnlaws._report.checkpoint.maps import draw_map, map_height, spread_of
from attnlaws._report.style import COLOURS, GREY, MARKERS, legend, log_axis, panels

_HARM = "harm to the head's attention (KL)"


def _above(values: xr.DataArray, least: float) -> np.ndarray:
    """A logarithmic axis has no room for what is 0 but for rounding."""
    return values.where(values > least).values


def _prediction(axes: Axes, result: xr.Dataset) -> None:
    half = result.sel(rank=int(result["head_size"]) // 2)
    cut, harm = (_above(half[name], 1e-9).ravel() for name in ("cut_variance", "cut_divergence"))
    axes.plot(cut, harm, "o", markersize=2.5, color=COLOURS[0], label="one head")
    if np.isfinite(cut).any():
        ends = np.array([np.nanmin(cut), np.nanmax(cut)])
        axes.plot(ends, ends / 2, "--", color=GREY, label="half the squares cut")
    correlation = harm_correlation(half["cut_variance"].values, half["cut_divergence"].values)
    title = f"cut to rank {int(half['rank'])}"
    title += f": rank correlation {correlation:.2f}" if np.isfinite(correlation) else ""
    axes.set(xlabel="sum of the squared singular values cut", ylabel=_HARM, title=title)
    log_axis(axes, "x")
    log_axis(axes, "y")


def _loss(axes: Axes, result: xr.Dataset) -> None:
    kept = float(result["rank_needed"].mean() / result["head_size"])
    axes.axhline(float(result["loss"]), linestyle=":", color=GREY, label="loss of the whole model")
    losses = result["uniform_cut_loss"]
    axes.plot(result["share"], losses, "s-", color=COLOURS[2], label="one rank for all heads")
    axes.errorbar(
        kept,
        float(result["cut_loss"]),
        float(result["cut_loss_error"]),
        fmt="D",
        color=COLOURS[1],
        label="each head at the rank that it needs",
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlim(-0.02, 1.02 * max(kept, 1))
    axes.set(xlabel="mean rank, as a share of the head's size", ylabel="loss on held-out text")


def cut_map(result: xr.Dataset) -> Figure:
    """The rank that each head needs, what predicts it, and what the cuts do to the loss."""
    changes = "relative_change" in result
    figure, (first, second, third) = panels(3, width=3.7, height=map_height(result))
    needs = "rank that the change needs" if changes else "rank that the head needs"
    draw_map(first, result, result["rank_needed"], needs)
    if changes:
        moved = result["cut_divergence"].sel(rank=0)
        draw_map(second, result, moved, "change of attention (KL)")
    else:
        _prediction(second, result)
    if "loss" in result:
        _loss(third, result)
    else:
        draw_map(third, result, result["effective_rank"], "effective rank, as seen")
    legend(figure)
    return figure


def cut_curves(result: xr.Dataset) -> Figure:
    """Up to six heads, by the rank that they need: their seen spectra, and the harm of each cut."""
    tolerance = json.loads(result.attrs["settings"])["tolerance"]
    figure, (left, right) = panels(2, width=4.4)
    key = result["rank_needed"] + np.tanh(result["cut_divergence"].sel(rank=0))  # This breaks ties.
    if (drawable := result["singular_values"].any("mode")).any():
        key = key.where(drawable)
    for place, (name, one) in enumerate(spread_of(result, key.values).items()):
        values, shade = one["singular_values"], COLOURS[place]
        left.plot(one["mode"], _above(values, 1e-4 * float(values.max())), color=shade, gid=name)
        right.plot(
            one["rank"],
            _above(one["cut_divergence"], min(tolerance, 0.05) / 100),
            color=shade,
            marker=MARKERS[place],
            markevery=[int(one["rank_needed"])],
            label=f"{name}: needs rank {int(one['rank_needed'])}",
        )
    right.axhline(tolerance, linestyle=":", color=GREY, label="tolerance")
    what = " of the change" if "relative_change" in result else ""
    left.set(xlabel="mode i", ylabel=f"seen singular value{what}")
    right.set(xlabel=f"rank{what} that is kept", ylabel=_HARM)
    for axes in (left, right):
        log_axis(axes, "y")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(figure)
    return figure
