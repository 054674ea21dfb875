"""Figures of users' own data."""

import json

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from attnlaws._report.style import COLOURS, GREY, legend, log_axis, panels
from attnlaws._rmt.null import LEVEL

_MOST_GROUPS = 12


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


def curve_fit(result: xr.Dataset) -> Figure:
    """Each group's points with its law and band; for two variables, fitted against measured."""
    settings = json.loads(result.attrs["settings"])
    settings = {"x": ["x"], "y": "y"} | settings  # A fit to arrays has no names.
    total = result.sizes.get("group", 1)
    groups = [result.isel(group=i, missing_dims="ignore") for i in range(min(total, _MOST_GROUPS))]
    figure, grid = panels(len(groups))
    for axes, one in zip(grid, groups, strict=True):
        y, (band, low, high) = (
            one["y"].values,
            (one[name].values for name in ("band", "band_low", "band_high")),
        )
        if "variable" in one.dims:
            band, low, high = band[: y.size], low[: y.size], high[: y.size]
            axes.vlines(y, low, high, color=COLOURS[5], label="95% prediction band")
            axes.plot(y, band, "o", color=COLOURS[0], label="fitted law")
            axes.plot(np.sort(y), np.sort(y), color=GREY, linewidth=0.8, label="equality")
            axes.set(xlabel=f"measured {settings['y']}"[:50], ylabel=f"fitted {settings['y']}"[:50])
        else:
            order = one["band_x"].values.argsort()
            x = one["band_x"].values[order]
            axes.fill_between(
                x, low[order], high[order], color=COLOURS[5], alpha=0.4, label="95% prediction band"
            )
            axes.plot(x, band[order], color=COLOURS[0], label=f"fit: {settings['shape']}")
            axes.plot(one["x"], y, "o", color="black", markersize=3, label="data")
            axes.set(xlabel=settings["x"][0][:50], ylabel=settings["y"][:50])
            axes.set_ylim(np.nanmin(np.append(y, band)) / 1.3, np.nanmax(y) * 1.3)
        exponents = ", ".join(f"{p:.3g}" for p in np.atleast_1d(one["exponent"]))
        verdict = f"exponent {exponents}" if one["identified"] else "not identified"
        axes.set_title(
            f"{one['group'].item()[:30]}\n{verdict}" if "group" in one.coords else verdict
        )
        log_axis(axes, "x")
        log_axis(axes, "y")
    if total > _MOST_GROUPS:
        figure.suptitle(f"The first {_MOST_GROUPS} of {total} groups")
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
