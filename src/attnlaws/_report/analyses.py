"""Figures of users' own data."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from attnlaws._report.style import COLOURS, GREY, legend, panels
from attnlaws._rmt.null import LEVEL


def head_map(result: xr.Dataset) -> Figure:
    """Effective rank, outliers and the bulk's fit, by layer and head."""
    layers = result.sizes["layer"]
    figure, row = panels(3, width=3.7, height=min(2.4 + 0.06 * layers, 8))
    labels = {
        "effective_rank": "effective rank",
        "outliers": "outliers beyond the null's edge",
        "bulk_distance": "distance of the bulk from the null",
    }
    for axes, (name, label) in zip(row, labels.items(), strict=True):
        figure.colorbar(axes.imshow(result[name], aspect="auto", cmap="cividis"), label=label)
        shown = np.arange(0, layers, 1 + layers // 20)
        axes.set_yticks(shown, result["layer_name"].values[shown])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set(xlabel="head", ylabel="layer")
    layer, head = np.nonzero(result["bulk_p_value"].values >= LEVEL)
    row[2].plot(head, layer, "o", color="white", mec="black", label="bulk fits random weights")
    legend(figure)
    return figure


def head_spectra(result: xr.Dataset) -> Figure:
    """Up to six heads, from the lowest effective rank to the highest."""
    order = result["effective_rank"].values.argsort(axis=None)
    chosen = order[np.unique(np.linspace(0, order.size - 1, 6).round().astype(int))]
    figure, grid = panels(chosen.size, height=2.4)
    for axes, flat in zip(grid, chosen, strict=True):
        layer, head = divmod(int(flat), result.sizes["head"])
        one = result.isel(layer=layer, head=head)
        axes.plot(
            one["mode"], one["singular_values"], "o", markersize=2.5, color=COLOURS[0], label="head"
        )
        axes.plot(
            one["mode"], one["null_values"], color=COLOURS[1], label="random weights, same median"
        )
        axes.axhline(
            float(one["outlier_threshold"]), linestyle=":", color=GREY, label="outlier threshold"
        )
        title = f"layer {one['layer_name'].item()}, head {head}"
        p_value = float(one["bulk_p_value"])
        title += ": bulk p < 0.001" if p_value < 1e-3 else f": bulk p = {p_value:.2g}"
        axes.set(title=title, xlabel="mode i", ylabel="singular value of QKᵀ", ylim=(0, None))
    legend(figure)
    return figure


def pooling_weights(result: xr.Dataset) -> Figure:
    """The positional correlation, the weights, and the held-out comparison."""
    figure, (matrix, weights, scores) = panels(3, width=3.7)
    length = result.sizes["position"]
    shown = (
        np.where(np.eye(length), np.nan, result["correlation"])
        if length > 1
        else result["correlation"]
    )
    limit = max(float(np.nanmax(np.abs(shown))), 1e-12)
    image = matrix.imshow(
        shown, cmap="PuOr_r", vmin=-limit, vmax=limit, extent=(0.5, length + 0.5, length + 0.5, 0.5)
    )
    figure.colorbar(image, label="correlation, off the diagonal")
    matrix.set(xlabel="position t", ylabel="position s")
    weights.plot(
        result["position"],
        result["weights"],
        "o-",
        markersize=2.5,
        color=COLOURS[0],
        label="estimated",
    )
    weights.axhline(1 / length, color=COLOURS[1], linestyle="--", label="mean")
    weights.set(xlabel="position t", ylabel="weight w")
    name = "accuracy" if "held_out_accuracy" in result else "gain"
    errors = result[f"{name}_uncertainty"].values
    scores.bar(result["pooling"].values, result[f"held_out_{name}"], yerr=errors, color=COLOURS[:3])
    scores.set(xlabel="pooling", ylabel=f"held-out {name} ± s.e. against mean")
    legend(figure)
    return figure
