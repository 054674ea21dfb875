"""Figures of a checkpoint's heads, of their change from a baseline, and of a series."""

import json

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnlaws._report.checkpoint.maps import draw_map, map_height, spread_of
from attnlaws._report.checkpoint.seen import cut_curves, cut_map
from attnlaws._report.spectra import draw_modes_in_time
from attnlaws._report.style import COLOURS, GREY, colour, legend, log_axis, panels
from attnlaws._rmt.null import LEVEL

_MOST_LAYERS = 12


def _labels(result: xr.Dataset) -> dict[str, str]:
    if "rank_needed" in result and "relative_change" in result:
        return {
            "rank_needed": "rank that the change needs",
            "relative_change": "seen change, relative to the baseline",
        }
    if "rank_needed" in result:
        return {
            "rank_needed": "rank that the head needs",
            "effective_rank": "effective rank, as seen",
        }
    if "relative_change" in result:
        return {
            "relative_change": "change, relative to the baseline",
            "directions": "directions that hold 90% of it",
            "effective_rank": "effective rank of the change",
        }
    labels = {
        "effective_rank": "effective rank",
        "outliers": "outliers beyond the null's edge",
        "bulk_distance": "distance of the bulk from the null",
    }
    return {name: label for name, label in labels.items() if name in result}


def _in_time(result: xr.Dataset) -> tuple[xr.Dataset, np.ndarray]:
    """Return a series in order, with its steps."""
    result = result.isel(checkpoint=np.argsort(result["checkpoint_step"].values))
    return result, result["checkpoint_step"].values


def _step_axis(axes: Axes, result: xr.Dataset, steps: np.ndarray) -> None:
    told = "not known" not in result["checkpoint_step"].attrs.get("long_name", "")
    axes.set_xlabel("step" if told else "place in the series")
    if steps.size > 2 and np.diff(steps).max() > 4 * np.diff(steps).min():
        if steps[0] > 0:
            log_axis(axes, "x")
        else:
            axes.set_xscale("symlog", linthresh=steps[1], linscale=0.4)
            axes.xaxis.set_major_formatter("{x:g}")
            axes.set_xlim(left=0)


def _layers_in_time(result: xr.Dataset) -> Figure:
    (result, steps), labels = _in_time(result), _labels(result)
    figure, row = panels(len(labels) + ("loss" in result))
    shown = np.unique(np.linspace(0, result.sizes["layer"] - 1, _MOST_LAYERS).round().astype(int))
    for axes, (name, label) in zip(row, labels.items(), strict=False):
        for place, layer in enumerate(shown):
            values, shade = result[name].isel(layer=layer).values, colour(place, shown.size)
            lines = axes.plot(steps, values, color=shade, linewidth=0.9)
            for line in lines:
                line.set_gid(
                    f"layer {result['layer_name'].values[layer]}, head {lines.index(line)}"
                )
            axes.plot(
                [], [], color=shade, label=f"heads of layer {result['layer_name'].values[layer]}"
            )
        axes.set_ylabel(label)
        _step_axis(axes, result, steps)
    if "loss" in result:
        row[-1].plot(steps, result["loss"], ":", color=GREY, label="loss of the whole model")
        cut = "each head at the rank that it needs"
        row[-1].plot(steps, result["cut_loss"], "D-", color="black", label=cut)
        row[-1].set_ylabel("loss on held-out text")
        _step_axis(row[-1], result, steps)
    legend(figure)
    return figure


def head_map(result: xr.Dataset) -> Figure:
    """Three numbers for each head: by layer and head, or for a series against the step."""
    if "checkpoint" in result.dims:
        return _layers_in_time(result)
    if "rank_needed" in result:
        return cut_map(result)
    figure, row = panels(len(_labels(result)), width=3.7, height=map_height(result))
    for axes, (name, label) in zip(row, _labels(result).items(), strict=True):
        draw_map(axes, result, result[name], label)
    if "bulk_p_value" in result:
        layer, head = np.nonzero(result["bulk_p_value"].values >= LEVEL)
        row[2].plot(head, layer, "o", color="white", mec="black", label="bulk fits random weights")
    legend(figure)
    return figure


def _spectrum(axes: Axes, one: xr.Dataset) -> str:
    axes.plot(
        one["mode"], one["singular_values"], "o", markersize=2.5, color=COLOURS[0], label="head"
    )
    axes.set_xlabel("mode i")
    if "relative_change" in one:
        change = float(one["relative_change"])
        return f": changed by {change:.1%}" if np.isfinite(change) else ": zero in the baseline"
    if not np.isfinite(one.get("bulk_p_value", np.nan)):
        return ""
    axes.plot(
        one["mode"], one["null_values"], color=COLOURS[1], label="random weights, same median"
    )
    axes.axhline(
        float(one["outlier_threshold"]), linestyle=":", color=GREY, label="outlier threshold"
    )
    p_value = float(one["bulk_p_value"])
    return ": bulk p < 0.001" if p_value < 1e-3 else f": bulk p = {p_value:.2g}"


def _spectrum_in_time(axes: Axes, one: xr.Dataset) -> str:
    one, steps = _in_time(one)
    draw_modes_in_time(axes, steps, one["singular_values"].values.T, COLOURS[0])
    if "outlier_threshold" in one:
        axes.plot(steps, one["outlier_threshold"], ":", color=COLOURS[1], label="outlier threshold")
    _step_axis(axes, one, steps)
    return ""


def head_spectra(result: xr.Dataset) -> Figure:
    """Up to six heads, by rising effective rank, or by falling change."""
    series = "checkpoint" in result.dims
    if "rank_needed" in result and not series:
        return cut_curves(result)
    last = _in_time(result)[0].isel(checkpoint=-1) if series else result
    key = (-last["relative_change"] if "relative_change" in last else last["effective_rank"]).values
    key = np.where(np.isnan(key) & (last["singular_values"].values[..., 0] > 0), -1e300, key)
    chosen = spread_of(result, key)
    circuit = "VO" if json.loads(result.attrs["settings"]).get("circuit") == "ov" else "QKᵀ"
    label = f"singular value of {'Δ' if 'directions' in result else ''}{circuit}"
    figure, grid = panels(len(chosen), height=2.4)
    for axes, (title, one) in zip(grid, chosen.items(), strict=True):
        title += (_spectrum_in_time if series else _spectrum)(axes, one)
        axes.set(
            title=title, ylabel=f"seen {label}" if "rank" in one.dims else label, ylim=(0, None)
        )
    legend(figure)
    return figure
