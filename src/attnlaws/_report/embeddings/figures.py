"""The figure of a user's own embeddings."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnlaws._report.style import COLOURS, GREY, legend, log_axis, panels


def _correlation(figure: Figure, axes: Axes, result: xr.Dataset) -> None:
    length, shown = result.sizes["position"], result["correlation"].values
    shown = np.where(np.eye(length), np.nan, shown) if length > 1 else shown
    limit = max(float(np.nanmax(np.abs(shown))), 1e-12)
    image = axes.imshow(
        shown, cmap="PuOr_r", vmin=-limit, vmax=limit, extent=(0.5, length + 0.5, length + 0.5, 0.5)
    )
    figure.colorbar(image, label="correlation, off the diagonal")
    axes.set(xlabel="position t", ylabel="position s")


def _by_position(axes: Axes, result: xr.Dataset) -> None:
    for name, style, shade, label in (
        ("weights", "o-", COLOURS[0], "estimated"),
        ("weights_from_end", "s-", COLOURS[5], "estimated, counting from the end"),
    ):
        if name in result:
            axes.plot(
                result["position"], result[name], style, markersize=2.5, color=shade, label=label
            )
    axes.axhline(1 / result.sizes["position"], color=COLOURS[1], linestyle="--", label="mean")
    axes.set(xlabel="position t", ylabel="weight w")


def _by_frequency(axes: Axes, result: xr.Dataset) -> None:
    frequencies, smoothing = np.unique(result["token_frequency"]), result["smoothing"].item()
    weights = smoothing / (smoothing + frequencies)
    axes.plot(frequencies, weights, ".", color=COLOURS[3], label="inverse frequency")
    axes.set(xlabel="frequency p of a token", ylabel=f"weight a/(a + p), a = {smoothing:g}")
    axes.set_ylim(0, 1.05)
    log_axis(axes, "x")


def _scores(axes: Axes, result: xr.Dataset, measure: str) -> None:
    names, scores = result["pooling"].values, result[f"held_out_{measure}"]
    chosen = names == result["recommended"].item()
    shades = np.where(chosen, COLOURS[2], COLOURS[7])
    axes.bar(range(names.size), scores, yerr=result[f"{measure}_uncertainty"].values, color=shades)
    axes.axhline(scores.sel(pooling="mean").item(), color=GREY, linestyle=":", linewidth=0.8)
    axes.plot([], [], "s", color=COLOURS[2], markersize=7, label="recommended")
    axes.set_xticks(range(names.size), names, rotation=40, ha="right", rotation_mode="anchor")
    axes.set(xlabel="pooling", ylabel=f"held-out {measure}")


def pooling_weights(result: xr.Dataset) -> Figure:
    """The positional correlation, the weights, and the held-out comparison."""
    measures = [name for name in ("accuracy", "precision") if f"held_out_{name}" in result] or [
        "gain"
    ]
    count = 2 + ("smoothing" in result) + len(measures)
    figure, row = panels(count, columns=2 if count == 4 else 3, width=3.7)
    _correlation(figure, row[0], result)
    _by_position(row[1], result)
    if "smoothing" in result:
        _by_frequency(row[2], result)
    for axes, measure in zip(row[-len(measures) :], measures, strict=True):
        _scores(axes, result, measure)
    legend(figure)
    return figure
